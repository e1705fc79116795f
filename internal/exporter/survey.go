package exporter

import (
	"math"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/flat"
)

// survey finds the columns that the events need and, if asked, their types.
func (j job) survey(typed bool) (*layout, error) {
	var surveyors []*surveyor
	events, err := j.run(taskSize{rows: 16 << 10, bytes: math.MaxInt}, 0, func() worker {
		s := &surveyor{typed: typed, paths: map[string]*sighting{}}
		surveyors = append(surveyors, s)
		return s
	})
	if err != nil {
		return nil, err
	}
	l := &layout{byPath: map[string]*pathColumn{}, events: events}
	for _, s := range surveyors {
		l.moves, l.wholeData = l.moves || s.moves, l.wholeData || s.repeats
		for path, found := range s.paths {
			l.include(path, &found.pathColumn)
		}
	}
	l.arrange()
	return l, nil
}

func (l *layout) include(path string, found *pathColumn) {
	if known := l.byPath[path]; known != nil {
		if byAppearance(known, found) < 0 {
			known, found = found, known
		}
		found.events += known.events
		found.merge(&known.profile)
	}
	l.byPath[path] = found
}

// A surveyor is one worker's share of the survey.
type surveyor struct {
	reader
	typed   bool
	paths   map[string]*sighting
	moves   bool
	repeats bool // some event has a path twice, as in {"a":{"b":1},"a.b":2}
	ranks   int64
	// marks has a bit for each slot of the stretch, for each path that is in it.
	marks []uint64
}

// A sighting is a path as one surveyor knows it.
type sighting struct {
	pathColumn
	stretch int64 // the first event of the last stretch with the path
	marks   int   // where its bits start
}

func (*surveyor) finish() error  { return nil }
func (*surveyor) deliver() error { return nil }

func (v *surveyor) add(s *stretch) error {
	for slot := 0; slot < len(s.rows) && !v.moves && s.block.Moves.Count > 0; slot++ {
		from, to := s.block.Moves.Of(s.row(slot))
		v.moves = to > from
	}
	v.marks = v.marks[:0]
	for i := range s.block.Columns {
		c := &s.block.Columns[i]
		entries := v.entries(s, &c.Codes)
		if len(entries) > 0 && (c.Kind == block.Numbers || c.Kind == block.Texts) {
			v.addPlain(s, c, entries)
			continue
		}
		for _, e := range entries {
			err := v.leaves(c, e, func(path []byte, kind flat.Kind, text []byte) {
				found := v.sighting(s, path, e.slot)
				v.count(found, e.slot)
				found.observe(kind, text)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *surveyor) addPlain(s *stretch, c *block.Column, entries []entry) {
	found := v.sighting(s, []byte(c.Path), entries[0].slot)
	for _, e := range entries {
		v.count(found, e.slot)
	}
	if c.Kind == block.Numbers {
		found.kinds[flat.Number] = true
	} else {
		found.kinds[flat.Text] = true
	}
	for i := 0; i < len(entries) && v.typed && !found.notNumeric; i++ {
		if e := entries[i]; c.Kind == block.Numbers {
			found.observeDecimal(e.number, int(e.exp))
		} else if i == 0 || e.number != entries[i-1].number {
			v.raw = c.Strings.Append(v.raw[:0], int(e.number))
			found.observe(flat.Text, v.raw)
		}
	}
}

// sighting returns a path that an event of the stretch has.
func (v *surveyor) sighting(s *stretch, path []byte, slot int32) *sighting {
	found := v.paths[string(path)]
	if found == nil {
		found = &sighting{pathColumn: pathColumn{path: string(path), firstEvent: math.MaxInt64}, stretch: -1}
		v.paths[found.path] = found
	}
	if event := s.first + int64(slot); event < found.firstEvent {
		v.ranks++
		found.firstEvent, found.rank = event, v.ranks
	}
	if found.stretch != s.first {
		found.stretch, found.marks = s.first, len(v.marks)
		v.marks = append(v.marks, make([]uint64, len(s.rows)/64+1)...)
	}
	return found
}

func (v *surveyor) count(found *sighting, slot int32) {
	word, bit := &v.marks[found.marks+int(slot/64)], uint64(1)<<(slot%64)
	if *word&bit != 0 {
		v.repeats = true
		return
	}
	*word |= bit
	found.events++
}

package stages

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/pages"
)

// A tally is the numbers on a board.
type tally struct {
	subjects, postdated int64
	reached, listed     []int64 // by stage
}

func newTally(r *rules) tally {
	return tally{reached: make([]int64, len(r.stages())), listed: make([]int64, len(r.stages()))}
}

// add counts classes so many times, which may be -1.
func (t *tally) add(list []class, times int64) {
	for i := range list {
		c := &list[i]
		n := c.count * times
		if t.subjects += n; c.postdated {
			t.postdated += n
		}
		for stage := range c.reached.All {
			t.reached[stage] += n
		}
		for stage := range c.listed.All {
			t.listed[stage] += n
		}
	}
}

func (t *tally) countUnder(stage int) int64 {
	if stage == anyStage {
		return t.subjects
	}
	return t.listed[stage]
}

func (t *tally) board(l *lens) api.Board {
	stages := l.stages()
	board := api.Board{
		Process: l.program.Definition.Name, Now: calendar.Time(l.now),
		Subjects: t.subjects, Postdated: t.postdated, Stages: make([]api.StageCount, len(stages)),
	}
	for i, stage := range stages {
		count := &board.Stages[i]
		*count = api.StageCount{Name: stage.Name, Reached: t.reached[i], Flag: stage.Flag, Final: stage.Final}
		if !stage.Flag {
			count.Current = t.listed[i]
		}
		for _, earlier := range stage.After {
			count.After = append(count.After, stages[earlier].Name)
		}
	}
	return board
}

// count folds every subject, and keeps only the totals.
func (l *lens) count(ctx context.Context) (tally, error) {
	program, err := l.outcome()
	if err != nil {
		return tally{}, err
	}
	t := newTally(l.rules)
	err = l.eachCensus(ctx, program, func(c *census) error { return l.countInto(ctx, &t, c, program) })
	return t, err
}

func (l *lens) countInto(ctx context.Context, t *tally, c *census, program *fold.Program) error {
	commutes := c.commutes(program)
	if commutes {
		if err := c.summarize(ctx, l, program); err != nil {
			return err
		}
	}
	var found []*classes
	err := l.share(ctx, c, program, !commutes, func(w *walker) func(chunk) error {
		cs := new(classes)
		found = append(found, cs)
		note := func(state *fold.State, postdated bool) { cs.count(state, postdated, l.rules) }
		if commutes {
			return func(c chunk) error {
				w.totalChunk(c, note)
				return nil
			}
		}
		return w.visiting(func(w *walker) error {
			state := w.fold()
			note(state, state.Postdated())
			return nil
		})
	})
	for _, cs := range found {
		t.add(cs.list, 1)
	}
	return err
}

// A binding is what a version was derived from, besides the events.
type binding struct{ history, rules uint64 }

func (l *lens) binding() binding { return binding{history: l.History, rules: l.hash} }

// A version is the stage index at one moment. It never changes.
type version struct {
	binding
	tally
	end    uint64 // it covers the events below this position
	lastID int64  // of the event just below end, or -1
	// It holds for every now in [from, until).
	from, until int64
	pages       []*page // by number
}

// leadsTo reports whether the lens sees the version's events, and perhaps more.
func (v *version) leadsTo(l *lens) bool {
	return v != nil && v.binding == l.binding() && v.end <= l.End()
}

func (v *version) holdsAt(now int64) bool { return v.from <= now && now < v.until }

// finish notes the events and the instants that the pages are good for.
func (v *version) finish(l *lens) (err error) {
	v.binding, v.end = l.binding(), l.End()
	v.span()
	v.lastID, err = l.lastID(v.end)
	return err
}

func (v *version) span() {
	v.from, v.until = math.MinInt64, never
	for _, p := range v.pages {
		v.from, v.until = max(v.from, p.from), min(v.until, p.until)
	}
}

func (l *lens) lastID(end uint64) (n int64, err error) {
	if n = -1; end == 0 {
		return n, nil
	}
	err = pages.Try(func() error {
		ref, found, err := l.ByPosition(end - 1)
		if found {
			n = ref.ID()
		}
		return err
	})
	return n, err
}

func (v *version) search(number uint64) (int, bool) {
	return slices.BinarySearchFunc(v.pages, number, func(p *page, n uint64) int { return cmp.Compare(p.number, n) })
}

// A builder turns one worker's subjects into pages.
type builder struct {
	*lens
	open  map[uint64]*draft
	last  *draft
	spare []entry
	pages []*page // perhaps several for one number
}

func (b *builder) visit(w *walker) error {
	first := w.first()
	position := first.Position()
	if number := position / pagePositions; b.last == nil || b.last.number != number {
		b.turnTo(number)
	}
	b.last.add(founder{position: position, id: first.ID()}, w.fold())
	return nil
}

// turnTo seals the last draft early while subjects come in order of position, so
// that its memory serves again.
func (b *builder) turnTo(number uint64) {
	if len(b.open) == 1 && number > b.last.number {
		b.spare = b.last.entries[:0]
		b.flush()
	}
	if b.last = b.open[number]; b.last == nil {
		b.last = newDraft(number, b.rules)
		b.open[number], b.last.entries, b.spare = b.last, b.spare, nil
	}
}

func (b *builder) flush() {
	for _, d := range b.open {
		b.pages = append(b.pages, d.seal())
	}
	clear(b.open)
}

// build makes a version by the bulk fold.
func (l *lens) build(ctx context.Context) (*version, error) {
	var builders []*builder
	err := l.walk(ctx, l.program, func() func(*walker) error {
		b := &builder{lens: l, open: map[uint64]*draft{}}
		builders = append(builders, b)
		return b.visit
	})
	if err != nil {
		return nil, err
	}
	pieces := map[uint64][]*page{}
	for _, b := range builders {
		b.flush()
		for _, p := range b.pages {
			pieces[p.number] = append(pieces[p.number], p)
		}
	}
	v := &version{tally: newTally(l.rules)}
	for _, number := range slices.Sorted(maps.Keys(pieces)) {
		p := pieces[number][0]
		if len(pieces[number]) > 1 {
			d := newDraft(number, l.rules)
			for _, piece := range pieces[number] {
				d.include(piece)
			}
			p = d.seal()
		}
		v.pages = append(v.pages, p)
		v.add(p.classes, 1)
	}
	return v, v.finish(l)
}

package stages

import (
	"context"
	"math"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/fold"
)

// summaryBytes is what the summaries of one fold may take. Tests lower it.
var summaryBytes = 32 << 20

// A summary is each subject's counts and sums in one source. It is made in order of
// rows, a column at a time, which is several times faster than following each subject.
type summary struct {
	kinds  int
	counts []uint32 // by code, then fold.TypeID
	sums   []subtotals
}

// subtotals are the sums of one direct column, in units of 10^exp.
type subtotals struct {
	key   fold.KeyID
	exp   int
	kinds int     // 1 if the events' types do not matter
	mants []int64 // by code, then fold.TypeID
}

// summarize gives a summary to the sources that the lens sees whole and in the past,
// where it is smaller than their columns, while there is room.
func (c *census) summarize(ctx context.Context, l *lens, program *fold.Program) error {
	var tasks []func(*vectors)
	room := summaryBytes
	for i := range c.sources {
		s := &c.sources[i]
		if s.visible < s.Rows || s.MaxAt > min(l.now, l.asOf) {
			continue
		}
		sum, size, ok := s.planSummary(program)
		if !ok || size > min(room, 16*s.Rows) {
			continue
		}
		s.summary, room = sum, room-size
		tasks = append(tasks, s.countAll)
		for d := range s.direct {
			tasks = append(tasks, func(v *vectors) { s.addAll(d, v) })
		}
	}
	if len(tasks) == 0 {
		return nil
	}
	return inParallel(ctx, len(tasks), func() func(int) error {
		v := new(vectors)
		return func(task int) error {
			tasks[task](v)
			return nil
		}
	})
}

func (s *source) planSummary(program *fold.Program) (sum *summary, bytes int, ok bool) {
	sum = &summary{kinds: len(program.Needs.Types) + 1}
	bytes = 4 * sum.kinds * s.subjects
	for d := range s.direct {
		t := subtotals{key: s.direct[d].keyID, kinds: 1}
		if t.exp, ok = s.commonExponent(d); !ok {
			return nil, 0, false
		}
		if program.SumsByType(t.key) {
			t.kinds = sum.kinds
		}
		sum.sums, bytes = append(sum.sums, t), bytes+8*t.kinds*s.subjects
	}
	return sum, bytes, true
}

// commonExponent returns one at which a direct column adds up in an int64, if there is one.
func (s *source) commonExponent(d int) (exp int, ok bool) {
	for i := range s.runs {
		if v := &s.runs[i].values[d]; v.Count > 0 {
			exp = min(exp, v.Exp)
		}
	}
	for i := range s.runs {
		v := &s.runs[i].values[d]
		if v.Count == 0 {
			continue
		}
		if v.Mixed || v.Exp-exp >= len(column.Pow10) {
			return 0, false
		}
		if limit := math.MaxInt64 / block.MaxRows / column.Pow10[v.Exp-exp]; v.Max > limit || v.Min < -limit {
			return 0, false
		}
	}
	return exp, true
}

type vectors struct{ places, others [column.RunRows]int64 }

// places returns, for each row of a run, its place in a table by code and then by type.
func (s *source) places(run, kinds int, v *vectors) []int64 {
	var subjects column.Run
	s.block.Subject.Codes.Load(run, &subjects)
	places := v.places[:subjects.Rows]
	if subjects.Values.Unpack(places); kinds == 1 {
		return places
	}
	codes, types := v.others[:len(places)], s.types
	s.runs[run].kind.Unpack(codes)
	for i, code := range codes {
		places[i] = places[i]*int64(kinds) + int64(types[code])
	}
	return places
}

func (s *source) countAll(v *vectors) {
	counts := make([]uint32, s.subjects*s.summary.kinds)
	for run := range s.runs {
		for _, place := range s.places(run, s.summary.kinds, v) {
			counts[place]++
		}
	}
	s.summary.counts = counts
}

func (s *source) addAll(d int, v *vectors) {
	t := &s.summary.sums[d]
	totals := make([]int64, s.subjects*t.kinds)
	for run := range s.runs {
		stored := &s.runs[run].values[d]
		if stored.Count == 0 {
			continue
		}
		places := s.places(run, t.kinds, v)
		if stored.Count < stored.Rows {
			var present column.Bitmap
			stored.Present(&present)
			places = column.Keep(v.places[:], v.places[:], &present)
		}
		mants, unit := v.others[:len(places)], column.Pow10[stored.Exp-t.exp]
		stored.Values.Unpack(mants)
		for i, place := range places {
			totals[place] += mants[i] * unit
		}
	}
	t.mants = totals
}

func (sum *summary) addTo(state *fold.State, code int) {
	for kind, n := range sum.counts[code*sum.kinds:][:sum.kinds] {
		state.Count(fold.TypeID(kind), int64(n))
	}
	for i := range sum.sums {
		t := &sum.sums[i]
		for kind, mant := range t.mants[code*t.kinds:][:t.kinds] {
			state.Add(fold.TypeID(kind), fold.Number{Mant: mant, Exp: int32(t.exp), Key: t.key})
		}
	}
}

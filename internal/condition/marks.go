package condition

import (
	"math"
	"slices"

	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/row"
)

// A long history has marks about nearest, twice nearest, … events before its end.
const nearest, longHistory = 8, 64

// A stamp is a place in fold order.
type stamp struct{ at, id int64 }

var beginning = stamp{math.MinInt64, math.MinInt64}

func stampOf(r row.Row) stamp { return stamp{r.At(), r.ID()} }

func (s stamp) before(other stamp) bool {
	return s.at < other.at || s.at == other.at && s.id < other.id
}

// A mark is the fold of a subject's events up to a stamp, none of them
// postdated. A backdated event is folded from the last mark before it.
type mark struct {
	state  *fold.State
	last   stamp
	events int
	// arrival is an index into the History, below which every event is in state.
	arrival int
}

func (f *folded) marksBefore(s stamp) []mark {
	kept := len(f.marks)
	for kept > 0 && !f.marks[kept-1].last.before(s) {
		kept--
	}
	return f.marks[:kept]
}

// resume sets a State to the last mark before a stamp that holds at now, or else to the beginning.
func (f *folded) resume(state *fold.State, before stamp, now int64) mark {
	for _, m := range slices.Backward(f.marksBefore(before)) {
		if state.CopyFrom(m.state); m.last.at <= now && state.Resume(now) {
			return m
		}
	}
	state.Reset(now)
	return mark{last: beginning}
}

// replay makes the State what a fresh fold at now would give. Every event must have been noted.
func (c *Checker) replay(f *folded, h History, now int64) {
	from := f.resume(f.state, f.last, now)
	f.marks = slices.DeleteFunc(f.marks, func(m mark) bool { return m.events > from.events })
	c.foldFrom(from, f, h.Rows(from.arrival))
}

// foldFrom takes a State that stands at a mark to the end, given the events from the mark's arrival on.
func (c *Checker) foldFrom(from mark, f *folded, arrivals []row.Row) {
	m := from
	for _, r := range c.inFoldOrder(from.last, arrivals) {
		f.state.ApplyRow(r)
		m.last, m.events = stampOf(r), m.events+1
		if left := f.events - m.events; f.events < longHistory || left < nearest || left&(left-1) != 0 || f.state.Postdated() {
			continue
		}
		for m.arrival-from.arrival < len(arrivals) && !m.last.before(stampOf(arrivals[m.arrival-from.arrival])) {
			m.arrival++
		}
		m.state = f.program.NewState()
		m.state.CopyFrom(f.state)
		f.marks = append(f.marks, m)
	}
	// A mark is dropped once its neighbours are close for their distance from the end.
	for i := len(f.marks) - 2; i > 0; i-- {
		if earlier, later := f.marks[i-1].events, f.marks[i+1].events; later-earlier <= f.events-later {
			f.marks = slices.Delete(f.marks, i, i+1)
		}
	}
}

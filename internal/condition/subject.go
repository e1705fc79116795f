package condition

import (
	"slices"

	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/row"
)

const (
	// A shorter history folds faster than it can be cached.
	minCachedEvents = 4
	maxShapes       = 16
)

// subject is what is cached of one subject: a fold for each shape of guard, the
// most recently used first.
type subject struct{ folds []*folded }

// folded is an unfinished fold of the first events of a History.
type folded struct {
	shape   string
	program *fold.Program
	state   *fold.State
	events  int
	last    stamp     // of the event that folds last
	written []written // by reads.facts
	marks   []mark
	pinned  int // bytes of the program that state keeps alive
}

// catchUp returns an unfinished fold of the whole History at now.
func (c *Checker) catchUp(g *guards, h History, name []byte, now int64) *folded {
	events := h.Len()
	if events < minCachedEvents {
		g.uncached.state.Subject = name
		c.refold(g, &g.uncached, h, now)
		return &g.uncached
	}
	s, ok := c.subjects.get(string(name))
	if !ok {
		s = &subject{}
	}
	f := s.foldFor(g, name)
	if f.events == 0 || f.events > events {
		c.refold(g, f, h, now)
	} else if !c.extend(g, f, h, now) {
		c.replay(f, h, now)
	}
	c.subjects.put(string(name), s, s.size())
	return f
}

// extend notes the events that are new, and reports whether the State could take them all.
func (c *Checker) extend(g *guards, f *folded, h History, now int64) (whole bool) {
	if whole = f.state.Resume(now); f.events == h.Len() {
		return whole
	}
	for _, r := range c.inFoldOrder(beginning, h.Rows(f.events)) {
		if whole {
			var next row.Row
			if next, whole = c.asLast(g, f, r); whole {
				f.state.ApplyRow(next)
			}
		}
		f.note(g, r)
	}
	return whole
}

// refold starts afresh.
func (c *Checker) refold(g *guards, f *folded, h History, now int64) {
	f.events, f.last, f.marks, f.written = 0, beginning, nil, f.written[:0]
	for range g.facts {
		f.written = append(f.written, written{latest: beginning, replaced: beginning})
	}
	var rows []row.Row
	if h.Len() > 0 {
		rows = h.Rows(0)
	}
	for _, r := range rows {
		f.note(g, r)
	}
	f.state.Reset(now)
	c.foldFrom(mark{last: beginning}, f, rows)
}

// note takes account of an event in everything but the State.
func (f *folded) note(g *guards, r row.Row) {
	at := stampOf(r)
	if f.events++; f.last.before(at) {
		f.last = at
	}
	f.marks = f.marksBefore(at)
	g.noteWrites(f.written, r)
}

func (s *subject) foldFor(g *guards, name []byte) *folded {
	i := slices.IndexFunc(s.folds, func(f *folded) bool { return f.shape == g.shape })
	if i < 0 {
		f := &folded{shape: g.shape, program: g.program, state: g.program.NewState(), pinned: g.bytes}
		f.state.Subject = slices.Clone(name)
		i = min(len(s.folds), maxShapes-1)
		s.folds = append(s.folds[:i], f)
	}
	f := s.folds[i]
	copy(s.folds[1:], s.folds[:i])
	s.folds[0] = f
	return f
}

func (s *subject) size() int {
	size := 0
	for _, f := range s.folds {
		size += (1+len(f.marks))*f.state.Size() + len(f.state.Subject) + f.pinned
	}
	return size
}

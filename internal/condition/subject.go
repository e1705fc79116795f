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
	shape          string
	state          *fold.State
	events         int
	lastAt, lastID int64
	pinned         int // bytes of the program that state keeps alive
}

// precedes reports whether an event folds after all that have been.
func (f *folded) precedes(r row.Row) bool {
	return f.events == 0 || f.lastAt < r.At() || (f.lastAt == r.At() && f.lastID < r.ID())
}

func (f *folded) apply(sorted []row.Row) {
	for _, r := range sorted {
		f.state.ApplyRow(r)
		f.events, f.lastAt, f.lastID = f.events+1, r.At(), r.ID()
	}
}

// catchUp returns an unfinished fold of the whole History at now.
func (c *Checker) catchUp(g *guards, h History, name []byte, now int64) *folded {
	events := h.Len()
	if events < minCachedEvents {
		g.uncached.state.Subject = name
		c.refold(&g.uncached, h, now)
		return &g.uncached
	}
	s, ok := c.subjects.get(string(name))
	if !ok {
		s = &subject{}
	}
	f := s.foldFor(g, name)
	if f.events == 0 || f.events > events || !f.state.Resume(now) {
		c.refold(f, h, now)
	} else if f.events < events {
		if added := c.inFoldOrder(h.Rows(f.events)); len(added) > 0 && (g.totals || f.precedes(added[0])) {
			f.apply(added)
		} else {
			c.refold(f, h, now)
		}
	}
	c.subjects.put(string(name), s, s.size())
	return f
}

func (c *Checker) refold(f *folded, h History, now int64) {
	f.state.Reset(now)
	if f.events = 0; h.Len() > 0 {
		f.apply(c.inFoldOrder(h.Rows(0)))
	}
}

func (s *subject) foldFor(g *guards, name []byte) *folded {
	i := slices.IndexFunc(s.folds, func(f *folded) bool { return f.shape == g.shape })
	if i < 0 {
		f := &folded{shape: g.shape, state: g.program.NewState(), pinned: g.bytes}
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
		size += f.state.Size() + len(f.state.Subject) + f.pinned
	}
	return size
}

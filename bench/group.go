package main

import (
	"runtime"
	"slices"
	"sync"

	"github.com/daybook/daybook/api"
)

// A groupCommitter gives a peer group commit: the calls that arrive during one
// commit all go into the next. A lone caller commits on its own goroutine.
type groupCommitter struct {
	// commit stores the events whose keys are new, and marks them.
	commit func(events []api.Event, applied []bool) error
	finish func() error

	committing sync.Mutex
	joining    sync.Mutex
	open       *group
	crowded    bool // the last group had several calls; guarded by committing
}

type group struct {
	events  []api.Event
	calls   int
	applied []bool
	err     error
	done    chan struct{}
}

func newGroupCommitter(commit func([]api.Event, []bool) error, finish func() error) *groupCommitter {
	return &groupCommitter{commit: commit, finish: finish}
}

func (c *groupCommitter) append(events []api.Event) (applied int, err error) {
	c.joining.Lock()
	g, first := c.open, 0
	leads := g == nil
	if leads {
		g = &group{events: slices.Clip(events), done: make(chan struct{})}
		c.open = g
	} else {
		first = len(g.events)
		g.events = append(g.events, events...)
	}
	g.calls++
	c.joining.Unlock()

	if leads {
		c.lead(g)
	}
	<-g.done
	for _, isNew := range g.applied[first : first+len(events)] {
		if isNew {
			applied++
		}
	}
	return applied, g.err
}

func (c *groupCommitter) lead(g *group) {
	c.committing.Lock()
	defer c.committing.Unlock()
	if c.crowded {
		runtime.Gosched() // the last group's callers are about to come back
	}
	c.joining.Lock()
	c.open = nil
	c.joining.Unlock()
	c.crowded = g.calls > 1
	g.applied = make([]bool, len(g.events))
	g.err = c.commit(g.events, g.applied)
	close(g.done)
}

func (c *groupCommitter) Close() error { return c.finish() }

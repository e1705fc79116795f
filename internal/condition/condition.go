// Package condition decides an append's if guard and its process's require
// guards. It caches folded subjects, so that an append costs the same however
// long its subject's history is. A backdated one costs no more under guards of
// totals and plain facts, and under others as much as the events after it.
package condition

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/row"
)

// History is a subject's stored events in arrival order, with the earlier events
// of the same call. Between calls of Check it may only grow, unless Forget is told.
type History interface {
	Len() int
	// Rows returns the events from an index on. Check neither keeps nor changes them.
	Rows(from int) []row.Row
}

// Rows is a History in memory.
type Rows []row.Row

// Len counts the events.
func (r Rows) Len() int { return len(r) }

// Rows returns the events from an index on.
func (r Rows) Rows(from int) []row.Row { return r[from:] }

// Checker judges events under one process. It is not safe for concurrent use.
type Checker struct {
	definition *fold.Definition
	zone       *time.Location
	require    *guards // nil if there are none
	ifs        cache[*guards]
	subjects   cache[*subject]
	sorted     []row.Row
	late       lateRow
}

// guards is a compiled set of guards, with States to work in.
type guards struct {
	program *fold.Program
	// shape lists the terms that the guards read. Programs of one shape fill a
	// State alike, so count() == 7 can go on from where count() == 6 stopped.
	shape string
	reads
	before, after *fold.State
	uncached      folded
	// bytes estimates the memory of an if guard's nodes and closures.
	bytes int
}

// New returns a Checker for a YAML definition; nil is no process.
func New(definition []byte, zone *time.Location) (*Checker, error) {
	if definition == nil {
		return For(&fold.Definition{}, zone)
	}
	d, err := fold.Parse(definition)
	if err != nil {
		return nil, err
	}
	return For(d, zone)
}

// For is New for a definition that has been parsed.
func For(definition *fold.Definition, zone *time.Location) (c *Checker, err error) {
	c = &Checker{definition: definition, zone: zone, ifs: cache[*guards]{limit: 4 << 20}, subjects: cache[*subject]{limit: 16 << 20}}
	if len(definition.Require) > 0 {
		if c.require, err = c.compile(definition.Require); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Checker) compile(nodes []*expr.Node) (*guards, error) {
	program, err := fold.Compile(c.definition, fold.Options{Zone: c.zone, Guards: nodes, SkipUnusedStages: true})
	if err != nil {
		return nil, err
	}
	var shape strings.Builder
	for _, root := range nodes {
		for n := range root.All() {
			if n.Kind == expr.Path || n.Kind == expr.Field || n.Kind == expr.Call {
				shape.WriteString(n.Text())
				shape.WriteByte(',')
			}
		}
	}
	return &guards{
		program: program, shape: shape.String(), reads: readsOf(nodes),
		before: program.NewState(), after: program.NewState(), uncached: folded{state: program.NewState()},
	}, nil
}

// Requires reports whether the process has require guards.
func (c *Checker) Requires() bool { return c.require != nil }

// Forget drops what is known of a subject, because events that its History
// showed have been undone.
func (c *Checker) Forget(subject []byte) { c.subjects.delete(string(subject)) }

// Check judges an event that has its id, subject and at, and an if guard unless
// that is empty. The verdict is Applied, Conflict, or Malformed for a bad guard.
func (c *Checker) Check(h History, event row.Row, ifGuard string, now int64) (verdict api.Verdict, detail string) {
	if ifGuard != "" {
		g, err := c.ifGuard(ifGuard)
		if err != nil {
			return api.Malformed, "if: " + err.Error()
		}
		state := finished(g.before, c.catchUp(g, h, event.Subject(), now).state)
		if guard := g.program.Guards[0]; !guard.Holds(state) {
			return api.Conflict, "if does not hold: " + explain(guard, state)
		}
	}
	if c.require != nil {
		if broken := c.broken(h, event, now); broken != nil {
			return api.Conflict, "the event would break require " + explain(broken, c.require.after)
		}
	}
	return api.Applied, ""
}

func (c *Checker) ifGuard(source string) (*guards, error) {
	if g, ok := c.ifs.get(source); ok {
		return g, nil
	}
	source = strings.Clone(source) // the program keeps parts of it
	node, err := expr.Parse(source)
	if err != nil {
		return nil, err
	}
	g, err := c.compile([]*expr.Node{node})
	if err != nil {
		return nil, err
	}
	g.bytes = 64 * len(source)
	c.ifs.put(source, g, g.bytes+8*g.before.Size())
	return g, nil
}

// broken returns the first require guard that the event may not leave false.
func (c *Checker) broken(h History, event row.Row, now int64) *fold.Guard {
	g := c.require
	history := c.catchUp(g, h, event.Subject(), now)
	if next, ok := c.asLast(g, history, event); ok {
		g.after.CopyFrom(history.state)
		g.after.ApplyRow(next)
	} else {
		if history.state.Postdated() {
			c.replay(history, h, now) // so that both sides are clamped to the same now
		}
		from := history.resume(g.after, stampOf(event), now)
		g.after.Subject = event.Subject()
		for _, r := range c.inFoldOrder(from.last, h.Rows(from.arrival), event) {
			g.after.ApplyRow(r)
		}
	}
	g.after.Finish()
	for _, guard := range g.program.Guards {
		if !guard.Holds(g.after) && (history.events == 0 || !guard.ReadsSame(finished(g.before, history.state), g.after)) {
			return guard
		}
	}
	return nil
}

// Unmet explains the first require guard that is false of a subject as it stands, or returns "".
func (c *Checker) Unmet(h History, subject []byte, now int64) string {
	if c.require == nil || h.Len() == 0 {
		return ""
	}
	state := finished(c.require.after, c.catchUp(c.require, h, subject, now).state)
	for _, guard := range c.require.program.Guards {
		if !guard.Holds(state) {
			return explain(guard, state)
		}
	}
	return ""
}

// finished returns a finished copy, which leaves the original able to go on.
func finished(scratch, state *fold.State) *fold.State {
	scratch.CopyFrom(state)
	scratch.Finish()
	return scratch
}

func explain(guard *fold.Guard, state *fold.State) string {
	missing := guard.Missing(state)[0]
	return fmt.Sprintf("%.500s (%.1000s)", missing.Guard, missing.Reason)
}

// inFoldOrder sorts those of the rows that fold after a stamp. The result is valid until the next call.
func (c *Checker) inFoldOrder(after stamp, rows []row.Row, more ...row.Row) []row.Row {
	clear(c.sorted)
	const worthKeeping = 1024
	if cap(c.sorted) > worthKeeping {
		c.sorted = nil
	}
	c.sorted = append(append(c.sorted[:0], rows...), more...)
	c.sorted = slices.DeleteFunc(c.sorted, func(r row.Row) bool { return !after.before(stampOf(r)) })
	slices.SortFunc(c.sorted, fold.Order)
	return c.sorted
}

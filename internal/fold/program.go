// Package fold derives a subject's stages from its events, a process and now.
//
// The laws, which the tests check against an independent implementation:
//
//   - The result depends on nothing else: no clock, and no earlier result.
//   - An event is a step at min(at, now), so no step reads the future.
//   - A deadline is a step of its own, after every event of its instant.
//   - The stages stay the same for every now in State.Stable.
//
// Parse a Definition, Compile it once, and fold subjects in a State for each
// goroutine: Reset, Apply each event in (at, id) order, Finish.
package fold

import (
	"math/bits"
	"slices"
	"time"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/value"
)

// Options say what to compile besides the stages.
type Options struct {
	// Zone is the book's. Nil is UTC.
	Zone *time.Location
	// Now is what time literals such as "-2h" count from, in Where and Values.
	Now int64
	// Where and Values are expressions over a folded subject. Beyond what guards
	// have, they may use anchors as values, stage(), path() and id.
	Where  *expr.Node
	Values []*expr.Node
	// Guards are conditions in the language of the process's own.
	Guards []*expr.Node
	// SkipUnusedStages leaves out the stages that no expression depends on.
	SkipUnusedStages bool
	// OutcomeOnly gives up all of a finished State but Reached, Current and
	// Postdated, so that most stages are evaluated once and not at every step.
	OutcomeOnly bool
}

// Needs is what a Program reads of events, besides At and Type. The rest may be
// left out of an Event.
type Needs struct {
	// Paths are the dotted paths read from Data. A projection must keep all that
	// is at or under them, and any null, scalar or array at a prefix of one,
	// since that retracts or replaces the fact.
	Paths []string
	// Types are the event types that are named. All others have the TypeID 0.
	Types []string
	// TypeName, Actor and Moves are those fields of Event.
	TypeName, Actor, Moves bool
	// Subject and ID are those fields of State.
	Subject, ID bool
}

// Program is a compiled process. It is immutable, and safe for concurrent use.
type Program struct {
	Definition *Definition
	Needs      Needs
	// Where, Values and Guards are those of Options, to use on a finished State.
	// Where is never nil. Text in a value is valid until the State next changes.
	Where  func(*State) bool
	Values []Expression
	Guards []*Guard
	// Commutes tells that an OutcomeOnly program only counts and adds, in any order.
	Commutes bool

	// The stages that are evaluated at every step, before and after a deadline has passed.
	eager, eagerWhenDue wakeMask

	zone         *time.Location
	stages       []*stage   // in dependency order
	byIndex      []*stage   // in the definition's order; nil if skipped
	stagesPerBit int        // of a wakeMask; also how many words of a Set are in use
	byBit        [64]*stage // the first with each bit of a wakeMask
	unflagged    Set
	finals       Set // that are not flags

	typeIDs   map[string]TypeID
	types     []*eventType
	steps     []eventType // by TypeID: all that an event fires, in one
	paths     []*path
	pathIndex map[string][]*path // by first segment; nil while paths are few
	nets      []*netSlot
	deadlines []*deadline
	sums      int
	// keepsLast and keepsTrail say to remember the last type and actor, and all types.
	keepsLast, keepsTrail  bool
	firstEvent, everyEvent triggers
}

// A wakeMask marks the stages to evaluate again, by dependency order. Past 64
// stages neighbours share a bit, since evaluating too many does no harm.
type wakeMask uint64

// triggers is what follows from a change to one input.
type triggers struct {
	wakes   wakeMask
	anchors []*deadline
}

func (t triggers) and(other triggers) triggers {
	return triggers{t.wakes | other.wakes, slices.Concat(t.anchors, other.anchors)}
}

type stage struct {
	triggers
	index     int
	sticky    bool
	after     []int
	ancestors Set
	guard     *Guard

	// The rest repeats the above in the form that evaluates fastest.
	bit       uint64 // in its word of a Set
	word      uint8
	stickyBit uint64 // bit, or 0 if it is not sticky
	afterMask uint64 // those of after that are in the first word
	afterRest []int
	seen      TypeID // if the guard is just seen() of this type
	seenBit   uint64 // bit, or 0 if it is not
	sharing   *stage // the next with the same bit of a wakeMask
}

// TypeID is an event type as one Program knows it.
type TypeID int32

type eventType struct {
	triggers
	first triggers // of the first event of the type
}

// path is one dotted path into data, and what is kept of it.
type path struct {
	triggers
	name                         string
	index                        int
	dotted                       bool
	isFact, keepsGiver, keepsAll bool
	sums                         []*sumSlot
}

type sumSlot struct {
	triggers
	index int
	only  TypeID // 0 for events of any type
}

type netSlot struct {
	sumSlot
	prefix, asset string
}

type deadline struct {
	wakes  wakeMask
	index  int
	anchor anchor
	wait   calendar.Duration
}

// Expression is a compiled value of a subject.
type Expression struct {
	expr.Term[*State]
	fact *path // set if the expression is just a path
}

// Compile compiles a definition, which may be nil. An error is an *expr.Error in
// one of the options' expressions.
func Compile(d *Definition, options Options) (*Program, error) {
	if d == nil {
		d = &Definition{}
	}
	c := newCompiler(d, options)
	if !options.SkipUnusedStages {
		c.allStages()
	}
	for _, n := range options.Guards {
		guard, err := c.guard(n)
		if err != nil {
			return nil, err
		}
		c.Guards = append(c.Guards, guard)
	}
	if err := c.queries(options); err != nil {
		return nil, err
	}
	if c.finish(); options.OutcomeOnly {
		c.postpone()
	}
	return c.Program, nil
}

// Type returns the TypeID of an event type. Look it up once for each name.
func (p *Program) Type(name []byte) TypeID { return p.typeIDs[string(name)] }

// Timeless reports whether stages and guards are the same for every now.
func (p *Program) Timeless() bool { return len(p.deadlines) == 0 }

// Current returns the current stages of a subject that has reached these.
func (p *Program) Current(reached Set) (current Set) {
	p.current(&reached, &current)
	return current
}

// current works a word at a time, since most processes fill only the first.
func (p *Program) current(reached, current *Set) {
	words := p.stagesPerBit
	shown := &p.unflagged
	for w := range words {
		if reached[w]&p.finals[w] != 0 {
			shown = &p.finals
		}
	}
	for w := range words {
		var passed uint64
		for v := range words {
			for rest := reached[v] & shown[v]; rest != 0; rest &= rest - 1 {
				passed |= p.byIndex[v*64+bits.TrailingZeros64(rest)].ancestors[w]
			}
		}
		current[w] = reached[w] & shown[w] &^ passed
	}
}

// AppendJSON appends the expression's value: null if it has none, and an array
// if it has several. A bare path gives the fact itself, objects and arrays too.
func (e Expression) AppendJSON(dst []byte, s *State) []byte {
	if e.fact != nil {
		if whole, ok := s.facts[e.fact.index].appendWhole(dst, e.fact); ok {
			return whole
		}
	}
	s.scratch = e.AppendValues(s.scratch[:0], s)
	return appendValues(dst, s.scratch)
}

func appendValues(dst []byte, values []value.Value) []byte {
	switch len(values) {
	case 0:
		return append(dst, "null"...)
	case 1:
		return values[0].AppendJSON(dst)
	}
	separator := byte('[')
	for _, v := range values {
		dst, separator = v.AppendJSON(append(dst, separator)), ','
	}
	return append(dst, ']')
}

package fold

import (
	"math"
	"math/bits"

	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/value"
)

// never is the deadline whose anchor has no value.
const never = math.MaxInt64

// Event is the input of one step. Apply keeps none of its bytes.
type Event struct {
	At   int64
	Type TypeID
	// The rest is read only as far as the Program's Needs say.
	TypeName []byte
	Actor    []byte
	Data     doc.Object
	Moves    row.Moves
	// Numbers stands for members of Data, to save encoding them.
	Numbers []Number
}

// Number is the value Mant × 10^Exp under a key that Program.NumberKey knows.
type Number struct {
	Mant int64
	Exp  int32
	Key  KeyID
}

// State is one subject being folded. Once its buffers have grown, it folds any
// number of subjects without allocating. It is not safe for concurrent use.
type State struct {
	// Subject and ID (of the first recorded event, as text) are for the caller to
	// set, if the Program needs them.
	Subject, ID []byte

	program *Program
	progress
	entered []int64 // by stage
	types   []tally
	facts   []fact
	sums    []value.Sum
	due     []int64 // by deadline

	lastType, lastActor, trail []byte

	onDeadline func() // called after each deadline's step
	scratch    []value.Value
	stageNames []byte
}

// progress is the part of a State that has a fixed size.
type progress struct {
	now     int64
	instant int64 // of the latest step
	passed  int64 // deadlines up to this one have passed
	nextDue int64 // no later than the first deadline that has not
	awake   wakeMask
	eager   wakeMask // which of those cannot wait
	all     tally
	reached Set
	crossed Set // the stages that were ever reached
	// changed is the instant of the latest step that changed a stage.
	changed int64
	// firstPostdated is the at of the first event after now, and clampedDue the
	// first deadline that was pending around the step of any such event.
	firstPostdated, clampedDue int64
}

type tally struct{ count, first, last int64 }

func (t *tally) add(at int64) (isFirst bool) {
	if t.count++; t.count == 1 {
		t.first = at
	}
	t.last = at
	return t.count == 1
}

// NewState returns a State to Reset.
func (p *Program) NewState() *State {
	return &State{
		program: p,
		entered: make([]int64, len(p.byIndex)),
		types:   make([]tally, len(p.types)),
		facts:   make([]fact, len(p.paths)),
		sums:    make([]value.Sum, p.sums),
		due:     make([]int64, len(p.deadlines)),
	}
}

// Reset starts a subject that has no events yet, to be evaluated at now.
func (s *State) Reset(now int64) {
	s.progress = progress{eager: s.program.eager}
	s.now = min(max(now, math.MinInt64+1), never-1)
	s.instant, s.passed, s.changed = math.MinInt64, math.MinInt64, math.MinInt64
	s.nextDue, s.firstPostdated, s.clampedDue = never, never, never
	for i := range s.types {
		s.types[i].count = 0
	}
	clear(s.sums)
	for i := range s.facts {
		s.facts[i].reset()
	}
	for i := range s.due {
		s.due[i] = never
	}
	if s.program.keepsLast || s.program.keepsTrail {
		s.lastType, s.lastActor, s.trail = s.lastType[:0], s.lastActor[:0], s.trail[:0]
	}
}

// Apply folds the next event in (at, id) order.
func (s *State) Apply(e *Event) {
	p := s.program
	instant := min(e.At, s.now)
	if s.nextDue < instant {
		s.passDeadlines(instant - 1)
	}
	s.instant, s.passed = instant, instant-1
	if e.At > s.now {
		s.firstPostdated, s.clampedDue = min(s.firstPostdated, e.At), min(s.clampedDue, s.nextDue)
	}

	if s.all.add(e.At) {
		s.fire(&p.firstEvent)
	}
	if steps := &p.steps[e.Type]; s.types[e.Type].add(e.At) {
		s.fire(&steps.first)
	} else {
		s.fire(&steps.triggers)
	}
	if len(e.Data) > 0 {
		s.applyData(e)
	}
	for i := range e.Numbers {
		s.applyNumber(e, &e.Numbers[i])
	}
	if len(e.Moves) > 0 {
		s.applyMoves(e.Moves)
	}
	if p.keepsLast || p.keepsTrail {
		s.remember(e)
	}
	if s.awake&s.eager != 0 {
		s.evaluate()
	}
}

// ApplyRow is Apply for a stored event.
func (s *State) ApplyRow(r row.Row) {
	var f row.Fields
	r.Split(&f)
	s.Apply(&Event{At: f.At, Type: s.program.Type(f.Type), TypeName: f.Type, Actor: f.Actor, Data: f.Data, Moves: f.Moves})
}

// Finish lets time pass up to now. The State then holds the result, and takes
// no more events.
func (s *State) Finish() {
	if s.Postdated() {
		s.clampedDue = min(s.clampedDue, s.nextDue)
	}
	if s.nextDue <= s.now {
		s.passDeadlines(s.now)
	}
	if s.passed = s.now; s.awake != 0 {
		s.eager = math.MaxUint64
		s.evaluate()
	}
}

// fire wakes the stages that read an input, and moves the deadlines anchored on it.
func (s *State) fire(t *triggers) {
	s.awake |= t.wakes
	if len(t.anchors) > 0 {
		s.moveDeadlines(t)
	}
}

func (s *State) moveDeadlines(t *triggers) {
	for _, d := range t.anchors {
		due := int64(never)
		if from, ok := d.anchor(s); ok {
			due = d.wait.AddTo(from, s.program.zone)
		}
		if (due <= s.passed) != (s.due[d.index] <= s.passed) {
			s.awake |= d.wakes
		}
		if s.due[d.index] = due; due > s.passed {
			s.nextDue = min(s.nextDue, due)
		} else {
			s.eager |= s.program.eagerWhenDue
		}
	}
}

// passDeadlines takes a step for each instant, up to limit, that has a deadline.
// A deadline that has since moved leaves a step that wakes nothing.
func (s *State) passDeadlines(limit int64) {
	for s.nextDue <= limit {
		s.instant, s.passed, s.nextDue = s.nextDue, s.nextDue, never
		s.eager |= s.program.eagerWhenDue
		for i, due := range s.due {
			if due == s.instant {
				s.awake |= s.program.deadlines[i].wakes
			} else if due > s.instant {
				s.nextDue = min(s.nextDue, due)
			}
		}
		s.evaluate()
		if s.onDeadline != nil {
			s.onDeadline()
		}
	}
}

// evaluate settles the eager stages that are awake. A stage wakes only later ones.
func (s *State) evaluate() {
	for byBit := &s.program.byBit; s.awake&s.eager != 0; {
		bit := bits.TrailingZeros64(uint64(s.awake&s.eager)) % 64
		for stage := byBit[bit]; stage != nil; stage = stage.sharing {
			word := stage.word % uint8(len(s.reached))
			reached := s.reached[word]
			if reached&stage.stickyBit != 0 {
				continue
			}
			var is uint64
			if s.reached[0]&stage.afterMask == stage.afterMask && s.hasReached(stage.afterRest) {
				if stage.seen != 0 {
					is = stage.bit & uint64(-s.types[stage.seen].count>>63)
				} else if stage.guard.Holds(s) {
					is = stage.bit
				}
			}
			if is != reached&stage.bit {
				s.reached[word] = reached ^ stage.bit
				s.crossed[word] |= stage.bit
				s.entered[stage.index], s.changed = s.instant, s.instant
				s.fire(&stage.triggers)
			}
		}
		s.awake &^= 1 << bit
	}
}

func (s *State) hasReached(stages []int) bool {
	for _, i := range stages {
		if !s.reached.Has(i) {
			return false
		}
	}
	return true
}

func (s *State) applyMoves(moves row.Moves) {
	for len(moves) > 0 && len(s.program.nets) > 0 {
		var move row.Move
		move, moves = moves.Next()
		for _, net := range s.program.nets {
			into := row.Under(move.To, net.prefix)
			if string(move.Asset) != net.asset || into == row.Under(move.From, net.prefix) {
				continue
			}
			amount := move.Amount
			if !into {
				amount = -amount
			}
			s.sums[net.index].AddDecimal(amount, 0)
			s.awake |= net.wakes
		}
	}
}

const separator = ", "

func (s *State) remember(e *Event) {
	s.lastType, s.lastActor = append(s.lastType[:0], e.TypeName...), append(s.lastActor[:0], e.Actor...)
	if s.program.keepsTrail {
		if s.all.count > 1 {
			s.trail = append(s.trail, separator...)
		}
		s.trail = append(s.trail, e.TypeName...)
	}
}

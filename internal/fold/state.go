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
	// recrossed is zero unless a stage was ever left.
	recrossed uint64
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
func (s *State) Apply(e *Event) { s.Step(e.At, e.Type, nil, e) }

// Step is Apply for an event in pieces. The numbers stand for members of its data,
// to save encoding them. The rest may be nil if the Program reads nothing else of it.
func (s *State) Step(at int64, eventType TypeID, numbers []Number, rest *Event) {
	p := s.program
	instant := min(at, s.now)
	if s.nextDue < instant {
		s.passDeadlines(instant - 1)
	}
	s.instant, s.passed = instant, instant-1
	if at > instant {
		s.firstPostdated, s.clampedDue = min(s.firstPostdated, at), min(s.clampedDue, s.nextDue)
	}

	if s.all.add(at) {
		s.fire(&p.firstEvent)
	}
	if steps := &p.steps[eventType]; s.types[eventType].add(at) {
		s.fire(&steps.first)
	} else {
		s.fire(&steps.triggers)
	}
	if rest != nil {
		s.applyRest(rest)
	}
	for _, n := range numbers {
		s.applyNumber(eventType, n, rest)
	}
	if s.awake&s.eager != 0 {
		s.evaluate()
	}
}

func (s *State) applyRest(e *Event) {
	if len(e.Data) > 0 {
		s.applyData(e)
	}
	if len(e.Moves) > 0 {
		s.applyMoves(e.Moves)
	}
	if s.program.keepsLast || s.program.keepsTrail {
		s.remember(e)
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
	if s.program.stagesPerBit > 1 {
		s.evaluateMany()
		return
	}
	// The stages are taken in turn, so that finding one need not wait for the one before.
	stages, reached, awake := s.program.stages, s.reached[0], s.awake
	for i, due := 0, awake&s.eager; due != 0; i++ {
		bit := wakeMask(1) << (i % 64)
		if due&bit == 0 {
			continue
		}
		stage := stages[i]
		if awake &^= bit; reached&stage.stickyBit == 0 {
			var is uint64
			if reached&stage.afterMask == stage.afterMask {
				if is = s.sighted(stage); stage.seen == 0 && stage.guard.Holds(s) {
					is = stage.bit
				}
			}
			if is != reached&stage.bit {
				reached ^= stage.bit
				s.cross(stage, 0, reached)
				if awake |= stage.wakes; len(stage.anchors) > 0 {
					s.awake = awake
					s.moveDeadlines(&stage.triggers)
					awake = s.awake
				}
			}
		}
		due = awake & s.eager
	}
	s.awake = awake
}

// sighted returns a stage's bit if its guard is just seen(), and holds.
func (s *State) sighted(stage *stage) uint64 {
	return stage.seenBit & uint64(-s.types[stage.seen].count>>63)
}

func (s *State) cross(stage *stage, word uint8, reached uint64) {
	s.recrossed |= s.reached[word] &^ reached
	s.reached[word] = reached
	s.crossed[word] |= stage.bit
	s.entered[stage.index], s.changed = s.instant, s.instant
}

// evaluateMany is evaluate for more than 64 stages.
func (s *State) evaluateMany() {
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
				if is = s.sighted(stage); stage.seen == 0 && stage.guard.Holds(s) {
					is = stage.bit
				}
			}
			if is != reached&stage.bit {
				s.cross(stage, word, reached^stage.bit)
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

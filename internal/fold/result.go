package fold

import (
	"time"
	"unsafe"

	"github.com/daybook/daybook/internal/value"
)

// Reached returns the stages that are reached.
func (s *State) Reached() Set { return s.reached }

// ReachedJust reports whether just these stages are reached.
func (s *State) ReachedJust(stages *Set) bool {
	return (s.reached[0]^stages[0])|(s.reached[1]^stages[1])|(s.reached[2]^stages[2])|(s.reached[3]^stages[3]) == 0
}

// Fingerprint has top bits that mostly differ if the reached stages do.
func (s *State) Fingerprint() uint64 { return s.reached[0] * 0x9e3779b97f4a7c15 }

// Current returns the stages that the subject is in.
func (s *State) Current() (current Set) {
	s.program.current(&s.reached, &current)
	return current
}

// Entered returns the instant of the step in which a reached stage last became so.
func (s *State) Entered(stage int) (nanos int64, reached bool) {
	return s.entered[stage], s.reached.Has(stage)
}

// Crossed returns the instant of the step in which a stage was last entered or
// left, if it ever was.
func (s *State) Crossed(stage int) (nanos int64, ever bool) {
	return s.entered[stage], s.crossed.Has(stage)
}

// Recrossed reports whether any stage was ever left.
func (s *State) Recrossed() bool { return s.recrossed != 0 }

// Instant returns that of the latest step.
func (s *State) Instant() int64 { return s.instant }

// OnDeadline has observe, unless it is nil, called after each deadline's step.
func (s *State) OnDeadline(observe func()) { s.onDeadline = observe }

// Postdated reports whether any event is later than now.
func (s *State) Postdated() bool { return s.firstPostdated != never }

// Stable returns an interval [from, until) around now, in all of which the same
// events give the same Reached, Current and Postdated. So does Entered, except
// that a stage entered by a postdated event is entered at now, whatever that is.
// until is math.MaxInt64 if time alone will change nothing.
func (s *State) Stable() (from, until int64) {
	if s.Postdated() {
		return s.now, max(s.now+1, min(s.firstPostdated, s.clampedDue))
	}
	return max(s.all.last, s.changed), s.nextDue
}

func (s *State) stageText() value.Value {
	s.stageNames = s.stageNames[:0]
	for i := range s.Current().All {
		if len(s.stageNames) > 0 {
			s.stageNames = append(s.stageNames, separator...)
		}
		s.stageNames = append(s.stageNames, s.program.Definition.Stages[i].Name...)
	}
	return textOrNone(s.stageNames)
}

// Resume moves an unfinished State to another now, so that it can take more
// events. It reports false if guards might then differ from a fresh fold's.
//
// Steps that were clamped stay at the old now. That is unseen while no deadline
// falls between the two, which includes those counted from such steps.
func (s *State) Resume(now int64) bool {
	if !s.program.Timeless() {
		if s.Postdated() {
			// Near a change of daylight saving, days added to a later instant can give
			// an earlier one. That takes most of a day to matter.
			s.clampedDue = min(s.clampedDue, s.nextDue, min(s.now, never-int64(time.Hour))+int64(time.Hour))
		}
		if now < s.instant || now >= s.clampedDue {
			return false
		}
	}
	s.now = min(now, never-1)
	return true
}

// CopyFrom makes s a copy of a State of the same Program, reusing its memory.
func (s *State) CopyFrom(from *State) {
	s.Subject, s.ID, s.progress = from.Subject, from.ID, from.progress
	copy(s.entered, from.entered)
	copy(s.types, from.types)
	copy(s.due, from.due)
	for i := range s.sums {
		s.sums[i] = from.sums[i].Clone()
	}
	for i, p := range s.program.paths {
		s.facts[i].copyFrom(&from.facts[i], p)
	}
	s.lastType = append(s.lastType[:0], from.lastType...)
	s.lastActor = append(s.lastActor[:0], from.lastActor...)
	s.trail = append(s.trail[:0], from.trail...)
}

// Size estimates the bytes that the State holds.
func (s *State) Size() int {
	size := int(unsafe.Sizeof(*s)) + 8*(len(s.entered)+len(s.due)+3*len(s.types)+4*len(s.sums))
	size += cap(s.scratch) * int(unsafe.Sizeof(value.Value{}))
	for i := range s.facts {
		size += s.facts[i].size()
	}
	return size
}

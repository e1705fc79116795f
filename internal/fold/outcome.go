package fold

import (
	"slices"

	"github.com/daybook/daybook/internal/expr"
)

// postpone leaves until Finish the stages whose past has no bearing on the outcome:
// all but the sticky ones, those that a deadline counts from, and what they depend on.
// A sticky stage that needs a deadline can wait until one has passed.
func (c *compiler) postpone() {
	c.eager, c.eagerWhenDue = 0, 0
	for i, s := range slices.Backward(c.stages) {
		bit := wakeMask(1) << (i / c.stagesPerBit)
		waits := c.stagesPerBit == 1 && slices.ContainsFunc(s.guard.parts, func(p part) bool {
			return p.node.Kind == expr.Call && p.node.Name == "elapsed"
		})
		if s.sticky && !waits || len(s.anchors) > 0 || s.wakes&c.eager != 0 {
			c.eager |= bit
		}
		if s.sticky || len(s.anchors) > 0 || s.wakes&c.eagerWhenDue != 0 {
			c.eagerWhenDue |= bit
		}
	}
	c.Commutes = c.eager == 0 && c.Timeless() && !c.keepsLast && !c.keepsTrail && !c.Needs.Moves && !c.Needs.Subject &&
		!slices.ContainsFunc(c.paths, func(p *path) bool { return p.isFact })
}

// Count stands for Apply in a Program that Commutes, with Add for each of the event's numbers.
func (s *State) Count(eventType TypeID, events int64) { s.types[eventType].count += events }

// SumsByType reports whether any sum under a key takes only events of one type.
func (p *Program) SumsByType(key KeyID) bool {
	return slices.ContainsFunc(p.paths[key].sums, func(slot *sumSlot) bool { return slot.only != 0 })
}

// Add adds an event's number to the sums that take it.
func (s *State) Add(eventType TypeID, n Number) {
	for _, slot := range s.program.paths[n.Key].sums {
		if slot.only == 0 || slot.only == eventType {
			s.sums[slot.index].AddDecimal(n.Mant, int(n.Exp))
			s.awake |= slot.wakes
		}
	}
}

// Settle stands for Finish after Count. It reports whether any event was counted.
func (s *State) Settle() bool {
	for i := range s.types {
		s.all.count += s.types[i].count
	}
	if len(s.program.stages) > 0 {
		s.awake = 1<<((len(s.program.stages)-1)/s.program.stagesPerBit+1) - 1
		s.eager = s.awake
		s.evaluate()
	}
	return s.all.count > 0
}

package fold

import "slices"

// postpone leaves until Finish the stages whose past has no bearing on the outcome:
// all but the sticky ones, those that a deadline counts from, and what they depend on.
func (c *compiler) postpone() {
	c.eager = 0
	for i, s := range slices.Backward(c.stages) {
		if s.sticky || len(s.anchors) > 0 || s.wakes&c.eager != 0 {
			c.eager |= 1 << (i / c.stagesPerBit)
		}
	}
	c.Commutes = c.eager == 0 && c.Timeless() && !c.keepsLast && !c.keepsTrail && !c.Needs.Moves && !c.Needs.Subject &&
		!slices.ContainsFunc(c.paths, func(p *path) bool { return p.isFact })
}

// Count stands for Apply in a Program that Commutes, with Add for each of the event's numbers.
func (s *State) Count(eventType TypeID) { s.types[eventType].count++ }

// Add adds a number of an event that was counted.
func (s *State) Add(eventType TypeID, n Number) {
	for _, slot := range s.program.paths[n.Key].sums {
		if slot.only == 0 || slot.only == eventType {
			s.sums[slot.index].AddDecimal(n.Mant, int(n.Exp))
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
		s.evaluate(s.awake)
	}
	return s.all.count > 0
}

package keys

import (
	"math"
	"slices"

	"github.com/daybook/daybook/internal/pages"
)

// A Set holds a book's keys, in one table for each generation so that
// forgetting drops whole tables. The zero Set follows the zero Schedule.
type Set struct {
	schedule  Schedule
	lastsFrom uint64 // no key from this position on is ever forgotten
	lasting   Table
	expiring  []*generationTable
}

type generationTable struct {
	Table
	from      uint64 // the generation's first position when the table was made
	low, high uint64 // bound the positions added
}

// Follow adopts a copy of the schedule, and frees the keys that it has
// forgotten. That cannot be undone, so call it once a tick is durable. Keys
// added between the tick and this call are held for at least their full time.
func (s *Set) Follow(schedule *Schedule) {
	s.schedule, s.lastsFrom = schedule.Clone(), math.MaxUint64
	if last := schedule.generation(math.MaxUint64); last.lasts() {
		s.lastsFrom = last.From
	}
	s.expiring = slices.DeleteFunc(s.expiring, func(t *generationTable) bool {
		return !schedule.HoldsAny(t.low, t.high)
	})
}

// Add records the key of the event at pos, unless it is already forgotten.
// Positions may come in any order. A lasting key outlives every horizon.
func (s *Set) Add(hash, pos uint64, lasting bool) {
	if lasting || pos >= s.lastsFrom {
		s.lasting.Add(hash, pos)
		return
	}
	switch g := s.schedule.generation(pos); {
	case g.lasts():
		s.lasting.Add(hash, pos)
	case !g.Forgotten:
		t := s.tableOf(g, pos)
		t.low, t.high = min(t.low, pos), max(t.high, pos)
		t.Add(hash, pos)
	}
}

func (s *Set) tableOf(g Generation, pos uint64) *generationTable {
	for _, t := range slices.Backward(s.expiring) {
		if t.from == g.From {
			return t
		}
	}
	t := &generationTable{from: g.From, low: pos, high: pos}
	s.expiring = append(s.expiring, t)
	return t
}

// Remove undoes one Add.
func (s *Set) Remove(hash, pos uint64) {
	for _, t := range s.expiring {
		if t.low <= pos && pos <= t.high && t.Remove(hash, pos) {
			return
		}
	}
	s.lasting.Remove(hash, pos)
}

// Find appends to dst the position of every held key with this hash and,
// rarely, that of another held key.
func (s *Set) Find(hash uint64, dst []uint64) []uint64 {
	dst = s.lasting.Find(hash, dst)
	start := len(dst)
	for _, t := range s.expiring {
		dst = t.Find(hash, dst)
	}
	// A table that spans two generations outlives the first.
	held := dst[:start]
	for _, pos := range dst[start:] {
		if s.schedule.Holds(pos) {
			held = append(held, pos)
		}
	}
	return held
}

// Hint is [Table.Hint] for every table.
func (s *Set) Hint(h *pages.Hints, hashes []uint64) {
	s.lasting.Hint(h, hashes)
	for _, t := range s.expiring {
		t.Hint(h, hashes)
	}
}

// Bytes returns the memory that the tables hold.
func (s *Set) Bytes() int {
	bytes := s.lasting.Bytes()
	for _, t := range s.expiring {
		bytes += t.Bytes()
	}
	return bytes
}

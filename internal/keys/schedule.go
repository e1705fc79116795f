package keys

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/daybook/daybook/horizon"
)

const (
	forever = math.MaxInt64

	// maxExpiring bounds the generations that wait to be dropped. One horizon
	// needs nine; only frequent changes of horizon make more.
	maxExpiring = 32
)

// A Schedule says whose keys are still held, by ranges of event positions. Ages
// are the time for which the store has been open. The same calls always build
// the same Schedule, so replaying a log's ticks restores it. The zero Schedule
// has the Never horizon.
//
// The fields are exported to be stored as JSON. Change them only through the
// methods, and copy a Schedule only with Clone.
type Schedule struct {
	Horizon horizon.Horizon `json:"retry_window"`
	// Age is that of the latest tick, in nanoseconds.
	Age int64 `json:"age"`
	// Generations cover every position, in order. The last takes new keys.
	Generations []Generation `json:"generations,omitempty"`
}

// A Generation is the keys from one position up to the next generation's.
type Generation struct {
	From uint64 `json:"from"`
	Keys uint64 `json:"keys"`
	// All its keys were stored by age Close, and are kept until age Drop.
	Close     int64 `json:"close"`
	Drop      int64 `json:"drop"`
	Forgotten bool  `json:"forgotten,omitempty"`
}

// lasts reports whether the generation is never to be forgotten.
func (g Generation) lasts() bool { return g.Drop == forever }

func (g Generation) expiring() bool { return !g.Forgotten && !g.lasts() }

var everything = Generation{Close: forever, Drop: forever}

func later(age int64, by time.Duration) int64 { return age + min(int64(by), forever-age) }

// Clone returns a copy that shares nothing with s.
func (s *Schedule) Clone() Schedule {
	clone := *s
	clone.Generations = slices.Clone(s.Generations)
	return clone
}

// current returns the generation that takes new keys.
func (s *Schedule) current() *Generation {
	if len(s.Generations) == 0 {
		s.Generations = []Generation{everything}
	}
	return &s.Generations[len(s.Generations)-1]
}

// index returns the number of pos's generation, or -1 if there are none.
func (s *Schedule) index(pos uint64) int {
	return sort.Search(len(s.Generations), func(i int) bool { return s.Generations[i].From > pos }) - 1
}

func (s *Schedule) generation(pos uint64) Generation {
	if i := s.index(pos); i >= 0 {
		return s.Generations[i]
	}
	return everything
}

// Holds reports whether a writer's key on the event at pos is still remembered.
func (s *Schedule) Holds(pos uint64) bool { return !s.generation(pos).Forgotten }

// HoldsAny is Holds for any position from low through high.
func (s *Schedule) HoldsAny(low, high uint64) bool {
	// Forgotten neighbours are always joined, so a range that spans two has a live one.
	return s.Holds(low) || s.index(low) != s.index(high)
}

// Due reports whether Tick must be called before another key is stored, or has
// something to forget. A key stored while a tick is due may be forgotten early.
func (s *Schedule) Due(age time.Duration) bool {
	if int64(age) >= s.generation(math.MaxUint64).Close {
		return true
	}
	next, ok := s.Next()
	return ok && age >= next
}

// Next returns the age at which a Tick will next forget keys, if one ever will.
// A book with nothing to forget needs no timer.
func (s *Schedule) Next() (age time.Duration, ok bool) {
	age = forever
	for _, g := range s.Generations {
		if g.expiring() && g.Keys > 0 {
			age, ok = min(age, time.Duration(g.Drop)), true
		}
	}
	return age, ok
}

// Tick forgets the generations whose time has come and, if the current one has
// closed, starts another at nextPos, the position of the next event.
func (s *Schedule) Tick(age time.Duration, nextPos uint64) {
	s.Age = max(s.Age, int64(age))
	if last := s.current(); s.Age >= last.Close {
		next := everything
		if s.Horizon.IsBounded() {
			next.Close = later(s.Age, max(s.Horizon.Interval(), 1))
			next.Drop = later(s.Age, s.Horizon.Length())
		}
		next.From = max(nextPos, last.From)
		if next.From == last.From { // it has no events
			next.Keys = last.Keys
			s.Generations = s.Generations[:len(s.Generations)-1]
		}
		s.Generations = append(s.Generations, next)
	}
	for i, g := range s.Generations {
		if g.expiring() && s.Age >= g.Drop {
			s.Generations[i].Forgotten = true
		}
	}
	s.compact()
}

// SetHorizon applies h to the keys from nextPos on, and ticks. Keys already
// held keep their guarantee, and gain that of h if it is longer.
func (s *Schedule) SetHorizon(h horizon.Horizon, age time.Duration, nextPos uint64) {
	if h != s.Horizon {
		s.Horizon = h
		last := s.current()
		last.Close = min(last.Close, max(s.Age, int64(age)))
		if last.lasts() && last.Keys == 0 && h.IsBounded() {
			last.Drop = last.Close // it promised nothing, and retention waits for its end
		}
		for i, g := range s.Generations {
			if g.expiring() {
				s.Generations[i].Drop = max(g.Drop, later(g.Close, h.Guaranteed()))
			}
		}
	}
	s.Tick(age, nextPos)
}

// compact joins neighbours of one fate, and then, if too many are expiring,
// the two whose joining keeps keys the least extra time.
func (s *Schedule) compact() {
	expiring, closest, closestGap := 0, -1, int64(forever)
	for i := 0; i+1 < len(s.Generations); {
		a, b := s.Generations[i], s.Generations[i+1]
		if a.Forgotten && b.Forgotten || a.lasts() && b.lasts() {
			s.join(i)
			continue
		}
		if a.expiring() {
			expiring++
			if gap := max(a.Drop-b.Drop, b.Drop-a.Drop); b.expiring() && gap < closestGap && i+2 < len(s.Generations) {
				closest, closestGap = i, gap
			}
		}
		i++
	}
	if expiring >= maxExpiring && closest >= 0 {
		s.join(closest)
	}
}

func (s *Schedule) join(i int) {
	a, b := &s.Generations[i], s.Generations[i+1]
	a.Keys, a.Close, a.Drop = a.Keys+b.Keys, b.Close, max(a.Drop, b.Drop)
	s.Generations = slices.Delete(s.Generations, i+1, i+2)
}

// Count notes that n more writers' keys were stored, under any horizon. Keys
// made by an import are outside the schedule, and are not counted.
func (s *Schedule) Count(n int) { s.current().Keys += uint64(n) }

// Uncount undoes Count for the key of an event that is removed.
func (s *Schedule) Uncount(pos uint64) {
	if i := s.index(pos); i >= 0 && s.Generations[i].Keys > 0 {
		s.Generations[i].Keys--
	}
}

// Held returns how many of the counted keys are remembered.
func (s *Schedule) Held() uint64 { return s.total(false) }

// Forgotten returns how many of the counted keys were dropped.
func (s *Schedule) Forgotten() uint64 { return s.total(true) }

func (s *Schedule) total(forgotten bool) (keys uint64) {
	for _, g := range s.Generations {
		if g.Forgotten == forgotten {
			keys += g.Keys
		}
	}
	return keys
}

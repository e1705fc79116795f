package stages

import (
	"math"
	"slices"
	"sort"

	"github.com/daybook/daybook/internal/fold"
)

const (
	// longHistory is the number of events from which a subject's trail is kept.
	longHistory = 128
	// Checkpoints lie about nearest, nearest × spread, … events before a trail's end.
	nearest, spread = 8, 4
	maxTrailBytes   = 128 << 20
)

// A trail is one subject's events in fold order, with the State at some places
// among them. A new event is folded from the last such place before its own, so
// the work follows how far it is backdated, not how long the history is.
type trail struct {
	end         uint64 // it has the subject's events below this position
	positions   []uint64
	checkpoints []checkpoint
	// founders includes every event that had the smallest id when it arrived.
	founders []founder
	size     int
}

// A founder is an event that is, or was, the first of its subject.
type founder struct {
	position uint64
	id       int64
}

// A checkpoint is an unfinished fold of a trail's first events.
type checkpoint struct {
	events int
	state  *fold.State
	// It serves for a now in [from, until), in which the same events are postdated.
	from, until int64
}

// founderBelow returns the subject's first event among those below a position.
func (t *trail) founderBelow(end uint64) (first founder, ok bool) {
	for _, f := range t.founders {
		if f.position < end && (!ok || f.id < first.id) {
			first, ok = f, true
		}
	}
	return first, ok
}

// trails holds those of long histories, for one history and one set of rules.
type trails struct {
	bySubject map[string]*trail
	size      int
	scratch   trail
	folded    int64 // counts events, so that tests can tell how the work grows
}

// refold folds a subject into f.state. Its trail is valid until the next call.
func (ts *trails) refold(f *finder, subject string) (*trail, error) {
	t := ts.bySubject[subject]
	if t == nil {
		t = &ts.scratch
		*t = trail{positions: t.positions[:0], founders: t.founders[:0]}
	}
	// It stays out until it is whole again, in case of damage on the way.
	ts.drop(subject)
	f.subject = append(f.subject[:0], subject...)
	unchanged, err := t.update(f)
	if err == nil {
		err = t.fold(f, unchanged)
		ts.folded += int64(len(f.events))
	}
	if err == nil && len(t.positions) >= longHistory {
		if t == &ts.scratch {
			t, ts.scratch = new(ts.scratch), trail{}
		}
		ts.keep(subject, t)
	}
	return t, err
}

func (ts *trails) drop(subject string) {
	if t := ts.bySubject[subject]; t != nil {
		ts.size -= t.size
		delete(ts.bySubject, subject)
	}
}

func (ts *trails) keep(subject string, t *trail) {
	t.size = len(subject) + 8*cap(t.positions) + 16*cap(t.founders)
	for _, c := range t.checkpoints {
		t.size += c.state.Size()
	}
	for other := range ts.bySubject {
		if ts.size <= maxTrailBytes {
			break
		}
		ts.drop(other)
	}
	if ts.bySubject == nil {
		ts.bySubject = map[string]*trail{}
	}
	ts.bySubject[subject] = t
	ts.size += t.size
}

// update leaves in f.events those that the trail lacks, in fold order, and
// returns how many of its own come before them all.
func (t *trail) update(f *finder) (unchanged int, err error) {
	unchanged = math.MaxInt
	if f.End() < t.end {
		if unchanged, err = t.rewind(f); err != nil {
			return 0, err
		}
	}
	if err := t.findNew(f); err != nil {
		return 0, err
	}
	t.end, unchanged = f.End(), min(unchanged, len(t.positions))
	if len(f.events) == 0 {
		return unchanged, nil
	}
	slices.SortFunc(f.events, compareStored)
	return sort.Search(unchanged, func(i int) bool {
		ref, failure := f.at(t.positions[i])
		if failure != nil {
			err = failure
			return true
		}
		return compareStored(storedAt(ref), f.events[0]) > 0
	}), err
}

// rewind forgets the events that an older snapshot does not have.
func (t *trail) rewind(f *finder) (unchanged int, err error) {
	total, err := f.CountSubject(f.subject)
	if err != nil {
		return 0, err
	}
	isLater := func(position uint64) bool { return position >= f.End() }
	unchanged = len(t.positions)
	for extra := unchanged - total; extra > 0; {
		if unchanged--; isLater(t.positions[unchanged]) {
			extra--
		}
	}
	t.positions = t.positions[:unchanged+len(slices.DeleteFunc(t.positions[unchanged:], isLater))]
	t.founders = slices.DeleteFunc(t.founders, func(f founder) bool { return isLater(f.position) })
	return unchanged, nil
}

func (t *trail) findNew(f *finder) (err error) {
	// New events are stored last, unless a replica brought them.
	for _, skip := range [...]int{len(t.positions), 0} {
		var total int
		if f.refs, total, err = f.Subject(f.refs[:0], f.subject, skip); err != nil {
			return err
		}
		f.events = slices.Grow(f.events[:0], len(f.refs))
		for _, ref := range f.refs {
			if t.end == 0 || ref.Position() >= t.end {
				f.events = append(f.events, storedAt(ref))
			}
		}
		if len(t.positions)+len(f.events) == total {
			break
		}
	}
	for i := range f.events {
		e, last := founder{position: f.events[i].Position(), id: f.events[i].id}, len(t.founders)-1
		if last < 0 || e.id < t.founders[last].id || e.position < t.founders[last].position {
			t.founders = append(t.founders, e)
		}
	}
	return nil
}

// fold takes in f.events, starting from a checkpoint among the unchanged events.
func (t *trail) fold(f *finder, unchanged int) error {
	at := t.resume(f, unchanged)
	f.state.Subject = f.subject
	for _, position := range t.positions[at.events:] {
		ref, err := f.at(position)
		if err != nil {
			return err
		}
		f.events = append(f.events, storedAt(ref))
	}
	slices.SortFunc(f.events, compareStored)
	t.positions = t.positions[:at.events]

	total := at.events + len(f.events)
	for i := range f.events {
		e := &f.events[i]
		f.apply(e)
		t.positions = append(t.positions, e.Position())
		if at.from = max(at.from, min(e.at, f.now)); e.at > f.now {
			at.until = min(at.until, e.at)
		}
		if at.events++; total >= longHistory {
			// The last event before the postdated ones is worth a checkpoint too.
			lastPast := e.at <= f.now && i+1 < len(f.events) && f.events[i+1].at > f.now
			if left := total - at.events; lastPast || isCheckpointDistance(left) {
				at.state = f.program.NewState()
				at.state.CopyFrom(f.state)
				t.checkpoints = append(t.checkpoints, at)
			}
		}
	}
	t.thin()
	f.state.Finish()
	return nil
}

func isCheckpointDistance(left int) bool {
	distance := nearest
	for distance < left {
		distance *= spread
	}
	return left == 0 || left == distance
}

// resume sets f.state to the latest checkpoint that still holds, and drops those after it.
func (t *trail) resume(f *finder, unchanged int) checkpoint {
	for last := len(t.checkpoints) - 1; last >= 0; last-- {
		if c := t.checkpoints[last]; c.events <= unchanged && c.from <= f.now && f.now < c.until {
			if f.state.CopyFrom(c.state); f.state.Resume(f.now) {
				return c
			}
		}
		t.checkpoints = slices.Delete(t.checkpoints, last, last+1)
	}
	f.state.Reset(f.now)
	return checkpoint{from: math.MinInt64, until: never}
}

// dropClamped drops the checkpoints that follow a postdated event, and reports whether there were any.
func (t *trail) dropClamped() bool {
	before := len(t.checkpoints)
	t.checkpoints = slices.DeleteFunc(t.checkpoints, func(c checkpoint) bool { return c.until != never })
	return len(t.checkpoints) < before
}

// thin drops each checkpoint whose neighbours are close enough together for
// their distance from the end, which leaves a logarithmic number.
func (t *trail) thin() {
	for i := len(t.checkpoints) - 2; i > 0; i-- {
		earlier, later := &t.checkpoints[i-1], &t.checkpoints[i+1]
		gap, distance := later.events-earlier.events, len(t.positions)-later.events
		if t.checkpoints[i].until == later.until && gap <= max(nearest, distance) {
			t.checkpoints = slices.Delete(t.checkpoints, i, i+1)
		}
	}
}

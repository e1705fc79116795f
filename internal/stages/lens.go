// Package stages answers every question about subjects: the board, lists, stats
// and one subject's story.
//
// There are two ways to fold. The bulk fold walks every subject, from columns and
// on all cores. The stage index remembers what a bulk fold found at the wall
// clock, and keeps up by folding only the subjects that may have changed. It is
// disposable: every answer equals that of a fresh fold.
package stages

import (
	"math"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/snapshot"
)

// never is later than every instant, and above every id.
const never = math.MaxInt64

// A lens is a snapshot as some clocks see it.
type lens struct {
	*snapshot.Snapshot
	*rules
	now   int64
	asOf  int64 // events with a later at are hidden
	below int64 // so are those with this id or a higher one
	// live tells that no clock was given, so that the stage index applies.
	live bool
	// inPasses tells that a bulk fold's blocks are copies, which should go with their pass.
	inPasses bool
}

func newLens(s *snapshot.Snapshot, clocks api.Clocks, wall int64) (*lens, error) {
	below, err := s.Bound(clocks.KnownAt, never)
	if err != nil {
		return nil, err
	}
	l := &lens{Snapshot: s, now: wall, asOf: never, below: below}
	if !clocks.AsOf.IsZero() {
		l.asOf = calendar.Nanos(clocks.AsOf)
	}
	if now := clocks.Instant(); now.IsZero() {
		l.live = clocks.Process == ""
	} else {
		l.now = calendar.Nanos(now)
	}
	source := clocks.Process
	if version, ok := s.Process(below); ok && source == "" {
		source = version.Definition
	}
	l.rules, err = rulesOf(source, s)
	return l, err
}

// needProcess refuses a question that means nothing without stages.
func (l *lens) needProcess() error {
	switch {
	case l.source != "":
		return nil
	case len(l.Processes) > 0:
		return apierr.Errorf(api.ErrNotFound, "the book had no process then: its first was set at %s; give one with --process FILE",
			calendar.AppendRFC3339(nil, calendar.Nanos(l.Processes[0].ID.Time())))
	}
	return apierr.Errorf(api.ErrNotFound,
		"the book has no process yet: `daybook process draft BOOK` proposes one, and `daybook process set BOOK FILE` sets it")
}

func (l *lens) idOf(n int64) id.ID { return id.ID{Brand: l.Brand, N: n} }

// at finds an event that is known to be there.
func (l *lens) at(position uint64) (snapshot.Ref, error) {
	ref, found, err := l.ByPosition(position)
	if err == nil && !found {
		err = apierr.Errorf(api.ErrDamaged, "the book has no event at position %d, where it had one", position)
	}
	return ref, err
}

// rules are a process, compiled for a zone. They never change.
type rules struct {
	source, zone string // source is empty for a book without a process
	hash         uint64 // of those two
	program      *fold.Program
	outcome      func() (*fold.Program, error) // the same, compiled for counting
	flags        fold.Set
}

// recentRules saves reading the same YAML for every question.
var recentRules struct {
	sync.Mutex
	list []*rules
}

func rulesOf(source string, s *snapshot.Snapshot) (*rules, error) {
	const kept = 32
	zone := s.Zone.String()
	recentRules.Lock()
	recent := recentRules.list
	recentRules.Unlock()
	for _, r := range recent {
		if r.source == source && r.zone == zone {
			return r, nil
		}
	}

	var definition *fold.Definition
	var err error
	if source != "" {
		if definition, err = fold.Parse([]byte(source)); err != nil {
			return nil, err
		}
	}
	r := &rules{source: source, zone: zone, hash: xxh3.HashStringSeed(source, xxh3.HashString(zone))}
	if r.program, err = fold.Compile(definition, fold.Options{Zone: s.Zone}); err != nil {
		return nil, err
	}
	options := fold.Options{Zone: s.Zone, OutcomeOnly: true}
	r.outcome = sync.OnceValues(func() (*fold.Program, error) { return fold.Compile(definition, options) })
	for i, stage := range r.stages() {
		if stage.Flag {
			r.flags.Add(i)
		}
	}
	recentRules.Lock()
	defer recentRules.Unlock()
	recentRules.list = slices.Concat([]*rules{r}, recent[:min(len(recent), kept-1)])
	return r, nil
}

func (r *rules) stages() []fold.Stage { return r.program.Definition.Stages }

// listedUnder returns the stages whose lists have a subject that has reached
// these: the current ones, and the flags.
func (r *rules) listedUnder(reached fold.Set) fold.Set {
	listed := r.program.Current(reached)
	for i := range listed {
		listed[i] |= reached[i] & r.flags[i]
	}
	return listed
}

// appendSubject appends the subject of an event.
func appendSubject(dst []byte, event snapshot.Ref) []byte {
	if event.Block == nil {
		return append(dst, event.Raw.Subject()...)
	}
	return event.Block.Subject.Append(dst, event.Row)
}

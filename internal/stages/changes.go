package stages

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/snapshot"
)

// A Point is the events below a position, folded at an instant. That is all it
// takes to know every subject's stages again, so a stored Point outlives a restart.
type Point struct {
	Position uint64 `json:"position"`
	Now      int64  `json:"now"` // Unix nanoseconds
}

// Changes is how the subjects' stages differ between two Points.
type Changes struct {
	// To is the Point to ask from next time.
	To Point
	// Subjects holds those whose reached stages differ, or did for a while, by id.
	Subjects []Change
	// Next is the first instant at which time alone may change any subject, or
	// math.MaxInt64. Nothing need have changed by then.
	Next int64
}

// A Change is one subject's part in Changes. Stages are in the definition's order.
type Change struct {
	Subject       string
	ID            id.ID
	Before, After []string // the reached stages
	Entered, Left []Crossing
	// Spells end before their stage's Crossing, if it has one.
	Spells []Spell
}

// A Crossing is when a stage was last entered or left. For a stage that the
// subject now turns out never to have reached, it is when that was found.
type Crossing struct {
	Stage string
	At    time.Time
}

// Changes compares a Point with the whole snapshot at now. Both sides are read
// through the latest process, so a new process is no change in itself.
//
// From the Point that the last call gave, the work follows the subjects that may
// have changed. From any other it may take a bulk fold. Across a change of
// Snapshot.History, the Point stands for its events as they are now.
func (x *Index) Changes(ctx context.Context, s *snapshot.Snapshot, from Point, now int64) (Changes, error) {
	l, err := newLens(s, api.Clocks{}, now)
	if err != nil {
		return Changes{}, err
	}
	if from.Position > s.End() {
		return Changes{}, apierr.Errorf(api.ErrInvalid, "position %d is past the book's end, which is %d", from.Position, s.End())
	}
	if err := x.enter(ctx, l); err != nil {
		return Changes{}, err
	}
	defer x.leave()

	var found []difference
	var v *version
	err = errUseBulk
	if base := x.versionAt(from, l); base != nil {
		v, err = x.advance(ctx, l, base, func(subject string, id int64, before fold.Set, after *fold.State) {
			found = append(found, l.change(subject, id, before, after))
		})
	}
	if errors.Is(err, errUseBulk) {
		if found, err = l.allChanges(ctx, from); err == nil {
			v, err = x.catchUp(ctx, l)
		}
	}
	if err != nil {
		return Changes{}, err
	}
	changed, err := x.trails.addSpells(ctx, l, from, found)
	if err != nil {
		return Changes{}, err
	}
	x.watched = v
	slices.SortFunc(changed, func(a, b Change) int { return cmp.Compare(a.ID.N, b.ID.N) })
	return Changes{To: Point{Position: s.End(), Now: now}, Subjects: changed, Next: v.until}, nil
}

func (x *Index) versionAt(p Point, l *lens) *version {
	for _, v := range slices.Concat([]*version{x.watched}, *x.versions.Load()) {
		if v.leadsTo(l) && v.end == p.Position && v.holdsAt(p.Now) {
			return v
		}
	}
	return nil
}

func (l *lens) change(subject string, id int64, before fold.Set, state *fold.State) difference {
	after, definition := state.Reached(), l.program.Definition
	c := Change{Subject: subject, ID: l.idOf(id), Before: definition.Names(before), After: definition.Names(after)}
	for i := range definition.Stages {
		if before.Has(i) == after.Has(i) {
			continue
		}
		instant, ever := state.Crossed(i)
		if !ever {
			instant = l.now
		}
		crossing := Crossing{Stage: definition.Stages[i].Name, At: calendar.Time(instant)}
		if after.Has(i) {
			c.Entered = append(c.Entered, crossing)
		} else {
			c.Left = append(c.Left, crossing)
		}
	}
	return difference{Change: c, before: before, recrossed: state.Recrossed()}
}

// allChanges folds every subject at both points.
func (l *lens) allChanges(ctx context.Context, from Point) ([]difference, error) {
	var found []*[]difference
	err := l.walk(ctx, l.program, func() func(*walker) error {
		changed := new([]difference)
		found = append(found, changed)
		var earlier []cell
		return func(w *walker) error {
			var before fold.Set
			if earlier = w.appendBelow(earlier[:0], from.Position); len(earlier) > 0 {
				state := w.foldCells(earlier, from.Now)
				if start, end := state.Stable(); len(earlier) == len(w.cells) && start <= l.now && l.now < end {
					return nil
				}
				before = state.Reached()
			}
			if after, first := w.fold(), w.first(); after.Reached() != before || after.Recrossed() {
				*changed = append(*changed, l.change(string(appendSubject(nil, first)), first.ID(), before, after))
			}
			return nil
		}
	})
	var all []difference
	for _, changed := range found {
		all = append(all, *changed...)
	}
	return all, err
}

// appendBelow appends the subject's events that arrived before a position.
func (w *walker) appendBelow(dst []cell, end uint64) []cell {
	for _, c := range w.cells {
		if s := w.sourceOf(c); s.MaxPosition < end || s.MinPosition < end && w.refOf(c).Position() < end {
			dst = append(dst, c)
		}
	}
	return dst
}

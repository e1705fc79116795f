package stages

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/pages"
)

// errUseBulk says that folding every subject costs less than looking these up.
var errUseBulk = errors.New("the bulk fold is cheaper")

// errAstray says that a version lacks a subject which it should have.
var errAstray = errors.New("the stage index does not match the events")

// An observer is told of each subject whose reached stages may have changed, under a pages.Guard.
type observer func(subject string, id int64, before fold.Set, after *fold.State)

// A revision brings a version to a lens by folding only the subjects that may have changed.
type revision struct {
	*lens
	base   *version
	stale  map[string]struct{}
	drafts map[uint64]*draft
	name   []byte
}

// advance returns the version for a lens that v leads to, or errUseBulk. observe may be nil.
func (v *version) advance(ctx context.Context, l *lens, ts *trails, observe observer) (next *version, err error) {
	if v.end == l.End() && v.holdsAt(l.now) {
		return v, nil
	}
	r := &revision{lens: l, base: v, stale: map[string]struct{}{}, drafts: map[uint64]*draft{}}
	err = pages.Try(func() error {
		if err := r.findStale(); err != nil {
			return err
		}
		return r.refold(ctx, ts, observe)
	})
	if err != nil {
		return nil, err
	}
	next = r.seal()
	return next, next.finish(l)
}

func (r *revision) findStale() error {
	// Many new events of few subjects cost more than their number too.
	room := r.bulkCost() - 2*eventCost*int64(r.End()-r.base.end)
	if room < 0 {
		return errUseBulk
	}
	limit := int(room / (r.lookupCost() + eventCost*min(r.Events()/max(r.base.subjects, 1), longHistory)))
	for position := r.base.end; position < r.End(); position++ {
		if err := r.mark(position, limit); err != nil {
			return err
		}
	}
	var entries []entry
	for _, p := range r.base.pages {
		if p.from <= r.now && r.now < p.until {
			continue
		}
		// A page does not say which of its subjects a clock that went back concerns.
		all := r.now < p.from
		if all {
			r.draft(p.number).bounds = noBounds(r.rules)
		}
		entries = p.decode(entries[:0])
		for _, e := range entries {
			if !all && r.now < e.until {
				continue
			}
			if err := r.mark(p.position(e), limit); err != nil {
				return err
			}
		}
	}
	return nil
}

// mark notes the subject of the event at a position, if there is one.
func (r *revision) mark(position uint64, limit int) error {
	ref, found, err := r.ByPosition(position)
	if !found {
		return err
	}
	r.name = appendSubject(r.name[:0], ref)
	if _, known := r.stale[string(r.name)]; !known {
		r.stale[string(r.name)] = struct{}{}
	}
	if len(r.stale) > limit {
		return errUseBulk
	}
	return nil
}

func (r *revision) refold(ctx context.Context, ts *trails, observe observer) error {
	f := newFinder(r.lens, r.program)
	for subject := range r.stale {
		if err := ctx.Err(); err != nil {
			return err
		}
		t, err := ts.refold(f, subject)
		if err != nil {
			return err
		}
		var before fold.Set
		if old, existed := t.founderBelow(r.base.end); existed {
			if before, existed = r.draft(old.position / pagePositions).remove(old.position); !existed {
				return errAstray
			}
		}
		first, _ := t.founderBelow(r.End())
		r.draft(first.position/pagePositions).add(first, f.state)
		if observe == nil || before == f.state.Reached() && !f.state.Recrossed() {
			continue
		}
		// A checkpoint has its postdated steps at an earlier now, which would show in the instants.
		if t.dropClamped() {
			if _, err := ts.refold(f, subject); err != nil {
				return err
			}
		}
		observe(subject, first.id, before, f.state)
	}
	return nil
}

func (r *revision) draft(number uint64) *draft {
	d := r.drafts[number]
	if d == nil {
		d = newDraft(number, r.rules)
		if i, ok := r.base.search(number); ok {
			d.include(r.base.pages[i])
			d.inherited = len(d.entries)
		}
		r.drafts[number] = d
	}
	return d
}

func (r *revision) seal() *version {
	v := &version{tally: r.base.tally, pages: slices.Clone(r.base.pages)}
	v.reached, v.listed = slices.Clone(v.reached), slices.Clone(v.listed)
	for _, number := range slices.Sorted(maps.Keys(r.drafts)) {
		i, existed := v.search(number)
		end := i
		if existed {
			v.add(v.pages[i].classes, -1)
			end++
		}
		if p := r.drafts[number].seal(); p != nil {
			v.add(p.classes, 1)
			v.pages = slices.Replace(v.pages, i, end, p)
		} else {
			v.pages = slices.Delete(v.pages, i, end)
		}
	}
	return v
}

package stages

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/snapshot"
)

// Verify compares the index, on disk and in memory, with a fresh fold, which then
// takes its place. It names the file if that was damaged or wrong. An index that
// was never made, or is only behind, is no fault.
func (x *Index) Verify(ctx context.Context, s *snapshot.Snapshot, now int64) (rebuilt []string, err error) {
	l, err := newLens(s, api.Clocks{}, now)
	if err != nil {
		return nil, err
	}
	if err := x.enter(ctx, l); err != nil {
		return nil, err
	}
	defer x.leave()
	stored, damage := x.load(l)
	held := x.base(l)
	if stored == nil && held == nil && damage == nil {
		return nil, nil
	}
	fresh, err := l.build(ctx)
	if err != nil {
		return nil, err
	}
	sound := damage == nil
	for _, v := range []*version{stored, held} {
		if v == nil {
			continue
		}
		// Damage to the events would have stopped the fresh fold, so any other error is the index's.
		next, err := v.advance(ctx, l, new(trails), nil)
		sound = sound && (errors.Is(err, errUseBulk) || err == nil && next.agreesWith(fresh))
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !sound {
		x.forget()
		rebuilt = []string{x.path}
	}
	if x.publish(fresh) {
		x.save(fresh)
	}
	return rebuilt, nil
}

func (v *version) agreesWith(fresh *version) (agrees bool) {
	err := pages.Try(func() error {
		agrees = slices.EqualFunc(v.pages, fresh.pages, (*page).agreesWith)
		return nil
	})
	return agrees && err == nil
}

// agreesWith allows for loose bounds, and for the timers of postdated subjects,
// which depend on when they were folded.
func (p *page) agreesWith(fresh *page) bool {
	if p.number != fresh.number || !slices.Equal(p.classes, fresh.classes) || p.minID > fresh.minID || p.maxID < fresh.maxID {
		return false
	}
	for stage := range fresh.listed().All {
		if p.earliest[stage] > fresh.earliest[stage] {
			return false
		}
	}
	if p.until == fresh.until && bytes.Equal(p.entries, fresh.entries) {
		return true
	}
	return slices.EqualFunc(p.decode(nil), fresh.decode(nil), func(a, b entry) bool {
		return a.offset == b.offset && a.class == b.class && (a.until == b.until || p.classes[a.class].postdated)
	})
}

package stages

import (
	"context"
	"errors"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

// A Waiter is a subject in a stage.
type Waiter struct {
	api.Subject
	// Entered is when it last entered the stage.
	Entered time.Time `json:"entered"`
}

// Waiting lists the subjects that are in a stage, or have reached a flag: the
// longest waiting first, then by id. It skips offset of them and gives at most
// limit, or all for 0.
func (x *Index) Waiting(ctx context.Context, s *snapshot.Snapshot, stage string, clocks api.Clocks, now int64, offset, limit int) ([]Waiter, error) {
	if offset < 0 || limit < 0 {
		return nil, apierr.Errorf(api.ErrInvalid, "the offset and the limit must not be negative")
	}
	q, err := newQuery(s, api.SubjectQuery{Clocks: clocks}, now)
	if err != nil {
		return nil, err
	}
	if q.stage, err = q.stageNamed(stage); err != nil {
		return nil, err
	}
	if limit > 0 {
		q.limit = max(offset+limit, 0) // past the largest int, all
	}
	members, err := x.longestWaiting(ctx, q)
	if err != nil {
		return nil, err
	}
	members = members[min(offset, len(members)):]
	waiters := make([]Waiter, len(members))
	err = pages.Try(func() error {
		for i := range members {
			waiters[i] = Waiter{Subject: q.describe(&members[i]), Entered: calendar.Time(members[i].key)}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return waiters, nil
}

// longestWaiting returns members whose keys are the instants of entering.
func (x *Index) longestWaiting(ctx context.Context, q *query) (members []member, err error) {
	if q.live {
		v, err := x.current(ctx, q.lens)
		if err != nil {
			return nil, err
		}
		err = pages.Try(func() (err error) {
			members, err = q.byEntering(ctx, v)
			return err
		})
		if !errors.Is(err, errUseBulk) {
			return members, err
		}
	}
	var tops []*aggregate.Top[member]
	err = q.walk(ctx, q.program, func() func(*walker) error {
		top, newMember := aggregate.NewTop[member](ctx, make(aggregate.Order, 1), q.limit), q.newMember()
		tops = append(tops, top)
		return func(w *walker) error {
			m := newMember(w.first(), w.fold())
			if !m.class.isUnder(q.stage) {
				return nil
			}
			m.key, _ = w.state.Entered(q.stage)
			return top.Add([]value.Value{value.Instant(m.key)}, m.id, m)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, other := range tops[1:] {
		tops[0].Merge(other)
	}
	return tops[0].Items(), nil
}

// byEntering folds the subjects of just those pages that may have the earliest to enter.
func (q *query) byEntering(ctx context.Context, v *version) (members []member, err error) {
	wanted, budget := v.countUnder(q.stage), q.bulkCost()/2
	if q.limit > 0 {
		wanted = min(wanted, int64(q.limit))
	}
	if !v.isWithin(budget, wanted, q.lens) {
		return nil, errUseBulk
	}
	f, r := newFinder(q.lens, q.program), &ranking{lens: q.lens, stage: q.stage}
	r.bound = func(p *page) int64 { return p.earliest[q.stage] }
	r.rank = func(m *member) (bool, error) {
		if err := f.findWithin(ctx, budget, m.first); err != nil {
			return false, err
		}
		m.key, _ = f.fold().Entered(q.stage)
		return true, nil
	}
	for r.start(v, nil); int64(len(members)) < wanted; {
		m, ok, err := r.next()
		if !ok {
			return members, err
		}
		members = append(members, m)
	}
	return members, nil
}

package stages

import (
	"context"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

// Count counts the subjects that match, up to the query's limit if it has one.
func (x *Index) Count(ctx context.Context, s *snapshot.Snapshot, source api.SubjectQuery, now int64) (int64, error) {
	q, err := newQuery(s, source, now)
	if err != nil {
		return 0, err
	}
	n, err := x.count(ctx, q)
	if err != nil {
		return 0, err
	}
	if q.limit > 0 {
		n = min(n, int64(q.limit))
	}
	return n, nil
}

type counter struct {
	n int64
	_ [56]byte // keeps the workers' counters on different cache lines
}

func (c *counter) collect(snapshot.Ref, *fold.State) error {
	c.n++
	return nil
}

func (x *Index) count(ctx context.Context, q *query) (n int64, err error) {
	if q.live && q.where == nil && !q.isBounded() {
		v, err := x.current(ctx, q.lens)
		if err != nil {
			return 0, err
		}
		return v.countUnder(q.stage), nil
	}
	program, err := q.compile(nil, false)
	if err != nil {
		return 0, err
	}
	counters, err := scan(ctx, x, q, program, q.limit, func() *counter { return new(counter) })
	for _, c := range counters {
		n += c.n
	}
	return n, err
}

// Stats groups and aggregates subjects.
func (x *Index) Stats(ctx context.Context, s *snapshot.Snapshot, source api.StatsQuery, now int64) (api.Table, error) {
	q, err := newQuery(s, api.SubjectQuery{Where: source.Where, Clocks: source.Clocks}, now)
	if err != nil {
		return api.Table{}, err
	}
	plan, err := aggregate.NewPlan(source, s.Zone, now)
	if err != nil {
		return api.Table{}, err
	}
	program, err := q.compile(plan.Inputs, false)
	if err != nil {
		return api.Table{}, err
	}
	groupers, err := scan(ctx, x, q, program, 0, func() *grouper {
		return &grouper{Groups: plan.NewGroups(ctx), terms: program.Values, values: make([][]value.Value, len(plan.Inputs))}
	})
	if err != nil {
		return api.Table{}, err
	}
	for _, other := range groupers[1:] {
		groupers[0].Merge(other.Groups)
	}
	return groupers[0].Table()
}

type grouper struct {
	*aggregate.Groups
	terms  []fold.Expression
	values [][]value.Value
}

func (g *grouper) collect(_ snapshot.Ref, state *fold.State) error {
	for i := range g.terms {
		g.values[i] = g.terms[i].AppendValues(g.values[i][:0], state)
	}
	return g.Add(g.values)
}

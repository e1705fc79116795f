package stages

import (
	"context"
	"errors"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/snapshot"
)

// A query is a checked api.SubjectQuery.
type query struct {
	*lens
	wall         int64
	stage        int
	where        *expr.Node
	fromID, toID int64
	newest       bool
	limit        int
	order        aggregate.Order
	sortKeys     []aggregate.Input
}

func newQuery(s *snapshot.Snapshot, source api.SubjectQuery, now int64) (q *query, err error) {
	q = &query{wall: now, stage: anyStage, newest: source.Newest, limit: source.Limit}
	if err := aggregate.CheckLimit(q.limit); err != nil {
		return nil, err
	}
	if q.fromID, err = s.Bound(source.FromID, 0); err != nil {
		return nil, err
	}
	if q.toID, err = s.Bound(source.ToID, never); err != nil {
		return nil, err
	}
	if q.lens, err = newLens(s, source.Clocks, now); err != nil {
		return nil, err
	}
	if source.Stage != "" {
		if q.stage, err = q.stageNamed(source.Stage); err != nil {
			return nil, err
		}
	}
	if strings.TrimSpace(source.Where) != "" {
		if q.where, err = expr.Parse(source.Where); err != nil {
			return nil, aggregate.Invalid("where", err)
		}
	}
	if q.order, err = aggregate.ParseOrder(source.Sort); err != nil {
		return nil, err
	}
	for _, key := range q.order {
		input, err := aggregate.InputOf(key.Node)
		if err != nil {
			return nil, aggregate.Invalid("sort", err)
		}
		q.sortKeys = append(q.sortKeys, input)
	}
	return q, nil
}

func (l *lens) stageNamed(name string) (int, error) {
	if err := l.needProcess(); err != nil {
		return 0, apierr.Errorf(api.ErrInvalid, "unknown stage %.60q: %s", name, err.Error())
	}
	return l.program.Definition.StageIndex(name)
}

// compile returns a program with the query's guard, whose Values are the inputs.
func (q *query) compile(inputs []aggregate.Input, allStages bool) (*fold.Program, error) {
	options := fold.Options{Zone: q.Zone, Now: q.wall, Where: q.where, SkipUnusedStages: !allStages && q.stage == anyStage}
	for _, input := range inputs {
		options.Values = append(options.Values, input.Node)
	}
	program, err := fold.Compile(q.program.Definition, options)
	if err != nil {
		return nil, apierr.Errorf(api.ErrInvalid, "%w", err)
	}
	return program, nil
}

func (q *query) isBounded() bool { return q.fromID > 0 || q.toID < never }

func (q *query) admits(id int64) bool { return q.fromID <= id && id < q.toID }

func (q *query) overlaps(p *page) bool { return p.maxID >= q.fromID && p.minID < q.toID }

// place orders subjects by id, in the query's direction.
func (q *query) place(id int64) int64 {
	if q.newest {
		return -id
	}
	return id
}

// byID ranks the subjects of the query's stage and range of ids.
func (q *query) byID(v *version) *ranking {
	r := &ranking{lens: q.lens, stage: q.stage}
	r.bound = func(p *page) int64 { return min(q.place(p.minID), q.place(p.maxID)) }
	r.rank = func(m *member) (bool, error) {
		m.key = q.place(m.id)
		return q.admits(m.id), nil
	}
	return r.start(v, q.overlaps)
}

// A collector takes the subjects that match. There is one for each goroutine.
type collector interface {
	collect(first snapshot.Ref, state *fold.State) error
}

// scan folds the subjects that may match, and returns the collectors that took
// those which do. If enough is not 0, it may leave out any that come after so
// many in the order of ids.
func scan[C collector](ctx context.Context, x *Index, q *query, program *fold.Program, enough int, newCollector func() C) ([]C, error) {
	if q.live && (q.stage != anyStage || enough > 0 || q.isBounded()) {
		v, err := x.current(ctx, q.lens)
		if err != nil {
			return nil, err
		}
		c := newCollector()
		if err := pages.Try(func() error { return q.lookUp(ctx, v, program, enough, c) }); !errors.Is(err, errUseBulk) {
			return []C{c}, err
		}
	}
	var collectors []C
	err := q.walk(ctx, program, func() func(*walker) error {
		c := newCollector()
		collectors = append(collectors, c)
		return func(w *walker) error {
			if q.isBounded() && !q.admits(w.first().ID()) {
				return nil
			}
			_, err := q.offer(w, program, c)
			return err
		}
	})
	return collectors, err
}

func (q *query) offer(h history, program *fold.Program, c collector) (matches bool, err error) {
	state := h.fold()
	if q.stage != anyStage {
		if listed := q.listedUnder(state.Reached()); !listed.Has(q.stage) {
			return false, nil
		}
	}
	if !program.Where(state) {
		return false, nil
	}
	return true, c.collect(h.first(), state)
}

// lookUp folds the subjects that the index names, or returns errUseBulk.
func (q *query) lookUp(ctx context.Context, v *version, program *fold.Program, enough int, c collector) error {
	candidates, budget := q.byID(v), q.bulkCost()
	if enough > 0 {
		budget /= 2 // it is lost if matches turn out to be rare
	}
	var count int64
	for _, p := range candidates.closed {
		count += p.countUnder(q.stage)
	}
	if enough > 0 {
		count = min(count, int64(enough))
	}
	if !v.isWithin(budget, count, q.lens) {
		return errUseBulk
	}
	f := newFinder(q.lens, program)
	for found := 0; enough == 0 || found < enough; {
		m, ok, err := candidates.next()
		if !ok {
			return err
		}
		if err := f.findWithin(ctx, budget, m.first); err != nil {
			return err
		}
		if matches, err := q.offer(f, program, c); err != nil {
			return err
		} else if matches {
			found++
		}
	}
	return nil
}

// isWithin reports whether looking up so many average subjects fits a budget.
func (v *version) isWithin(budget, subjects int64, l *lens) bool {
	return subjects <= budget/(l.lookupCost()+eventCost*l.Events()/max(v.subjects, 1))
}

// findWithin is find, unless the context has ended or the budget is spent.
func (f *finder) findWithin(ctx context.Context, budget int64, first snapshot.Ref) error {
	if f.spent > budget {
		return errUseBulk
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return f.find(first)
}

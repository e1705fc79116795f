package stages

import (
	"context"
	"encoding/json"
	"iter"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

// batchSize is how many subjects are read under one guard, before any is yielded.
const batchSize = 256

// Subjects lists the subjects that match.
func (x *Index) Subjects(ctx context.Context, s *snapshot.Snapshot, source api.SubjectQuery, now int64) iter.Seq2[api.Subject, error] {
	return func(yield func(api.Subject, error) bool) {
		if err := x.listSubjects(ctx, s, source, now, yield); err != nil {
			yield(api.Subject{}, err)
		}
	}
}

func (x *Index) listSubjects(ctx context.Context, s *snapshot.Snapshot, source api.SubjectQuery, now int64, yield func(api.Subject, error) bool) error {
	q, err := newQuery(s, source, now)
	if err != nil {
		return err
	}
	next, err := x.members(ctx, q)
	if err != nil {
		return err
	}
	var batch []api.Subject
	for listed, more := 0, true; more; {
		batch = batch[:0]
		err := pages.Try(func() error {
			for ; more && len(batch) < batchSize; more = more && listed != q.limit {
				m, ok, err := next()
				if more = ok; !ok {
					return err
				}
				batch, listed = append(batch, q.describe(&m)), listed+1
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		for _, subject := range batch {
			if !yield(subject, nil) {
				return nil
			}
		}
	}
	return nil
}

// describe needs a pages.Guard.
func (l *lens) describe(m *member) api.Subject {
	var name [64]byte
	definition := l.program.Definition
	return api.Subject{
		Subject:   string(appendSubject(name[:0], m.first)),
		ID:        l.idOf(m.id),
		Current:   definition.Names(l.program.Current(m.class.reached)),
		Reached:   definition.Names(m.class.reached),
		Postdated: m.class.postdated,
	}
}

// members returns a function that gives the query's subjects in order, under a pages.Guard.
func (x *Index) members(ctx context.Context, q *query) (func() (member, bool, error), error) {
	if q.live && q.where == nil && q.order == nil {
		v, err := x.current(ctx, q.lens)
		if err != nil {
			return nil, err
		}
		return q.byID(v).next, nil
	}
	program, err := q.compile(q.sortKeys, true)
	if err != nil {
		return nil, err
	}
	members, err := sorted(ctx, x, q, program, q.newMember)
	return func() (m member, ok bool, err error) {
		if ok = len(members) > 0; ok {
			m, members = members[0], members[1:]
		}
		return m, ok, nil
	}, err
}

// A maker makes the items of a list, for one goroutine.
type maker[T any] func(first snapshot.Ref, state *fold.State) T

func (l *lens) newMember() maker[member] {
	var cs classes
	return func(first snapshot.Ref, state *fold.State) member {
		number := cs.number(&standing{reached: state.Reached(), postdated: state.Postdated()}, l.rules)
		return member{first: l.keepName(first), id: first.ID(), class: &cs.list[number]}
	}
}

// inputs evaluates some of a program's Values, for one goroutine.
type inputs struct {
	terms   []fold.Expression
	buckets []*aggregate.Buckets // nil where there is no day() or its like
	values  []value.Value
}

func (q *query) newInputs(sources []aggregate.Input, terms []fold.Expression) inputs {
	in := inputs{terms: terms, buckets: make([]*aggregate.Buckets, len(sources))}
	for i, source := range sources {
		if source.Bucketed {
			in.buckets[i] = &aggregate.Buckets{Unit: source.Unit, Zone: q.Zone}
		}
	}
	return in
}

// evaluate returns the i-th input's values, valid until the next call.
func (in *inputs) evaluate(i int, state *fold.State) []value.Value {
	in.values = in.terms[i].AppendValues(in.values[:0], state)
	if buckets := in.buckets[i]; buckets != nil {
		for j, v := range in.values {
			in.values[j] = buckets.Of(v)
		}
		in.values = slices.DeleteFunc(in.values, func(v value.Value) bool { return v.Kind() == value.None })
	}
	return in.values
}

// A sorter collects the first items in a query's order.
type sorter[T any] struct {
	*query
	inputs
	top  *aggregate.Top[T]
	keys []value.Value
	make maker[T]
}

func (s *sorter[T]) collect(first snapshot.Ref, state *fold.State) error {
	for i := range s.keys {
		s.keys[i] = s.order.Pick(i, s.evaluate(i, state))
	}
	if tie := s.place(first.ID()); s.top.Wants(s.keys, tie) {
		return s.top.Add(s.keys, tie, s.make(first, state))
	}
	return nil
}

// sorted lists an item for each subject of a query. The program's first Values are the sort keys.
func sorted[T any](ctx context.Context, x *Index, q *query, program *fold.Program, newMaker func() maker[T]) ([]T, error) {
	enough := q.limit
	if q.order != nil {
		enough = 0
	}
	sorters, err := scan(ctx, x, q, program, enough, func() *sorter[T] {
		return &sorter[T]{
			query: q, inputs: q.newInputs(q.sortKeys, program.Values), make: newMaker(),
			top: aggregate.NewTop[T](ctx, q.order, q.limit), keys: make([]value.Value, len(q.order)),
		}
	})
	if err != nil {
		return nil, err
	}
	for _, other := range sorters[1:] {
		sorters[0].top.Merge(other.top)
	}
	return sorters[0].top.Items(), nil
}

// Select lists the values of expressions for each subject that matches.
func (x *Index) Select(ctx context.Context, s *snapshot.Snapshot, expressions string, source api.SubjectQuery, now int64) iter.Seq2[api.Row, error] {
	return func(yield func(api.Row, error) bool) {
		columns, rows, err := x.selectRows(ctx, s, expressions, source, now)
		for i := 0; err == nil && i < len(rows); i++ {
			if !yield(api.Row{Columns: columns, Values: rows[i]}, nil) {
				return
			}
			if i%batchSize == 0 {
				err = ctx.Err()
			}
		}
		if err != nil {
			yield(api.Row{}, err)
		}
	}
}

func (x *Index) selectRows(ctx context.Context, s *snapshot.Snapshot, expressions string, source api.SubjectQuery, now int64) (columns []string, rows [][]json.RawMessage, err error) {
	q, err := newQuery(s, source, now)
	if err != nil {
		return nil, nil, err
	}
	nodes, err := expr.ParseList(expressions)
	if err != nil {
		return nil, nil, aggregate.Invalid("select", err)
	}
	selected := make([]aggregate.Input, len(nodes))
	for i, n := range nodes {
		if selected[i], err = aggregate.InputOf(n); err != nil {
			return nil, nil, aggregate.Invalid("select", err)
		}
		columns = append(columns, n.Text())
	}
	program, err := q.compile(slices.Concat(q.sortKeys, selected), false)
	if err != nil {
		return nil, nil, err
	}
	rows, err = sorted(ctx, x, q, program, func() maker[[]json.RawMessage] {
		w := &rowWriter{lens: q.lens, inputs: q.newInputs(selected, program.Values[len(q.sortKeys):])}
		return w.write
	})
	return columns, rows, err
}

type rowWriter struct {
	*lens
	inputs
	text []byte
}

func (w *rowWriter) write(_ snapshot.Ref, state *fold.State) []json.RawMessage {
	row := make([]json.RawMessage, len(w.terms))
	w.text = w.text[:0]
	for i, term := range w.terms {
		start := len(w.text)
		if w.buckets[i] == nil {
			w.text = term.AppendJSON(w.text, state)
		} else {
			w.writeBuckets(w.evaluate(i, state))
		}
		row[i] = w.text[start:] // only its length is used
	}
	kept := slices.Clone(w.text)
	for i, v := range row {
		row[i], kept = kept[:len(v):len(v)], kept[len(v):]
	}
	return row
}

func (w *rowWriter) writeBuckets(starts []value.Value) {
	switch len(starts) {
	case 0:
		w.text = append(w.text, "null"...)
	case 1:
		w.text = aggregate.AppendBucket(w.text, starts[0], w.Zone)
	default:
		separator := byte('[')
		for _, start := range starts {
			w.text, separator = aggregate.AppendBucket(append(w.text, separator), start, w.Zone), ','
		}
		w.text = append(w.text, ']')
	}
}

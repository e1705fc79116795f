package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

// A sorter orders a scan's matches, keeping no more of them than the limit.
type sorter struct {
	order  aggregate.Order
	keys   []term
	limit  int
	newest bool
	first  name      // the first key, where it is a name in columns
	tops   []*ranker // by worker
}

type ranker struct {
	*aggregate.Top[snapshot.Ref]
	keys, values []value.Value
}

// sorter returns one with no order if the list is in id order.
func (p *program) sorter(list api.List) (*sorter, error) {
	order, err := aggregate.ParseOrder(list.Sort)
	if err != nil {
		return nil, err
	}
	s := &sorter{order: order, limit: list.Limit, newest: list.Newest}
	for _, key := range order {
		if key.Node.IsConstant() {
			return nil, aggregate.Invalid("sort", key.Node.Errorf("sort by a name or an expression, without quotes"))
		}
		t, err := p.Term(key.Node)
		if err != nil {
			return nil, aggregate.Invalid("sort", err)
		}
		s.keys = append(s.keys, t)
	}
	if len(order) > 0 && order[0].Node.Kind == expr.Field && order[0].Node.Name == "id" {
		return &sorter{newest: order[0].Descending}, nil
	}
	return s, nil
}

// tie orders the events whose keys are equal.
func (s *sorter) tie(b *block.Block, row int) int64 {
	if s.newest {
		return -b.ID(row)
	}
	return b.ID(row)
}

func (s *sorter) sort(sc *scan) ([]snapshot.Ref, error) {
	for range sc.workers {
		top := aggregate.NewTop[snapshot.Ref](sc.ctx, s.order, s.limit)
		s.tops = append(s.tops, &ranker{Top: top, keys: make([]value.Value, len(s.keys))})
	}
	segments := sc.unpruned()
	if first, ok := nameOf(s.order[0].Node); ok && first.inColumns() && s.limit > 0 {
		s.first, sc.filter = first, and(s, sc.filter)
		if err := pages.Try(func() (err error) {
			segments, err = s.bestFirst(segments)
			return err
		}); err != nil {
			return nil, err
		}
	}
	if err := sc.each(segments, s.offer); err != nil {
		return nil, err
	}
	for _, other := range s.tops[1:] {
		s.tops[0].Merge(other.Top)
	}
	return s.tops[0].Items(), nil
}

func (s *sorter) offer(w *worker, run int) error {
	top := s.tops[w.index]
	for row := range w.rows.All {
		c := w.point(run, row)
		for i := range s.keys {
			top.values = s.keys[i].AppendValues(top.values[:0], c)
			top.keys[i] = s.order.Pick(i, top.values)
		}
		if !top.Wants(top.keys, math.MinInt64) {
			continue
		}
		if err := top.Add(top.keys, s.tie(c.block, c.row), snapshot.Ref{Block: c.block, Row: c.row}); err != nil {
			return err
		}
	}
	return nil
}

// bestFirst orders runs by the best number in each, so that the first few rule
// out the rest. The order affects only speed, so floats will do.
func (s *sorter) bestFirst(segments []segment) ([]segment, error) {
	type promise struct {
		best       float64
		order, run int32
		part       *part.Part
	}
	var runs []promise
	for _, whole := range segments {
		b, err := whole.part.Block()
		if err != nil {
			return nil, err
		}
		sources := sourcesOf(b, s.first)
		for run := range whole.to {
			order := int32(len(runs))
			if s.newest {
				order = -order
			}
			runs = append(runs, promise{s.best(sources, run), order, int32(run), whole.part})
		}
	}
	slices.SortFunc(runs, func(a, b promise) int { return cmp.Or(cmp.Compare(a.best, b.best), cmp.Compare(a.order, b.order)) })
	// Later runs go back to the order of their blocks, which is cheaper to read in.
	slices.SortFunc(runs[min(len(runs), s.limit+16):], func(a, b promise) int { return cmp.Compare(a.order, b.order) })
	segments = segments[:0]
	for _, r := range runs {
		if last := len(segments) - 1; last >= 0 && segments[last].part == r.part && segments[last].to == int(r.run) {
			segments[last].to++
		} else {
			segments = append(segments, segment{r.part, int(r.run), int(r.run) + 1})
		}
	}
	return segments, nil
}

// best is lower the earlier a run's numbers can sort.
func (s *sorter) best(sources []source, run int) float64 {
	best := math.Inf(1)
	for _, source := range sources {
		span := source.ints.Span(run)
		switch {
		case source.kind > times || span.Count == 0 || span.Mixed:
		case s.order[0].Descending:
			best = min(best, -float64(span.Max)*math.Pow10(span.Exp))
		default:
			best = min(best, float64(span.Min)*math.Pow10(span.Exp))
		}
	}
	return best
}

// A sorter is also the filter that passes the rows which can still get into a worker's top.
func (s *sorter) prune(*part.Part) verdict { return maybe }

func (s *sorter) bind(w *worker) test {
	return &contenderTest{sorter: s, top: s.tops[w.index], block: w.block, sources: sourcesOf(w.block, s.first)}
}

type contenderTest struct {
	*sorter
	top     *ranker
	block   *block.Block
	sources []source
	// The test for rows that stand in op to the last of the top.
	last value.Value
	op   value.Op
	test test
}

func (t *contenderTest) judge(run int) verdict {
	keys, tie, full := t.top.Last()
	if !full {
		return always
	}
	last, op := keys[0].Clone(), value.Le
	if len(keys) == 1 {
		first := run * column.RunRows
		if min(t.tie(t.block, first), t.tie(t.block, min(first+column.RunRows, t.block.Rows)-1)) > tie {
			op = value.Lt
		}
	}
	if t.order[0].Descending {
		op, _ = op.Mirror()
	}
	if t.test == nil || last != t.last || op != t.op {
		t.last, t.op, t.test = last, op, t.against(last, op)
	}
	return t.test.judge(run)
}

func (t *contenderTest) against(last value.Value, op value.Op) test {
	if last.Kind() == value.None && op.Accepts(0) {
		return always
	}
	if last.Kind() == value.Time {
		last = value.Int(last.Nanos())
	}
	var tests []test
	for _, s := range t.sources {
		switch {
		case s.kind <= times && last.Kind() == value.Number:
			tests = append(tests, newNumberTest(s.ints, &thresholds{op: op, probes: []value.Value{last}}))
		case s.kind == texts && last.Kind() != value.None && s.text.Strings.Len() <= smallDictionary:
			tests = append(tests, newEntryTest(s, func(v value.Value) bool { return op.Accepts(value.Order(v, last)) }, nil))
		default:
			tests = append(tests, presenceTest{s.ints})
		}
	}
	return join(tests, always)
}

func (t *contenderTest) narrow(run int, rows *column.Bitmap) { t.test.narrow(run, rows) }

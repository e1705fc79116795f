package query

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

// Stats groups and aggregates events. Of the clocks, AsOf and KnownAt hide events,
// and Now is what times such as "-2h" count from.
func Stats(ctx context.Context, s *snapshot.Snapshot, q api.StatsQuery, now int64) (api.Table, error) {
	if q.Subjects || q.Clocks.Process != "" {
		return api.Table{}, apierr.Errorf(api.ErrInvalid, "a process has no bearing on stats over events: ask for stats over subjects")
	}
	if !q.Clocks.Now.IsZero() {
		now = calendar.Nanos(q.Clocks.Now)
	}
	plan, err := aggregate.NewPlan(q, s.Zone, now)
	if err != nil {
		return api.Table{}, err
	}
	p := newProgram(s, now)
	f, err := p.queryFilter(api.Query{Where: q.Where, List: api.List{ToID: q.Clocks.KnownAt}})
	if err != nil {
		return api.Table{}, err
	}
	inputs := make([]term, len(plan.Inputs))
	for i, input := range plan.Inputs {
		if inputs[i], err = p.Term(input.Node); err != nil && i < plan.Keys {
			return api.Table{}, aggregate.Invalid("by", err)
		} else if err != nil {
			return api.Table{}, aggregate.Invalid("select", err)
		}
	}
	if !q.Clocks.AsOf.IsZero() {
		f = and(timeWindow{math.MinInt64, calendar.Nanos(q.Clocks.AsOf)}, f)
	}
	sc := p.newScan(ctx, f, s.Parts())
	tallies := make([]*tally, len(sc.workers))
	err = sc.each(sc.unpruned(), func(w *worker, run int) error {
		if tallies[w.index] == nil {
			tallies[w.index] = newTally(plan, plan.NewGroups(ctx), inputs, s.Zone)
		}
		return tallies[w.index].add(w, run)
	})
	var total *aggregate.Groups
	for _, t := range tallies {
		if t == nil {
			continue
		}
		if err == nil {
			err = pages.Try(func() error { return t.finish(total) })
		}
		total = cmp.Or(total, t.groups)
		t.release()
	}
	if err != nil {
		return api.Table{}, err
	}
	if total == nil {
		total = plan.NewGroups(ctx)
	}
	return total.Table()
}

// A tally adds one worker's runs to its groups, a column at a time. The odd rows,
// where an input may have several values, go through the row evaluator.
type tally struct {
	*space
	plan   *aggregate.Plan
	groups *aggregate.Groups
	inputs []term
	values [][]value.Value

	block    *block.Block
	byRow    bool       // some key is not a plain name
	sources  [][]source // by input; each gives a row one value
	odd      []*column.Ints
	grid     grid
	measures []measure
}

func (t *tally) release() {
	spaces.Put(t.space)
	for _, a := range t.grid.axes {
		rooms.Put(a.room)
	}
}

// A space is the vectors that a tally works in.
type space struct {
	mants, exps, slots, ids, sorted [column.RunRows]int64
	groupOf, kept, sortedGroups     [column.RunRows]int32
}

var spaces = sync.Pool{New: func() any { return new(space) }}

var rooms = sync.Pool{New: func() any { return new([column.RunRows]int64) }}

func newTally(plan *aggregate.Plan, groups *aggregate.Groups, inputs []term, zone *time.Location) *tally {
	t := &tally{
		space: spaces.Get().(*space), plan: plan, groups: groups, inputs: inputs,
		values: make([][]value.Value, len(inputs)), sources: make([][]source, len(inputs)),
	}
	t.grid = grid{groups: groups, key: make([]int32, plan.Keys)}
	for i, input := range plan.Inputs {
		name, ok := nameOf(input.Node)
		if ok = ok && name.inColumns(); i < plan.Keys {
			t.byRow = t.byRow || !ok
			t.grid.axes = append(t.grid.axes, &axis{groups: groups, position: i, bucketed: input.Bucketed, buckets: aggregate.Buckets{Unit: input.Unit, Zone: zone}})
			t.grid.axes[i].room = rooms.Get().(*[column.RunRows]int64)
			continue
		}
		m := measure{Measure: groups.Measure(i - plan.Keys), needs: input.Needs, isField: name.field}
		if !ok || input.Bucketed {
			m.computed = &computed{term: inputs[i], operands: appendNeeds(nil, []*expr.Node{input.Node})}
		}
		if input.Bucketed {
			m.computed.buckets = &aggregate.Buckets{Unit: input.Unit, Zone: zone}
		}
		t.measures = append(t.measures, m)
	}
	return t
}

// finish completes the groups, and adds them to a total if there is one.
func (t *tally) finish(total *aggregate.Groups) error {
	if total != nil && len(t.measures) == 0 {
		t.grid.redirect(total)
	}
	if t.grid.flush(); total == nil {
		return t.groups.Err()
	}
	total.Merge(t.groups)
	return total.Err()
}

func (t *tally) enter(b *block.Block) {
	t.grid.flush()
	t.block, t.odd = b, t.odd[:0]
	for i, input := range t.plan.Inputs {
		name, _ := nameOf(input.Node)
		if t.sources[i] = nil; i >= t.plan.Keys && t.measures[i-t.plan.Keys].computed != nil {
			continue
		}
		for _, s := range sourcesOf(b, name) {
			if givesOneValue(s) {
				t.sources[i] = append(t.sources[i], s)
			} else {
				t.odd = append(t.odd, s.ints)
			}
		}
	}
	t.grid.enter(t.sources, b.Rows)
	for i := range t.measures {
		t.measures[i].enter(t.sources[t.plan.Keys+i])
	}
}

func givesOneValue(s source) bool {
	if s.kind != docs {
		return s.kind <= texts
	}
	one := s.text.Strings.Len() <= smallDictionary
	s.text.Strings.Each(0, s.text.Strings.Len(), func(_ int, entry []byte) bool {
		one = one && doc.Value(entry).Tag() != doc.Array
		return one
	})
	return one
}

func (t *tally) add(w *worker, run int) error {
	if t.byRow {
		return t.addRows(w, run, &w.rows)
	}
	if t.block != w.block {
		t.enter(w.block)
	}
	odd, keyed := t.classify(run)
	if odd.And(&w.rows); !odd.Empty() {
		if err := t.addRows(w, run, &odd); err != nil {
			return err
		}
		w.rows.AndNot(&odd)
	}
	keyed.And(&w.rows)
	if n := keyed.Count(); n > 0 {
		t.addMeasures(w, run, &keyed, n, t.grid.place(t.space, run, &keyed, n, len(t.measures) > 0))
	}
	// Sparse keys leave most rows in the null group, which takes them all at once.
	w.rows.AndNot(&keyed)
	if n := w.rows.Count(); n > 0 {
		group := t.grid.nullGroup()
		t.groups.AddRows(group, int64(n))
		t.addMeasures(w, run, &w.rows, n, placement{only: group})
	}
	return t.groups.Err()
}

// classify finds a run's odd rows, and the rows that have a value for some key.
func (t *tally) classify(run int) (odd, keyed column.Bitmap) {
	var present, taken column.Bitmap
	for _, ints := range t.odd {
		presentIn(ints, run, &present)
		odd.Or(&present)
	}
	for i, sources := range t.sources {
		if i >= t.plan.Keys && len(sources) < 2 {
			continue
		}
		taken = column.Bitmap{}
		for _, s := range sources {
			presentIn(s.ints, run, &present)
			for word := range present {
				odd[word] |= taken[word] & present[word]
				taken[word] |= present[word]
			}
		}
		if i < t.plan.Keys {
			keyed.Or(&taken)
		}
	}
	return odd, keyed
}

func (t *tally) addRows(w *worker, run int, rows *column.Bitmap) error {
	for row := range rows.All {
		c := w.point(run, row)
		for i := range t.inputs {
			t.values[i] = t.inputs[i].AppendValues(t.values[i][:0], c)
		}
		if err := t.groups.Add(t.values); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) addMeasures(w *worker, run int, rows *column.Bitmap, n int, groups placement) {
	for i := range t.measures {
		if m := &t.measures[i]; m.computed != nil {
			m.addComputed(w, run, rows, groups)
		} else {
			m.add(t.space, run, rows, n, groups)
		}
	}
}

// A pick is what one column has for some chosen rows of a run.
type pick struct {
	column.Run
	n      int           // how many of them have a value
	places column.Bitmap // those values' places in the run
	rows   column.Bitmap // which of the chosen rows they are, unless all
}

// load reports whether any of the n chosen rows has a value.
func (p *pick) load(ints *column.Ints, run int, chosen *column.Bitmap, n int) bool {
	switch ints.Load(run, &p.Run); p.Count {
	case 0:
		return false
	case p.Rows:
		p.n, p.places = n, *chosen
		return true
	}
	var present column.Bitmap
	p.Present(&present)
	p.places.Squeeze(chosen, &present)
	if p.n = p.places.Count(); 0 < p.n && p.n < n {
		p.rows.Squeeze(&present, chosen)
	}
	return p.n > 0
}

func (p *pick) gather(dst *[column.RunRows]int64, from *column.Packed) []int64 {
	return from.Gather(dst, &p.places, p.n, p.Count)
}

// entryValue returns the value of an entry that gives at most one. It borrows buf.
func (s *source) entryValue(buf *[]byte, code int64) value.Value {
	*buf = s.text.Strings.Append((*buf)[:0], int(code))
	return s.valueOf(*buf)
}

func (s *source) valueOf(entry []byte) value.Value {
	if s.kind == docs {
		return doc.Value(entry).Scalar()
	}
	return value.Borrow(entry)
}

// A valueBatch is some entries' values.
type valueBatch struct {
	values []value.Value
	text   []byte
}

func (b *valueBatch) reset() { b.values, b.text = b.values[:0], b.text[:0] }

// add is entryValue for a value that stays valid until the next reset.
func (b *valueBatch) add(s *source, code int64) {
	start := len(b.text)
	b.text = s.text.Strings.Append(b.text, int(code))
	b.values = append(b.values, s.valueOf(b.text[start:]))
}

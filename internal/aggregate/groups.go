package aggregate

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/value"
)

// Groups is the aggregates of the rows added so far. It is for one goroutine:
// give each worker its own, and Merge them. It copies what it keeps.
type Groups struct {
	plan  *Plan
	meter meter
	// Each key's values have codes. Under one key those number the groups, and otherwise their tuples do.
	keys     []table
	tuples   tuples
	rows     []int64
	measures []Measure
	buckets  []Buckets // by input

	tuple   []int32
	cleaned [][]value.Value // by input
}

// NewGroups returns empty groups that charge the context's budget.
func (p *Plan) NewGroups(ctx context.Context) *Groups {
	g := &Groups{
		plan:    p,
		meter:   newMeter(ctx),
		keys:    make([]table, p.Keys),
		tuple:   make([]int32, p.Keys),
		cleaned: make([][]value.Value, len(p.Inputs)),
	}
	for i := range g.keys {
		g.keys[i].meter = &g.meter
	}
	for i, input := range p.Inputs {
		g.buckets = append(g.buckets, Buckets{Unit: input.Unit, Zone: p.zone})
		if i >= p.Keys {
			g.measures = append(g.measures, Measure{needs: input.Needs, isText: input.isText, meter: &g.meter, seen: table{meter: &g.meter}})
		}
	}
	if p.Keys == 0 {
		g.Group(nil) // there is a result even with no rows
	}
	return g
}

// Add adds a row, given the values of each of the plan's Inputs. A row with
// several values for a key counts once in the group of each. Once the error is
// not nil, stop.
func (g *Groups) Add(inputs [][]value.Value) error {
	combinations := 1
	for i, values := range inputs {
		g.cleaned[i] = g.clean(i, values)
		if i >= g.plan.Keys {
			continue
		}
		if combinations *= len(g.cleaned[i]); combinations > maxCombinations {
			g.meter.err = apierr.Errorf(api.ErrTooLarge, "one row falls into more than %d groups: group by fewer arrays", maxCombinations)
			return g.meter.err
		}
	}
	g.spread(0)
	return g.meter.err
}

// maxCombinations is more values than one event can hold.
const maxCombinations = 1 << 20

func (g *Groups) clean(i int, values []value.Value) []value.Value {
	bucketed, isKey := g.plan.Inputs[i].Bucketed, i < g.plan.Keys
	if !bucketed && !isKey {
		return append(g.cleaned[i][:0], values...)
	}
	kept := g.cleaned[i][:0]
	for _, v := range values {
		if bucketed {
			v = g.buckets[i].Of(v)
		}
		if v = g.plan.Inputs[i].keep(v); v.Kind() != value.None {
			kept = append(kept, v)
		}
	}
	switch {
	case isKey && len(kept) == 0:
		return append(kept, value.Value{})
	case isKey && len(kept) > 1:
		slices.SortFunc(kept, compare)
		return slices.Compact(kept)
	}
	return kept
}

// spread adds the row under every combination of the keys from the i-th on.
func (g *Groups) spread(i int) {
	if i < len(g.keys) {
		for _, v := range g.cleaned[i] {
			code, _ := g.keys[i].intern(0, v)
			g.tuple[i] = int32(code)
			g.spread(i + 1)
		}
		return
	}
	index := g.Group(g.tuple)
	g.rows[index]++
	for m, values := range g.cleaned[i:] {
		for _, v := range values {
			g.measures[m].Add(index, v, 1)
		}
	}
}

// canonical makes the values of one group == in Go. An object is no key.
func canonical(v value.Value) value.Value {
	if v.Kind() == value.Object {
		return value.Value{}
	}
	if v.Kind() == value.Text {
		if number, ok := v.AsNumber(); ok {
			return number
		}
	}
	return v
}

// keep is canonical, but leaves alone a field that is always text.
func (in *Input) keep(v value.Value) value.Value {
	if in.isText {
		return v
	}
	return canonical(v)
}

// Code returns the code of a value of the i-th key, its bucket already taken. Each code
// must then go to Group. With AddRows and Measure, those let a caller add whole columns.
func (g *Groups) Code(i int, v value.Value) int32 {
	code, _ := g.keys[i].intern(0, g.plan.Inputs[i].keep(v))
	return int32(code)
}

// Codes is Code for up to BatchSize values, which it may change. It is faster when the codes are many.
func (g *Groups) Codes(i int, values []value.Value, codes []int32) {
	for j, v := range values {
		values[j] = g.plan.Inputs[i].keep(v)
	}
	g.keys[i].internAll(nil, values, codes)
}

// Group returns the number of the group with a code for each key.
func (g *Groups) Group(codes []int32) (index int) {
	if len(codes) == 1 {
		index = int(codes[0])
	} else if index, _ = g.tuples.intern(codes); index == len(g.rows) {
		g.meter.charge(40 + 8*len(codes))
	}
	for len(g.rows) <= index {
		g.rows = append(doubled(g.rows, 1), 0)
		for m := range g.measures {
			g.measures[m].addGroup()
		}
	}
	return index
}

// Expect makes room for so many groups in all, which saves growing by steps.
func (g *Groups) Expect(groups int) {
	if more := groups - len(g.rows); more > 0 && len(g.keys) > 1 && g.meter.budget.allows(more*(40+8*len(g.keys))) {
		g.tuples.slots.reserve(groups)
		g.tuples.codes, g.rows = doubled(g.tuples.codes, more*len(g.keys)), doubled(g.rows, more)
	}
}

func (g *Groups) codeOf(index, key int) int {
	if len(g.keys) == 1 {
		return index
	}
	return int(g.tuples.codes[index*len(g.keys)+key])
}

// AddRows counts rows in a group.
func (g *Groups) AddRows(group int, n int64) { g.rows[group] += n }

// Measure returns what takes the values of Inputs[Keys+i].
func (g *Groups) Measure(i int) *Measure { return &g.measures[i] }

// Err is api.ErrTooLarge once the budget is spent.
func (g *Groups) Err() error { return g.meter.err }

// Merge adds all of other, which must not be used again.
func (g *Groups) Merge(other *Groups) {
	if other.meter.err != nil {
		g.meter.err = other.meter.err
	}
	other.meter.release()
	codes := make([][]int32, len(g.keys))
	for i := range codes {
		codes[i] = make([]int32, other.keys[i].n)
		for first, values := range other.keys[i].batches {
			g.keys[i].internAll(nil, values, codes[i][first:])
		}
	}
	into := make([]int, len(other.rows))
	for from, rows := range other.rows {
		for i := range g.tuple {
			g.tuple[i] = codes[i][other.codeOf(from, i)]
		}
		into[from] = g.Group(g.tuple)
		g.rows[into[from]] += rows
	}
	for m := range g.measures {
		g.measures[m].merge(&other.measures[m], into)
	}
}

// Table returns the result: in the plan's order, then by key with null last.
func (g *Groups) Table() (api.Table, error) {
	if g.meter.err != nil {
		return api.Table{}, g.meter.err
	}
	chosen, err := g.chosen()
	if err != nil {
		return api.Table{}, err
	}
	p, width := g.plan, len(g.plan.columns)
	result := api.Table{Rows: make([][]json.RawMessage, len(chosen))}
	for _, column := range p.columns {
		result.Columns = append(result.Columns, column.node.Text())
	}
	cells := make([]json.RawMessage, len(chosen)*width)
	var room []byte
	// The values of several keys repeat, and each is spelled only once.
	spelled := make([][]json.RawMessage, p.Keys)
	for c := 0; c < p.Keys && p.Keys > 1; c++ {
		spelled[c] = make([]json.RawMessage, g.keys[c].n)
	}
	for i, index := range chosen {
		result.Rows[i], cells = cells[:width:width], cells[width:]
		for c := range p.columns {
			if cap(room) < 64 {
				room = make([]byte, 0, min(64+32*width*(len(chosen)-i), 4096))
			}
			if c >= p.Keys || spelled[c] == nil {
				room = p.columns[c].appendJSON(room, group{g, index})
			} else if known := &spelled[c][g.codeOf(index, c)]; *known != nil {
				room = append(room, *known...)
			} else {
				room = p.columns[c].appendJSON(room, group{g, index})
				*known = room
			}
			result.Rows[i][c], room = slices.Clip(room), room[len(room):]
		}
	}
	return result, nil
}

func (o *output) appendJSON(dst []byte, g group) []byte {
	if o.local {
		return AppendBucket(dst, o.value(g), g.plan.zone)
	}
	return o.value(g).AppendJSON(dst)
}

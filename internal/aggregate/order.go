package aggregate

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/daybook/daybook/internal/value"
)

// chosen returns the numbers of the groups in the result, in order.
func (g *Groups) chosen() ([]int, error) {
	p := g.plan
	if p.limit == 0 || p.limit > len(g.rows)/8 {
		all := g.sortAll()
		return all[:min(len(all), cmp.Or(p.limit, len(all)))], g.meter.err
	}
	top := &Top[int]{order: p.order, limit: p.limit, meter: meter{budget: g.meter.budget}}
	keys := make([]value.Value, len(p.sort))
	for index := range g.rows {
		// The first key alone rules out most groups.
		keys[0] = p.sort[0].value(group{g, index})
		if last, _, ok := top.Last(); ok && p.order.CompareKey(0, keys[0], last[0]) > 0 {
			continue
		}
		for i := 1; i < len(keys); i++ {
			keys[i] = p.sort[i].value(group{g, index})
		}
		if err := top.Add(keys, 0, index); err != nil {
			return nil, err
		}
	}
	return top.Items(), nil
}

// sortAll sorts by each key in turn, the last first. Keys repeat, so it compares
// only their distinct values, and then places the groups by counting.
func (g *Groups) sortAll() []int {
	order, next, codes := make([]int, len(g.rows)), make([]int, len(g.rows)), make([]int32, len(g.rows))
	for i := range order {
		order[i] = i
	}
	for i, key := range slices.Backward(g.plan.sort) {
		distinct := g.encode(key, codes)
		places := make([]int, distinct.n) // first the count of each code, then its next place
		for _, code := range codes {
			places[code]++
		}
		place := 0
		for _, r := range g.plan.order.rank(i, distinct) {
			places[r.code], place = place, place+places[r.code]
		}
		for _, index := range order {
			next[places[codes[index]]] = index
			places[codes[index]]++
		}
		order, next = next, order
	}
	return order
}

// encode sets each group's code for an output, and returns the table that the codes are in.
func (g *Groups) encode(o output, codes []int32) *table {
	if o.key != notAKey {
		for index := range codes {
			codes[index] = int32(g.codeOf(index, o.key))
		}
		return &g.keys[o.key]
	}
	distinct := &table{meter: &g.meter}
	for index := range codes {
		code, _ := distinct.intern(0, o.value(group{g, index}))
		codes[index] = int32(code)
	}
	return distinct
}

// A ranked is a value's code, with a number that never falls as the values rise.
type ranked struct {
	rough uint64
	code  int
}

// rank sorts a table's values under the i-th key. Their rough numbers settle most comparisons.
func (o Order) rank(i int, t *table) []ranked {
	all, r := make([]ranked, t.n), newRuler(t)
	for code := range all {
		v := t.at(code)
		if all[code] = (ranked{r.measure(v), code}); o[i].Descending && v.Kind() != value.None {
			all[code].rough = noneRough - 1 - all[code].rough
		}
	}
	slices.SortFunc(all, func(a, b ranked) int {
		if a.rough != b.rough {
			return cmp.Compare(a.rough, b.rough)
		}
		return o.CompareKey(i, t.at(a.code), t.at(b.code))
	})
	return all
}

// A ruler gives some values rough numbers: their kind's place in value.Order, above 61 bits of their own.
type ruler struct {
	shared   int  // bytes that all the texts start with
	allWhole bool // of the numbers
}

const (
	numberRough = (iota + 1) << 61
	timeRough
	textRough
	objectRough
	noneRough
)

func newRuler(t *table) ruler {
	prefix, hasText, allWhole := "", false, true
	for code := range t.n {
		v := t.at(code)
		if number, ok := v.AsNumber(); ok {
			_, exp, ok := number.Decimal()
			allWhole = allWhole && ok && exp == 0
		} else if v.Kind() == value.Text {
			if !hasText {
				prefix, hasText = v.Text(), true
			}
			for !strings.HasPrefix(v.Text(), prefix) {
				prefix = prefix[:min(len(prefix)-1, len(v.Text()))]
			}
		}
	}
	return ruler{len(prefix), allWhole}
}

func (r ruler) measure(v value.Value) uint64 {
	const half = 1 << 60
	if number, ok := v.AsNumber(); ok {
		if whole, _, _ := number.Decimal(); r.allWhole {
			return numberRough + uint64(min(max(whole, -half), half-1)+half)
		}
		return numberRough
	}
	switch v.Kind() {
	case value.Bool:
		return 0
	case value.Time:
		return timeRough + uint64(v.Nanos()>>3+half)
	case value.Text:
		var start [8]byte
		copy(start[:], v.Text()[r.shared:])
		return textRough + binary.BigEndian.Uint64(start[:])>>3
	case value.Object:
		return objectRough
	default:
		return noneRough
	}
}

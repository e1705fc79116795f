package aggregate

import (
	"cmp"
	"slices"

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
		for i, key := range p.sort {
			keys[i] = key.value(group{g, index})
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
	order, next, codes := make([]int, len(g.rows)), make([]int, len(g.rows)), make([]int, len(g.rows))
	for i := range order {
		order[i] = i
	}
	for i, key := range slices.Backward(g.plan.sort) {
		distinct := table{width: 1, meter: &g.meter}
		var last value.Value
		for index := range codes {
			if v := key.value(group{g, index}); index > 0 && v == last {
				codes[index] = codes[index-1]
			} else {
				codes[index], _ = distinct.intern(0, []value.Value{v})
				last = v
			}
		}
		places := make([]int, len(distinct.values)) // first the count of each code, then its next place
		for _, code := range codes {
			places[code]++
		}
		sorted := next[:len(places)]
		for code := range sorted {
			sorted[code] = code
		}
		slices.SortFunc(sorted, func(a, b int) int { return g.plan.order.CompareKey(i, distinct.values[a], distinct.values[b]) })
		place := 0
		for _, code := range sorted {
			places[code], place = place, place+places[code]
		}
		for _, index := range order {
			next[places[codes[index]]] = index
			places[codes[index]]++
		}
		order, next = next, order
	}
	return order
}

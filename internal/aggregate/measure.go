package aggregate

import (
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"github.com/daybook/daybook/internal/value"
)

const functionNames = "count, sum, min, max, avg, distinct, p50, p90, p95 or p99"

// function returns what an aggregate needs and how it is read, or nil if there is none of that name.
func function(name string) (Needs, func(m *Measure, group int) value.Value) {
	switch name {
	case "count":
		return Count, func(m *Measure, g int) value.Value { return value.Int(m.counts[g]) }
	case "sum":
		return Sum, func(m *Measure, g int) value.Value { return m.totals[g].sum.Value() }
	case "avg":
		return Sum, func(m *Measure, g int) value.Value { return m.totals[g].mean() }
	case "min":
		return Extremes, func(m *Measure, g int) value.Value { return m.ranges[g].Min }
	case "max":
		return Extremes, func(m *Measure, g int) value.Value { return m.ranges[g].Max }
	case "distinct":
		return Distinct, func(m *Measure, g int) value.Value { return value.Int(m.distinct[g]) }
	case "p50", "p90", "p95", "p99":
		percent, _ := strconv.Atoi(name[1:])
		return Ranks, func(m *Measure, g int) value.Value { return m.sketches[g].percentile(int64(percent)) }
	}
	return 0, nil
}

// A Measure summarises one expression's values, for each group.
type Measure struct {
	needs  Needs
	isText bool
	meter  *meter

	counts   []int64
	totals   []total
	ranges   []Range
	distinct []int64
	seen     table // tagged by group
	sketches []sketch

	// Each group's share of one call of AddDecimals.
	subtotals []subtotal
	tallies   []int64
	bounds    []bounds
	touched   []int32
}

type total struct {
	sum     value.Sum
	numbers int64
}

type bounds struct{ low, high int64 }

func (m *Measure) addGroup() {
	if m.needs&Count != 0 {
		m.counts = append(doubled(m.counts, 1), 0)
	}
	if m.needs&Sum != 0 {
		m.totals = append(doubled(m.totals, 1), total{})
	}
	if m.needs&Extremes != 0 {
		m.ranges, m.bounds = append(doubled(m.ranges, 1), Range{}), append(doubled(m.bounds, 1), bounds{math.MaxInt64, math.MinInt64})
	}
	if m.needs&Distinct != 0 {
		m.distinct = append(doubled(m.distinct, 1), 0)
	}
	if m.needs&Ranks != 0 {
		m.sketches = append(doubled(m.sketches, 1), sketch{})
	}
	m.meter.charge(40 * bits.OnesCount8(uint8(m.needs)))
}

// Add adds a value to a group so many times.
func (m *Measure) Add(group int, v value.Value, times int64) {
	if v = m.addBesidesDistinct(group, v, times); m.needs&Distinct != 0 && v.Kind() != value.None {
		m.addDistinct(group, v)
	}
}

// addBesidesDistinct returns the value as distinct() tells it from others, or None.
func (m *Measure) addBesidesDistinct(group int, v value.Value, times int64) value.Value {
	if v.Kind() == value.None {
		return v
	}
	if m.needs&Count != 0 {
		m.counts[group] += times
	}
	if !m.isText {
		if v = canonical(v); v.Kind() == value.None {
			return v
		}
	}
	if m.needs&Extremes != 0 {
		m.meter.charge(m.widen(group, v))
	}
	if m.needs&(Ranks|Sum) == 0 {
		return v
	}
	if number, ok := v.AsNumber(); ok {
		m.addNumber(group, number, times)
	}
	return v
}

func (m *Measure) addNumber(group int, v value.Value, times int64) {
	if m.needs&Ranks != 0 {
		m.sketches[group].add(v, times, m.meter)
	}
	if m.needs&Sum != 0 {
		if times != 1 {
			v = value.Mul(v, value.Int(times))
		}
		m.totals[group].sum.Add(v)
		m.totals[group].numbers += times
	}
}

// widen is Range.Add, under which a field keeps its spelling.
func (m *Measure) widen(group int, v value.Value) (grown int) {
	if m.isText {
		return m.ranges[group].add(v)
	}
	return m.ranges[group].Add(v)
}

func (m *Measure) addDistinct(group int, v value.Value) {
	if _, added := m.seen.intern(int32(group), v); added {
		m.distinct[group]++
	}
}

// AddAll is Add, once each, for up to BatchSize values. It may change both slices.
func (m *Measure) AddAll(groups []int32, values []value.Value) {
	n := 0
	for i, v := range values {
		if v = m.addBesidesDistinct(int(groups[i]), v, 1); v.Kind() != value.None {
			groups[n], values[n] = groups[i], v
			n++
		}
	}
	if m.needs&Distinct != 0 {
		m.addAllDistinct(groups[:n], values[:n])
	}
}

func (m *Measure) addAllDistinct(groups []int32, values []value.Value) {
	var numbers [BatchSize]int32
	next := m.seen.n
	m.seen.internAll(groups, values, numbers[:])
	for i, group := range groups {
		if int(numbers[i]) == next {
			m.distinct[group]++
			next++
		}
	}
}

// AddDecimals adds each mants[i] × 10^exp to groups[i].
func (m *Measure) AddDecimals(groups []int32, mants []int64, exp int) {
	mants = mants[:len(groups)]
	if m.needs&Count != 0 {
		for _, g := range groups {
			m.counts[g]++
		}
	}
	if m.needs&Sum != 0 {
		m.addSums(groups, mants, exp)
	}
	if m.needs&Extremes != 0 {
		m.AddExtremes(groups, mants, func(mant int64) value.Value { return value.Decimal(mant, exp) })
	}
	if m.needs&Distinct != 0 {
		m.addDistinctDecimals(groups, mants, exp)
	}
	if m.needs&Ranks != 0 {
		addRanks(m.sketches, groups, mants, exp, m.meter)
	}
}

func (m *Measure) addDistinctDecimals(groups []int32, mants []int64, exp int) {
	var values [BatchSize]value.Value
	for first := 0; first < len(groups); first += BatchSize {
		some := groups[first:min(first+BatchSize, len(groups))]
		for i := range some {
			values[i] = value.Decimal(mants[first+i], exp)
		}
		m.addAllDistinct(some, values[:len(some)])
	}
}

// AddToOne is AddDecimals for a single group, and at least one number. It does
// nothing, and reports false, if it would be no quicker.
func (m *Measure) AddToOne(group int, mants []int64, exp int) bool {
	if m.needs&(Distinct|Ranks) != 0 {
		return false
	}
	if m.needs&Count != 0 {
		m.counts[group] += int64(len(mants))
	}
	if m.needs&Sum != 0 {
		var s subtotal
		for _, mant := range mants {
			s = s.plus(mant)
		}
		m.totals[group].add(s, exp)
	}
	if m.needs&Extremes != 0 {
		m.ranges[group].Add(value.Decimal(slices.Min(mants), exp))
		m.ranges[group].Add(value.Decimal(slices.Max(mants), exp))
	}
	return true
}

// AddExtremes feeds min and max alone, with integers that decode keeps in order.
func (m *Measure) AddExtremes(groups []int32, codes []int64, decode func(int64) value.Value) {
	m.touched = m.touched[:0]
	for i, g := range groups {
		if b, code := &m.bounds[g], codes[i]; code < b.low || code > b.high {
			if b.low > b.high {
				m.touched = append(m.touched, g)
			}
			b.low, b.high = min(b.low, code), max(b.high, code)
		}
	}
	for _, g := range m.touched {
		m.ranges[g].Add(decode(m.bounds[g].low))
		m.ranges[g].Add(decode(m.bounds[g].high))
		m.bounds[g] = bounds{math.MaxInt64, math.MinInt64}
	}
}

// merge adds each group i of other to the group into[i].
func (m *Measure) merge(other *Measure, into []int) {
	for i, n := range other.counts {
		m.counts[into[i]] += n
	}
	for i := range other.totals {
		m.totals[into[i]].sum.Merge(&other.totals[i].sum)
		m.totals[into[i]].numbers += other.totals[i].numbers
	}
	for i, r := range other.ranges {
		m.widen(into[i], r.Min)
		m.widen(into[i], r.Max)
	}
	var groups [BatchSize]int32
	for first, values := range other.seen.batches {
		for i := range values {
			groups[i] = int32(into[other.seen.tagAt(first+i)])
		}
		m.addAllDistinct(groups[:len(values)], values)
	}
	for i := range other.sketches {
		m.sketches[into[i]].merge(&other.sketches[i], m.meter)
	}
}

// mean has 16 digits, or as many as the sum if that is more.
func (t *total) mean() value.Value {
	sum, _, err := apd.NewFromString(t.sum.Value().Text())
	if err != nil || t.numbers == 0 {
		return value.Value{}
	}
	var mean apd.Decimal
	if _, err := apd.BaseContext.WithPrecision(uint32(max(16, sum.NumDigits()+1))).Quo(&mean, sum, apd.New(t.numbers, 0)); err != nil {
		return value.Value{}
	}
	v, _ := value.String(mean.Text('e')).AsNumber()
	return v
}

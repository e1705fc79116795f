package query

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/value"
)

// An interval is the integers from low to high, both included.
type interval struct{ low, high int64 }

// firstWhere returns the least integer from low on that a rising predicate holds of.
func firstWhere(low int64, holds func(int64) bool) (first int64, found bool) {
	high := int64(math.MaxInt64)
	for low < high {
		if mid := low + int64(uint64(high-low)/2); holds(mid) {
			high = mid
		} else {
			low = mid + 1
		}
	}
	return low, holds(low)
}

// solve finds the integers from least on whose values stand in an order or an
// equality to a probe. The values must rise with the integers. It only asks
// value.Holds, so it cannot come to mean anything else.
func solve(op value.Op, probe value.Value, least int64, valueOf func(int64) value.Value) (_ interval, ok bool) {
	holds := func(op value.Op) func(int64) bool {
		return func(n int64) bool { return value.Holds(op, valueOf(n), probe) }
	}
	switch op {
	case value.Gt, value.Ge:
		first, found := firstWhere(least, holds(op))
		return interval{first, math.MaxInt64}, found
	case value.Eq:
		first, _ := firstWhere(least, holds(value.Ge))
		return interval{first, first}, holds(op)(first)
	case value.Lt, value.Le:
		passes := holds(op)
		first, found := firstWhere(least, func(n int64) bool { return !passes(n) })
		if !found {
			return interval{least, math.MaxInt64}, true
		}
		return interval{least, first - 1}, first > least
	default:
		return interval{}, false
	}
}

// A scale says which stored integers pass.
type scale interface {
	// at returns, in order, the mantissas that pass at an exponent.
	at(exp int) []interval
	// several reports whether those may be more than one interval.
	several() bool
}

// thresholds turns a comparison with numbers into one with stored integers.
type thresholds struct {
	op     value.Op
	probes []value.Value // several only for Eq
	mu     sync.Mutex
	known  map[int][]interval
}

func (t *thresholds) several() bool { return len(t.probes) > 1 }

func (t *thresholds) at(exp int) []interval {
	t.mu.Lock()
	defer t.mu.Unlock()
	found, ok := t.known[exp]
	if ok {
		return found
	}
	for _, probe := range t.probes {
		number, ok := probe.AsNumber()
		if !ok {
			continue
		}
		if in, ok := solve(t.op, number, math.MinInt64, func(mant int64) value.Value { return value.Decimal(mant, exp) }); ok {
			found = append(found, in)
		}
	}
	slices.SortFunc(found, func(a, b interval) int { return cmp.Compare(a.low, b.low) })
	if t.known == nil {
		t.known = map[int][]interval{}
	}
	t.known[exp] = found
	return found
}

// within returns those of the intervals that meet [low, high].
func within(intervals []interval, low, high int64) []interval {
	if len(intervals) == 1 && intervals[0].high >= low && intervals[0].low <= high {
		return intervals
	}
	intervals = intervals[sort.Search(len(intervals), func(i int) bool { return intervals[i].high >= low }):]
	return intervals[:sort.Search(len(intervals), func(i int) bool { return intervals[i].low > high })]
}

func judgeBounds(intervals []interval, low, high int64) verdict {
	switch met := within(intervals, low, high); {
	case len(met) == 0:
		return never
	case met[0].low <= low && high <= met[0].high:
		return always
	}
	return maybe
}

const (
	// Up to fewIntervals, one pass over packed integers for each beats looking at every row.
	fewIntervals = 6
	// Up to fewRows, it is quicker to read the rows than the run, and up to
	// veryFewRows even if the run can be read as a vector.
	fewRows, veryFewRows = 48, 6
)

// An intervalTest passes the rows whose integer, a mantissa or a code, is in some intervals.
type intervalTest struct {
	ints       *column.Ints
	thresholds scale // nil for codes
	exp        int
	intervals  []interval // at exp
	byExp      *[64]mixedInterval
}

func newNumberTest(ints *column.Ints, t scale) test {
	return &intervalTest{ints: ints, thresholds: t, exp: math.MinInt}
}

func (t *intervalTest) at(exp int) []interval {
	if exp != t.exp && t.thresholds != nil {
		t.exp, t.intervals = exp, t.thresholds.at(exp)
	}
	return t.intervals
}

func (t *intervalTest) judge(run int) verdict {
	span := t.ints.Span(run)
	switch {
	case span.Count == 0:
		return never
	case span.Mixed:
		return maybe
	case span.Count < span.Rows:
		return min(maybe, judgeBounds(t.at(span.Exp), span.Min, span.Max))
	}
	return judgeBounds(t.at(span.Exp), span.Min, span.Max)
}

func (t *intervalTest) narrow(run int, rows *column.Bitmap) {
	var r column.Run
	if t.ints.Load(run, &r); r.Mixed {
		t.narrowMixed(&r, rows)
		return
	}
	met := within(t.at(r.Exp), r.Min, r.Max)
	if len(met) > fewIntervals || rows.Count() <= veryFewRows {
		narrowEach(&r, rows, func(i int) bool { return contains(met, r.Values.At(i)) })
		return
	}
	var places, more column.Bitmap
	r.Between(&places, met[0].low, met[0].high)
	for _, in := range met[1:] {
		r.Between(&more, in.low, in.high)
		places.Or(&more)
	}
	r.ToRows(&places)
	rows.And(&places)
}

func contains(intervals []interval, n int64) bool {
	if len(intervals) == 1 {
		return intervals[0].low <= n && n <= intervals[0].high
	}
	return len(within(intervals, n, n)) > 0
}

// narrowEach keeps the rows that have a value, and whose place in the run's Values passes.
func narrowEach(r *column.Run, rows *column.Bitmap, passes func(place int) bool) {
	for row := range rows.All {
		if i, ok := r.Index(row); !ok || !passes(i) {
			rows.Clear(row)
		}
	}
}

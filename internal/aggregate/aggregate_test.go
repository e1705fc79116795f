package aggregate

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/value"
)

// run deals rows to two workers, and returns the table's rows as JSON.
func run(t *testing.T, q api.StatsQuery, zone *time.Location, feed func(workers [2]*Groups)) string {
	t.Helper()
	plan, err := NewPlan(q, zone, 0)
	if err != nil {
		t.Fatal(err)
	}
	workers := [2]*Groups{plan.NewGroups(t.Context()), plan.NewGroups(t.Context())}
	feed(workers)
	workers[0].Merge(workers[1])
	table, err := workers[0].Table()
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(table.Rows)
	return string(text)
}

func TestPercentiles(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, n := range []int{1, 2, 100, exactLimit, exactLimit + 1, 30_000} {
		for _, centre := range []float64{0, -3, 1e6} {
			mants := make([]int64, n)
			for i := range mants {
				mants[i] = int64((centre + r.NormFloat64()*math.Pow10(r.IntN(5))) * 1000 * float64(min(r.IntN(4), 1)))
			}
			text := run(t, api.StatsQuery{Select: "p50(x), p90(x), p95(x), p99(x)"}, time.UTC, func(workers [2]*Groups) {
				workers[0].Measure(0).AddDecimals(make([]int32, n/3), mants, -3)
				for _, mant := range mants[n/3:] {
					workers[1].Measure(0).Add(0, value.Decimal(mant, -3), 1)
				}
			})
			var got [1][4]float64
			if err := json.Unmarshal([]byte(text), &got); err != nil {
				t.Fatal(err)
			}
			slices.Sort(mants)
			for i, percent := range []int{50, 90, 95, 99} {
				want := float64(mants[(n*percent+99)/100-1]) / 1000
				if off := math.Abs(got[0][i] - want); off > 0.008*math.Abs(want) || n <= exactLimit && off > 0 {
					t.Errorf("p%d of %d numbers is %v, want %v", percent, n, got[0][i], want)
				}
			}
		}
	}
}

func TestPercentilesBeyondFloats(t *testing.T) {
	got := run(t, api.StatsQuery{Select: "p50(x), p90(x), p99(x)"}, time.UTC, func(workers [2]*Groups) {
		workers[0].Measure(0).Add(0, value.Decimal(1, -400), 1200)
		workers[1].Measure(0).Add(0, value.Int(7), 700)
		workers[1].Measure(0).Add(0, value.Decimal(1, 400), 100)
	})
	if want := "[[1e-400,7,1e400]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSumsDoNotOverflow(t *testing.T) {
	mants := slices.Repeat([]int64{math.MaxInt64, math.MaxInt64 - 7, math.MinInt64}, 500)
	got := run(t, api.StatsQuery{Select: "sum(x), min(x), count(x)"}, time.UTC, func(workers [2]*Groups) {
		workers[0].Measure(0).AddDecimals(make([]int32, len(mants)), mants, 0)
		workers[1].Measure(0).AddToOne(0, mants, 0)
	})
	sum := new(big.Int).Mul(big.NewInt(math.MaxInt64-8), big.NewInt(1000))
	if want := fmt.Sprintf("[[%s,%d,3000]]", sum, math.MinInt64); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestKeys(t *testing.T) {
	rome, err := calendar.LoadZone("Europe/Rome")
	if err != nil {
		t.Fatal(err)
	}
	night := []value.Value{value.Instant(time.Date(2026, 6, 30, 23, 0, 0, 0, time.UTC).UnixNano())}
	got := run(t, api.StatsQuery{By: "x, day(at)"}, rome, func(workers [2]*Groups) {
		for i, x := range [][]value.Value{
			{value.Int(503)}, {value.String("503")}, nil, {value.AnObject()},
			{value.String("a"), value.Int(503), value.String("503.0"), value.Boolean(true)},
		} {
			if err := workers[i%2].Add([][]value.Value{x, night}); err != nil {
				t.Fatal(err)
			}
		}
	})
	if want := fmt.Sprintf(`[[true,%[1]q,1],[503,%[1]q,3],["a",%[1]q,1],[null,%[1]q,2]]`, "2026-07-01T00:00:00+02:00"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRoughNumbersKeepTheOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	all := []value.Value{
		{}, value.Boolean(true), value.Boolean(false), value.Int(0), value.Int(-1), value.Int(math.MinInt64), value.Int(math.MaxInt64),
		value.Int(math.MaxInt64 - 1), value.Decimal(15, -1), value.Decimal(1, 30), value.String("7"), value.String("7.0"), value.String(""),
		value.String("ord-"), value.String("ord-\x00"), value.String("ord-123456789a"), value.String("ord-123456789b"), value.String("\xff"),
		value.Instant(math.MinInt64), value.Instant(-1), value.Instant(1), value.Instant(2), value.Instant(math.MaxInt64),
	}
	for range 500 {
		order, values := Order{{Descending: r.IntN(2) == 0}}, table{meter: new(meter)}
		for range r.IntN(12) {
			values.intern(0, all[r.IntN(len(all))])
		}
		byValue := func(a, b ranked) int { return order.CompareKey(0, values.at(a.code), values.at(b.code)) }
		// A number and a text that spells it are never in one table of keys, and tie.
		if got := order.rank(0, &values); len(got) != values.n || !slices.IsSortedFunc(got, byValue) {
			t.Fatalf("%v of %v is out of order under %v", got, values.shelves, order)
		}
	}
}

func TestSumsAtTheEdgeOfSmall(t *testing.T) {
	for _, mant := range []int64{1<<smallBits - 1, 1 << smallBits, -1 << smallBits, -1<<smallBits - 1, math.MaxInt64, math.MinInt64 + 1} {
		for _, n := range []int{4096, 1<<countBits - 1, 1 << countBits} {
			got := run(t, api.StatsQuery{Select: "sum(x), avg(x)"}, time.UTC, func(workers [2]*Groups) {
				workers[0].Measure(0).AddDecimals(make([]int32, n), slices.Repeat([]int64{mant}, n), 0)
			})
			sum := value.Mul(value.Int(mant), value.Int(int64(n)))
			if want := fmt.Sprintf("[[%s,%d]]", sum.AppendJSON(nil), mant); got != want {
				t.Errorf("%d times %d: got %s, want %s", n, mant, got, want)
			}
		}
	}
}

package query_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/query"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/storetest"
)

func (f *fixture) subjects(t *testing.T, q api.Query) (subjects []string) {
	t.Helper()
	for _, e := range storetest.Collect(t, f.Events(t.Context(), q)) {
		subjects = append(subjects, e.Subject)
	}
	return subjects
}

func TestSharedCases(t *testing.T) {
	for i, c := range reference.FilterCases(t) {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, time.UTC, 1000, c.Events)
			f.inEveryState(t, func(t *testing.T) {
				for _, filter := range c.Filters {
					sameList(t, filter.Where, f.subjects(t, api.Query{Where: filter.Where}), filter.Want)
				}
			})
		})
	}
}

// checkFilter puts a filter through the list, the count and the subscription.
func checkFilter(t *testing.T, s *snapshot.Snapshot, where string, want []string) {
	t.Helper()
	sameList(t, where, listIDs(t, s, api.Query{Where: where}), want)
	count, err := query.Count(t.Context(), s, api.Query{Where: where}, 0)
	if must.Pass(t, err); count.Count != int64(len(want)) {
		t.Fatalf("%s: counted %d, want %d", where, count.Count, len(want))
	}
	var arrived []string
	for _, a := range storetest.Collect(t, query.Since(t.Context(), s, 0, where, 0)) {
		arrived = append(arrived, a.Event.ID.String())
	}
	slices.Sort(arrived)
	sameList(t, "since: "+where, arrived, want)
}

func TestFiltersAgreeWithReference(t *testing.T) {
	for seed := range seeds(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			g := reference.NewGen(seed)
			// Small blocks give the sidecars much to prune.
			size := [][2]int{{40, 6}, {150, 40}, {700, 600}}[seed%3]
			f := newFixture(t, g.Zone, size[1], g.Events(size[0]))
			s := f.snapshot(t)
			for range 60 {
				where := g.Filter(f.events[:min(100, len(f.events))])
				checkFilter(t, s, where, f.matching(t, where))
			}
		})
	}
}

// seeds gives the first n seeds, or ten times as many if DAYBOOK_LONG is set.
func seeds(n uint64) uint64 {
	if os.Getenv("DAYBOOK_LONG") != "" {
		return 10 * n
	}
	return n
}

func TestFiltersOverWholeRuns(t *testing.T) {
	t.Parallel()
	g := reference.NewGen(1)
	f := newFixture(t, g.Zone, 13_000, regularEvents(g, 14_000))
	s, e, other := f.snapshot(t), f.events[12_500], f.events[77]
	for _, where := range []string{
		`seq >= 4096 and seq < 8192`, `seq == 5000 or seq > 13990`, `seq != 9`, `price > 30.005`, `20 >= price and actor == "svc-7"`,
		`price in (1.5, 2.25, 3, 4.01, 5, 6, 7.77, 8, 9.1, "10.2")`, `float < -0.001`, `float >= 1e-4 and type == "type8"`,
		fmt.Sprintf(`float == %s`, e.Data["float"]), fmt.Sprintf(`float in (%s, %s)`, e.Data["float"], other.Data["float"]),
		fmt.Sprintf(`token == %q`, e.Data["token"]), fmt.Sprintf(`token in (%q, %q)`, e.Data["token"], other.Data["token"]),
		`token startswith "t12"`, `token < "t2" and qty == 3`, `city == "city 17"`, `city contains "y 1"`, `city > "city 5" and has(country)`,
		`flag == true and not (qty < 1 or country != "DE")`, `status >= 300`, `status != 200`, `status == "301"`, `not has(status)`,
		`qty == 1`, `rare > 4000000000000000000`, `price * qty > 100`, `actor contains "1" or type in ("type3", "type7")`,
		fmt.Sprintf(`key == %q`, e.Key), fmt.Sprintf(`key in (%q, %q, "none")`, e.Key, other.Key), `key startswith "a"`,
		`subject in ("s0", "s2000", "s3400")`, `subject != "s5" and seq < 200`, fmt.Sprintf(`id > %q and id <= %q`, other.ID, e.ID),
		fmt.Sprintf(`id == %q`, e.ID), fmt.Sprintf(`at < %q and at != %q`, e.At.Format(time.RFC3339), other.At.Format(time.RFC3339)),
	} {
		want := f.matching(t, where)
		if len(want) == 0 {
			t.Errorf("%s matches nothing, so it tests little", where)
		}
		checkFilter(t, s, where, want)
	}
}

func TestRarePathsInTheOverflowColumn(t *testing.T) {
	t.Parallel()
	var data []string
	for i := range 500 {
		var members []string
		for k := range 6 {
			members = append(members, fmt.Sprintf(`"k%d_%d":%d`, i, k, i))
		}
		data = append(data, fmt.Sprintf(`{"n":%d,"o":{"x":1,"r%d":["a"]},"o.r%d":2,%s}`, i, i, i%400, strings.Join(members, ",")))
	}
	f := bookOf(t, data...)
	f.inEveryState(t, func(t *testing.T) {
		for _, where := range []string{`k499_5 == 499`, `has(k3_0)`, `o.r7 == "a"`, `o.r7 > 1`, `n < 3`, `has(o)`, `k9_1 + 1 == 10`, `k9_9 > 0`} {
			var got []string
			for _, e := range storetest.Collect(t, f.Events(t.Context(), api.Query{Where: where})) {
				got = append(got, e.ID.String())
			}
			sameList(t, where, got, f.matching(t, where))
		}
	})
}

func TestAwkwardNumbers(t *testing.T) {
	f := bookOf(t, `{"x":-0.0}`, `{"x":3}`, `{"x":3.0}`, `{"x":"3"}`, `{"x":"NaN"}`, `{"x":"INF"}`, `{"x":4.5}`,
		`{"big":9007199254740993}`, `{"big":1e400}`, `{"tiny":1e-400}`)
	f.inEveryState(t, func(t *testing.T) {
		for where, want := range map[string]string{
			`x == 0`: "0", `x == 3`: "1 2 3", `x == "3"`: "1 2 3", `x != 3`: "0 4 5 6", `x > 3`: "6", `x > "J"`: "4",
			`big > 9007199254740992`: "7 8", `big > 1e399`: "8", `tiny > 0`: "9", `tiny < 1e-399`: "9",
		} {
			sameList(t, where, f.subjects(t, api.Query{Where: where}), strings.Fields(want))
		}
		checkTable(t, f, api.StatsQuery{By: "x", Where: "x < 4"}, `[[0,1],[3,3]]`)
	})
}

func TestPruningOpensOnlyWhatItMust(t *testing.T) {
	var events []reference.Event
	for i := range 100 {
		data := reference.Object{"http": map[string]any{"status": "200"}, "customer": fmt.Sprint("c", i)}
		if i == 42 {
			data["http"], data["list"] = map[string]any{"status": "503"}, []any{map[string]any{"deep": true}}
		}
		events = append(events, reference.Event{Subject: fmt.Sprint("s", i), Type: "t", Key: fmt.Sprint("k", i), At: time.Unix(int64(i), 0), Data: data})
	}
	f := newFixture(t, time.UTC, 10, events)
	must.Pass(t, f.Compact(t.Context()))
	for _, where := range []string{
		`http.status >= 500`, `customer == "c42"`, `has(list.deep)`, `subject == "s42"`, `key == "k42"`,
		`at == "1970-01-01T00:00:42Z"`, `id == "` + f.events[42].ID + `"`, `http.status == 503.0 or has(moves) or absent + 1 > 0`,
	} {
		count, err := f.Count(t.Context(), api.Query{Where: where})
		if must.Pass(t, err); count.Count != 1 || count.Blocks < 5 || count.BlocksOpened != 1 {
			t.Errorf("%s: got %+v, want one event from one of many blocks", where, count)
		}
	}
}

func TestMistakesKeepTheirPlace(t *testing.T) {
	f := bookOf(t, `{}`)
	for where, column := range map[string]int{`a == `: 6, `a > 1 and count() > 1`: 11, `at > 5`: 6, `a`: 1, `day(at, 1) == 2`: 1} {
		_, err := f.Count(t.Context(), api.Query{Where: where})
		if place, ok := errors.AsType[*expr.Error](err); !errors.Is(err, api.ErrInvalid) || !ok || place.Column() != column {
			t.Errorf("%s: got %v, want a mistake at column %d", where, err, column)
		}
	}
}

func TestDamagedBlockIsAnError(t *testing.T) {
	t.Parallel()
	g := reference.NewGen(2)
	f := newFixture(t, g.Zone, 5000, regularEvents(g, 3000))
	must.Pass(t, f.Compact(t.Context()))
	must.Pass(t, f.store.Close())
	name := f.files(t, "data")[0]
	data, err := os.ReadFile(name)
	must.Pass(t, err)
	data[len(data)/2] ^= 1
	must.Pass(t, os.WriteFile(name, data, 0o600))
	f.open(t)
	for _, err = range f.Events(t.Context(), api.Query{}) {
	}
	if !errors.Is(err, api.ErrDamaged) {
		t.Fatalf("got %v, want damage", err)
	}
}

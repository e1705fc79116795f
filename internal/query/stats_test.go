package query_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/reference"
)

func checkTable(t *testing.T, f *fixture, q api.StatsQuery, want string) {
	t.Helper()
	table, err := f.Stats(t.Context(), q)
	if must.Pass(t, err); !reference.SameJSON(reference.JSON(table.Rows), []byte(want)) {
		t.Errorf("%+v: got %s, want %s", q, reference.JSON(table.Rows), want)
	}
}

func checkStats(t *testing.T, f *fixture, q reference.Query) {
	t.Helper()
	want, err := reference.Stats(q, f.events, f.zone)
	must.Pass(t, err)
	// The reference puts null first and Daybook last. Sorting by each key in turn mends that.
	var nullLast func(groups []reference.Group, key int)
	nullLast = func(groups []reference.Group, key int) {
		if len(groups) == 0 || key == len(groups[0].Keys) {
			return
		}
		slices.SortStableFunc(groups, func(a, b reference.Group) int {
			return strings.Compare(fmt.Sprint(a.Keys[key] == nil), fmt.Sprint(b.Keys[key] == nil))
		})
		for start, end := 0, 0; start < len(groups); start = end {
			for end < len(groups) && groups[end].Keys[key] == groups[start].Keys[key] {
				end++
			}
			nullLast(groups[start:end], key+1)
		}
	}
	nullLast(want, 0)
	got, err := f.Stats(t.Context(), api.StatsQuery{Select: q.Select, By: q.By, Where: q.Where})
	if must.Pass(t, err); len(got.Rows) != len(want) {
		t.Fatalf("%+v: got %d groups, want %d", q, len(got.Rows), len(want))
	}
	for i, group := range want {
		for c, cell := range slices.Concat(group.Keys, group.Values) {
			if !sameCell(got.Columns[c], got.Rows[i][c], cell) {
				t.Fatalf("%+v: %s of group %v is %s, want %v", q, got.Columns[c], group.Keys, got.Rows[i][c], cell)
			}
		}
	}
}

func sameCell(column string, got json.RawMessage, want any) bool {
	switch want := want.(type) {
	case time.Time:
		var instant time.Time
		return json.Unmarshal(got, &instant) == nil && instant.Equal(want)
	case json.Number:
		x, _ := json.Number(got).Float64()
		y, _ := want.Float64()
		if tolerance, ok := map[string]float64{"avg": 1e-12, "p50": 0.01, "p90": 0.01, "p99": 0.01}[column[:min(3, len(column))]]; ok {
			return string(got) != "null" && math.Abs(x-y) <= tolerance*math.Abs(y)
		}
	}
	return reference.SameJSON(got, reference.JSON(want))
}

func TestStatsAgreeWithReference(t *testing.T) {
	for seed := range seeds(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			g := reference.NewGen(seed)
			f := newFixture(t, g.Zone, 250, g.Events(300))
			for range 30 {
				checkStats(t, f, g.Query(f.events[:100]))
			}
		})
	}
}

func TestStatsOverWholeRuns(t *testing.T) {
	t.Parallel()
	g := reference.NewGen(7)
	f := newFixture(t, g.Zone, 9000, regularEvents(g, 9500))
	for _, q := range []reference.Query{
		{Select: "count(), sum(price), min(price), max(at), sum(qty), avg(status), distinct(subject), sum(float)"},
		{Select: "count(), sum(qty), max(qty), sum(price)", By: "country"},
		{Select: "count()", By: "day(at), type"},
		{Select: "count(), min(at)", By: "month(at), flag"},
		{Select: "p99(price), p50(float), distinct(actor), min(float)", By: "flag"},
		{Select: "sum(float), distinct(status), distinct(at)", By: "hour(at)", Where: "price > 20"},
		{Select: "count(), sum(seq)", By: "status, qty, country"},
		{Select: "count()", By: "minute(at), city", Where: "seq < 2000"},
		{Select: "count(), p90(status)", By: "float", Where: "qty == 2"},
		{Select: "count()", By: "token"},
		{Select: "count()", By: "subject, flag", Where: "seq < 3000"},
		{Select: "distinct(token), distinct(seq)", By: "subject"},
		{Select: "count(), avg(price * 2)", By: "qty * 2", Where: "price > 10"},
	} {
		checkStats(t, f, q)
	}
	_, err := f.Stats(aggregate.WithBudget(t.Context(), 100_000), api.StatsQuery{Select: "distinct(token)"})
	if !errors.Is(err, api.ErrTooLarge) {
		t.Errorf("got %v, want the budget spent", err)
	}
}

func TestBucketsOfScatteredTimes(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"UTC", "Asia/Kathmandu", "Europe/Berlin"} {
		zone, err := time.LoadLocation(name)
		must.Pass(t, err)
		// In Berlin the first block ends just before the clocks change, and the second spans the change.
		g, events := reference.NewGen(8), make([]reference.Event, 1200)
		for i := range events {
			at := time.Date(2026, 3, 29, 0, 59, 0, 0, time.UTC).Add(time.Duration(i/600*200*60-g.IntN(400*60)) * time.Minute)
			events[i] = reference.Event{Subject: "s", Type: fmt.Sprint("t", i%2), At: at}
		}
		f := newFixture(t, zone, 600, events)
		for _, by := range []string{"hour(at)", "type, day(at)", "week(at), day(at)"} {
			checkStats(t, f, reference.Query{Select: "count()", By: by})
		}
	}
}

// These zones have moved their clocks by half an hour, at midnight, by a whole day, or by odd seconds.
func TestBucketsInAwkwardZones(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]string{
		"Australia/Lord_Howe": "2026-04-04T15:00:00Z", "America/Havana": "2026-11-01T05:00:00Z", "America/Sao_Paulo": "2018-11-04T03:00:00Z",
		"Pacific/Apia": "2011-12-30T10:00:00Z", "Africa/Monrovia": "1972-01-07T00:44:30Z", "Asia/Tokyo": "1970-01-01T00:00:00Z",
		"Europe/Berlin": "2040-12-31T23:00:00Z",
	} {
		g, events := reference.NewGen(11), make([]reference.Event, 600)
		for i := range events {
			// Blocks lie before the change, around it and after it, in ever wider stretches.
			block := i / 50
			width := []time.Duration{20 * time.Minute, 5 * time.Hour, 90 * time.Hour, 900 * time.Hour}[block/3]
			offset := time.Duration(block%3-2)*width + time.Duration(g.Int64N(int64(width))) + time.Duration(block%3)*width/2
			events[i] = reference.Event{Subject: "s", Type: fmt.Sprint("t", i%2), At: must.Get(time.Parse(time.RFC3339, change)).Add(offset)}
		}
		f := newFixture(t, must.Get(time.LoadLocation(name)), 50, events)
		for _, unit := range []string{"minute", "hour", "day", "week", "month"} {
			// A computed key sends every row through the plain evaluator.
			got := must.Get(f.Stats(t.Context(), api.StatsQuery{By: unit + "(at), absent"})).Rows
			want := must.Get(f.Stats(t.Context(), api.StatsQuery{By: unit + "(at), absent * 2"})).Rows
			if !slices.Equal(reference.JSON(got), reference.JSON(want)) {
				t.Errorf("%s, by %s: got %s, want %s", name, unit, reference.JSON(got), reference.JSON(want))
			}
		}
	}
}

func TestStatsAsPeopleWriteThem(t *testing.T) {
	f := bookOf(t, `{"c":"DE","a":40.95,"b":1}`, `{"c":"DE","a":"16.6"}`, `{"c":"AT","a":100,"b":null,"due":"2026-05-02"}`, `{"b":[1,2]}`)
	asOf := api.Clocks{AsOf: f.events[1].At}
	f.inEveryState(t, func(t *testing.T) {
		checkTable(t, f, api.StatsQuery{Select: "c, sum(a) - sum(b), count(b)", By: "c"}, `[["AT",100,0],["DE",56.55,1],[null,-3,2]]`)
		checkTable(t, f, api.StatsQuery{By: "c", Sort: "COUNT() desc, max(a)", Limit: 2}, `[["DE",2],["AT",1]]`)
		checkTable(t, f, api.StatsQuery{By: "c", Sort: "1 desc"}, `[["DE",2],["AT",1],[null,1]]`)
		checkTable(t, f, api.StatsQuery{Select: "min(c), max(at) - min(at), distinct(day(at))"}, `[["AT",259200,4]]`)
		checkTable(t, f, api.StatsQuery{By: "month(due)"}, `[["2026-05-01T00:00:00Z",1],[null,3]]`)
		checkTable(t, f, api.StatsQuery{Select: "count(), sum(a), avg(a)", Where: "a < 0"}, `[[0,0,null]]`)
		checkTable(t, f, api.StatsQuery{Clocks: asOf}, `[[2]]`)
	})
	for _, q := range []api.StatsQuery{
		{Select: "a"}, {Select: "sum()"}, {Select: "sum(sum(a))"}, {Select: `count("paid")`}, {By: "count()"}, {Sort: "a"}, {Sort: "7"},
		{Limit: -1}, {Clocks: api.Clocks{Process: "name: x"}},
	} {
		if _, err := f.Stats(t.Context(), q); !errors.Is(err, api.ErrInvalid) {
			t.Errorf("%+v: got %v, want a refusal", q, err)
		}
	}
}

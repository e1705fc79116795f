package query_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/query"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/zone"
)

// index gives every part that has a path an index of it, as many scans would.
func index(t *testing.T, s *snapshot.Snapshot, path string) {
	t.Helper()
	for _, p := range s.Parts() {
		p.Lookups.Open(uint64(zone.PathKey(path)), path).Spend(1 << 40)
	}
}

func TestIndexesGiveWhatScansDo(t *testing.T) {
	t.Parallel()
	g := reference.NewGen(3)
	events := regularEvents(g, 5000)
	odd := []string{`7`, `"7"`, `"7.0"`, `7.5`, `[7,7,"x"]`, `"x"`, `true`, `null`, `{"b":7}`, `[{"b":"x"}]`, `1e30`, `123456789012345678901234567890`}
	for i, text := range odd {
		for _, e := range []int{i * 31, 4000 + i} {
			events[e].Data["a"] = jsonValue(t, text)
		}
	}
	events[9].Data["a.b"] = jsonValue(t, `7`)
	f := newFixture(t, g.Zone, 2000, events)
	shuffled, _ := f.shuffled(t, rand.New(rand.NewPCG(1, 1)))
	filters := []string{
		`a == 7`, `a == "7"`, `"7.0" == a`, `a == 7.50`, `a == "x"`, `a == true`, `a == 1e30`, `a == 123456789012345678901234567890`, `a == "none"`,
		`a.b == 7`, `a.b == "x"`, `a in (7, "x")`, `a != 7`, `not a == 7 and seq < 99`, `a == 7 and seq > 100`, `a == "x" or seq == 4`,
		`flag == true`, `status == 200`, `city == "city 17"`, `seq == 4096`, fmt.Sprintf(`token == %q`, events[77].Data["token"]),
	}
	for _, s := range []*snapshot.Snapshot{f.snapshot(t), shuffled} {
		for _, path := range []string{"a", "a.b", "flag", "status", "city", "seq", "token"} {
			index(t, s, path)
		}
		for _, where := range filters {
			want := f.matching(t, where)
			checkFilter(t, s, where, want)
			slices.Reverse(want)
			newest := api.Query{Where: where, List: api.List{Newest: true, Limit: 3}}
			sameList(t, where, listIDs(t, s, newest), want[:min(3, len(want))])
		}
		if s.Parts()[0].Lookups.Find(uint64(zone.PathKey("a")), "a").Table() == nil {
			t.Error("no index was built")
		}
	}
}

func jsonValue(t *testing.T, text string) any {
	var data reference.Object
	must.Pass(t, json.Unmarshal([]byte(`{"v":`+text+`}`), &data))
	return data["v"]
}

func TestOnlyRepeatedRareSearchesEarnAnIndex(t *testing.T) {
	t.Parallel()
	g := reference.NewGen(4)
	f := newFixture(t, g.Zone, 3000, regularEvents(g, 3000))
	must.Pass(t, f.Compact(t.Context()))
	s := f.snapshot(t)
	indexed := func(path string, scans int) bool {
		for i := range scans {
			_, err := query.Count(t.Context(), s, api.Query{Where: fmt.Sprintf("%s == %s", path, reference.JSON(f.events[i].Data[path]))}, 0)
			must.Pass(t, err)
		}
		return s.Parts()[0].Lookups.Find(uint64(zone.PathKey(path)), path).Table() != nil
	}
	if indexed("token", 3) || !indexed("token", 100) || indexed("flag", 100) {
		t.Error("want an index only after many searches for tokens")
	}
}

func TestMovesOverWholeRuns(t *testing.T) {
	t.Parallel()
	g := reference.NewGen(5)
	events := make([]reference.Event, 7000)
	for i := range events {
		events[i] = reference.Event{Subject: "s", Type: "moved", Key: fmt.Sprint(i), At: g.Start}
		for range g.IntN(2) * g.IntN(6) {
			events[i].Moves = append(events[i].Moves, reference.Move{
				From: fmt.Sprint("world/", g.IntN(3)), To: fmt.Sprint("users/", g.IntN(900)), Asset: []string{"EUR", "USD"}[i/6000], Amount: 1 + g.Int64N(999),
			})
		}
	}
	f := newFixture(t, g.Zone, 6500, events)
	for _, where := range []string{
		`moves.to == "users/7"`, `moves.to startswith "users/1" or moves.from == "world/2"`, `moves.amount > 990`, `moves.amount > 0`,
		`moves.asset == "USD"`, `moves.asset != "EUR"`, `not moves.amount in (1, 2, 3)`, `moves == 1`, `moves.other == 1`, `moves.amount == "5"`,
	} {
		checkFilter(t, f.snapshot(t), where, f.matching(t, where))
	}
}

func TestTimeWindowsBetweenStoredUnits(t *testing.T) {
	var events []reference.Event
	for second := range int64(5) {
		events = append(events, reference.Event{Subject: fmt.Sprint(second - 2), Type: "t", At: time.Unix(second-2, 0).UTC()})
	}
	f := newFixture(t, time.UTC, 1000, events)
	for window, want := range map[[2]int64]string{
		{-1e9, 1e9}: "-1 0", {-1e9 - 1, 1e9 + 1}: "-1 0 1", {-1e9 + 1, 1}: "0", {-2e9, -1e9 + 1}: "-2 -1", {1, 1e9}: "", {1e9, 0}: "",
	} {
		if got := strings.Join(f.subjects(t, api.Query{Since: time.Unix(0, window[0]), Until: time.Unix(0, window[1])}), " "); got != want {
			t.Errorf("%v has %q, want %q", window, got, want)
		}
	}
}

func TestListsPassBetweenBubbles(t *testing.T) {
	f := newFixture(t, time.UTC, 1000, regularEvents(reference.NewGen(6), 600))
	s := f.snapshot(t)
	for range 3 {
		synctest.Test(t, func(t *testing.T) {
			if got := len(listIDs(t, s, api.Query{})); got != 600 {
				t.Errorf("listed %d events", got)
			}
		})
	}
}

func TestFieldsStayTextInStats(t *testing.T) {
	var events []reference.Event
	for _, name := range []string{"-100", "1.10", "1.1", "1.10", "9"} {
		events = append(events, reference.Event{Subject: name, Type: name, Actor: name, At: time.Unix(1, 0).UTC()})
	}
	f := newFixture(t, time.UTC, 1000, events)
	for _, field := range []string{"subject", "type", "actor"} {
		checkTable(t, f, api.StatsQuery{By: field}, `[["-100",1],["1.1",1],["1.10",2],["9",1]]`)
		checkTable(t, f, api.StatsQuery{Select: fmt.Sprintf("min(%s), max(%[1]s), distinct(%[1]s), sum(%[1]s)", field)}, `[["-100","9",4,-87.7]]`)
	}
	checkTable(t, f, api.StatsQuery{By: "subject", Subjects: true}, `[["-100",1],["1.1",1],["1.10",1],["9",1]]`)
}

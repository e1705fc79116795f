package query_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/query"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/storetest"
)

func TestListsInIDOrder(t *testing.T) {
	t.Parallel()
	g := reference.NewGen(3)
	f := newFixture(t, g.Zone, 5000, regularEvents(g, 11_000))
	overlapping, arrivals := f.shuffled(t, g.Rand)
	bound := func(i int) api.Bound {
		parsed, err := id.Parse(f.events[i].ID)
		must.Pass(t, err)
		return api.Bound{ID: parsed}
	}
	for range 60 {
		from, to := 0, len(f.events)
		q := api.Query{List: api.List{Newest: g.IntN(2) == 0, Limit: []int{0, 1, 128, 300}[g.IntN(4)]}}
		if g.IntN(2) == 0 {
			from, to = g.IntN(to), g.IntN(to)
			q.FromID, q.ToID = bound(from), bound(to)
		}
		switch g.IntN(4) {
		case 0:
			q.Subject = f.events[g.IntN(len(f.events))].Subject
		case 1:
			q.Since = f.events[g.IntN(len(f.events))].At
			q.Until = q.Since.Add(time.Hour)
		case 2:
			q.Where = `type == "type5"`
		}
		var want []string
		for _, e := range f.events[from:max(from, to)] {
			if (q.Subject == "" || e.Subject == q.Subject) && (q.Where == "" || e.Type == "type5") &&
				(q.Since.IsZero() || !e.At.Before(q.Since) && e.At.Before(q.Until)) {
				want = append(want, e.ID)
			}
		}
		if q.Newest {
			slices.Reverse(want)
		}
		if q.Limit > 0 {
			want = want[:min(q.Limit, len(want))]
		}
		sameList(t, q, listIDs(t, f.snapshot(t), q), want)
		sameList(t, q, listIDs(t, overlapping, q), want)
	}
	history := f.matching(t, `subject == "s0"`)
	sameList(t, "a history", listIDs(t, overlapping, api.Query{Subject: "s0"}), history)
	sameList(t, "the end of a history", listIDs(t, overlapping, api.Query{Subject: "s0", List: api.List{Newest: true, Limit: 1}}),
		history[len(history)-1:])
	for _, from := range []int{0, 3000, len(arrivals) - 2, len(arrivals)} {
		var got []string
		for i, a := range storetest.Collect(t, query.Since(t.Context(), overlapping, uint64(from), "", 0)) {
			if got = append(got, a.Event.ID.String()); a.Position != uint64(from+i) {
				t.Fatalf("arrival %d has the position %d", from+i, a.Position)
			}
		}
		sameList(t, from, got, arrivals[from:])
	}
}

func TestEventsComeBackWhole(t *testing.T) {
	t.Parallel()
	g := reference.NewGen(4)
	events := g.Events(400)
	for i := range events {
		events[i].Subject = []string{"long", "long", fmt.Sprint("short", i%9)}[i%3]
	}
	f := newFixture(t, g.Zone, 150, events)
	for _, subject := range []string{"", "long", "short2"} {
		want := slices.DeleteFunc(slices.Clone(f.events), func(e reference.Event) bool { return subject != "" && e.Subject != subject })
		for i := range want {
			want[i].At = want[i].At.UTC()
		}
		if got := storetest.Collect(t, f.Events(t.Context(), api.Query{Subject: subject})); !reference.SameJSON(reference.JSON(got), reference.JSON(want)) {
			t.Errorf("the events of %q came back changed", subject)
		}
	}
}

// sortValue is an event's number or text under a key of regularEvents.
func sortValue(e reference.Event, key string, descending bool) (number *big.Rat, text string) {
	switch key {
	case "at":
		return big.NewRat(e.At.Unix(), 1), ""
	case "type":
		return nil, e.Type
	}
	values, isList := e.Data[key].([]any)
	if !isList && e.Data[key] != nil {
		values = []any{e.Data[key]}
	}
	for _, v := range values {
		n, ok := new(big.Rat).SetString(fmt.Sprint(v))
		if !ok {
			return nil, fmt.Sprint(v)
		}
		if number == nil || n.Cmp(number) > 0 == descending {
			number = n
		}
	}
	return number, ""
}

func TestSorts(t *testing.T) {
	t.Parallel()
	g := reference.NewGen(5)
	f := newFixture(t, g.Zone, 9000, regularEvents(g, 10_000))
	overlapping, _ := f.shuffled(t, g.Rand)
	for _, sort := range []string{
		"price desc", "float", "at desc", "seq desc", "qty", "qty desc", "status desc", "rare", "country desc", "city", "type, price desc", "qty, seq desc",
	} {
		type keyed struct {
			id      string
			numbers [2]*big.Rat
			texts   [2]string
		}
		keys, rows := strings.Split(sort, ", "), make([]keyed, len(f.events))
		for k, key := range keys {
			key, descending := strings.CutSuffix(key, " desc")
			for i, e := range f.events {
				rows[i].id = e.ID
				rows[i].numbers[k], rows[i].texts[k] = sortValue(e, key, descending)
			}
		}
		newest := g.IntN(2) == 0
		if newest {
			slices.Reverse(rows)
		}
		slices.SortStableFunc(rows, func(a, b keyed) (order int) {
			for k := 0; k < len(keys) && order == 0; k++ {
				aNone, bNone := a.numbers[k] == nil && a.texts[k] == "", b.numbers[k] == nil && b.texts[k] == ""
				if order = strings.Compare(a.texts[k], b.texts[k]); aNone || bNone {
					order = strings.Compare(fmt.Sprint(aNone), fmt.Sprint(bNone))
					continue
				} else if a.numbers[k] != nil {
					order = a.numbers[k].Cmp(b.numbers[k])
				}
				if strings.HasSuffix(keys[k], " desc") {
					order = -order
				}
			}
			return order
		})
		var want []string
		for _, row := range rows {
			want = append(want, row.id)
		}
		for _, limit := range []int{1, 10, 400, 0} {
			for _, s := range []*snapshot.Snapshot{f.snapshot(t), overlapping}[:min(limit+1, 2)] {
				q := api.Query{List: api.List{Sort: sort, Limit: limit, Newest: newest}}
				if limit == 0 {
					limit = len(want)
				}
				sameList(t, q, listIDs(t, s, q), want[:limit])
			}
		}
	}
}

func TestSelect(t *testing.T) {
	f := bookOf(t, `{"a":1.50,"o":{"b":[1],"c":"x"},"l":[{"p":1},{"p":2}]}`, `{"a":"2","o":null,"l.p":true}`)
	f.inEveryState(t, func(t *testing.T) {
		var got [][]json.RawMessage
		for _, row := range storetest.Collect(t, f.Select(t.Context(), "subject, a * 2, a > 1.5, o, o.b, l.p, month(at), moves", api.Query{})) {
			got = append(got, row.Values)
			sameList(t, "columns", row.Columns[:3], []string{"subject", "a * 2", "a > 1.5"})
		}
		const want = `[["0",3,false,{"b":[1],"c":"x"},[1],[1,2],"2026-03-01T00:00:00Z",null],["1",4,true,null,null,true,"2026-03-01T00:00:00Z",null]]`
		if !reference.SameJSON(reference.JSON(got), []byte(want)) {
			t.Errorf("got %s", reference.JSON(got))
		}
	})
}

func TestATimeBoundsTheID(t *testing.T) {
	f := bookOf(t, `{}`, `{}`)
	sameList(t, "recent", f.subjects(t, api.Query{Where: `id >= "-1h" and id < "2090-01-01"`}), []string{"0", "1"})
	sameList(t, "future", f.subjects(t, api.Query{Where: `id >= "+1h"`}), nil)
}

func TestListsStop(t *testing.T) {
	t.Parallel()
	g := reference.NewGen(6)
	f := newFixture(t, g.Zone, 2000, regularEvents(g, 3000))
	last := func(ctx context.Context, q api.Query, each func()) (err error) {
		for _, err = range f.Events(ctx, q) {
			each()
		}
		return err
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := last(ctx, api.Query{}, cancel); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled list ended with %v", err)
	}
	if _, err := f.Stats(ctx, api.StatsQuery{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled stats ended with %v", err)
	}
	for limit, want := range map[int]error{0: api.ErrTooLarge, 10: nil, -1: api.ErrInvalid} {
		q := api.Query{List: api.List{Sort: "seq", Limit: limit}}
		if err := last(aggregate.WithBudget(t.Context(), 50_000), q, func() {}); !errors.Is(err, want) {
			t.Errorf("a sort with the limit %d ended with %v, want %v", limit, err, want)
		}
	}
	defer func() {
		if recover() == nil {
			t.Error("the reader's own panic was swallowed")
		}
	}()
	var none []int
	_ = last(t.Context(), api.Query{}, func() { none[len(f.events)]++ })
}

func TestLongHistory(t *testing.T) {
	t.Parallel()
	events := make([]reference.Event, 6000)
	for i := range events {
		events[i] = reference.Event{Subject: []string{"long", "long", "long", "other"}[i%4], Type: "t"}
	}
	f := newFixture(t, time.UTC, 5000, events)
	want := f.matching(t, `subject == "long"`)
	sameList(t, "all", listIDs(t, f.snapshot(t), api.Query{Subject: "long"}), want)
	slices.Reverse(want)
	sameList(t, "newest", listIDs(t, f.snapshot(t), api.Query{Subject: "long", List: api.List{Newest: true, Limit: 2000}}), want[:2000])
}

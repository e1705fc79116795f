package query_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/reference"
)

// All groups are placed by counting, and a few by comparing. The two must agree.
func TestAShortTableStartsTheWholeOne(t *testing.T) {
	t.Parallel()
	g := reference.NewGen(10)
	texts := []string{"1", "1.0", "01", "1e3", "-0", "order-000000001", "order-000000002", "order-0000000", "order~", "é", "9223372036854775807"}
	numbers := []json.Number{"0", "-1", "1000", "1152921504606846976", "1152921504606846977", "-1152921504606846977", "9223372036854775807", "0.5", "1e400"}
	events := make([]reference.Event, 700)
	for i := range events {
		text := texts[g.IntN(len(texts))]
		data := reference.Object{"whole": numbers[g.IntN(7)], "any": []any{text, numbers[g.IntN(len(numbers))], g.IntN(2) == 0, nil}[g.IntN(4)]}
		events[i] = reference.Event{Subject: texts[i%9], Type: "t", Data: data}
		events[i].At = time.Unix(int64(g.IntN(3)-1), int64(g.IntN(9))).UTC()
	}
	f := newFixture(t, time.UTC, 300, events)
	for _, sort := range []string{"", "1 desc", "2 desc, 1", "count() desc", "min(any) desc", "max(subject), sum(whole) desc", "max(at) desc"} {
		for _, by := range []string{"subject, any", "any, whole", "whole, at"} {
			all := must.Get(f.Stats(t.Context(), api.StatsQuery{By: by, Sort: sort})).Rows
			few := must.Get(f.Stats(t.Context(), api.StatsQuery{By: by, Sort: sort, Limit: len(all) / 8})).Rows
			if got, want := reference.JSON(few), reference.JSON(all[:len(all)/8]); !slices.Equal(got, want) {
				t.Errorf("by %s, sorted by %q: got %s, want %s", by, sort, got, want)
			}
		}
	}
}

package query_test

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/storetest"
)

// ordersBook opens the book "orders" of the store that DAYBOOK_STORE names, or makes one of a million events.
func ordersBook(b *testing.B) *local.Book {
	store := storetest.Open(b, cmp.Or(os.Getenv("DAYBOOK_STORE"), b.TempDir()), engine.Options{})
	book := storetest.Book(b, store, "orders", api.Settings{})
	if count, err := book.Count(b.Context(), api.Query{}); err == nil && count.Count > 0 {
		return book
	}
	var lines bytes.Buffer
	must.Pass(b, orders.Write(&lines, 1_000_000, 1))
	for call := range slices.Chunk(slices.Collect(bytes.Lines(lines.Bytes())), 10_000) {
		_, err := book.AppendJSON(b.Context(), bytes.Join(call, nil), api.AppendOptions{})
		must.Pass(b, err)
	}
	must.Pass(b, book.Compact(b.Context()))
	return book
}

func BenchmarkOrders(b *testing.B) {
	book := ordersBook(b)
	list := func(name string, next func() api.Query) {
		b.Run("list/"+name, func(b *testing.B) {
			for b.Loop() {
				for _, err := range book.Events(b.Context(), next()) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
	sample := storetest.Collect(b, book.Events(b.Context(), api.Query{Where: `type == "placed" and actor == "svc-1"`}))
	turn := 0
	list("history", func() api.Query {
		turn++
		return api.Query{Subject: sample[turn*7919%len(sample)].Subject}
	})
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	fixed := func(name string, q api.Query) { list(name, func() api.Query { return q }) }
	fixed("newest", api.Query{List: api.List{Newest: true, Limit: 100}})
	fixed("hour", api.Query{Since: noon, Until: noon.Add(time.Hour)})
	fixed("customer", api.Query{Where: `customer == "cus-31753"`})
	fixed("slowest", api.Query{List: api.List{Sort: "duration_ms desc", Limit: 10}})
	fixed("million", api.Query{List: api.List{Limit: 1_000_000}})
	for _, where := range []string{
		`duration_ms > 1000`, `http.status >= 500`, `duration_ms > 100 and actor == "svc-7"`,
		`note contains "fragile"`, `amount * 2 > 9000`, `subject startswith "ord-ab"`,
	} {
		b.Run("count/"+where, func(b *testing.B) {
			var count api.Count
			for b.Loop() {
				var err error
				count, err = book.Count(b.Context(), api.Query{Where: where})
				must.Pass(b, err)
			}
			b.ReportMetric(float64(count.Count), "matches")
			b.ReportMetric(float64(count.BlocksOpened), "blocks")
		})
	}
	for _, q := range []api.StatsQuery{
		{Select: "count(), sum(amount)", By: "country"}, {By: "day(at), type"}, {Select: "p99(duration_ms)", By: "type"},
		{By: "http.status"}, {Select: "avg(duration_ms)"}, {Select: "distinct(customer)"}, {Select: "sum(amount * 2)", By: "type"},
		{By: "subject", Sort: "count() desc", Limit: 10},
	} {
		b.Run("stats/"+q.Select+" by "+q.By, func(b *testing.B) {
			for b.Loop() {
				_, err := book.Stats(b.Context(), q)
				must.Pass(b, err)
			}
		})
	}
}

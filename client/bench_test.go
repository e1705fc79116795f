package client_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
)

// BenchmarkOverhead runs the same calls on the library and over HTTP.
func BenchmarkOverhead(b *testing.B) {
	check := func(_ any, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	var file bytes.Buffer
	check(nil, orders.Write(&file, 100_000, 1))
	lines := slices.Collect(bytes.Lines(file.Bytes()))
	for _, side := range []string{"library", "client"} {
		local := storetest.Open(b, b.TempDir(), engine.Options{})
		var store api.Store = local
		if side == "client" {
			store = servertest.Start(b, local, server.Options{}).Client
		}
		ctx := b.Context()
		check(local.Import(ctx, "orders", bytes.NewReader(file.Bytes()), api.ImportOptions{}))
		book, err := store.Book(ctx, "orders")
		check(nil, err)
		check(book.SetProcess(ctx, orders.Process))
		check(nil, book.Compact(ctx))
		events := make([]api.Event, 1000)
		for i := range events {
			check(nil, json.Unmarshal(lines[i], &events[i]))
			events[i].Key = ""
		}
		call, err := json.Marshal(events)
		check(nil, err)
		for _, c := range []struct {
			name string
			call func()
		}{
			{"history", func() { check(all(book.Events(ctx, api.Query{Subject: events[0].Subject}))) }},
			{"newest100", func() { check(all(book.Events(ctx, api.Query{List: api.List{Newest: true, Limit: 100}}))) }},
			{"count", func() { check(book.Count(ctx, api.Query{Where: "http.status >= 500"})) }},
			{"board", func() { check(book.Board(ctx, api.Clocks{})) }},
			{"show", func() { check(book.Show(ctx, events[0].Subject, api.Clocks{})) }},
			{"subjects100", func() { check(all(book.Subjects(ctx, api.SubjectQuery{List: api.List{Limit: 100}}))) }},
			{"appendJSON1000", func() { check(book.AppendJSON(ctx, call, api.AppendOptions{})) }},
			{"append1000", func() { check(book.Append(ctx, events...)) }},
		} {
			b.Run(c.name+"/"+side, func(b *testing.B) {
				b.ReportAllocs()
				for c.call(); b.Loop(); {
					c.call()
				}
			})
		}
	}
}

package stages_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/stages"
)

var (
	benchEvents = flag.Int("events", 1_000_000, "the size of the orders benchmark")
	benchStore  = flag.String("store", "", "a directory in which to keep the orders between runs")
)

// appender appends the whole lines that are written to it.
type appender struct {
	*book
	rest []byte
}

func (a *appender) Write(text []byte) (int, error) {
	a.rest = append(a.rest, text...)
	if end := bytes.LastIndexByte(a.rest, '\n') + 1; end > 0 {
		a.add(a.rest[:end])
		a.rest = append(a.rest[:0], a.rest[end:]...)
	}
	return len(text), nil
}

func (b *book) addOrders(events int) {
	must.Do(orders.Write(&appender{book: b}, events, 1))
	must.Get(b.SetProcess(orders.Process))
}

func BenchmarkOrders(b *testing.B) {
	book := openBook(b, cmp.Or(*benchStore, b.TempDir()), "", engine.Options{})
	if must.Get(book.Info()).Events == 0 {
		book.addOrders(*benchEvents)
		must.Do(book.Compact(b.Context()))
	}
	s, ctx, now := must.Get(book.Snapshot()), b.Context(), book.now.UnixNano()
	defer s.Release()
	book.board(api.Clocks{})
	fs, _ := book.Files()
	b.Logf("the index takes %d bytes for %d subjects", must.Get(fs.Size(book.indexFile())), book.board(api.Clocks{}).Subjects)
	list := func(q api.SubjectQuery) func() { return func() { must.Get(book.subjects(q)) } }
	waiting := func(stage string) func() {
		return func() { must.Get(book.Waiting(ctx, s, stage, api.Clocks{}, now, 0, 50)) }
	}
	for _, work := range []struct {
		name string
		run  func()
	}{
		{"afresh", func() { book.board(api.Clocks{Now: book.now}) }},
		{"build", func() { must.Get(stages.NewIndex(fs, "/missing").Board(ctx, s, api.Clocks{}, now)) }},
		{"board", func() { book.board(api.Clocks{}) }},
		{"load", func() { must.Get(stages.NewIndex(book.Files()).Board(ctx, s, api.Clocks{}, now)) }},
		{"oldest", list(api.SubjectQuery{Stage: "paid", List: api.List{Limit: 100}})},
		{"newest", list(api.SubjectQuery{Stage: "delivered", List: api.List{Limit: 100, Newest: true}})},
		{"where", list(api.SubjectQuery{Stage: "paid", Where: "amount > 10000"})},
		{"sort", list(api.SubjectQuery{List: api.List{Limit: 10, Sort: "amount desc"}})},
		{"waiting-paid", waiting("paid")},
		{"waiting-delivered", waiting("delivered")},
		{"dwell", func() { must.Get(book.Dwell(ctx, s, api.Clocks{}, now)) }},
		{"stats", func() {
			must.Get(book.Stats(ctx, s, api.StatsQuery{Select: "count(), sum(amount)", By: "stage(), country"}, now))
		}},
		{"nested", func() { must.Get(book.Count(ctx, s, api.SubjectQuery{Where: "http.status >= 500"}, now)) }},
	} {
		b.Run(work.name, func(b *testing.B) {
			for b.Loop() {
				work.run()
			}
		})
	}
}

// BenchmarkShapes folds books that are unlike the orders.
func BenchmarkShapes(b *testing.B) {
	var wide bytes.Buffer
	for _, shape := range []struct {
		name                     string
		events, subjects, fields int
	}{
		{"long", 2_000_000, 2, 0},
		{"interleaved", 2_000_000, 2000, 0},
		{"wide", 200_000, 40_000, 40},
		{"small", 1000, 200, 0},
	} {
		b.Run(shape.name, func(b *testing.B) {
			book := openBook(b, b.TempDir(), "", engine.Options{})
			must.Get(book.SetProcess(orders.Process))
			var lines []byte
			for i := range shape.events {
				wide.Reset()
				for field := range shape.fields {
					fmt.Fprintf(&wide, `,"field%d":%d`, field*10+(i/(field+1)+field)%10, i)
				}
				at := book.now.Add(time.Duration(i-shape.events-i%47/46*100) * time.Second).Format(time.RFC3339)
				kind := []string{"placed", "paid", "packed", "shipped", "delivered"}[i/shape.subjects%5]
				lines = fmt.Appendf(lines, `{"subject":"s%d","type":%q,"at":%q,"data":{%q:%d%s}}`+"\n", i%shape.subjects, kind, at, kind, i, &wide)
				if (i+1)%1000 == 0 {
					book.add(lines)
					lines = lines[:0]
				}
			}
			must.Do(book.Compact(b.Context()))
			for b.Loop() {
				book.board(api.Clocks{Now: book.now})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*shape.events), "ns/event")
		})
	}
}

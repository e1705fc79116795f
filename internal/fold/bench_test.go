package fold_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/fold"
	workload "github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/row"
)

// BenchmarkOrders folds the orders workload as a board does: grouped by subject,
// with data projected onto the paths that the guards name.
func BenchmarkOrders(b *testing.B) {
	const events = 20_000
	var lines bytes.Buffer
	if err := workload.Write(&lines, events, 1); err != nil {
		b.Fatal(err)
	}
	program := compile(b, []byte(workload.Process), fold.Options{})
	rows := rowsOf(b, lines.Bytes())
	slices.SortStableFunc(rows, func(x, y row.Row) int { return bytes.Compare(x.Subject(), y.Subject()) })
	// A board builds each event just before folding it, so keep them close in memory.
	all, data := make([]fold.Event, len(rows)), make(doc.Object, 0, lines.Len())
	var subjects [][]fold.Event
	start := 0
	for i, r := range rows {
		var f row.Fields
		r.Split(&f)
		from := len(data)
		data = project(data, f.Data, program.Needs.Paths)
		all[i] = fold.Event{At: f.At, Type: program.Type(f.Type), Data: data[from:]}
		if i+1 == len(rows) || !bytes.Equal(f.Subject, rows[i+1].Subject()) {
			subjects, start = append(subjects, all[start:i+1]), i+1
		}
	}
	s, current := program.NewState(), 0
	for b.Loop() {
		for _, history := range subjects {
			s.Reset(calendar.Max)
			for i := range history {
				s.Apply(&history[i])
			}
			s.Finish()
			current += s.Current().Len()
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/events, "ns/event")
}

func project(kept, data doc.Object, keys []string) doc.Object {
	for len(data) > 0 {
		key, v, rest := data.Next()
		if data = rest; slices.Contains(keys, string(key)) {
			kept = append(doc.AppendSized(kept, key), v...)
		}
	}
	return kept
}

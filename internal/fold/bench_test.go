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
	const events = 100_000
	var lines bytes.Buffer
	if err := workload.Write(&lines, events, 1); err != nil {
		b.Fatal(err)
	}
	program := compile(b, []byte(workload.Process), fold.Options{})
	rows := rowsOf(b, lines.Bytes())
	slices.SortStableFunc(rows, func(x, y row.Row) int { return bytes.Compare(x.Subject(), y.Subject()) })
	var subjects [][]fold.Event
	for i, r := range rows {
		if i == 0 || !bytes.Equal(r.Subject(), rows[i-1].Subject()) {
			subjects = append(subjects, nil)
		}
		var f row.Fields
		r.Split(&f)
		last := &subjects[len(subjects)-1]
		*last = append(*last, fold.Event{At: f.At, Type: program.Type(f.Type), Data: project(f.Data, program.Needs.Paths)})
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

func project(data doc.Object, keys []string) (kept doc.Object) {
	for len(data) > 0 {
		key, v, rest := data.Next()
		if data = rest; slices.Contains(keys, string(key)) {
			kept = append(doc.AppendSized(kept, key), v...)
		}
	}
	return kept
}

package render

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
)

const rowBarWidth = 24

// Stats writes the first rows of a table whose first columns are the groups'
// keys. A time series gets a bar on each row and, on a terminal, a chart of all of them.
func (s *Screen) Stats(stats api.Table, keys, rows int) error {
	series, isSeries := findSeries(stats, keys)
	headings := slices.Clone(stats.Columns)
	if isSeries {
		headings = append(headings, "")
	}
	table, columns := s.Table(headings...), s.Columns(stats.Columns)
	for _, values := range stats.Rows[:rows] {
		cells := columns.Cells(values)
		if isSeries {
			amount, _ := drawable(values[series.amount])
			cells = append(cells, Accent.Text(bar(series.share(amount), rowBarWidth)))
		}
		if err := table.Row(cells...); err != nil {
			return err
		}
	}
	table.End()
	if isSeries && s.IsTerminal() {
		s.chart(stats, series)
	}
	return nil
}

// A timeSeries says which columns of a table to draw.
type timeSeries struct {
	keys, bucket, amount int
	unit                 calendar.Unit
	// The range of the amounts, widened to include zero.
	low, high float64
}

func findSeries(stats api.Table, keys int) (series timeSeries, ok bool) {
	if len(stats.Rows) < 2 || keys >= len(stats.Columns) {
		return series, false
	}
	series = timeSeries{keys: keys, amount: keys}
	for i, name := range stats.Columns[:keys] {
		if series.unit, ok = bucketUnit(name); ok {
			series.bucket = i
			break
		}
	}
	for _, values := range stats.Rows {
		amount, _ := drawable(values[series.amount])
		series.low, series.high = min(series.low, amount), max(series.high, amount)
	}
	return series, ok && series.high > series.low
}

// share returns an amount's place in the range, from 0 to 1.
func (t timeSeries) share(amount float64) float64 {
	return (amount/2 - t.low/2) / (t.high/2 - t.low/2) // halved, so that no difference overflows
}

func drawable(raw json.RawMessage) (float64, bool) {
	amount, err := strconv.ParseFloat(string(raw), 64)
	if err != nil || math.IsInf(amount, 0) {
		return 0, false
	}
	return amount, true
}

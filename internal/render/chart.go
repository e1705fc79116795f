package render

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
)

const (
	chartHeight = 8
	// With further keys, each group is a line of one row, up to so many.
	chartGroups = 10
	labelWidth  = 16
)

// bucketSeconds is each unit's usual length, near enough to number its buckets by rounding.
var bucketSeconds = [...]float64{
	calendar.Minute: 60, calendar.Hour: 3600, calendar.Day: 86400, calendar.Week: 7 * 86400, calendar.Month: 365.2425 * 86400 / 12,
}

type point struct {
	at    time.Time
	share float64
}

// chart draws a series with time running to the right, so that empty buckets show as gaps.
func (s *Screen) chart(stats api.Table, series timeSeries) {
	groups, points := s.points(stats, series)
	all := slices.Concat(points...)
	if len(all) < 2 {
		return
	}
	byTime := func(a, b point) int { return a.at.Compare(b.at) }
	first, last := slices.MinFunc(all, byTime).at, slices.MaxFunc(all, byTime).at
	bucket := func(t time.Time) int {
		return int(math.Round(float64(t.Unix()-first.Unix()) / bucketSeconds[series.unit]))
	}
	buckets, room := bucket(last)+1, max(s.columns()-labelWidth-3, 10)
	perColumn := (buckets + room - 1) / room
	columns := (buckets + perColumn - 1) / perColumn
	stretch := min(room/columns, 4)
	shares := func(points []point) []float64 {
		highest := make([]float64, columns)
		for _, p := range points {
			column := bucket(p.at) / perColumn
			highest[column] = max(highest[column], p.share)
		}
		return highest
	}

	s.Line()
	s.Print(Bold.Text(stats.Columns[series.amount]), Plain.Text(" by "+series.unit.String()))
	if perColumn > 1 {
		s.Print(Dim.Format(", the highest of every %d", perColumn))
	}
	if len(groups) > chartGroups {
		s.Print(Dim.Format(", for the first %d of %s", chartGroups, Plural(int64(len(groups)), "group")))
	}
	s.Line()
	if series.keys == 1 {
		labels := [chartHeight]string{0: axisLabel(series.low), chartHeight - 1: axisLabel(series.high)}
		heights := shares(all)
		for level := chartHeight - 1; level >= 0; level-- {
			s.chartRow(labels[level], heights, level, chartHeight, stretch)
		}
	} else {
		for i, group := range groups[:min(len(groups), chartGroups)] {
			s.chartRow(group, shares(points[i]), 0, 1, stretch)
		}
	}
	from, to := s.timeAs(first, bucketLayout(series.unit)), s.timeAs(last, bucketLayout(series.unit))
	s.pad(labelWidth + 2)
	s.Print(Dim.Text(from.text))
	s.pad(max(columns*stretch-len(from.text)-len(to.text), 2))
	s.Line(Dim.Text(to.text))
}

// points splits a table's rows by their keys other than the bucket.
func (s *Screen) points(stats api.Table, series timeSeries) (groups []string, points [][]point) {
	places := map[string]int{}
	for _, values := range stats.Rows {
		at, isTime := instant(values[series.bucket])
		amount, isNumber := drawable(values[series.amount])
		if !isTime || !isNumber {
			continue
		}
		var names []string
		for i, raw := range values[:series.keys] {
			if i != series.bucket {
				names = append(names, s.Value(raw).text)
			}
		}
		group := strings.Join(names, " ")
		place, known := places[group]
		if !known {
			place = len(groups)
			places[group] = place
			groups, points = append(groups, group), append(points, nil)
		}
		points[place] = append(points[place], point{at, series.share(amount)})
	}
	return groups, points
}

// chartRow draws one level, counted from the bottom, of columns so many levels high.
func (s *Screen) chartRow(label string, shares []float64, level, levels, stretch int) {
	blocks := []string{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}
	var row strings.Builder
	for _, share := range shares {
		eighths := int(math.Ceil(share*float64(levels*8))) - level*8
		row.WriteString(strings.Repeat(blocks[min(max(eighths, 0), 8)], stretch))
	}
	label = shorten(label, labelWidth)
	s.pad(labelWidth - width(label))
	s.Line(Dim.Text(label+" │"), Accent.Text(strings.TrimRight(row.String(), " ")))
}

func axisLabel(amount float64) string {
	if size := math.Abs(amount); size >= 1 && size < 1e9 {
		return humanize.Commaf(math.Round(amount*100) / 100)
	}
	return strconv.FormatFloat(amount, 'g', 4, 64)
}

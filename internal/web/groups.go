package web

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/expr"
)

const mostGroups, mostPeriods = 12, 60

// groups is a bar chart of the first aggregate, with any others beside it.
type groups struct {
	Keys, Measures []string
	Rows           []group
	// Cut says which groups are shown, if not all.
	Cut string
}

type group struct {
	Key, Link string
	Values    []string
	Width     length
	Negative  bool
}

func (p *page) groupEvents(ctx context.Context, q api.Query) (groups, error) {
	stats := api.StatsQuery{
		By: cmp.Or(strings.TrimSpace(p.Param("by")), "type"), Select: cmp.Or(strings.TrimSpace(p.Param("select")), "count()"),
		Where: within(q),
	}
	keys, err := expr.ParseList(stats.By)
	if err != nil {
		return groups{}, apierr.Errorf(api.ErrInvalid, "%w", err)
	}
	measures, err := expr.ParseList(stats.Select)
	if err != nil {
		return groups{}, apierr.Errorf(api.ErrInvalid, "%w", err)
	}
	most, order, cut := mostGroups, measures[0], "largest"
	if _, isUnit := calendar.ParseUnit(keys[0].Name); isUnit && keys[0].Kind == expr.Call {
		most, order, cut = mostPeriods, keys[0], "latest"
	}
	stats.Sort, stats.Limit = order.Text()+" desc", most+1
	table, err := p.book.Stats(ctx, stats)
	if err != nil {
		return groups{}, err
	}
	chart := groups{Keys: table.Columns[:len(keys)], Measures: table.Columns[len(keys):]}
	if len(table.Rows) > most {
		table.Rows, chart.Cut = table.Rows[:most], "The "+strconv.Itoa(most)+" "+cut+" groups are shown."
	}
	largest := math.SmallestNonzeroFloat64
	for _, row := range table.Rows {
		largest = max(largest, math.Abs(magnitude(row[len(keys)])))
	}
	for _, row := range table.Rows {
		size := magnitude(row[len(keys)])
		g := group{Width: length(math.Abs(size) / largest), Negative: size < 0, Link: p.narrowedTo(keys, row)}
		var names []string
		for _, key := range row[:len(keys)] {
			names = append(names, p.cell(key))
		}
		for _, value := range row[len(keys):] {
			g.Values = append(g.Values, grouped(p.measure(value)))
		}
		g.Key = strings.Join(names, " · ")
		chart.Rows = append(chart.Rows, g)
	}
	return chart, nil
}

// magnitude is the size of a bar, which is 0 for what is not a number.
func magnitude(value json.RawMessage) float64 {
	size, err := strconv.ParseFloat(string(value), 64)
	if err != nil {
		return 0
	}
	return size
}

// measure rounds a number that has more places than exact sums do, as an average may.
func (p *page) measure(value json.RawMessage) string {
	const exactPlaces = 9
	size := magnitude(value)
	switch _, fraction, _ := strings.Cut(string(value), "."); {
	case size == 0 || len(fraction) <= exactPlaces:
		return p.cell(value)
	case math.Abs(size) < 1:
		return strconv.FormatFloat(size, 'g', 3, 64)
	}
	return strconv.FormatFloat(size, 'f', 2, 64)
}

func (p *page) cell(value json.RawMessage) string {
	var text string
	switch {
	case string(value) == "null":
		return "(none)"
	case json.Unmarshal(value, &text) != nil || text == "":
		return shorten(string(value), 200)
	}
	if t, err := time.Parse(time.RFC3339Nano, text); err == nil && strings.HasSuffix(text, "Z") {
		return strings.TrimSuffix(p.Clock(t), " 00:00:00")
	}
	return shorten(text, 200)
}

// narrowedTo links to the events of one group, if its keys are plain names.
func (p *page) narrowedTo(keys []*expr.Node, row []json.RawMessage) string {
	var terms []string
	if where, err := expr.Parse(p.Param("where")); err == nil && where.Kind == expr.Or {
		terms = append(terms, "("+where.Text()+")")
	} else if err == nil {
		terms = append(terms, where.Text())
	}
	for i, key := range keys {
		switch value := string(row[i]); {
		case key.Kind != expr.Path && key.Kind != expr.Field, value[0] == '[', value[0] == '{', len(value) > 1000:
			return ""
		case value == "null":
			terms = append(terms, "not has("+key.Text()+")")
		default:
			terms = append(terms, key.Text()+" == "+value)
		}
	}
	return p.With("where", strings.Join(terms, " and "))
}

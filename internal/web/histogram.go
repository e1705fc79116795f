package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/render"
)

const maxBars = 120

// A grain is the width of a bar: so many units of the book's calendar.
type grain struct {
	unit    calendar.Unit
	units   int
	nominal time.Duration // of one unit
	layout  string
}

// grainFor returns the finest grain that covers a window in maxBars.
func grainFor(since, until time.Time) (g grain) {
	const day, hours, days, months = 24 * time.Hour, "Jan 2 15:04", "Jan 2, 2006", "Jan 2006"
	for _, g = range []grain{
		{calendar.Minute, 1, time.Minute, hours}, {calendar.Minute, 5, time.Minute, hours}, {calendar.Minute, 15, time.Minute, hours},
		{calendar.Hour, 1, time.Hour, hours}, {calendar.Hour, 2, time.Hour, hours}, {calendar.Hour, 6, time.Hour, hours},
		{calendar.Day, 1, day, days}, {calendar.Day, 2, day, days}, {calendar.Week, 1, 7 * day, days},
		{calendar.Month, 1, 31 * day, months}, {calendar.Month, 3, 31 * day, months},
		{calendar.Month, 12, 31 * day, months}, {calendar.Month, 60, 31 * day, months},
	} {
		if float64(until.Unix()-since.Unix()) <= maxBars*float64(g.units)*g.nominal.Seconds() {
			break
		}
	}
	return g
}

// start returns where the bar that holds an instant begins: on a round time, if the grain has any.
func (g grain) start(t time.Time, zone *time.Location) int64 {
	local := t.In(zone)
	past := map[calendar.Unit]int{calendar.Minute: local.Minute(), calendar.Hour: local.Hour(), calendar.Month: int(local.Month()) - 1}
	start, _ := g.unit.Bucket(t.UnixNano(), zone)
	for range past[g.unit] % g.units {
		start, _ = g.unit.Bucket(start-1, zone)
	}
	return start
}

// A histogram counts events by the time that they claim.
type histogram struct {
	Bars        []bar
	Ticks       []tick
	Peak, Total int64
	Grain       string
}

type bar struct {
	X, Width, Y, Height       length
	Count                     int64
	Label, Since, Until, Link string
	end                       int64
}

// Filled is the width of the bar, less the gap to the next.
func (b bar) Filled() length { return b.Width * 0.82 }

// A tick is a label on an axis.
type tick struct {
	X     length
	Label string
}

// histogram counts the events that match a filter that is known to parse. Each bar links to its own window.
func (p *page) histogram(ctx context.Context, q api.Query, link func(pairs ...string) string) (*histogram, error) {
	since, until := p.First, p.Last.Add(time.Nanosecond)
	if q.Since.After(since) {
		since = q.Since
	}
	if !q.Until.IsZero() && q.Until.Before(until) {
		until = q.Until
	}
	g := grainFor(since, until)
	h := &histogram{Grain: render.Plural(int64(g.units), g.unit.String())}
	if !since.Before(until) {
		return h, nil
	}
	for start := g.start(since, p.Zone); start < until.UnixNano(); {
		end := start
		for range g.units {
			_, end = g.unit.Bucket(end, p.Zone)
		}
		b := bar{Label: calendar.Time(start).In(p.Zone).Format(g.layout), end: end}
		b.Since, b.Until = p.Stamp(calendar.Time(start)), p.Stamp(calendar.Time(end))
		b.Link = link("since", b.Since, "until", b.Until)
		h.Bars, start = append(h.Bars, b), end
	}
	q.Since, q.Until = since, until
	counts, err := p.book.Stats(ctx, api.StatsQuery{By: g.unit.String() + "(at)", Where: within(q)})
	if err != nil {
		return nil, err
	}
	return h, h.fill(counts)
}

// within returns a query's filter with its window in it.
func within(q api.Query) string {
	var terms []string
	if q.Where != "" {
		terms = append(terms, "("+q.Where+")")
	}
	if !q.Since.IsZero() {
		terms = append(terms, fmt.Sprintf("at >= %q", q.Since.UTC().Format(time.RFC3339Nano)))
	}
	if !q.Until.IsZero() {
		terms = append(terms, fmt.Sprintf("at < %q", q.Until.UTC().Format(time.RFC3339Nano)))
	}
	return strings.Join(terms, " and ")
}

func (h *histogram) fill(counts api.Table) error {
	for _, row := range counts.Rows {
		var start time.Time
		var count int64
		if err := errors.Join(json.Unmarshal(row[0], &start), json.Unmarshal(row[1], &count)); err != nil {
			return err
		}
		i, _ := slices.BinarySearchFunc(h.Bars, start.UnixNano(), func(b bar, at int64) int { return cmp.Compare(b.end-1, at) })
		h.Bars[i].Count += count
		h.Peak, h.Total = max(h.Peak, h.Bars[i].Count), h.Total+count
	}
	const ticks, fewestSlots, leastHeight = 4, 12, 0.015
	slots := max(len(h.Bars), fewestSlots)
	for i := range h.Bars {
		b := &h.Bars[i]
		b.X, b.Width = share(int64(i), int64(slots)), share(1, int64(slots))
		if b.Count > 0 {
			b.Height = max(share(b.Count, h.Peak), leastHeight)
		}
		b.Y = 1 - b.Height
		if i%((slots+ticks-1)/ticks) == 0 {
			h.Ticks = append(h.Ticks, tick{b.X, b.Label})
		}
	}
	return nil
}

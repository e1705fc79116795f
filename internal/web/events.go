package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/wire"
)

type eventRow struct {
	api.Event
	Pairs []pair
	More  int64
}

// JSON returns the event, indented.
func (e eventRow) JSON() (string, error) {
	const most = 20_000 // characters, or fifty of the largest events would make a page of 50 MB
	compact, err := wire.AppendJSON(nil, e.Event)
	if err != nil {
		return "", err
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, compact, "", "  ")
	return shorten(indented.String(), most), err
}

type eventList struct {
	Rows []eventRow
	// Older leads to the next page.
	Older string
}

// A scan is how much a count had to read.
type scan struct{ api.Count }

// Skipped counts the blocks that were never opened.
func (s scan) Skipped() int64 { return int64(s.Blocks - s.BlocksOpened) }

// All counts the book's blocks.
func (s scan) All() int64 { return int64(s.Blocks) }

func events(p *page) error {
	p.Title, p.Tab = "Events", "events"
	p.Live = p.AsOf.IsZero() && p.Param("before") == ""
	view := struct {
		*page
		// Problem is what is wrong with the filter or its window.
		Problem   *wire.Problem
		List      part[eventList]
		Advice    part[advice]
		Scan      part[scan]
		Histogram part[*histogram]
		Groups    part[groups]
	}{page: p}
	q, err := p.eventQuery()
	if err == nil {
		view.List = load(p, func(ctx context.Context) (eventList, error) { return p.listEvents(ctx, q) })
		view.Problem = view.List.Problem
	} else {
		view.Problem = wire.ProblemOf(err)
	}
	if view.Problem != nil {
		p.Live = false
		return p.render("events", view)
	}
	view.Advice = load(p, func(ctx context.Context) (advice, error) { return p.advise(ctx, "where", "by", "select") })
	view.Scan = load(p, func(ctx context.Context) (scan, error) {
		count, err := p.book.Count(ctx, q)
		return scan{count}, err
	})
	view.Histogram = load(p, func(ctx context.Context) (*histogram, error) { return p.histogram(ctx, q, p.With) })
	view.Groups = load(p, func(ctx context.Context) (groups, error) { return p.groupEvents(ctx, q) })
	return p.render("events", view)
}

func (p *page) eventQuery() (api.Query, error) {
	q := api.Query{}
	if strings.TrimSpace(p.Param("where")) != "" {
		q.Where = p.Param("where")
	}
	var sinceErr, untilErr error
	q.Since, sinceErr = p.instant("since")
	q.Until, untilErr = p.instant("until")
	if until := p.until(); !until.IsZero() && (q.Until.IsZero() || until.Before(q.Until)) {
		q.Until = until
	}
	return q, errors.Join(sinceErr, untilErr)
}

func (p *page) listEvents(ctx context.Context, q api.Query) (list eventList, err error) {
	q.Newest, q.Limit = true, pageRows+1
	if before := p.Param("before"); before != "" {
		if q.ToID.ID, err = id.Parse(before); err != nil {
			return list, apierr.Errorf(api.ErrInvalid, "before: %w", err)
		}
	}
	found, err := lists.Collect(p.book.Events(ctx, q))
	if len(found) > pageRows {
		found = found[:pageRows]
		list.Older = p.With("before", found[pageRows-1].ID.String())
	}
	for _, e := range found {
		row := eventRow{Event: e}
		row.Pairs, row.More = pairsOf(e.Data, 6, 60)
		list.Rows = append(list.Rows, row)
	}
	return list, err
}

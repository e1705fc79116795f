package server

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/wire"
)

// A Reading is a book, and the parameters' times as its zone and one wall clock make them.
type Reading struct {
	*local.Book
	// Err is the first fault in a parameter.
	Err error

	now int64
	// draft is the process in the request's body.
	draft string
}

// Reading opens the book that the path names. The body of a POST is a draft process.
func (c *Call) Reading() (*Reading, error) {
	book, err := c.Book()
	if err != nil {
		return nil, err
	}
	return &Reading{Book: book, now: book.Engine.Now().UnixNano(), draft: c.draft}, nil
}

// Time reads a parameter as the command line would read a flag.
func (r *Reading) Time(name, text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	nanos, err := calendar.ParseTime(text, r.Engine.Zone(), r.now)
	if err != nil {
		if strings.Contains(text, " ") {
			err = fmt.Errorf("%w; in a URL, write + as %%2B", err)
		}
		r.Err = cmp.Or(r.Err, apierr.Errorf(api.ErrInvalid, "%s: %w", name, err))
	}
	return calendar.Time(nanos)
}

// Bound reads an id or a time.
func (r *Reading) Bound(name, text string) api.Bound {
	if event, err := id.Parse(text); err == nil {
		return api.Bound{ID: event}
	}
	return api.Bound{Time: r.Time(name+" takes an id or a time", text)}
}

// Clocks reads the three clocks.
func (r *Reading) Clocks(p wire.ClockParams) api.Clocks {
	return api.Clocks{Now: r.Time("now", p.Now), AsOf: r.Time("as_of", p.AsOf), KnownAt: r.Bound("known_at", p.KnownAt), Process: r.draft}
}

func (r *Reading) list(p wire.ListParams) api.List {
	return api.List{FromID: r.Bound("from_id", p.FromID), ToID: r.Bound("to_id", p.ToID), Newest: p.Newest, Sort: p.Sort, Limit: p.Limit}
}

func (r *Reading) query(p wire.FilterParams, list wire.ListParams) api.Query {
	return api.Query{Where: p.Where, Subject: p.Subject, Since: r.Time("since", p.Since), Until: r.Time("until", p.Until), List: r.list(list)}
}

func (r *Reading) advise(ctx context.Context, folded *api.Clocks, expressions ...string) wire.Advice {
	return wire.Advice{Warnings: local.Advice(ctx, r.Book, api.Draft{Expressions: expressions, Process: r.draft}, folded)}
}

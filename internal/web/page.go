package web

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/snapshot"
)

const (
	// staleness is how long a live page lasts with no new event, since time alone changes stages.
	staleness = 5 * time.Second
	pageRows  = 50
)

// A page is what every template knows: who asks, about which book, and as of when.
type page struct {
	Title, Tab, Theme string
	// Token is the grant of the token in use, if the server needs one.
	Token *api.Grant
	// Book is empty on a page that is about none.
	Book string
	Zone *time.Location
	// Now is AsOf, if that is set, or else the wall clock.
	Now, AsOf, Wall time.Time
	// First and Last span the times that the book's events claim.
	First, Last time.Time
	Events      int64
	// Live makes the script keep the page fresh. Version tells whether it still is.
	Live    bool
	Version string
	// Pending tells that a part missed the budget.
	Pending bool

	call    *server.Call
	path    string
	params  url.Values
	status  int
	started time.Time
	book    *local.Book
	process api.ProcessVersion
	log     *slog.Logger
	// parts counts those that are being computed.
	parts sync.WaitGroup
}

func (w *site) newPage(c *server.Call) *page {
	p := &page{call: c, path: c.Request.URL.EscapedPath(), params: c.Request.URL.Query(), status: http.StatusOK, started: time.Now(), Zone: time.UTC}
	p.log = w.server.Log
	p.Wall = w.server.Store.Engine.Now()
	p.Now = p.Wall
	if w.server.Guarded() && c.Grant.Right != "" {
		p.Token = &c.Grant
	}
	if theme, err := c.Request.Cookie("daybook_theme"); err == nil {
		p.Theme = theme.Value
	}
	return p
}

// open reads the form, the book and the clock that the request names.
func (p *page) open() (err error) {
	if p.call.Request.Method == http.MethodPost {
		if p.params, err = p.form(); err != nil {
			return err
		}
	}
	name := p.call.Request.PathValue("book")
	if name == "" {
		return nil
	}
	if err := p.openBook(name); err != nil {
		return err
	}
	if p.AsOf, err = p.instant("as_of"); !p.AsOf.IsZero() {
		p.Now = p.AsOf
	}
	return err
}

func (p *page) form() (url.Values, error) {
	// A definition of the largest size may triple when it is percent-encoded.
	const limit = 4 << 20
	reader, err := p.call.Reader(limit)
	if err != nil {
		return nil, err
	}
	var body strings.Builder
	if _, err := io.Copy(&body, reader); err != nil {
		return nil, err
	}
	form, err := url.ParseQuery(body.String())
	if err != nil {
		return nil, apierr.Errorf(api.ErrInvalid, "the form cannot be read: %w", err)
	}
	return form, nil
}

func (p *page) openBook(name string) (err error) {
	if p.book, err = p.call.Book(); err != nil {
		return err
	}
	p.Book, err = local.Read(p.book, func(s *snapshot.Snapshot, _ int64) (string, error) {
		p.Zone, p.Events = s.Zone, int64(s.Events())
		p.process, _ = s.Process(math.MaxInt64)
		p.First, p.Last = p.Wall, p.Wall
		if parts := s.Parts(); len(parts) > 0 {
			first, last := calendar.Max, calendar.Min
			for _, part := range parts {
				first, last = min(first, part.MinAt), max(last, part.MaxAt)
			}
			p.First, p.Last = calendar.Time(first), calendar.Time(last)
		}
		return name, nil
	})
	p.Version = fmt.Sprint(p.Events, "-", p.process.ID, "-", p.Wall.Truncate(staleness).Unix())
	return err
}

// isUnchanged reports whether the script that asks already has this version of the page.
func (p *page) isUnchanged() bool {
	return p.Version != "" && p.call.Request.Header.Get("Daybook-Version") == p.Version
}

// Param returns a parameter of the query or the form.
func (p *page) Param(name string) string { return p.params.Get(name) }

// instant reads a parameter as flags are read. It is zero if left out.
func (p *page) instant(name string) (time.Time, error) {
	text := strings.TrimSpace(p.Param(name))
	if text == "" {
		return time.Time{}, nil
	}
	nanos, err := calendar.ParseTime(text, p.Zone, p.Wall.UnixNano())
	if err != nil {
		return time.Time{}, apierr.Errorf(api.ErrInvalid, "%s: %w", name, err)
	}
	return calendar.Time(nanos), nil
}

func (p *page) clocks() api.Clocks { return api.Clocks{AsOf: p.AsOf} }

// until is the end of the half-open window that holds what AsOf keeps.
func (p *page) until() time.Time {
	if p.AsOf.IsZero() {
		return time.Time{}
	}
	return p.AsOf.Add(time.Nanosecond)
}

// definition returns the book's process, which is empty if there is none.
func (p *page) definition() (*fold.Definition, error) {
	if p.process.Definition == "" {
		return new(fold.Definition), nil
	}
	return fold.Parse([]byte(p.process.Definition))
}

// HasProcess reports whether the book has one.
func (p *page) HasProcess() bool { return p.process.Definition != "" }

// Link returns the URL of a page of the book, as of the same instant, with pairs of parameters.
func (p *page) Link(path string, pairs ...string) string {
	return withParams("/books/"+p.Book+path, url.Values{"as_of": {p.Param("as_of")}}, pairs)
}

// With returns this page's URL with some parameters changed, back at its first rows.
func (p *page) With(pairs ...string) string {
	params := maps.Clone(p.params)
	params.Del("skip")
	params.Del("before")
	return withParams(p.path, params, pairs)
}

// SubjectLink returns the URL of a subject's page.
func (p *page) SubjectLink(name string) string {
	if strings.Trim(name, "./") == "" { // browsers and routers tidy such segments away, even when encoded
		return p.Link("/subject", "name", name)
	}
	return p.Link("/subjects/" + url.PathEscape(name))
}

func withParams(path string, params url.Values, pairs []string) string {
	for i := 0; i+1 < len(pairs); i += 2 {
		params.Set(pairs[i], pairs[i+1])
	}
	maps.DeleteFunc(params, func(name string, _ []string) bool { return params.Get(name) == "" })
	if len(params) == 0 {
		return path
	}
	return path + "?" + params.Encode()
}

// Kept returns the parameters that a form must carry along, given the one that it sets itself.
func (p *page) Kept(own string) map[string]string {
	kept := map[string]string{}
	for _, name := range []string{"account", "as_of", "name", "prefix", "stage", "where"} {
		if p.Param(name) != "" && name != own {
			kept[name] = p.Param(name)
		}
	}
	return kept
}

// A pager leads to the neighbouring rows of a list.
type pager struct{ Previous, Next string }

// skip is how many rows of a list come before this page's.
func (p *page) skip() int {
	n, _ := strconv.ParseInt(p.Param("skip"), 10, 32) // anything else starts at the top
	return int(max(n, 0))
}

func (p *page) pager(rows int, more bool) (links pager) {
	if p.skip() > 0 {
		links.Previous = p.With("skip", strconv.Itoa(max(p.skip()-rows, 0)))
	}
	if more {
		links.Next = p.With("skip", strconv.Itoa(p.skip()+rows))
	}
	return links
}

// pageOf cuts this page's rows out of a whole list.
func pageOf[T any](p *page, all []T, rows int) ([]T, pager) {
	rest := all[min(p.skip(), len(all)):]
	return rest[:min(rows, len(rest))], p.pager(rows, len(rest) > rows)
}

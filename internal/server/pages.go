package server

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/wire"
)

const (
	defaultPage = 100
	largestPage = 10_000
)

// A cursor is where a page starts. It holds no authority: all that it can say, parameters can.
type cursor struct {
	// Query is a hash of the book's identity and the parameters.
	Query uint64 `json:"q"`
	// Now is the first page's wall clock, so that -2h stays one instant.
	Now int64 `json:"t"`
	// Next is the first id, in a list by id.
	Next id.ID `json:"n,omitzero"`
	// Skip counts the rows before, in any other list. Top fixes the history that it is a list of.
	Skip int   `json:"s,omitempty"`
	Top  int64 `json:"p,omitempty"`
}

// A pager sends a list as one page or, if the client accepts JSON Lines, as a stream.
type pager struct {
	*Reading
	call     *Call
	streamed bool
	// size is the most rows to send, or 0 for all.
	size int
	at   cursor
	// next is set once it is known that there is another page.
	next   *cursor
	advice wire.Advice
}

func (c *Call) pager(p wire.PageParams) (*pager, error) {
	reading, err := c.Reading()
	if err = cmp.Or(err, aggregate.CheckLimit(p.Limit)); err != nil {
		return nil, err
	}
	page := &pager{Reading: reading, call: c, streamed: c.Accepts(wire.JSONLines), size: min(p.Limit, math.MaxInt/4)}
	if !page.streamed {
		page.size = min(cmp.Or(p.Limit, defaultPage), largestPage)
	} else if p.Cursor == "" {
		return page, nil
	}
	page.at = cursor{Query: page.fingerprint(), Now: reading.now}
	if p.Cursor == "" {
		return page, nil
	}
	var given cursor
	text, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || json.Unmarshal(text, &given) != nil || given.Query != page.at.Query || given.Skip < 0 || given.Skip > math.MaxInt/4 || given.Top < 0 {
		return nil, apierr.Errorf(api.ErrInvalid, "the cursor is not from this list: send it with the parameters of the first page, or start again")
	}
	page.at, reading.now = given, given.Now
	return page, nil
}

// prepareAdvice finds the warnings for a count or a first page. A stream has no place for them.
func (p *pager) prepareAdvice(counting bool, folded *api.Clocks, expressions ...string) {
	if counting || !p.streamed && p.at.Next.IsZero() && p.at.Skip == 0 {
		p.advice = p.advise(p.call.ctx, folded, expressions...)
	}
}

func (p *pager) fingerprint() uint64 {
	query := p.call.Request.URL.Query()
	query.Del("cursor")
	query.Del("limit")
	seed := p.Engine.Identity() ^ p.call.server.Store.Engine.Incarnation()
	return xxh3.HashStringSeed(p.call.route.Path+"?"+query.Encode()+"\n"+p.draft, seed)
}

// narrow makes a list start at the cursor, and reach one row past a page.
func (p *pager) narrow(list *api.List) {
	switch next := p.at.Next; {
	case next.IsZero():
	case list.Newest:
		list.ToID = after(next)
	default:
		list.FromID = api.Bound{ID: next}
	}
	if list.Limit = p.size; p.size > 0 {
		list.Limit += p.at.Skip
	}
	if !p.streamed {
		list.Limit++
	}
}

func after(event id.ID) api.Bound {
	return api.Bound{ID: id.ID{Brand: event.Brand, N: min(event.N, math.MaxInt64-1) + 1}}
}

// top returns an id above all that the book has recorded so far.
func (p *pager) top() (int64, error) {
	return local.Read(p.Book, func(s *snapshot.Snapshot, _ int64) (last int64, _ error) {
		for _, part := range s.Parts() {
			last = max(last, part.MaxID)
		}
		for _, version := range s.Processes {
			last = max(last, version.ID.N)
		}
		return last + 1, nil
	})
}

// pin returns a bound that keeps out what was recorded after the first page, or
// given if that is lower. Rows are skipped by count, so none may slip in among them.
func (p *pager) pin(given api.Bound) (_ api.Bound, err error) {
	if p.at.Top == 0 {
		if p.at.Top, err = p.top(); err != nil {
			return given, err
		}
	}
	return local.Read(p.Book, func(s *snapshot.Snapshot, _ int64) (api.Bound, error) {
		below, err := s.Bound(given, math.MaxInt64)
		return api.Bound{ID: id.ID{Brand: s.Brand, N: min(below, p.at.Top)}}, err
	})
}

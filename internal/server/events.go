package server

import (
	"iter"
	"net/http"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/wire"
)

const listHelp = "The answer is one page, with next_cursor if there is more. With Accept: application/x-ndjson it is the whole list, a row to a line."

func (s *Server) eventRoutes() {
	HandleParams(s, Route{
		Method: http.MethodPost, Path: bookPath + "/events", ID: "appendEvents", Summary: "Append events",
		Description: "The body is one event, an array of them, or JSON Lines; or CloudEvents in binary, structured or batch mode. All are stored or none, and the answer comes once they are on stable storage. " +
			"A refusal is a problem with every verdict in results: 400 for malformed, 409 for conflict and insufficient, and 422 for key_reused.",
		Right: api.Write, Load: Quick,
		Headers: map[string]string{keyHeader: "Makes the call safe to send again. The same key with other events is refused with 422."},
		Body:    Content{wire.JSON: []api.Event{}, wire.JSONLines: api.Event{}}, Reply: Content{wire.JSON: wire.Appended{}},
	}, s.appendEvents)
	HandleParams(s, Route{
		Method: http.MethodGet, Path: bookPath + "/events", ID: "listEvents", Summary: "List, select from or count events", Description: listHelp,
		Right: api.Read, Reply: Content{wire.JSON: wire.EventPage{}, wire.JSONLines: api.Event{}},
	}, listEvents)
	HandleJSON(s, Route{
		Method: http.MethodGet, Path: "/v1/events/{id}", ID: "getEvent", Summary: "Find an event by its id", Right: api.Read,
	}, s.getEvent)
	HandleJSON(s, Route{
		Method: http.MethodGet, Path: bookPath + "/fields", ID: "getFields", Summary: "List the data paths and event types", Right: api.Read,
	}, onBook(func(c *Call, r *Reading, _ *None) (api.Fields, error) { return r.Fields(c.ctx) }))
	HandleJSON(s, Route{
		Method: http.MethodPost, Path: bookPath + "/warnings", ID: "getWarnings", Summary: "Find the names in a draft that the book has never held",
		Right: api.Read, Body: Content{wire.JSON: api.Draft{}},
	}, onBook(func(c *Call, r *Reading, _ *None) (out wire.Warnings, err error) {
		var draft api.Draft
		if err = c.Decode(&draft); err == nil {
			out.Warnings, err = r.Warnings(c.ctx, draft)
		}
		return out, err
	}))
}

// onBook opens the path's book for a handler.
func onBook[P, Out any](handler func(*Call, *Reading, *P) (Out, error)) func(*Call, *P) (Out, error) {
	return func(c *Call, params *P) (out Out, err error) {
		r, err := c.Reading()
		if err != nil {
			return out, err
		}
		return handler(c, r, params)
	}
}

func (s *Server) getEvent(c *Call, _ *None) (api.Event, error) {
	event, err := id.Parse(c.Request.PathValue("id"))
	if err != nil {
		return api.Event{}, apierr.Errorf(api.ErrInvalid, "%w", err)
	}
	book, err := s.Store.Engine.NameOf(event.Brand)
	if len(c.Grant.Books) > 0 && (err != nil || c.Allow(api.Read, book) != nil) {
		// The same words for a missing book, and no name, so that neither tells of other books.
		return api.Event{}, apierr.Errorf(api.ErrNotFound, "no book that the token may read has the brand %s", event.Brand)
	}
	return s.Store.Get(c.ctx, event)
}

var eventLayout = layout[api.Event]{
	name:   "events",
	append: func(dst []byte, e *api.Event) ([]byte, error) { return row.AppendEventJSON(dst, e), nil },
}

func listEvents(c *Call, params *wire.EventParams) error {
	p, err := c.pager(params.PageParams)
	if err != nil {
		return err
	}
	query := p.query(params.FilterParams, params.ListParams)
	if p.Err != nil {
		return p.Err
	}
	p.prepareAdvice(params.Count || params.Explain, nil, params.Where, params.Select, params.Sort)
	if params.Count || params.Explain {
		count, err := p.Count(c.ctx, query)
		if err != nil {
			return err
		}
		return c.JSON(wire.EventCount{Count: count, Advice: p.advice})
	}
	if query.Sort != "" && p.at.Query != 0 {
		query.ToID, err = p.pin(query.ToID)
	}
	events := source[api.Event]{
		list: &query.List, layout: eventLayout, id: func(e *api.Event) id.ID { return e.ID },
		items: lazily(func() iter.Seq2[api.Event, error] { return p.Events(c.ctx, query) }),
	}
	if params.Select != "" {
		events.selected = lazily(func() iter.Seq2[api.Row, error] { return p.Select(c.ctx, params.Select, query) })
	}
	if err != nil {
		return err
	}
	return sendSource(p, events)
}

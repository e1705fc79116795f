package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/notify"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/webhook"
	"github.com/daybook/daybook/internal/wire"
)

func (s *Server) liveRoutes() {
	HandleParams(s, Route{
		Method: http.MethodGet, Path: bookPath + "/watch", ID: "watch", Summary: "Follow events or stage changes as they happen",
		Description: "Each message has a cursor for its id, and an event or a stage change for its data. One with no data only moves the cursor.",
		Right:       api.Read, Load: Live, Reply: Content{EventStream: ""},
		Headers: map[string]string{"Last-Event-ID": "The cursor to resume after. It overrides after."},
	}, watch)

	// A hook makes the server call any address that it can reach, which is more than a right on one book.
	HandleJSON(s, Route{
		Method: http.MethodPost, Path: "/v1/hooks", ID: "addHook", Summary: "Deliver a stream to a URL",
		Right: Unlimited, Load: Job, Body: Content{wire.JSON: api.HookSettings{}}, Status: http.StatusCreated,
	}, func(c *Call, _ *None) (api.Hook, error) {
		var settings api.HookSettings
		if err := c.Decode(&settings); err != nil {
			return api.Hook{}, err
		}
		return s.Store.AddHook(c.Context(), settings)
	})
	HandleJSON(s, Route{
		Method: http.MethodGet, Path: "/v1/hooks", ID: "listHooks", Summary: "List the hooks, without their secrets", Right: Unlimited, Load: Quick,
	}, func(c *Call, _ *None) (wire.Hooks, error) {
		hooks, err := s.Store.Hooks(c.Context())
		return wire.Hooks{Hooks: hooks}, err
	})
	HandleJSON(s, Route{
		Method: http.MethodDelete, Path: "/v1/hooks/{hook}", ID: "removeHook", Summary: "Remove a hook", Right: Unlimited, Load: Quick,
	}, func(c *Call, _ *None) (None, error) {
		return None{}, s.Store.RemoveHook(c.Context(), c.Request.PathValue("hook"))
	})

	s.Go(func(ctx context.Context) error {
		webhook.Run(ctx, s.Store, webhook.Options{Log: s.Log})
		return nil
	})
}

func watch(c *Call, params *wire.WatchParams) error {
	book, err := c.Book()
	if err != nil {
		return err
	}
	query := api.WatchQuery(*params)
	query.After = cmp.Or(c.Request.Header.Get("Last-Event-ID"), query.After)
	c.Header().Set("X-Accel-Buffering", "no") // nginx would hold messages back
	stream := c.Stream(EventStream)
	var sendErr error
	err = book.Recorder.Watch(c.Context(), query, func(e notify.Entry) bool {
		message := append(append(stream.Buffer, "id: "...), e.Cursor...)
		if e.ID != "" {
			message = row.AppendUpdateJSON(append(message, "\ndata: "...), &e.Update)
		}
		if stream.Buffer = append(message, "\n\n"...); e.More {
			sendErr = stream.Added()
		} else {
			sendErr = stream.Flush()
		}
		return sendErr == nil
	})
	return cmp.Or(err, sendErr)
}

package server

import (
	"net/http"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/replica"
	"github.com/daybook/daybook/internal/wire"
)

// maxMessage has room for any parcel in base 64, with its decrees. The sender cannot split one to suit Limits.Body.
const maxMessage = engine.MaxParcelBytes * 3 / 2

func (s *Server) keepingRoutes() {
	HandleJSON(s, Route{
		Method: http.MethodPost, Path: bookPath + "/erase", ID: "eraseSubject", Summary: "Erase a subject's data and actors, for good",
		Right: api.Admin, Load: Job, Body: Content{wire.JSON: wire.EraseRequest{}},
	}, onBook(func(c *Call, r *Reading, _ *None) (erased wire.Erased, err error) {
		var erasure wire.EraseRequest
		if err = c.Decode(&erasure); err == nil {
			erased.Events, err = r.Erase(c.ctx, erasure.Subject)
		}
		return erased, err
	}))
	HandleJSON(s, Route{
		Method: http.MethodGet, Path: bookPath + "/erasures", ID: "listErasures", Summary: "List the subjects that have been erased", Right: api.Admin,
	}, onBook(func(c *Call, r *Reading, _ *None) (list wire.ErasureList, err error) {
		list.Erasures, err = r.Erasures(c.ctx)
		return list, err
	}))
	HandleJSON(s, Route{
		Method: http.MethodPost, Path: bookPath + "/promote", ID: "promoteBook", Summary: "Make this store the one that accepts the book's moves",
		Right: api.Admin, Load: Quick,
	}, onBook(func(c *Call, r *Reading, _ *None) (api.BookInfo, error) {
		if err := r.Promote(c.ctx); err != nil {
			return api.BookInfo{}, err
		}
		return r.Info(c.ctx)
	}))
	s.Handle(Route{
		Method: http.MethodPost, Path: "/v1/replica/{step}", ID: "replicate", Summary: "Take one step of a sync, clone or backup",
		Description: "The messages are private to Daybook's own commands and library.",
		Right:       Unlimited, Load: Job, Body: Content{wire.Bytes: nil}, Reply: Content{wire.Bytes: nil},
	}, func(c *Call) error {
		message, err := c.readBody(maxMessage)
		if err != nil {
			return err
		}
		c.patient = true
		c.Header().Set("Content-Type", wire.Bytes)
		return replica.Answer(c.ctx, s.Store, c.Request.PathValue("step"), message, c.Writer())
	})
}

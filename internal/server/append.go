package server

import (
	"errors"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/cloudevents"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/wire"
)

// Append stores what fill puts into an empty batch, as the caller's actor if it is
// bound to one. Every route that writes events does it through here.
func (c *Call) Append(book *local.Book, mode engine.Mode, fill func(*row.Batch) error) (results []api.Result, err error) {
	err = c.appendLending(book, mode, fill, func(lent []api.Result) { results = local.KeepResults(lent) })
	return results, err
}

func (c *Call) appendLending(book *local.Book, mode engine.Mode, fill func(*row.Batch) error, use func([]api.Result)) error {
	if err := c.Allow(api.Write, book.Engine.Name()); err != nil {
		return err
	}
	return book.AppendLending(c.ctx, mode, func(batch *row.Batch) error { return c.fillBatch(batch, fill) }, func(lent []api.Result) {
		c.server.tally(lent)
		use(lent)
	})
}

// resultBytes is about what one event's result takes, with its JSON. A small body can have very many.
const resultBytes = 200

func (c *Call) fillBatch(batch *row.Batch, fill func(*row.Batch) error) error {
	if err := fill(batch); err != nil {
		return err
	}
	if err := c.in.chargeUpTo(int64(len(batch.Items)) * resultBytes); err != nil {
		return err
	}
	return c.bindActor(batch, true)
}

// bindActor gives the token's actor to the events that have none. An event that
// names another fails the call or, unless strict, is only marked as malformed.
func (c *Call) bindActor(batch *row.Batch, strict bool) (err error) {
	if c.Grant.Actor == "" {
		return nil
	}
	actor := []byte(c.Grant.Actor)
	batch.Rewrite(func(_ int, f *row.Fields) (problem string) {
		if len(f.Actor) > 0 && string(f.Actor) != c.Grant.Actor {
			problem = "actor must be left out or be " + c.Grant.Actor + ", to which the token is bound"
			if strict {
				err = apierr.Errorf(wire.ErrForbidden, "%s", problem)
			}
		}
		f.Actor = actor
		return problem
	})
	return err
}

func (s *Server) appendEvents(c *Call, params *wire.AppendParams) error {
	book, err := c.Book()
	if err != nil {
		return err
	}
	key, err := idempotencyKey(c.Request.Header)
	if err != nil {
		return err
	}
	body, err := c.Body()
	if err != nil {
		return err
	}
	mode := engine.Atomic
	if params.Each {
		mode = engine.Each
	}
	fill := func(batch *row.Batch) error { return batch.AddCall(body) }
	if cloudevents.ModeOf(c.Request.Header) != cloudevents.None {
		fill = func(batch *row.Batch) error { return c.addCloudEvents(batch, body) }
	}
	if key != "" {
		return c.SendResults(c.appendKeyed(book, key, mode, fill))
	}
	var refused []api.Result
	err = c.appendLending(book, mode, fill, func(lent []api.Result) {
		if mode == engine.Atomic && apierr.FirstRefusal(lent) != nil {
			refused = local.KeepResults(lent)
		} else {
			c.streamResults(lent)
		}
	})
	if err != nil {
		return c.SendResults(refused, err)
	}
	return nil
}

// SendResults answers an append. A refusal becomes a problem that has every verdict.
func (c *Call) SendResults(results []api.Result, err error) error {
	if errors.As(err, new(*api.Refusal)) {
		problem := wire.ProblemOf(err)
		problem.Results = results
		return problem
	}
	if err != nil {
		return err
	}
	c.streamResults(results)
	return nil
}

func (c *Call) streamResults(results []api.Result) {
	out := c.Stream(wire.JSON)
	out.Buffer = wire.AppendResults(out.Buffer, results)
}

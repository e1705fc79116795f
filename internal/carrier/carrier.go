// Package carrier lets package replica talk through a client's store, without a public method for it.
package carrier

import (
	"context"
	"io"

	"github.com/daybook/daybook/api"
)

// A Send takes one step of a sync, clone or backup to a server, and returns the answer.
type Send func(ctx context.Context, step string, message []byte) (io.ReadCloser, error)

// A Carrier lends a Send to the store that embeds it.
type Carrier struct{ send Send }

// New returns the Carrier of a Send.
func New(send Send) Carrier { return Carrier{send} }

func (c Carrier) carrier() Send { return c.send }

// SendOf returns the Send of a store that embeds a Carrier, or nil.
func SendOf(store api.Store) Send {
	if c, ok := store.(interface{ carrier() Send }); ok {
		return c.carrier()
	}
	return nil
}

// Package daybook is an event database for things that move through a process:
// orders, payments, tickets, trades.
//
// A [Store] is a directory of books. A [Book] is one log of events, in which ids
// sort by time and a retry never applies twice. An [Event] says that something
// happened to a subject, and a [Query] finds events by any attribute. A subject's
// stage is never stored: it is derived from its events, the book's process and
// the time.
//
// An append returns once its events are on stable storage, and every later read
// sees them. All methods may be called concurrently, and all that they return is
// the caller's to keep. Package client gives the same Store over HTTP.
package daybook

import (
	"context"

	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
)

// Options are fixed when a store is opened.
type Options struct {
	// Create makes the store if it is missing. Otherwise that is [ErrNotFound].
	Create bool
	// ReadOnly shares the store with other readers. A writer has it alone.
	ReadOnly bool
	// Waiting, if set, is called once if another process holds the store.
	Waiting func()
}

// Open opens the store in a directory, waiting its turn until ctx ends.
func Open(ctx context.Context, dir string, options Options) (Store, error) {
	store, err := local.Open(ctx, dir, engine.Options{Create: options.Create, ReadOnly: options.ReadOnly, Waiting: options.Waiting})
	if err != nil {
		return nil, err
	}
	return store, nil
}

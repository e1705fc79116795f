// Package replica clones stores and merges them, whether they are open in this
// process or behind a server.
package replica

import (
	"context"
	"errors"
	"fmt"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/carrier"
	"github.com/daybook/daybook/internal/digest"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
)

// A Peer is a store as a replica or a backup sees it. Most methods are those of engine.Book.
type Peer interface {
	Survey(ctx context.Context, _ struct{}) (Survey, error)
	Digest(ctx context.Context, r Request[engine.Common]) (map[int]digest.Sum, error)
	// Decrees is Parcel without events.
	Decrees(ctx context.Context, r Request[engine.Holding]) (engine.Parcel, error)
	Parcel(ctx context.Context, r Request[engine.Holding]) (engine.Parcel, error)
	Receive(ctx context.Context, r Request[engine.Parcel]) (engine.Receipt, error)
	Breaches(ctx context.Context, r Request[[]string]) ([]api.Breach, error)
	// Create makes an empty replica of a book.
	Create(ctx context.Context, r Request[engine.Origin]) (struct{}, error)
	// Enlist sets aside a node number.
	Enlist(ctx context.Context, _ struct{}) (int, error)
	// Image captures the store. If has is not nil, it is first shown an image,
	// and returns the names of the blocks to leave out of the stream.
	Image(ctx context.Context, withSystem bool, has func(*engine.Image) ([]string, error)) (*Stream, error)
}

// A Request is about one book. Its identity guards against one that is dropped and made again meanwhile.
type Request[T any] struct {
	Book     string `json:"book"`
	Identity uint64 `json:"identity"`
	Body     T      `json:"body"`
}

// A Survey describes a store, less its system books.
type Survey struct {
	Node        int                       `json:"node"`
	Incarnation uint64                    `json:"incarnation"`
	Place       string                    `json:"place"`
	Books       map[string]engine.Summary `json:"books"`
}

func (s *Survey) String() string { return fmt.Sprintf("node %d (%s)", s.Node, s.Place) }

// Of returns the peer of a store that package daybook or package client opened.
func Of(store api.Store) (Peer, error) {
	if s, ok := store.(*local.Store); ok {
		return near{s}, nil
	}
	if send := carrier.SendOf(store); send != nil {
		return far{send}, nil
	}
	return nil, apierr.Errorf(api.ErrInvalid, "a store must come from daybook.Open or client.Open to be synced, cloned or backed up")
}

// near is a store that is open in this process.
type near struct{ store *local.Store }

func (n near) Survey(ctx context.Context, _ struct{}) (Survey, error) {
	e := n.store.Engine
	survey := Survey{Node: e.Node(), Incarnation: e.Incarnation(), Place: e.Place(), Books: map[string]engine.Summary{}}
	names, err := e.Names()
	if err != nil {
		return survey, err
	}
	for _, name := range names {
		b, err := e.Book(name)
		if err == nil {
			survey.Books[name], err = b.Summary()
		}
		if errors.Is(err, api.ErrNotFound) {
			delete(survey.Books, name) // it has just been dropped
		} else if err != nil {
			return survey, fmt.Errorf("the book %q: %w", name, err)
		}
	}
	return survey, ctx.Err()
}

func onBook[In, Out any](ctx context.Context, n near, r Request[In], use func(*local.Book) (Out, error)) (none Out, err error) {
	b, err := n.store.Open(r.Book)
	if err != nil {
		return none, err
	}
	if b.Engine.Identity() != r.Identity {
		return none, apierr.Errorf(api.ErrNotFound, "the book %q has been dropped", r.Book)
	}
	if err := ctx.Err(); err != nil {
		return none, err
	}
	return use(b)
}

func (n near) Digest(ctx context.Context, r Request[engine.Common]) (map[int]digest.Sum, error) {
	return onBook(ctx, n, r, func(b *local.Book) (map[int]digest.Sum, error) { return b.Engine.Digest(r.Body) })
}

func (n near) Decrees(ctx context.Context, r Request[engine.Holding]) (engine.Parcel, error) {
	return onBook(ctx, n, r, func(b *local.Book) (engine.Parcel, error) { return b.Engine.Parcel(r.Body, false) })
}

func (n near) Parcel(ctx context.Context, r Request[engine.Holding]) (engine.Parcel, error) {
	return onBook(ctx, n, r, func(b *local.Book) (engine.Parcel, error) { return b.Engine.Parcel(r.Body, true) })
}

func (n near) Receive(ctx context.Context, r Request[engine.Parcel]) (engine.Receipt, error) {
	return onBook(ctx, n, r, func(b *local.Book) (engine.Receipt, error) { return b.Receive(&r.Body) })
}

func (n near) Breaches(ctx context.Context, r Request[[]string]) ([]api.Breach, error) {
	return onBook(ctx, n, r, func(b *local.Book) ([]api.Breach, error) { return b.Breaches(ctx, r.Body) })
}

func (n near) Create(_ context.Context, r Request[engine.Origin]) (struct{}, error) {
	_, err := n.store.Engine.CreateReplica(r.Book, r.Body)
	return struct{}{}, err
}

func (n near) Enlist(context.Context, struct{}) (int, error) { return n.store.Engine.Enlist() }

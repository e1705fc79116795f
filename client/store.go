package client

import (
	"context"
	"net/http"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/wire"
)

var _ api.Store = (*Store)(nil)

// Create implements [api.Store].
func (s *Store) Create(ctx context.Context, name string, settings api.Settings) (api.Book, error) {
	if _, err := callWith[api.BookInfo](ctx, s, http.MethodPost, "/v1/books", wire.NewBook{Name: name, Settings: settings}); err != nil {
		return nil, err
	}
	return &Book{store: s, path: bookPath(name)}, nil
}

// Book implements [api.Store]. The book is known by its name, so the result goes on to serve a later book of that name.
func (s *Store) Book(ctx context.Context, name string) (api.Book, error) {
	book := &Book{store: s, path: bookPath(name)}
	if _, err := book.Info(ctx); err != nil {
		return nil, err
	}
	return book, nil
}

// Books implements [api.Store], for the books that the token may read.
func (s *Store) Books(ctx context.Context) ([]api.BookInfo, error) {
	list, err := call[wire.BookList](ctx, s, get("/v1/books"))
	return list.Books, err
}

// Drop implements [api.Store].
func (s *Store) Drop(ctx context.Context, name string) error {
	_, err := s.fetch(ctx, request{method: http.MethodDelete, path: bookPath(name)})
	return err
}

// Get implements [api.Store].
func (s *Store) Get(ctx context.Context, event id.ID) (api.Event, error) {
	return call[api.Event](ctx, s, get("/v1/events/"+segment(event.String())))
}

// Tokens lists the tokens that have not been revoked, oldest first.
func (s *Store) Tokens(ctx context.Context) ([]api.Token, error) {
	list, err := call[wire.TokenList](ctx, s, get("/v1/tokens"))
	return list.Tokens, err
}

// CreateToken makes a token. Only what it returns has the secret. From the first token on, every request needs one.
func (s *Store) CreateToken(ctx context.Context, grant api.Grant) (api.Token, error) {
	return callWith[api.Token](ctx, s, http.MethodPost, "/v1/tokens", grant)
}

// RevokeToken ends the token that has an id, and the requests that are using it.
func (s *Store) RevokeToken(ctx context.Context, id string) error {
	_, err := s.fetch(ctx, request{method: http.MethodDelete, path: "/v1/tokens/" + segment(id)})
	return err
}

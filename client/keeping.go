package client

import (
	"context"
	"io"
	"net/http"

	"github.com/daybook/daybook/internal/wire"
)

// Erase implements [api.Book].
func (b *Book) Erase(ctx context.Context, subject string) (int64, error) {
	erased, err := callWith[wire.Erased](ctx, b.store, http.MethodPost, b.path+"/erase", wire.Erasure{Subject: subject})
	return erased.Events, err
}

// Promote implements [api.Book].
func (b *Book) Promote(ctx context.Context) error {
	_, err := b.store.fetch(ctx, request{method: http.MethodPost, path: b.path + "/promote"})
	return err
}

// Replicate carries one step of Sync, Clone or Backup in package daybook. Its
// messages are theirs alone, and may change between versions.
func (s *Store) Replicate(ctx context.Context, step string, message []byte) (io.ReadCloser, error) {
	response, err := s.send(ctx, request{method: http.MethodPost, path: "/v1/replica/" + segment(step), body: message, mediaType: wire.JSON})
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

package client

import (
	"context"
	"io"
	"net/http"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/wire"
)

// Erase implements [api.Book].
func (b *Book) Erase(ctx context.Context, subject string) (int64, error) {
	erased, err := callWith[wire.Erased](ctx, b.store, http.MethodPost, b.path+"/erase", wire.EraseRequest{Subject: subject})
	return erased.Events, err
}

// Erasures implements [api.Book].
func (b *Book) Erasures(ctx context.Context) ([]api.Erasure, error) {
	list, err := call[wire.ErasureList](ctx, b.store, get(b.path+"/erasures"))
	return list.Erasures, err
}

// Promote implements [api.Book].
func (b *Book) Promote(ctx context.Context) error {
	_, err := b.store.fetch(ctx, request{method: http.MethodPost, path: b.path + "/promote"})
	return err
}

// replicate carries one step of Sync, Clone or Backup in package daybook.
func (s *Store) replicate(ctx context.Context, step string, message []byte) (io.ReadCloser, error) {
	response, err := s.send(ctx, request{method: http.MethodPost, path: "/v1/replica/" + segment(step), body: message, mediaType: wire.JSON})
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

package client

import (
	"context"
	"net/http"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/wire"
)

const hooksPath = "/v1/hooks"

// AddHook implements [api.Store].
func (s *Store) AddHook(ctx context.Context, settings api.HookSettings) (api.Hook, error) {
	return callWith[api.Hook](ctx, s, http.MethodPost, hooksPath, settings)
}

// Hooks implements [api.Store].
func (s *Store) Hooks(ctx context.Context) ([]api.Hook, error) {
	list, err := call[wire.Hooks](ctx, s, get(hooksPath))
	return list.Hooks, err
}

// RemoveHook implements [api.Store].
func (s *Store) RemoveHook(ctx context.Context, id string) error {
	if id == "" {
		return apierr.Errorf(api.ErrNotFound, `there is no hook ""`)
	}
	_, err := s.fetch(ctx, request{method: http.MethodDelete, path: hooksPath + "/" + segment(id)})
	return err
}

package server

import (
	"context"
	"time"
)

// join makes a server of a cluster follow what the others change.
func (s *Server) join(ctx context.Context) error {
	if !s.Store.Engine.Clustered() {
		return nil
	}
	// A new stream needs the leader of all NATS, which no request should have to wait for.
	if err := s.Store.PrepareHooks(); err != nil {
		return err
	}
	s.Go(s.Store.FollowHooks)
	s.Go(s.followTokens)
	return s.refreshTokens(ctx)
}

// refreshTokens fails unless the server knows of every change to the tokens that has been acknowledged.
func (s *Server) refreshTokens(ctx context.Context) error {
	if !s.Store.Engine.Clustered() {
		return nil
	}
	reloaded, err := s.Tokens.Refresh(ctx)
	if reloaded || s.Tokens.Ever() && !s.guarded.Load() {
		s.tokensChanged(nil)
	}
	return err
}

// followTokens ends the calls whose token another server revokes, without waiting for a request.
func (s *Server) followTokens(ctx context.Context) error {
	for {
		select {
		case <-s.Tokens.Stale():
			_ = s.refreshTokens(ctx) // requests report it
		case <-ctx.Done():
			return nil
		}
		time.Sleep(10 * time.Millisecond) // a failure may be quick, and leaves the tokens stale
	}
}

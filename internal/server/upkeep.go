package server

import (
	"context"
	"time"
)

// openEvery bounds how long a book that another server made, or that failed to open, goes untended.
const openEvery = time.Minute

// keepOpen opens the books that the server holds, since only an open one forgets
// keys and applies its retention, and nobody need ever ask for it.
func (s *Server) keepOpen(ctx context.Context) error {
	for tick := time.Tick(openEvery); ; {
		// A request for the books, or for one of them, reports whatever fails here.
		names, _ := s.Store.Engine.Names()
		for _, name := range names {
			if ctx.Err() == nil && s.Store.Engine.Keeps(name) {
				_, _ = s.Store.Engine.Book(name)
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

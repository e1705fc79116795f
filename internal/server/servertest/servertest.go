// Package servertest runs real servers for tests, on loopback.
package servertest

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/server"
)

// A Server is running until Stop, or the end of the test.
type Server struct {
	*server.Server
	URL string
	// Client has no token.
	Client *client.Store
	// Stop drains the server, and leaves its store open.
	Stop func()
}

// Start serves a store. Each of prepare may add to the server first.
func Start(t testing.TB, store *local.Store, options server.Options, prepare ...func(*server.Server)) *Server {
	t.Helper()
	s, err := server.New(t.Context(), store, options)
	if err != nil {
		t.Fatal(err)
	}
	for _, add := range prepare {
		add(s)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx, listener) }()
	running := &Server{Server: s, URL: "http://" + listener.Addr().String(), Stop: sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})}
	if options.TLS != nil {
		running.URL = "https://" + listener.Addr().String()
	}
	t.Cleanup(running.Stop)
	running.Client = running.As(t, "")
	return running
}

// As returns a client that sends a token, and retries nothing.
func (s *Server) As(t testing.TB, token string) *client.Store {
	t.Helper()
	store, err := client.Open(s.URL, client.Options{Token: token, RetryFor: -1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

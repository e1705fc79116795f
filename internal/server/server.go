// Package server serves a store over HTTP.
//
// A feature adds its routes with [Server.Handle] or [HandleJSON], and its
// background work with [Server.Go], from a function that [Server.routes] calls.
// Origin checks, tokens, limits, errors, metrics and the OpenAPI document then
// cover it.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/tokens"
	"github.com/daybook/daybook/internal/wire"
)

// Options are fixed when a server is made. A zero field takes its default.
type Options struct {
	Limits Limits
	// TLS, if set, is for every listener but the owner's socket.
	TLS *tls.Config
	Log *slog.Logger
	// Version goes into the OpenAPI document.
	Version string
}

// A Server answers requests for one store, which it does not close.
type Server struct {
	Store   *local.Store
	Tokens  *tokens.Registry
	Log     *slog.Logger
	Metrics *metrics.Set
	// Decoders are given to every import.
	Decoders []api.RowDecoder

	options Options
	gates   *gates
	mux     *http.ServeMux
	table   []*route
	workers []func(context.Context) error
	keyed   keyLocks

	// guarded is set once a token is needed. It is never cleared, even by a restart, so that
	// revoking the last token opens nothing, even behind a proxy.
	guarded atomic.Bool

	mu       sync.Mutex
	calls    map[*Call]struct{}
	draining bool
	running  sync.WaitGroup
}

// New makes a server with all of Daybook's routes.
func New(ctx context.Context, store *local.Store, options Options) (*Server, error) {
	registry, err := tokens.Open(ctx, store)
	if err != nil {
		return nil, err
	}
	options.Limits.fill()
	s := &Server{
		Store: store, Tokens: registry, Log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), Metrics: metrics.NewSet(),
		options: options, gates: newGates(options.Limits), mux: http.NewServeMux(), calls: map[*Call]struct{}{},
	}
	s.guarded.Store(registry.Ever())
	s.routes()
	s.Go(s.keepOpen)
	return s, s.join(ctx)
}

// Go adds work that runs for as long as Serve does. Its context ends once
// requests have drained, and Serve waits for it. An error stops the server.
// Call it before Serve.
func (s *Server) Go(work func(context.Context) error) { s.workers = append(s.workers, work) }

// Admit fails unless the server may listen on an address: without a token, only loopback will do.
func (s *Server) Admit(address net.Addr) error {
	if tcp, ok := address.(*net.TCPAddr); ok && !tcp.IP.IsLoopback() && (!s.guarded.Load() || !s.Tokens.Any()) {
		return apierr.Errorf(api.ErrInvalid, "other machines can reach %s, and the store has no token\n"+
			"Listen on 127.0.0.1, or first run: daybook token create --right admin", address)
	}
	return nil
}

// Serve answers on the listeners until ctx ends, then drains and closes them.
// Whoever connects to a Unix listener is the store's owner. It may be called once.
func (s *Server) Serve(ctx context.Context, listeners ...net.Listener) error {
	for _, listener := range listeners {
		if err := s.Admit(listener.Addr()); err != nil {
			for _, listener := range listeners {
				_ = listener.Close() // nothing has been served
			}
			return err
		}
	}
	web := s.httpServer()
	failed := make(chan error, len(listeners)+len(s.workers))
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	var group sync.WaitGroup
	for _, listener := range listeners {
		if _, isTCP := listener.Addr().(*net.TCPAddr); isTCP {
			listener = s.public(listener)
		}
		group.Go(func() { failed <- web.Serve(listener) })
	}
	for _, work := range s.workers {
		group.Go(func() {
			if err := work(working); err != nil && working.Err() == nil {
				failed <- err
			}
		})
	}
	var err error
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	s.drain(web)
	stopWork()
	group.Wait()
	return err
}

type ownerKey struct{}

func (s *Server) httpServer() *http.Server {
	return &http.Server{
		Handler:           s,
		ReadHeaderTimeout: min(10*time.Second, s.options.Limits.Stall),
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if _, isOwner := conn.(*net.UnixConn); isOwner {
				return context.WithValue(ctx, ownerKey{}, true)
			}
			return ctx
		},
	}
}

var errStopping = apierr.Errorf(api.ErrClosed, "the server is stopping")

// drain ends subscriptions at once, and gives other requests time to finish.
func (s *Server) drain(web *http.Server) {
	s.Log.Info("draining")
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	s.interrupt(func(c *Call) error {
		if c.route.Load == Live {
			return errStopping
		}
		return nil
	})
	late := time.AfterFunc(s.options.Limits.Drain, func() { s.interrupt(func(*Call) error { return errStopping }) })
	defer late.Stop()
	patience, stop := context.WithTimeout(context.Background(), s.options.Limits.Drain+time.Second)
	defer stop()
	if err := web.Shutdown(patience); errors.Is(err, context.DeadlineExceeded) {
		_ = web.Close() // it reports only on listeners, which Shutdown has closed
	}
	s.running.Wait()
}

// interrupt cancels the calls in progress for which there is a reason.
func (s *Server) interrupt(reason func(*Call) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.calls {
		if err := reason(c); err != nil {
			c.interrupt(err)
		}
	}
}

// enter authorizes a call and tracks it. One lock covers both, so no revocation can slip between.
func (s *Server) enter(c *Call) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining {
		return errStopping
	}
	if c.Grant, err = s.authenticate(c); err != nil {
		return err
	}
	s.calls[c] = struct{}{}
	s.running.Add(1)
	return nil
}

func (s *Server) leave(c *Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, entered := s.calls[c]; entered {
		delete(s.calls, c)
		s.running.Done()
	}
}

// ServeHTTP checks where a request comes from, and routes it.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	if err := cmp.Or(s.checkOrigin(r), checkPath(r)); err != nil {
		s.refuse(w, r, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// refuse answers a request that has no route.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if r.ContentLength != 0 {
		leaveUnread(w)
	}
	problem := wire.ProblemOf(err)
	s.count("", problem.Status)
	writeProblem(w, problem)
}

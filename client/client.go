// Package client reaches a Daybook server over HTTP, through the same Store and
// Book as the embedded library. Errors keep their kinds, for [errors.Is] and [errors.As].
//
// An append whose events all have keys is sent again after a lost connection or
// an overload, and may then come back as replayed. No other write ever is. A read
// is sent again only when the server asks for that.
package client

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/carrier"
	"github.com/daybook/daybook/internal/wire"
)

// The kinds of error that only a server has.
var (
	// ErrUnauthorized marks a token that is missing, unknown or revoked.
	ErrUnauthorized = wire.ErrUnauthorized
	// ErrForbidden marks a request that the token does not allow.
	ErrForbidden = wire.ErrForbidden
	// ErrOverloaded marks a request that the server had no room for. Nothing was done.
	ErrOverloaded = wire.ErrOverloaded
)

// Options are fixed when a client is opened.
type Options struct {
	// Token is the secret of an access token.
	Token string
	// Transport replaces the client's own, as for a private certificate authority.
	Transport http.RoundTripper
	// RetryFor is how long a call may go on being retried. It defaults to 10 seconds. If negative, none is.
	RetryFor time.Duration
}

// A Store is an [api.Store] on a server.
type Store struct {
	replicating

	base, name    string
	authorization string
	http          *http.Client
	retryFor      time.Duration

	mu     sync.Mutex
	closed bool
	calls  sync.WaitGroup
}

// replicating keeps the embedded field private.
type replicating = carrier.Carrier

// Open returns the store at a URL such as http://127.0.0.1:8642. It sends nothing yet.
func Open(address string, options Options) (*Store, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		// The address is left out, since it may hold a password.
		return nil, apierr.Errorf(api.ErrInvalid, "a server's URL looks like http://127.0.0.1:8642, with no user, password or query")
	}
	s := &Store{base: strings.TrimRight(u.String(), "/"), name: u.Host, retryFor: cmp.Or(options.RetryFor, 10*time.Second)}
	s.replicating = carrier.New(s.replicate)
	if token := strings.TrimSpace(options.Token); token != "" {
		s.authorization = "Bearer " + token
	}
	if options.Transport == nil {
		options.Transport = wire.NewTransport()
	}
	// A redirect could carry the token elsewhere, or turn a write into a read.
	s.http = &http.Client{Transport: options.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return s, nil
}

func (s *Store) enter() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return api.ErrClosed
	}
	s.calls.Add(1)
	return nil
}

// Close implements [api.Store]. The server runs on.
func (s *Store) Close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.calls.Wait()
	s.http.CloseIdleConnections()
	return nil
}

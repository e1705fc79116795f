package server

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/tokens"
	"github.com/daybook/daybook/internal/wire"
)

func isOwner(r *http.Request) bool { return r.Context().Value(ownerKey{}) != nil }

// checkOrigin keeps other sites' pages from using a visitor's browser to reach the server.
func (s *Server) checkOrigin(r *http.Request) error {
	if isOwner(r) {
		return nil
	}
	guarded := s.guarded.Load()
	if !guarded && !isLoopback(r.Host) {
		return apierr.Errorf(wire.ErrForbidden, "without tokens, the server answers only to localhost and loopback addresses; see: daybook token create")
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	safe := r.Method == http.MethodGet || r.Method == http.MethodHead
	foreign := false
	switch {
	case guarded && site == "same-origin": // a proxy may have changed Host
	case origin != "":
		from, err := url.Parse(origin)
		foreign = err != nil || !strings.EqualFold(from.Host, r.Host)
	case site != "":
		followsLink := safe && r.Header.Get("Sec-Fetch-Mode") == "navigate"
		foreign = site != "same-origin" && site != "none" && !followsLink
	default:
		foreign = !safe && isBrowserForm(r)
	}
	if foreign {
		return apierr.Errorf(wire.ErrForbidden, "the request may come from another site's page; from a program, send no Origin, and Content-Type: application/json")
	}
	return nil
}

// isBrowserForm spots a post from a browser that is too old to name its origin.
// The type alone will not do, since curl sends a form's by default.
func isBrowserForm(r *http.Request) bool {
	if r.Method != http.MethodPost || r.Referer() == "" && !strings.HasPrefix(r.UserAgent(), "Mozilla/") {
		return false
	}
	return slices.Contains([]string{"", "text/plain", "application/x-www-form-urlencoded", "multipart/form-data"}, mediaType(r))
}

func mediaType(r *http.Request) string {
	name, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Guarded reports whether requests need a token.
func (s *Server) Guarded() bool { return s.guarded.Load() }

func secretOf(rt *route, r *http.Request) string {
	authorization := r.Header.Get("Authorization")
	if authorization == "" && rt.Secret != nil {
		return rt.Secret(r)
	}
	if scheme, secret, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	return ""
}

func (s *Server) authenticate(c *Call) (api.Grant, error) {
	if c.owner {
		return api.Grant{Right: api.Admin}, nil
	}
	if c.secret != "" {
		if token := s.Tokens.Find(c.secret); token != nil {
			return token.Grant, nil
		}
	}
	switch {
	case !s.guarded.Load() && !strings.HasPrefix(c.secret, tokens.Prefix):
		return api.Grant{Right: api.Admin}, nil
	case c.route.Right == Public:
		return api.Grant{}, nil
	case c.secret == "":
		return api.Grant{}, apierr.Errorf(wire.ErrUnauthorized, "the server needs a token: set DAYBOOK_TOKEN, or send Authorization: Bearer TOKEN")
	}
	return api.Grant{}, apierr.Errorf(wire.ErrUnauthorized, "the token is unknown, or has been revoked")
}

// tokensChanged ends the calls that would no longer be let in, but for the one that made the change.
func (s *Server) tokensChanged(by *Call) {
	if s.Tokens.Ever() {
		s.guarded.Store(true)
	}
	s.interrupt(func(c *Call) (err error) {
		if c != by {
			_, err = s.authenticate(c)
		}
		return err
	})
}

func (c *Call) authorize() error {
	switch right, book := c.route.Right, c.Request.PathValue("book"); {
	case right == Public:
	case right == Unlimited:
		if !tokens.Unlimited(&c.Grant) {
			return apierr.Errorf(wire.ErrForbidden, "this needs an admin token for all books that is bound to no actor")
		}
	case book != "":
		return c.Allow(right, book)
	case !tokens.Reaches(&c.Grant, right):
		return apierr.Errorf(wire.ErrForbidden, "this needs a token with the right %s", right)
	}
	return nil
}

// Allow fails unless the caller has a right on a book.
func (c *Call) Allow(right api.Right, book string) error {
	if !tokens.Allows(&c.Grant, right, book) {
		return apierr.Errorf(wire.ErrForbidden, "this needs a token with the right %s on the book %.80q", right, book)
	}
	return nil
}

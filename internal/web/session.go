package web

import (
	"net/http"
	"net/url"
	"strings"
)

// cookieName has the port in it, because browsers give all ports of a host the same cookies.
func cookieName(r *http.Request) string { return "daybook_token" + (&url.URL{Host: r.Host}).Port() }

// secret finds the token of a browser. Only pages look for it: the API never takes a cookie.
func (w *site) secret(r *http.Request) string {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil || !w.server.Guarded() {
		return ""
	}
	return cookie.Value
}

func (p *page) setSecret(secret string) {
	r := p.call.Request
	cookie := &http.Cookie{
		Name: cookieName(r), Value: secret, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	}
	if secret == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(p.call.Writer(), cookie)
}

// Next is the page to go to after signing in. It is always one of this site's.
func (p *page) Next() string {
	next := p.Param("next")
	// A backslash counts as a slash in browsers, but after this prefix neither can name a host.
	if _, err := url.Parse(next); err != nil || !strings.HasPrefix(next, "/books/") {
		return "/"
	}
	return next
}

func (w *site) askForToken(p *page) error {
	if !w.server.Guarded() {
		return p.redirect(p.Next())
	}
	p.Title = "Sign in"
	return p.render("login", struct {
		*page
		Refused bool
	}{p, p.status != http.StatusOK})
}

func (w *site) signIn(p *page) error {
	secret := strings.TrimSpace(p.Param("token"))
	if w.server.Tokens.Find(secret) == nil {
		p.status = http.StatusForbidden
		return w.askForToken(p)
	}
	p.setSecret(secret)
	return p.redirect(p.Next())
}

func signOut(p *page) error {
	p.setSecret("")
	return p.redirect("/login")
}

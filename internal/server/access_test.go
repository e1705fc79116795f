package server_test

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/wire"
)

// grant makes a token as the holder of another, or of none.
func (s site) grant(by api.Token, grant api.Grant) api.Token {
	token, err := s.As(s.t, by.Secret).CreateToken(s.t.Context(), grant)
	s.check(err)
	return token
}

func bearer(token api.Token) string { return "Authorization: Bearer " + token.Secret }

func TestEveryRouteNeedsItsRight(t *testing.T) {
	s := newSite(t, server.Options{})
	var document struct {
		Paths map[string]map[string]any
	}
	s.do("GET /openapi.json", "").is(200).into(&document)
	admin := s.grant(api.Token{}, api.Grant{Right: api.Admin})
	reader := s.grant(admin, api.Grant{Right: api.Read})
	writer := s.grant(admin, api.Grant{Right: api.Write})
	stranger := s.grant(admin, api.Grant{Right: api.Admin, Books: []string{"other"}})
	reads := " stats board subjects show warnings "
	writes := " events import traces logs "
	for path, methods := range document.Paths {
		last := " " + path[strings.LastIndex(path, "/")+1:] + " "
		for method := range methods {
			line := strings.ToUpper(method) + " " + strings.NewReplacer("{book}", "orders", "{", "", "}", "").Replace(path)
			refused := func(status int, token api.Token) {
				if got := s.do(line, "", bearer(token)).status; got != status {
					t.Errorf("%s with %+v: status %d", line, token.Grant, got)
				}
			}
			if path == "/healthz" {
				refused(200, api.Token{})
				continue
			}
			refused(401, api.Token{})
			refused(401, api.Token{Secret: "dbk_wrong"})
			if strings.Contains(path, "{book}") || strings.Contains(path, "tokens") {
				refused(403, stranger)
			}
			if method != "get" && !strings.Contains(reads, last) || last == " tokens " {
				if refused(403, reader); !strings.Contains(writes, last) {
					refused(403, writer)
				}
			}
		}
	}
	for _, path := range []string{"/openapi.json", "/nothing"} {
		if s.do("GET "+path, "").is(401).header.Get("WWW-Authenticate") == "" {
			t.Error("no challenge")
		}
	}
	var answer wire.Appended
	s.do("POST "+eventsPath, `{"type":"t"}`, bearer(writer)).is(200).into(&answer)
	event := "GET /v1/events/" + answer.Results[0].ID.String()
	s.do(event, "", bearer(reader)).is(200)
	s.do("POST /v1/books", `{"name":"third"}`, bearer(stranger)).is(403)
	s.do("POST /v1/books", `{"name":"other"}`, bearer(stranger)).is(201)
	for _, r := range []reply{s.do(event, "", bearer(stranger)).is(404), s.do("GET /v1/books", "", bearer(stranger)).is(200), s.do("GET /metrics", "", bearer(stranger)).is(200)} {
		if strings.Contains(r.body, "orders") {
			t.Errorf("another book shows in %.300s", r.body)
		}
	}
	s.do("GET /metrics", "", bearer(admin)).is(200, "daybook_events_total", "daybook_http_requests_total")
	for line := range strings.Lines(s.do("GET /metrics", "", bearer(stranger)).is(200, `{book="other"}`).body) {
		if !strings.Contains(line, "daybook_book") {
			t.Fatalf("a token for one book is told %s", line)
		}
	}
	s.check(filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(admin.Secret[4:])) {
			t.Errorf("%s holds a secret", path)
		}
		return err
	}))
}

func TestABoundActorHoldsForEveryWrite(t *testing.T) {
	s := newSite(t, server.Options{})
	ana := bearer(s.grant(api.Token{}, api.Grant{Right: api.Admin, Actor: "ana"}))
	s.do("POST /v1/tokens", `{"right":"admin"}`, ana).is(403)
	s.do("POST "+eventsPath, `[{"type":"t"},{"type":"t","actor":"ana"}]`, ana).is(200)
	s.do("POST "+eventsPath, `[{"type":"t"},{"type":"t"}]`, ana, "Idempotency-Key: 1").is(200)
	s.do("POST "+eventsPath+"?each", `[{"type":"t"},{"type":"t","actor":"raj"}]`, ana).is(403)
	s.do("POST "+eventsPath, `{"type":"t","actor":"raj"}`, ana, "Idempotency-Key: 2").is(403)
	table := "case,activity,time,resource\n1,a,2026-01-01,\n2,a,2026-01-01,raj\n3,a,2026-01-01,ana\n"
	s.do("POST "+ordersPath+"/import", table, ana).is(400, "line 3", "bound", `"applied":1`)
	s.do("POST "+ordersPath+"/import?rejects", table, ana).is(200, `"applied":1,"replayed":1,"rejected":1`)
	s.holds(6)
	for _, event := range storetest.Collect(t, s.book.Events(t.Context(), api.Query{})) {
		if event.Actor != "ana" {
			t.Errorf("%+v", event)
		}
	}
}

func TestRevocationEndsRequestsAndOpensNothing(t *testing.T) {
	s := newSite(t, server.Options{}, testRoute(server.Live, func(c *server.Call) error {
		if err := c.Stream(wire.JSONLines).Flush(); err != nil {
			return err
		}
		<-c.Context().Done()
		return c.Context().Err()
	}))
	endedBy := func(act func(), headers ...string) {
		response := s.open("GET /test", nil, headers...)
		defer func() { _ = response.Body.Close() }()
		act()
		if rest, _ := io.ReadAll(response.Body); !strings.Contains(string(rest), "unauthorized") {
			t.Errorf("the stream ended with %q", rest)
		}
	}
	everywhere := &net.TCPAddr{Port: 8642}
	if s.Admit(everywhere) == nil {
		t.Error("a server without tokens may listen everywhere")
	}
	var admin api.Token
	endedBy(func() { admin = s.grant(api.Token{}, api.Grant{Right: api.Admin}) })
	s.check(s.Admit(everywhere))
	endedBy(func() { s.check(s.As(t, admin.Secret).RevokeToken(t.Context(), admin.ID)) }, bearer(admin))
	s.do("GET /v1/books", "", bearer(admin)).is(401)
	if _, err := s.Client.Books(t.Context()); !errors.Is(err, client.ErrUnauthorized) {
		t.Errorf("with the last token revoked: %v", err)
	}
	if s = s.restart(); s.Admit(everywhere) == nil {
		t.Error("a server whose tokens are all revoked may listen everywhere")
	}
	s.do("GET /v1/books", "", bearer(admin)).is(401)
	s.do("GET /v1/books", "").is(401) // a proxy may be in front
	admin, err := s.Tokens.CreateToken(t.Context(), api.Grant{Right: api.Admin})
	s.check(err)
	s = s.restart()
	s.do("GET /v1/books", "").is(401)
	s.do("GET /v1/tokens", "", bearer(admin)).is(200, admin.ID)
}

func TestOtherSitesAreRefused(t *testing.T) {
	s := newSite(t, server.Options{})
	post := func(headers ...string) reply { return s.do("POST "+eventsPath, `{"type":"t"}`, headers...) }
	for _, headers := range [][]string{
		{"Host: shop.example"}, {"Host: localhost.shop.example"}, {"Host: shop.example", "Origin: http://shop.example", "Sec-Fetch-Site: same-origin"},
		{"Origin: https://shop.example"}, {"Origin: null"}, {"Origin: http://127.0.0.1:1"}, {"Sec-Fetch-Site: same-site"},
		{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate"}, {"User-Agent: Mozilla/5.0", "Content-Type: text/plain"},
	} {
		post(headers...).is(403)
	}
	s.do("GET "+eventsPath, "", "Origin: https://shop.example").is(403)
	s.do("GET "+eventsPath, "", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: no-cors").is(403)
	s.holds(0)
	post("Origin: "+s.URL, "User-Agent: Mozilla/5.0", "Content-Type: text/plain").is(200)
	post("Host: localhost:9").is(200)
	post("Host: [::1]:9").is(200)

	token := bearer(s.grant(api.Token{}, api.Grant{Right: api.Write}))
	post(token, "Host: shop.example").is(200)
	post(token, "Origin: https://shop.example", "Sec-Fetch-Site: same-origin").is(200)
	post(token, "Origin: https://shop.example").is(403)
}

func TestTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // for its certificate, and a transport that trusts it
	defer donor.Close()
	s := newSite(t, server.Options{TLS: &tls.Config{Certificates: donor.TLS.Certificates}})
	if _, err := s.Client.Books(t.Context()); err == nil {
		t.Error("an unknown authority was trusted")
	}
	trusting, err := client.Open(s.URL, client.Options{Transport: donor.Client().Transport})
	s.check(err)
	summary, err := trusting.Import(t.Context(), "orders", strings.NewReader(`{"type":"t"}`), api.ImportOptions{})
	if s.check(errors.Join(err, trusting.Close())); summary.Applied != 1 {
		t.Errorf("%+v", summary)
	}
}

package server_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
)

const (
	ordersPath = "/v1/books/orders"
	eventsPath = ordersPath + "/events"
)

// A site is a server with the book orders, reached by plain HTTP.
type site struct {
	*servertest.Server
	t    *testing.T
	dir  string
	book *local.Book
}

func newSite(t *testing.T, options server.Options, prepare ...func(*server.Server)) site {
	return openSite(t, t.TempDir(), options, prepare...)
}

func openSite(t *testing.T, dir string, options server.Options, prepare ...func(*server.Server)) site {
	store := storetest.Open(t, dir, engine.Options{})
	book := storetest.Book(t, store, "orders", api.Settings{Zone: "Europe/Rome"})
	return site{Server: servertest.Start(t, store, options, prepare...), t: t, dir: dir, book: book}
}

func (s site) restart() site {
	s.Stop()
	s.check(s.Store.Close())
	return openSite(s.t, s.dir, server.Options{})
}

func (s site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s site) withOrders(events int) site {
	var file bytes.Buffer
	s.check(orders.Write(&file, events, 3))
	_, err := s.Store.Import(s.t.Context(), "orders", &file, api.ImportOptions{})
	s.check(err)
	_, err = s.book.SetProcess(s.t.Context(), orders.Process)
	s.check(err)
	return s
}

func (s site) holds(events int64) {
	s.t.Helper()
	count, err := s.book.Count(s.t.Context(), api.Query{})
	if s.check(err); count.Count != events {
		s.t.Fatalf("the book has %d events, want %d", count.Count, events)
	}
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
	// cut is the error that ended the body.
	cut error
}

// open sends a request such as "GET /healthz". Headers are "Name: value".
func (s site) open(line string, body io.Reader, headers ...string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, body)
	s.check(err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Add(name, value); name == "Host" {
			request.Host = value
		}
	}
	transport := &http.Transport{DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	s.check(err)
	return response
}

func (s site) do(line, body string, headers ...string) reply {
	s.t.Helper()
	response := s.open(line, strings.NewReader(body), headers...)
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	return reply{s.t, response.StatusCode, response.Header, string(content), err}
}

// is checks the status, and that the body has each of the texts.
func (r reply) is(status int, texts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status %d, want %d: %.500s", r.status, status, r.body)
	}
	if kind := r.header.Get("Content-Type"); status >= 400 && kind != "application/problem+json" {
		r.t.Errorf("an error of type %q", kind)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Errorf("no %s in %.500s", text, r.body)
		}
	}
	return r
}

func (r reply) into(value any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.body), value); err != nil {
		r.t.Fatalf("%v: %.500s", err, r.body)
	}
}

// dial sends the start of a request, and leaves the connection open.
func (s site) dial(text string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	s.check(err)
	s.t.Cleanup(func() { _ = conn.Close() })
	s.check(conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, text)
	s.check(err)
	return conn
}

// testRoute adds GET /test.
func testRoute(load server.Load, handler func(*server.Call) error) func(*server.Server) {
	return func(s *server.Server) {
		s.Handle(server.Route{Method: http.MethodGet, Path: "/test", Right: api.Read, Load: load}, handler)
	}
}

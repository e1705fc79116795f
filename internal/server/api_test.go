package server_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/wire"
)

func TestPlainHTTP(t *testing.T) {
	s := newSite(t, server.Options{})
	s.do("GET /healthz", "").is(200)
	s.do("GET "+eventsPath, "").is(200, `{"events":[]}`)
	s.do("POST "+eventsPath, `{"subject":"a/b","type":"t","at":"2026-03-01","key":"k"}`, "Content-Type: application/x-www-form-urlencoded").
		is(200, `{"results":[{"verdict":"applied","id":"ORD`)
	s.do("POST "+eventsPath, `[{"subject":"..","type":"t"},{"subject":"/","type":"t"}]`).is(200)
	s.do("POST "+eventsPath, `{"type":"u","key":"k"}`).is(422, `"type":"urn:daybook:problem:key_reused"`, `"results":[{"verdict":"key_reused"`)
	s.do("POST "+eventsPath, `{"type":"u","subject":"a/b","expect":0}`).is(409)
	s.do("POST "+eventsPath, `{"typo":"u"}`).is(400, "typo")
	s.do("POST "+eventsPath+"?each", `{"typo":"u"}`).is(200, "malformed")
	s.do("POST /v1/books/odrers/events", `{"type":"u"}`).is(404)

	s.do("GET "+eventsPath+"?since=2026-03-01&until=2026-03-01+00:01", "").is(200, `"at":"2026-02-28T23:00:00Z"`)
	s.do("GET "+eventsPath+"?count&since=-2h&to-id=%2B1d", "").is(200, `"count":2`)
	s.do("GET "+eventsPath+"?since=+2h", "").is(400, "%2B")
	s.do("GET "+eventsPath+"?where=a+%3E", "").is(400, `"column":4`)
	for _, query := range []string{"wher=a", "where=", "where=a>1&where=b>1", "limit=x", "limit=-1", "where=a;b", "cursor=x"} {
		s.do("GET "+eventsPath+"?"+query, "").is(400)
	}

	s.do("PUT "+ordersPath+"/process", "name: p\nstages:\n  - name: a\n").is(200)
	s.do("PUT "+ordersPath+"/process", "stages: 5").is(400, `"faults":[{"line":1`)
	for path, subject := range map[string]string{"subjects/a/b": "a/b", "subjects/a%2Fb": "a/b", "subjects/%2E%2E": "..", "subjects/%2F": "/", "show?subject=..": ".."} {
		s.do("GET "+ordersPath+"/"+path, "").is(200, fmt.Sprintf(`"subject":%q`, subject))
	}
	s.do("GET "+ordersPath+"/subjects/a//b", "").is(400)
	s.do("GET "+ordersPath+"/statement", "").is(400, "account is missing")
	s.do("GET "+ordersPath+"/export?format=csv", "").is(200, "id,subject,type")
	s.do("POST /v1/books/new/import?rejects", "case,activity,time\n1,a,2026-01-01\n2,b,soon\n").is(200, `"applied":1`, `"rejections":[{"line":3`)
	s.do("POST /v1/books", `{"name":"x","zone":"UTC"}`).is(400, "zone")
	s.do("GET /v1/nothing", "").is(404)
	if allow := s.do("PUT "+eventsPath, "").is(405).header.Get("Allow"); allow != "GET, POST" {
		t.Errorf("Allow: %s", allow)
	}
	s.do("GET /metrics", "").is(200, `daybook_book_keys_held{book="orders"} 1`, `daybook_book_keys_forgotten_total{book="orders"} 0`,
		`daybook_book_key_bytes{book="orders"}`, `daybook_events_total{verdict="applied"} 3`, `status="422"} 1`)
}

func TestPagesMakeUpTheList(t *testing.T) {
	s := newSite(t, server.Options{}).withOrders(600)
	writes := 0
	write := func() {
		writes++
		s.do("POST "+eventsPath, fmt.Sprintf(`{"subject":"new-%d","type":"placed","key":"new-%[1]d","data":{"amount":%d},
			"moves":[{"from":"world/card","to":"a/%d","asset":"EUR","amount":1}]}`, writes, 1e6+writes, 1e6-writes)).is(200)
	}
	for range 40 {
		write()
	}
	for _, c := range []struct {
		list  string
		grows bool // rows that arrive meanwhile come at the end
	}{
		{"events?where=has(amount)", true}, {"events?newest", false}, {"events?sort=amount+desc", false},
		{"events?select=subject,amount", true}, {"events?select=subject&newest", false}, {"events?select=id&sort=amount+desc", false},
		{"subjects?stage=placed", true}, {"subjects?newest", false}, {"subjects?sort=amount+desc", false},
		{"subjects?select=subject,amount", true}, {"subjects?select=subject&sort=amount+desc", false},
		{"balances?prefix=a", false}, {"statement?account=world/card", true},
	} {
		path := "GET " + ordersPath + "/" + c.list
		want := strings.Split(strings.TrimSpace(s.do(path, "", "Accept: application/x-ndjson").is(200).body), "\n")
		if strings.Contains(c.list, "select") {
			want = want[1:]
		}
		var got []string
		pages := 0
		for cursor := ""; ; write() {
			var page struct {
				Events, Subjects, Rows, Balances, Entries []json.RawMessage
				wire.Page
			}
			s.do(fmt.Sprint(path, "&limit=", len(want)/4+1, cursor), "").is(200).into(&page)
			for _, row := range slices.Concat(page.Events, page.Subjects, page.Rows, page.Balances, page.Entries) {
				got = append(got, string(row))
			}
			if pages++; page.NextCursor == "" {
				break
			}
			cursor = "&cursor=" + url.QueryEscape(page.NextCursor)
			s.do("GET "+eventsPath+"?where=true"+cursor, "").is(400, "cursor")
		}
		if c.grows && len(got) == len(want)+pages-1 {
			got = got[:len(want)]
		}
		if pages < 3 || !slices.Equal(got, want) {
			t.Errorf("%s: %d pages have %d rows, which differ from the list of %d", c.list, pages, len(got), len(want))
		}
	}
}

func TestAnErrorInMidStreamCannotPassForTheEnd(t *testing.T) {
	s := newSite(t, server.Options{}, func(s *server.Server) {
		s.Handle(server.Route{Method: "GET", Path: "/failing/v1/books/{book}/events", Right: api.Read}, func(c *server.Call) error {
			out := c.Stream(wire.JSONLines)
			if err := errors.Join(out.Line(api.Event{Type: "t"}), out.Flush()); err != nil {
				return err
			}
			return apierr.Errorf(api.ErrDamaged, "a block fails its checksum")
		})
		s.Handle(server.Route{Method: "GET", Path: "/failing/v1/books/{book}", Right: api.Read}, func(c *server.Call) error { return c.JSON(api.BookInfo{}) })
	})
	s.URL += "/failing"
	if r := s.do("GET "+eventsPath, "").is(200, "\n"+`{"error":{"type":"urn:daybook:problem:damaged"`); r.cut == nil {
		t.Error("the stream ended cleanly")
	}
	book, err := s.As(t, "").Book(t.Context(), "orders")
	s.check(err)
	var got []error
	for _, err := range book.Events(t.Context(), api.Query{}) {
		got = append(got, err)
	}
	if len(got) != 2 || got[0] != nil || !errors.Is(got[1], api.ErrDamaged) {
		t.Errorf("the client saw %v", got)
	}
}

func TestLogsHoldNoUsersData(t *testing.T) {
	var log bytes.Buffer
	s := newSite(t, server.Options{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))},
		testRoute(server.Query, func(*server.Call) error { panic("private") }))
	s.do("POST "+eventsPath, `{"private":1}`, "Idempotency-Key: private").is(400)
	s.do("GET "+ordersPath+"/subjects/private?now=private", "", "Authorization: Bearer private").is(400)
	s.do("GET /private", "").is(404)
	s.do("GET /test", "").is(500)
	s.Stop()
	if text := log.String(); strings.Contains(text, "private") || !strings.Contains(text, "{subject...}") || !strings.Contains(text, "panic") {
		t.Error(text)
	}
}

func TestTheDocumentIsWhole(t *testing.T) {
	s := newSite(t, server.Options{})
	for _, path := range []string{"/openapi.json", "/openapi-3.0.json"} {
		var document struct {
			Paths      map[string]map[string]struct{ OperationID, Summary string }
			Components struct{ Schemas map[string]json.RawMessage }
		}
		answer := s.do("GET "+path, "").is(200, `"Idempotency-Key"`, `"known_at"`)
		answer.into(&document)
		for _, reference := range strings.Split(answer.body, `"#/components/schemas/`)[1:] {
			if name, _, _ := strings.Cut(reference, `"`); document.Components.Schemas[name] == nil {
				t.Errorf("%s lacks the schema %s", path, name)
			}
		}
		for _, route := range strings.Fields("events stats board subjects subjects/{subject} balances statement fields process import export verify compact watch") {
			if len(document.Paths["/v1/books/{book}/"+route]) == 0 {
				t.Errorf("%s lacks %s", path, route)
			}
		}
	}
}

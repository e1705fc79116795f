package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/server"
)

func TestDurationsAreSpeltAsInFlags(t *testing.T) {
	s := newSite(t, server.Options{})
	s.do("POST /v1/books", `{"name":"logs","retry_window":"1d","retain":"2w"}`).is(201, `"retry_window":"24h0m0s"`, `"retain":"336h0m0s"`)
	s.do("GET /v1/books", "").is(200, `"retain":"336h0m0s"`)

	logs, err := s.Client.Book(t.Context(), "logs")
	s.check(err)
	for _, want := range []time.Duration{90 * time.Minute, 0} {
		s.check(logs.Alter(t.Context(), api.Settings{Retain: &want}))
		if info, err := logs.Info(t.Context()); err != nil || info.Retain != want {
			t.Errorf("retain is %s, want %s: %v", info.Retain, want, err)
		}
	}
	s.do("PATCH /v1/books/logs", `{"retry_window":"never","retain":"forever"}`).is(200, `"retry_window":"never"`)

	for body, want := range map[string]string{
		`{"retry_window":"0s"}`: "retry_window: ", `{"retry_window":5}`: "30d", `{"retain":"soon"}`: "forever",
		`{"tz":1}`: "tz: ", `{"zone":"UTC"}`: "zone: unknown", `[]`: "at the top",
	} {
		if got := s.do("PATCH /v1/books/logs", body).is(400, want).body; strings.Contains(got, "Go ") {
			t.Error(got)
		}
	}
}

func TestATakenBrandNamesNoHiddenBook(t *testing.T) {
	s := newSite(t, server.Options{})
	var token api.Token
	s.do("POST /v1/tokens", `{"right":"admin","books":["mine"]}`).is(201).into(&token)
	if got := s.do("POST /v1/books", `{"name":"mine","brand":"ORD"}`, "Authorization: Bearer "+token.Secret).is(409).body; strings.Contains(got, "orders") {
		t.Error(got)
	}
}

func TestAnswersCarryTheirWarnings(t *testing.T) {
	s := newSite(t, server.Options{})
	s.do("POST "+eventsPath, `{"subject":"a","type":"placed","at":"2190-01-01","data":{"amount":1}}`).is(200)
	for query, want := range map[string]string{
		"/stats?select=sum(amuont)": "did you mean amount?", "/events?where=amuont>0": "did you mean amount?",
		"/events?where=amuont>0&count": "did you mean amount?", "/subjects?where=amuont>0": "did you mean amount?",
		"/subjects?count": "dated after now", "/subjects?select=amount": "dated after now", "/stats?subjects": "dated after now",
	} {
		s.do("GET "+ordersPath+query, "").is(200, `"warnings":["`, want)
	}
	for _, query := range []string{"/stats?select=sum(amount)", "/events?where=amount>0", "/subjects?count&as_of=2100-01-01"} {
		if got := s.do("GET "+ordersPath+query, "").is(200).body; strings.Contains(got, "warnings") {
			t.Errorf("%s: %s", query, got)
		}
	}
}

package client_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/must"
)

// A lateTransport fails a call, and keeps its body to read later.
type lateTransport struct{ bodies []io.Reader }

func (l *lateTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
	}
	l.bodies = append(l.bodies, r.Body)
	return nil, errors.New("no answer")
}

func TestATransportNeverReadsALaterCallsEvents(t *testing.T) {
	for _, count := range []int{1, 1000} {
		transport := new(lateTransport)
		store := must.Get(client.Open("http://127.0.0.1:1", client.Options{Transport: transport, RetryFor: -1}))
		book := must.Get(store.Book(t.Context(), "shop"))
		for _, kind := range []string{"first", "later"} {
			events := make([]api.Event, count)
			for i := range events {
				events[i].Type = kind
			}
			if _, err := book.Append(t.Context(), events...); err == nil {
				t.Fatal("the call succeeded")
			}
		}
		if body, _ := io.ReadAll(transport.bodies[0]); strings.Contains(string(body), "later") {
			t.Errorf("a call of %d events would send those of the next", count)
		}
	}
}

package client_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
)

// lossy delivers every request, and loses the answers to the first two writes.
type lossy struct{ writes atomic.Int64 }

func (l *lossy) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil || !strings.HasSuffix(r.URL.Path, "/events") || r.Method != http.MethodPost {
		return response, err
	}
	switch l.writes.Add(1) {
	case 1:
		return nil, errors.Join(syscall.EPIPE, response.Body.Close())
	case 2:
		err = response.Body.Close()
		response.Body = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	return response, err
}

func TestOnlyWhatIsKeyedIsRetried(t *testing.T) {
	for name, c := range map[string]struct {
		secondKey string
		writes    int64
	}{"keyed": {"b", 3}, "partly keyed": {"", 1}} {
		t.Run(name, func(t *testing.T) {
			network := new(lossy)
			store, err := client.Open(servertest.Start(t, openStore(t), server.Options{}).URL, client.Options{Transport: network})
			if err != nil {
				t.Fatal(err)
			}
			book, err := store.Create(t.Context(), "b", api.Settings{})
			if err != nil {
				t.Fatal(err)
			}
			_, err = book.Append(t.Context(), api.Event{Type: "t", Key: "a"}, api.Event{Type: "t", Key: c.secondKey})
			if (err == nil) != (c.secondKey != "") || errors.Is(err, syscall.EPIPE) || network.writes.Load() != c.writes {
				t.Errorf("%d writes, and %v", network.writes.Load(), err)
			}
			if count, err := book.Count(t.Context(), api.Query{}); err != nil || count.Count != 2 {
				t.Errorf("%d events, and %v", count.Count, err)
			}
		})
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	var requests atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}))
	defer other.Close()
	store, err := client.Open(other.URL, client.Options{Token: "secret"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := store.Books(t.Context()); err == nil || requests.Load() != 1 {
		t.Errorf("%d requests, and %v", requests.Load(), err)
	}
}

func TestBadURLsAreRefused(t *testing.T) {
	for _, address := range []string{"", "localhost:8642", "ftp://localhost", "http://", "http://me:hunter2@localhost", "http://localhost?token=hunter2"} {
		if _, err := client.Open(address, client.Options{}); !errors.Is(err, api.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

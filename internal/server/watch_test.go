package server_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/wire"
)

func (r receiving) appendTo(book api.Book, subject, kind string) {
	_, err := book.Append(r.Context(), api.Event{Subject: subject, Type: kind, Data: []byte(`{"text":"a\n\ndata: b"}`)})
	r.must(err)
}

func TestWatchSpeaksServerSentEvents(t *testing.T) {
	r := startReceiving(t, engine.Options{})
	book := storetest.Book(t, r.Store, "orders", api.Settings{})
	r.appendTo(book, "a", "paid")
	open := func(lastEventID string) (message func() string) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, r.URL+"/v1/books/orders/watch?after=start&where=type=='paid'", nil)
		request.Header.Set("Last-Event-ID", lastEventID)
		response, err := http.DefaultClient.Do(request) //nolint:bodyclose // the test's context ends it
		if r.must(err); response.Header.Get("Content-Type") != "text/event-stream" {
			t.Fatalf("%s, %v", response.Status, response.Header)
		}
		lines := bufio.NewScanner(response.Body)
		return func() (text string) {
			for lines.Scan() && lines.Text() != "" {
				text += lines.Text() + "\n"
			}
			return text
		}
	}
	message := open("")
	opening, first := message(), message()
	r.appendTo(book, "b", "noted")
	moved := message()
	if strings.Count(opening, "\n") != 1 || !strings.Contains(first, "\ndata: {\"id\":\"ORD") || strings.Count(moved, "\n") != 1 || strings.HasPrefix(first, moved) {
		t.Fatalf("%q, %q, %q", opening, first, moved)
	}
	r.appendTo(book, "c", "paid")
	message = open(strings.TrimSpace(strings.TrimPrefix(moved, "id: ")))
	if opening, next := message(), message(); opening != moved || !strings.Contains(next, `"subject":"c"`) {
		t.Fatalf("resumed with %q, %q", opening, next)
	}
	r.Stop()
	if last := message(); !strings.HasPrefix(last, "event: error\ndata: {") {
		t.Errorf("ended with %q", last)
	}
}

func TestClientResumesAcrossRestarts(t *testing.T) {
	r := startReceiving(t, engine.Options{})
	book := storetest.Book(t, r.Store, "orders", api.Settings{})
	_, err := book.SetProcess(t.Context(), "name: p\nstages: [{name: paid, when: seen(\"paid\")}]")
	r.must(err)
	// Each server has a port of its own, so the client's connections are sent to the latest.
	var address atomic.Pointer[string]
	address.Store(&r.URL)
	transport := wire.NewTransport()
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(*address.Load(), "http://"))
	}
	store, err := client.Open(r.URL, client.Options{Transport: transport})
	r.must(err)
	remote, err := store.Book(t.Context(), "orders")
	r.must(err)
	if err := firstError(remote.Watch(t.Context(), api.WatchQuery{After: "nonsense"})); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("a bad cursor: %v", err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	next, stop := iter.Pull2(remote.Watch(ctx, api.WatchQuery{Stages: true}))
	defer stop()
	_, err, _ = next()
	r.must(err)
	for _, subject := range []string{"a", "b", "c"} {
		r.Stop()
		r.appendTo(book, subject, "paid")
		r.Server = servertest.Start(t, r.Store, server.Options{})
		address.Store(new(r.URL))
		_, err = r.Client.Import(ctx, "orders", strings.NewReader(`{"subject":"old-`+subject+`","type":"paid","at":"2020-01-01T00:00:00Z"}`), api.ImportOptions{})
		var u api.Update
		for err == nil && u.Change == nil {
			u, err, _ = next()
		}
		if r.must(err); u.Change.Subject != subject || u.Change.Change != api.Entered {
			t.Fatalf("got %+v, want %s", u.Change, subject)
		}
	}
	if all := storetest.Collect(t, remote.Watch(ctx, api.WatchQuery{After: api.FromStart, Once: true})); len(all) != 7 || string(all[1].Event.Data) != `{"text":"a\n\ndata: b"}` {
		t.Errorf("the events are %+v", all)
	}
	r.must(store.Close())
	for err == nil {
		_, err, _ = next()
	}
	if !errors.Is(err, api.ErrClosed) {
		t.Errorf("closing the client ended the stream with %v", err)
	}
}

func firstError(updates iter.Seq2[api.Update, error]) error {
	for _, err := range updates {
		return err
	}
	return nil
}

func TestSubscriberThatStopsReadingIsCutOff(t *testing.T) {
	store := storetest.Open(t, t.TempDir(), engine.Options{})
	r := receiving{t, servertest.Start(t, store, server.Options{Limits: server.Limits{Stall: 100 * time.Millisecond, Subscribers: 1}})}
	book := storetest.Book(t, store, "orders", api.Settings{})
	remote, err := r.Client.Book(t.Context(), "orders")
	r.must(err)
	next, stop := iter.Pull2(remote.Watch(t.Context(), api.WatchQuery{}))
	defer stop()
	_, err, _ = next()
	r.must(err)
	large := api.Event{Type: "noted", Data: []byte(`{"text":"` + strings.Repeat("x", 500_000) + `"}`)}
	// Its place is free again once it has been cut off.
	for sent := 0; firstError(remote.Watch(t.Context(), api.WatchQuery{})) != nil; sent++ {
		if _, err := book.Append(t.Context(), large); err != nil || sent > 400 {
			t.Fatalf("after %d appends: %v", sent, err)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func TestHooksOverHTTP(t *testing.T) {
	r, ctx := startReceiving(t, engine.Options{}), t.Context()
	book := storetest.Book(t, r.Store, "orders", api.Settings{})
	bodies := make(chan []byte, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		bodies <- body
	}))
	defer receiver.Close()
	settings := api.HookSettings{Book: "orders", URL: receiver.URL}
	token, err := r.Client.CreateToken(ctx, api.Grant{Right: api.Admin})
	r.must(err)
	admin := r.As(t, token.Secret)
	hook, err := admin.AddHook(ctx, settings)
	r.must(err)
	for _, grant := range []api.Grant{{Right: api.Write}, {Right: api.Admin, Books: []string{"orders"}}} {
		token, err := admin.CreateToken(ctx, grant)
		r.must(err)
		lesser := r.As(t, token.Secret)
		_, addErr := lesser.AddHook(ctx, settings)
		_, listErr := lesser.Hooks(ctx)
		for _, err := range []error{addErr, listErr, lesser.RemoveHook(ctx, hook.ID)} {
			if !errors.Is(err, client.ErrForbidden) {
				t.Errorf("%+v: %v", grant, err)
			}
		}
	}
	r.appendTo(book, "a", "paid")
	select {
	case body := <-bodies:
		if !strings.Contains(string(body), `"subject":"a"`) {
			t.Errorf("delivered %s", body)
		}
	case <-time.After(20 * time.Second):
		t.Fatal("nothing was delivered")
	}
	if hooks, err := admin.Hooks(ctx); err != nil || len(hooks) != 1 || hooks[0].ID != hook.ID || hooks[0].Secret != "" || hook.Secret == "" {
		t.Errorf("%+v, %v", hooks, err)
	}
	r.must(admin.RemoveHook(ctx, hook.ID))
	if err := admin.RemoveHook(ctx, hook.ID); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("removed twice: %v", err)
	}
}

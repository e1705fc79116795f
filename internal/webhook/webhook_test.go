package webhook_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/webhook"
)

type delivery struct {
	header http.Header
	body   []byte
	// Its fields are those of both streams.
	Subject, Type, Stage, Change string
}

// A rig is a store, the service, and a receiver on loopback.
type rig struct {
	*testing.T
	dir   string
	ahead atomic.Int64 // of the store's clock
	store *local.Store
	book  *local.Book
	log   bytes.Buffer
	stop  func()

	url      string
	accepted chan delivery
	refused  chan delivery
	// refuse, if it holds a handler that returns true, has answered in place of the receiver.
	refuse atomic.Pointer[func(http.ResponseWriter, *http.Request, delivery) bool]
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, dir: t.TempDir(), accepted: make(chan delivery, 1000), refused: make(chan delivery, 1)}
	receiver := httptest.NewServer(r)
	t.Cleanup(receiver.Close)
	r.url = strings.Replace(receiver.URL, "//", "//ana:hunter2@", 1) + "/in?code=sesame"
	r.open()
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	d := delivery{header: request.Header}
	d.body, _ = io.ReadAll(request.Body)
	if err := json.Unmarshal(d.body, &d); err != nil || request.URL.Path != "/in" {
		r.Errorf("%s was sent %q", request.URL.Path, d.body)
	}
	if refuse := r.refuse.Load(); refuse == nil || !(*refuse)(w, request, d) {
		r.accepted <- d
		return
	}
	select {
	case r.refused <- d:
	default:
	}
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) open() {
	if r.store != nil {
		r.must(r.store.Close())
	}
	r.store = storetest.Open(r, r.dir, engine.Options{Now: func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }})
	r.book = storetest.Book(r, r.store, "orders", api.Settings{})
}

func (r *rig) serve() {
	ctx, cancel := context.WithCancel(r.Context())
	var group sync.WaitGroup
	group.Go(func() {
		webhook.Run(ctx, r.store, webhook.Options{
			Log: slog.New(slog.NewTextHandler(&r.log, nil)), Timeout: time.Second, FirstRetry: time.Millisecond, LongestRetry: 20 * time.Millisecond,
		})
	})
	r.stop = func() { cancel(); group.Wait() }
	r.Cleanup(r.stop)
}

func (r *rig) addHook(settings api.HookSettings) api.Hook {
	settings.Book, settings.URL = "orders", r.url
	hook, err := r.store.AddHook(r.Context(), settings)
	r.must(err)
	return hook
}

func (r *rig) add(subject, kind string) {
	_, err := r.book.Append(r.Context(), api.Event{Subject: subject, Type: kind})
	r.must(err)
}

func (r *rig) next(from chan delivery) delivery {
	select {
	case d := <-from:
		return d
	case <-time.After(20 * time.Second):
		r.Fatal("nothing was delivered")
		return delivery{}
	}
}

// await waits until the one hook's listing is as wanted.
func (r *rig) await(wanted func(api.Hook) bool) api.Hook {
	r.Helper()
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		hooks, err := r.store.Hooks(r.Context())
		r.must(err)
		if wanted(hooks[0]) {
			return hooks[0]
		}
		if time.Since(start) > 20*time.Second {
			r.Fatalf("the hook stays %+v", hooks[0])
		}
	}
}

func TestFailedEventIsSentAgainFirst(t *testing.T) {
	r := newRig(t)
	r.add("before", "paid")
	hook := r.addHook(api.HookSettings{Where: `type == "paid"`})
	verifier, err := standardwebhooks.NewWebhook(hook.Secret)
	r.must(err)
	r.refuse.Store(new(func(w http.ResponseWriter, _ *http.Request, d delivery) bool {
		if d.Subject == "5" {
			http.Error(w, "the receiver's own words", http.StatusInternalServerError)
		}
		return d.Subject == "5"
	}))
	r.serve()
	for i := 1; i <= 6; i++ {
		r.add(fmt.Sprint(i), "paid")
		r.add(fmt.Sprint(i), "noted")
	}
	failed := r.next(r.refused)
	listed := r.await(func(h api.Hook) bool { return h.Failure != "" })
	if listed.Behind != 4 || listed.FailingSince.IsZero() || listed.Secret != "" || strings.Contains(listed.URL, "hunter2") {
		t.Errorf("listed as %+v", listed)
	}
	r.stop()
	r.open()
	r.refuse.Store(nil)
	r.serve()

	ids := map[string]bool{}
	for i := 1; i <= 6; i++ {
		d := r.next(r.accepted)
		id := d.header.Get("webhook-id")
		if d.Subject != fmt.Sprint(i) || ids[id] || (i == 5) != (id == failed.header.Get("webhook-id")) {
			t.Fatalf("delivery %d is %s, with the id %s", i, d.body, id)
		}
		ids[id] = true
		r.must(verifier.Verify(d.body, d.header))
	}
	r.await(func(h api.Hook) bool { return h.Failure == "" && h.Behind == 0 })
	r.stop()
	for _, secret := range []string{hook.Secret[len("whsec_"):], "hunter2", "sesame", "own words"} {
		if log := r.log.String(); strings.Contains(log, secret) || !strings.Contains(log, "answered 500") {
			t.Errorf("looking for %q in the log: %s", secret, log)
		}
	}
}

func TestDeadlineDuringDowntimeIsDeliveredOnce(t *testing.T) {
	r := newRig(t)
	_, err := r.book.SetProcess(t.Context(), "name: p\nstages: [{name: paid, when: seen(\"paid\")}, {name: late, when: 'elapsed(first(\"paid\"), 1h)'}]")
	r.must(err)
	r.serve()
	r.addHook(api.HookSettings{Stages: true})
	expect := func(want string) {
		t.Helper()
		if d := r.next(r.accepted); d.Subject+" "+d.Change+" "+d.Stage != want {
			t.Fatalf("got %s, want %s", d.body, want)
		}
		r.await(func(h api.Hook) bool { return h.Behind == 0 })
		r.stop()
		r.open()
	}
	r.add("a", "paid")
	expect("a entered paid")
	r.ahead.Store(int64(2 * time.Hour))
	r.serve()
	expect("a entered late")
	r.serve()
	r.add("b", "paid")
	expect("b entered paid")
}

func TestAwkwardReceivers(t *testing.T) {
	r := newRig(t)
	r.addHook(api.HookSettings{})
	r.serve()
	r.add("a", "paid")
	r.next(r.accepted)
	for want, answer := range map[string]http.HandlerFunc{
		"redirects are not followed": func(w http.ResponseWriter, request *http.Request) {
			http.Redirect(w, request, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"did not answer in time": func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() },
		"no valid HTTP":          func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Large", strings.Repeat("x", 1<<20)) },
		"answered 429": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "60000")
			w.WriteHeader(http.StatusTooManyRequests)
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 4096))
			}
		},
	} {
		r.refuse.Store(new(func(w http.ResponseWriter, request *http.Request, _ delivery) bool { answer(w, request); return true }))
		r.add(want, "paid")
		r.await(func(h api.Hook) bool { return strings.Contains(h.Failure, want) })
		r.refuse.Store(nil)
		if d := r.next(r.accepted); d.Subject != want {
			t.Fatalf("got %s, want %s", d.body, want)
		}
	}
}

func TestRemovedAndOrphanedHooks(t *testing.T) {
	r := newRig(t)
	for _, url := range []string{"", "file:///tmp/x", "http://", "example.com/x"} {
		if _, err := r.store.AddHook(t.Context(), api.HookSettings{Book: "orders", URL: url}); !errors.Is(err, api.ErrInvalid) {
			t.Errorf("%q: %v", url, err)
		}
	}
	r.serve()
	removed, cutOff := r.addHook(api.HookSettings{}), make(chan delivery, 1)
	r.refuse.Store(new(func(_ http.ResponseWriter, request *http.Request, d delivery) bool {
		cutOff <- d
		<-request.Context().Done()
		return true
	}))
	r.add("a", "paid")
	r.next(cutOff)
	r.must(r.store.RemoveHook(t.Context(), removed.ID))
	r.next(r.refused)
	r.refuse.Store(nil)
	if time.Sleep(50 * time.Millisecond); len(r.accepted) > 0 {
		t.Error("the removed hook tried again")
	}
	r.stop()
	if err := r.store.RemoveHook(t.Context(), removed.ID); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("removed twice: %v", err)
	}
	r.addHook(api.HookSettings{})
	r.must(r.store.Drop(t.Context(), "orders"))
	r.open()
	r.add("a", "paid")
	r.await(func(h api.Hook) bool { return strings.Contains(h.Failure, "has been dropped") })

	current := r.addHook(api.HookSettings{After: api.FromStart})
	r.serve()
	d := r.next(r.accepted)
	r.await(func(api.Hook) bool { hooks, _ := r.store.Hooks(t.Context()); return hooks[1].Behind == 0 })
	if !strings.HasPrefix(d.header.Get("webhook-id"), current.ID) || len(r.accepted) > 0 {
		t.Errorf("a hook that is gone delivered %s", d.body)
	}
}

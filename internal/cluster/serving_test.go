package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/internal/backup"
	"github.com/daybook/daybook/internal/bucket"
	"github.com/daybook/daybook/internal/cluster/natstest"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/replica"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/wire"
)

func (s *site) serve() *servertest.Server {
	return servertest.Start(s.t, s.join().Store, server.Options{})
}

func TestTokensHoldOnEveryServer(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	here, there := s.serve(), s.serve()
	admin := here.As(t, must.Get(here.Client.CreateToken(t.Context(), api.Grant{Right: api.Admin})).Secret)
	if _, err := there.Client.Books(t.Context()); !errors.Is(err, wire.ErrUnauthorized) {
		t.Fatalf("without a token, another server gives %v", err)
	}
	token := must.Get(admin.CreateToken(t.Context(), api.Grant{Right: api.Read}))
	fill(t, must.Get(admin.Create(t.Context(), "shop", api.Settings{})), 0, 1)
	reader := there.As(t, token.Secret)
	shop := must.Get(reader.Book(t.Context(), "shop"))
	watching, ended := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		for _, err := range shop.Watch(t.Context(), api.WatchQuery{}) {
			if err != nil {
				ended <- err
				return
			}
			select {
			case watching <- struct{}{}:
			default:
			}
		}
	}()
	eventually(t, "a watcher hears of another server's write", func() bool {
		must.Get(must.Get(admin.Book(t.Context(), "shop")).Append(t.Context(), api.Event{Type: "noted"}))
		return len(watching) > 0
	})
	must.Pass(t, admin.RevokeToken(t.Context(), token.ID))
	if _, err := reader.Books(t.Context()); !errors.Is(err, wire.ErrUnauthorized) {
		t.Errorf("a revoked token gives %v", err)
	}
	if err := <-ended; !errors.Is(err, wire.ErrUnauthorized) {
		t.Errorf("its watch ends with %v", err)
	}
}

func TestOneServerAtATimeDeliversAHook(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	var delivered atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		delivered.Add(int64(strings.Count(string(must.Get(io.ReadAll(r.Body))), `"noted"`)))
	}))
	defer receiver.Close()
	servers := []*servertest.Server{s.serve(), s.serve(), s.serve()}
	must.Get(servers[0].Client.Create(t.Context(), "shop", api.Settings{}))
	must.Get(servers[0].Client.AddHook(t.Context(), api.HookSettings{Book: "shop", URL: receiver.URL}))
	for i, running := range servers {
		fill(t, must.Get(running.Client.Book(t.Context(), "shop")), 20*i, 20*(i+1))
		eventually(t, "the hook is up to date", func() bool { return must.Get(running.Client.Hooks(t.Context()))[0].Behind == 0 })
		if running.Stop(); delivered.Load() != int64(20*(i+1)) {
			t.Fatalf("%d events were delivered, want %d", delivered.Load(), 20*(i+1))
		}
	}
}

func TestALeaseOutlivesNeitherItsLinkNorItsHolder(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	link, throughLink := s.proxied()
	first, second := must.Get(s.connect(throughLink)).membership, must.Get(s.connect()).membership
	ctx, stop := context.WithCancel(t.Context())
	var working, started atomic.Int32
	work := func(ctx context.Context) error {
		if started.Add(1); working.Add(1) > 1 {
			t.Error("two servers hold one lease")
		}
		<-ctx.Done()
		working.Add(-1)
		return nil
	}
	var servers sync.WaitGroup
	servers.Go(func() { _ = first.Alone(ctx, "job", work) })
	eventually(t, "the first server works", func() bool { return started.Load() == 1 })
	servers.Go(func() { _ = second.Alone(ctx, "job", work) })
	link.Cut(true)
	eventually(t, "the second takes over", func() bool { return started.Load() == 2 })
	stop()
	servers.Wait()
}

// post sends so many events to the book shop under an Idempotency-Key, and returns the status.
func post(t *testing.T, running *servertest.Server, key string, events int) int {
	t.Helper()
	body := strings.Repeat(`{"subject":"s","type":"noted"}`+"\n", events)
	request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodPost, running.URL+"/v1/books/shop/events", strings.NewReader(body)))
	request.Header.Set("Idempotency-Key", key)
	response, err := http.DefaultClient.Do(request)
	must.Pass(t, err)
	must.Pass(t, response.Body.Close())
	return response.StatusCode
}

func TestClaimsFollowTheHorizonOnEveryServer(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	here, there, onlooker := s.serve(), s.serve(), s.join()
	b := must.Get(here.Client.Create(t.Context(), "shop", api.Settings{Horizon: new(must.Get(horizon.Outliving(time.Second / 4)))}))
	claims := must.Get(onlooker.book(t, "shop").Claims(false))
	if status := post(t, here, "key", 2); status != http.StatusOK {
		t.Fatalf("the first call gets %d", status)
	}
	eventually(t, "the claim and the keys are gone", func() bool {
		return must.Get(claims.Info(t.Context())).Events == 0 && must.Get(b.Info(t.Context())).KeysHeld == 0
	})

	must.Pass(t, b.Alter(t.Context(), api.Settings{Horizon: new(horizon.Never())}))
	if info := must.Get(claims.Info(t.Context())); info.Horizon.IsBounded() || info.Retain != 0 {
		t.Errorf("the claims are still forgotten: %+v", info)
	}
	got := []int{post(t, there, "key", 3), post(t, here, "key", 3), post(t, here, "key", 4)}
	if want := []int{http.StatusOK, http.StatusOK, http.StatusUnprocessableEntity}; !slices.Equal(got, want) {
		t.Errorf("a new call, its resend and a longer one get %d, want %d", got, want)
	}
	if count := must.Get(b.Count(t.Context(), api.Query{})).Count; count != 5 {
		t.Errorf("the book has %d events, want 5", count)
	}
}

func TestAnIdempotencyKeyHoldsAcrossServers(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	servers := []*servertest.Server{s.serve(), s.serve(), s.serve()}
	b := must.Get(servers[0].Client.Create(t.Context(), "shop", api.Settings{}))
	var want atomic.Int64
	for round := range 20 {
		var senders sync.WaitGroup
		var accepted atomic.Int32
		for i, running := range servers {
			senders.Go(func() {
				if status := post(t, running, fmt.Sprint("same", round), 2); status != http.StatusOK {
					t.Errorf("the same call gets %d", status)
				}
				if post(t, running, fmt.Sprint("other", round), 2+i) == http.StatusOK {
					accepted.Add(1)
					want.Add(int64(2 + 2 + i))
				}
			})
		}
		if senders.Wait(); accepted.Load() != 1 {
			t.Errorf("%d different calls were accepted under one key", accepted.Load())
		}
	}
	if got := must.Get(b.Count(t.Context(), api.Query{})).Count; got != want.Load() {
		t.Errorf("the book has %d events, want %d", got, want.Load())
	}
}

func TestAStoreMovesInAndOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	backUp := func(store api.Store) api.Archive {
		archive := backup.Directory{FS: vfs.OS, Path: t.TempDir()}
		must.Get(backup.Take(t.Context(), must.Get(replica.Of(store)), archive, backup.Options{}))
		return archive
	}
	single := storetest.Open(t, t.TempDir(), engine.Options{BlockRows: 64})
	fill(t, must.Get(single.Create(t.Context(), "shop", api.Settings{})), 0, 208)
	last := must.Get(single.Create(t.Context(), "till", api.Settings{}))
	fill(t, last, 0, 16)
	base := []string{"KV_daybook_leases", "daybook_books", "ready"}
	// The mishap comes when the first book is in the cluster.
	load := func(mishap func() error) error {
		o := must.Get(s.connect())
		_, err := backup.Feed(t.Context(), backUp(single), 0, func(catalog []byte, fetch func(string) ([]byte, error)) error {
			return engine.Load(t.Context(), o.dir, o.engine, o.membership, catalog, func(name string) ([]byte, error) {
				if mishap != nil && len(s.streams()) > len(base) {
					return nil, mishap()
				}
				return fetch(name)
			})
		})
		return err
	}
	if err := load(func() error { return io.ErrUnexpectedEOF }); !errors.Is(err, io.ErrUnexpectedEOF) || !slices.Equal(s.streams(), base) || len(files(s.bucket, "")) > 0 {
		t.Errorf("a load that fails gives %v, and leaves %v and %d objects", err, s.streams(), len(files(s.bucket, "")))
	}
	var dying sync.WaitGroup
	dying.Go(func() { _ = load(func() error { runtime.Goexit(); return nil }) })
	dying.Wait()
	abandoned := len(files(s.bucket, "/data"))
	must.Pass(t, load(nil))
	if blocks := len(files(s.bucket, "/data")); abandoned == 0 || blocks != abandoned+1 || len(s.streams()) != len(base)+2 {
		t.Errorf("after a load that died with %d blocks, the next leaves %d, and %v", abandoned, blocks, s.streams())
	}
	if err := load(nil); !errors.Is(err, api.ErrExists) {
		t.Errorf("a second load gives %v", err)
	}

	running := s.serve()
	b := must.Get(running.Client.Book(t.Context(), "shop"))
	fill(t, b, 0, 304)
	must.Pass(t, b.Promote(t.Context()))
	must.Get(s.join().book(t, "shop").Append(t.Context(), api.Event{
		Type: "paid", Key: "k304", Data: []byte(`{"n":304}`), Moves: []api.Move{{From: "world/bank", To: "till", Asset: "EUR", Amount: 1}},
	}))

	dir, cold := t.TempDir(), s.join()
	must.Get(backup.Restore(t.Context(), backUp(servertest.Start(t, cold.Store, server.Options{}).Client), 0, dir, engine.Options{}))
	if cached := len(files(cold.dir, "/data")); cached > 0 {
		t.Errorf("a backup has put %d blocks into the cache", cached)
	}
	out := must.Get(storetest.Open(t, dir, engine.Options{}).Open("shop"))
	fill(t, out, 0, 304)
	expectNumbered(t, out, 305)
}

func TestAWrongSetUpIsRefused(t *testing.T) {
	t.Parallel()
	s, unsynced := newSite(t, natstest.Options{}), newSite(t, natstest.Options{Unsynced: true})
	checked := func(at *site, user string) func(*settings) {
		return func(o *settings) { o.cluster.Unsynced, o.cluster.System.URLs = false, at.nats.URLs(user) }
	}
	m := s.join(checked(s, natstest.System))
	single := t.TempDir()
	must.Pass(t, storetest.Open(t, single, engine.Options{}).Close())
	failure := func(_ *member, err error) error { return err }
	for want, err := range map[string]error{
		"sync_interval: always":  failure(unsynced.tryJoin(checked(unsynced, natstest.System))),
		"in the system account":  failure(s.tryJoin(checked(s, natstest.User))),
		"uthorization":           failure(s.tryJoin(func(o *settings) { o.cluster.NATS.URLs = s.nats.URLs("daybook:wrong-secret") })),
		"URLs like":              failure(s.tryJoin(func(o *settings) { o.cluster.NATS.URLs = s.nats.URLs("daybook:%zz-secret") })),
		"not the bucket":         failure(s.tryJoin(func(o *settings) { o.cluster.Bucket = must.Get(bucket.Open(t.Context(), "file://"+t.TempDir())) })),
		"NATS does not know":     failure(unsynced.tryJoin(func(o *settings) { o.cluster.Bucket = must.Get(bucket.Open(t.Context(), "file://"+s.bucket)) })),
		"a directory of its own": failure(s.tryJoin(func(o *settings) { o.dir = single })),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "-secret") {
			t.Errorf("got %v, want an error with %q and no password", err, want)
		}
	}
	m.leave()
	if _, err := local.Open(t.Context(), m.dir, engine.Options{Create: true}); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("a cache opens as a store with %v", err)
	}
}

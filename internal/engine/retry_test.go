package engine_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/replica"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/vfs/crashfs"
)

var retrySeeds = flag.Uint64("seeds", 8, "how many seeds TestNoKeyIsMissedWhileBlocksChange runs")

const (
	retryWindow = time.Hour
	// A round takes one window, so a key is held for so many more, and forgotten soon after.
	roundsHeld = 2
)

// A retrier writes to a store that is opened again for each round, and retries what it has written.
type retrier struct {
	t       *testing.T
	clock   atomic.Int64
	retains bool
	imports bool // without their keys, only the horizon decides which blocks an atlas covers
	store   *local.Store
	book    *local.Book
	other   *local.Store

	mu    sync.Mutex
	round int
	keys  int
	sent  []sentEvent
}

type sentEvent struct {
	api.Event
	id    id.ID
	round int
}

// The simulations make an atlas inside the call that needs it. Here it is made
// while other goroutines append, seal, merge, erase, expire and sync.
func TestNoKeyIsMissedWhileBlocksChange(t *testing.T) {
	for seed := range *retrySeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			w, disk := &retrier{t: t, retains: seed%2 == 1, imports: seed%4 < 2}, crashfs.New(seed)
			for ; w.round < 12 && !t.Failed(); w.round++ {
				options := w.options(r)
				options.FS = disk
				w.open(options)
				var workers sync.WaitGroup
				for _, work := range []func(*rand.Rand){w.write, w.write, w.maintain} {
					own := rand.New(rand.NewPCG(r.Uint64(), 2))
					workers.Go(func() { work(own) })
				}
				workers.Wait()
				for _, e := range w.held() {
					w.retry(e)
				}
				w.importAgain()
				succeed(t, w.store.Close())
			}
		})
	}
}

func (w *retrier) options(r *rand.Rand) engine.Options {
	elapsed := func() time.Duration { return time.Duration(w.clock.Load()) }
	return engine.Options{
		BlockRows: []int{8, 30, 200}[r.IntN(3)], KeyProbes: 1 + r.IntN(100), Elapsed: elapsed,
		Now: func() time.Time { return time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(elapsed()) },
	}
}

func (w *retrier) open(options engine.Options) {
	settings := api.Settings{Horizon: new(must.Get(horizon.Outliving(retryWindow)))}
	if w.retains {
		settings.Retain = new(retryWindow)
	}
	w.store = storetest.Open(w.t, "store", options)
	w.book = storetest.Book(w.t, w.store, "shop", settings)
	if w.other == nil {
		w.other = must.Get(replica.Clone(w.t.Context(), must.Get(replica.Of(w.store)), "other", options))
		w.t.Cleanup(func() { succeed(w.t, w.other.Close()) })
	}
}

func (w *retrier) check(err error) {
	if err != nil {
		w.t.Errorf("round %d: %v", w.round, err)
	}
}

// fresh returns events with new keys, which take each form that a block's key column has.
func (w *retrier) fresh(r *rand.Rand) []api.Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	events := make([]api.Event, 1+r.IntN(6))
	for i := range events {
		w.keys++
		form := []string{"k%d", "%032x", "till-%d/%[1]d", "%b of mine"}[w.round%4]
		events[i] = api.Event{Subject: fmt.Sprint("s", r.IntN(100)), Type: "t", Key: fmt.Sprintf(form, w.keys), Data: fmt.Appendf(nil, `{"n":%d}`, w.keys)}
	}
	return events
}

// apply appends new events to a book, and returns them with their ids.
func (w *retrier) apply(book api.Book, events []api.Event) (sent []sentEvent) {
	results, err := book.Append(w.t.Context(), events...)
	w.check(err)
	for i, result := range results {
		if result.Verdict != api.Applied {
			w.t.Errorf("round %d: the new key %q is %s", w.round, events[i].Key, result.Verdict)
		}
		sent = append(sent, sentEvent{events[i], result.ID, w.round})
	}
	return sent
}

func (w *retrier) remember(sent []sentEvent) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent = append(w.sent, sent...)
}

// held returns the events whose keys the book must still know.
func (w *retrier) held() []sentEvent {
	w.mu.Lock()
	defer w.mu.Unlock()
	if first := slices.IndexFunc(w.sent, func(e sentEvent) bool { return e.round >= w.round-roundsHeld }); first >= 0 {
		return w.sent[first:]
	}
	return nil
}

func (w *retrier) retry(e sentEvent) {
	results, err := w.book.Append(w.t.Context(), e.Event)
	if err != nil || results[0].Verdict != api.Replayed || results[0].ID != e.id {
		w.t.Errorf("round %d: the key %q of round %d gave %v and %v, want a replay of %s", w.round, e.Key, e.round, results, err, e.id)
	}
}

func (w *retrier) write(r *rand.Rand) {
	for range 12 {
		events := w.fresh(r)
		if r.IntN(3) == 0 {
			if _, err := w.book.Append(w.t.Context(), append(events, api.Event{})...); err == nil {
				w.t.Error("an event without a type was accepted")
			}
		}
		w.remember(w.apply(w.book, events))
		held := w.held()
		for range min(len(held), 5) {
			w.retry(held[r.IntN(len(held))])
		}
	}
}

func (w *retrier) maintain(r *rand.Rand) {
	ctx := w.t.Context()
	steps := []func(){
		func() { w.clock.Add(int64(retryWindow)) },
		func() { w.check(w.book.Compact(ctx)) },
		func() { w.importRound(w.round, 5) },
		func() {
			if _, err := w.book.Erase(ctx, fmt.Sprint("s", r.IntN(100))); !errors.Is(err, api.ErrNotFound) {
				w.check(err)
			}
		},
		func() {
			sent := w.apply(must.Get(w.other.Open("shop")), w.fresh(r))
			w.check(errorOf(replica.Sync(ctx, must.Get(replica.Of(w.store)), must.Get(replica.Of(w.other)), api.SyncOptions{})))
			w.remember(sent)
		},
	}
	for _, i := range r.Perm(len(steps)) {
		steps[i]()
	}
}

// importRound imports rows without keys, for which the import makes some that outlast the window.
func (w *retrier) importRound(round int, wantApplied int64) {
	if !w.imports {
		return
	}
	var file strings.Builder
	for i := range 5 {
		fmt.Fprintf(&file, `{"subject":"imported","type":"t","at":"2026-01-01T00:%02d:%02dZ"}`+"\n", round, i)
	}
	summary, err := w.store.Import(w.t.Context(), "shop", strings.NewReader(file.String()), api.ImportOptions{Name: "rows.jsonl"})
	if err != nil || summary.Applied != wantApplied {
		w.t.Errorf("round %d: the file of round %d gave %+v and %v, want %d applied", w.round, round, summary, err, wantApplied)
	}
}

func (w *retrier) importAgain() {
	for round := w.round; round >= 0 && (!w.retains || round >= w.round-roundsHeld); round-- {
		w.importRound(round, 0)
	}
}

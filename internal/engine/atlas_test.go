package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/storetest"
)

// wantVerdicts appends the events whose keys are the numbers in [from, to), ten a call.
func wantVerdicts(t *testing.T, book api.Book, from, to int, want api.Verdict) {
	t.Helper()
	for ; from < to; from += 10 {
		events := make([]api.Event, 10)
		for i := range events {
			events[i] = api.Event{Subject: "s", Type: "t", Key: fmt.Sprint(from + i)}
		}
		for i, result := range must.Get(book.Append(t.Context(), events...)) {
			if result.Verdict != want {
				t.Fatalf("the key %d is %s, want %s", from+i, result.Verdict, want)
			}
		}
	}
}

func TestOldKeysAreFoundAmongMoreBlocksThanOwnersAndAfterAMerge(t *testing.T) {
	const keys = 2700
	dir := t.TempDir()
	store := storetest.Open(t, dir, engine.Options{BlockRows: 10})
	book := storetest.Book(t, store, "shop", api.Settings{})
	wantVerdicts(t, book, 0, keys, api.Applied)
	succeed(t, book.Compact(t.Context()), store.Close())

	for _, options := range []engine.Options{{KeyProbes: 1, BlockRows: 10}, {KeyProbes: 1, Inline: true}} {
		store = storetest.Open(t, dir, options)
		book = must.Get(store.Open("shop"))
		wantVerdicts(t, book, 0, keys, api.Replayed)
		succeed(t, book.Compact(t.Context()))
		wantVerdicts(t, book, 0, keys, api.Replayed)
		succeed(t, store.Close())
	}
}

func TestOldKeysTakeMemoryOnlyWhileWrittenToAndHeld(t *testing.T) {
	var clock time.Duration
	dir, h := t.TempDir(), must.Get(horizon.Outliving(time.Hour))
	options := engine.Options{KeyProbes: 100, Inline: true, Elapsed: func() time.Duration { return clock }}
	store := storetest.Open(t, dir, options)
	book := storetest.Book(t, store, "shop", api.Settings{Horizon: &h})
	wantVerdicts(t, book, 0, 1000, api.Applied)
	succeed(t, book.Compact(t.Context()), store.Close())

	book = must.Get(storetest.Open(t, dir, options).Open("shop"))
	memory := func() int64 { return must.Get(book.Info(t.Context())).KeyBytes }
	empty := memory()
	wantVerdicts(t, book, 0, 10, api.Replayed)
	afterOne := memory() - empty
	wantVerdicts(t, book, 0, 1000, api.Replayed)
	afterMany := memory() - empty
	clock += h.Length() + time.Hour
	must.Get(book.Append(t.Context(), api.Event{Type: "t"}))
	if forgotten := memory() - empty; afterOne != 0 || afterMany == 0 || afterMany > 4000 || forgotten != 0 {
		t.Errorf("keys take %d bytes after one call, %d after many, and %d once forgotten", afterOne, afterMany, forgotten)
	}
	wantVerdicts(t, book, 0, 1000, api.Applied)
}

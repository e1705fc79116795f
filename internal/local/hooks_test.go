package local_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/storetest"
)

func TestAHookNeedsAWholeAddress(t *testing.T) {
	store := storetest.Open(t, t.TempDir(), engine.Options{})
	storetest.Book(t, store, "orders", api.Settings{})
	for address, valid := range map[string]bool{
		"http://[::1]/x": true, "https://example.com:8443": true,
		"http://example.com:/x": false, "http://example.com:0": false, "http://example.com:65536": false,
	} {
		_, err := store.AddHook(t.Context(), api.HookSettings{Book: "orders", URL: address})
		if valid && err != nil || !valid && !errors.Is(err, api.ErrInvalid) {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestAHookIsBehindByItsChanges(t *testing.T) {
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, store := t.Context(), storetest.Open(t, t.TempDir(), engine.Options{})
	book := storetest.Book(t, store, "orders", api.Settings{})
	check(book.SetProcess(ctx, "stages: [{name: open}]"))
	check(store.AddHook(ctx, api.HookSettings{Book: "orders", URL: "https://example.com", Stages: true}))
	for want := range int64(3) {
		if hooks, err := store.Hooks(ctx); err != nil || hooks[0].Behind != want {
			t.Fatalf("%+v, %v; want it %d behind", hooks, err, want)
		}
		check(book.Append(ctx, api.Event{Type: "placed"}))
		check(book.Recorder.Stream(ctx, true, ""))
	}
}

func TestOldProgressGoesAndEachHookKeepsItsPlace(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, dir := t.Context(), t.TempDir()
	store := storetest.Open(t, dir, engine.Options{})
	idle, busy := &local.Hook{ID: "idle"}, &local.Hook{ID: "busy"}
	check(store.SaveProgress(ctx, idle, local.Progress{Position: 7}))
	notes, err := store.System("deliveries")
	check(err)
	for position := range uint64(3) {
		_, err = notes.Append(ctx, slices.Repeat([]api.Event{{Subject: busy.ID, Type: "progressed", Data: []byte(`{"position":1}`)}}, 20_000)...)
		check(err)
		check(store.SaveProgress(ctx, busy, local.Progress{Position: 100 + position}))
		if info, err := notes.Info(ctx); err != nil || info.Events != 2 {
			t.Fatalf("the book of progress is %+v, %v", info, err)
		}
	}
	check(store.Close())
	store = storetest.Open(t, dir, engine.Options{})
	for hook, want := range map[*local.Hook]uint64{idle: 7, busy: 102} {
		if got, err := store.Progress(ctx, hook); err != nil || got.Position != want {
			t.Errorf("%s is at %+v, %v; want %d", hook.ID, got, err, want)
		}
	}
}

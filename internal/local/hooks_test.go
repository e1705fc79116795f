package local_test

import (
	"errors"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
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

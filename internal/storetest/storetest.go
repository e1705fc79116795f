// Package storetest opens real stores for tests, with the engine's own options.
package storetest

import (
	"errors"
	"iter"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
)

// Open opens or creates a store, and closes it when the test ends.
func Open(t testing.TB, dir string, options engine.Options) *local.Store {
	t.Helper()
	options.Create = true
	store, err := local.Open(t.Context(), dir, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := store.Close(); err != nil && !errors.Is(err, api.ErrClosed) {
			t.Error(err)
		}
	})
	return store
}

// Book opens a book, creating it with the settings if it is missing.
func Book(t testing.TB, store *local.Store, name string, settings api.Settings) *local.Book {
	t.Helper()
	b, err := store.Ensure(name, settings)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// Collect reads a whole list.
func Collect[T any](t testing.TB, list iter.Seq2[T, error]) []T {
	t.Helper()
	all, err := lists.Collect(list)
	must.Pass(t, err)
	return all
}

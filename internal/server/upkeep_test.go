package server_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
)

func TestRetentionNeedsNoRequest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	store := storetest.Open(t, dir, engine.Options{})
	book := storetest.Book(t, store, "logs", api.Settings{Retain: new(time.Second), Horizon: new(must.Get(horizon.Outliving(time.Second / 4)))})
	must.Get(book.Append(t.Context(), api.Event{Type: "noted"}))
	must.Pass(t, book.Compact(t.Context()))
	must.Pass(t, store.Close())

	servertest.Start(t, storetest.Open(t, dir, engine.Options{}), server.Options{})
	for start := time.Now(); len(must.Get(filepath.Glob(filepath.Join(dir, "books/logs/blocks/*")))) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			t.Fatal("the block is still there")
		}
	}
}

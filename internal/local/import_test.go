package local_test

import (
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/storetest"
)

func TestAnImportLeavesLittleToReplay(t *testing.T) {
	for events, blocks := range map[int]int{10: 0, 2000: 1} {
		dir, file := t.TempDir(), strings.Repeat(`{"subject":"s","type":"t","at":"2026-01-01T00:00:00Z"}`+"\n", events)
		store := storetest.Open(t, dir, engine.Options{})
		must.Get(store.Import(t.Context(), "orders", strings.NewReader(file), api.ImportOptions{}))
		must.Pass(t, store.Close())
		info := must.Get(storetest.Book(t, storetest.Open(t, dir, engine.Options{}), "orders", api.Settings{}).Info(t.Context()))
		if info.Events != int64(events) || info.Blocks != blocks {
			t.Errorf("%d imported events are %d in %d blocks, want %d blocks", events, info.Events, info.Blocks, blocks)
		}
	}
}

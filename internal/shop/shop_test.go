//go:build !race

// A shop runs on one goroutine, and its week of history is slow under the race detector.

package shop

import (
	"slices"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/storetest"
)

func TestAShopThatIsOpenedAgainGoesOnWhereItStopped(t *testing.T) {
	store, start := storetest.Open(t, t.TempDir(), engine.Options{}), time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
	end := start.Add(10 * time.Minute)
	var latest [2][]string
	for i, name := range []string{"steady", "restarted"} {
		book := storetest.Book(t, store, name, api.Settings{})
		s, err := Open(t.Context(), book, start)
		if err != nil {
			t.Fatal(err)
		}
		if name == "steady" {
			err = s.Advance(t.Context(), end)
		} else {
			_, err = Open(t.Context(), book, end)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range storetest.Collect(t, book.Events(t.Context(), api.Query{Since: start.Add(-time.Minute)})) {
			if e.At.After(end) {
				t.Errorf("%s is postdated", e.Key)
			}
			latest[i] = append(latest[i], e.Key)
		}
		slices.Sort(latest[i])
		board, err := book.Board(t.Context(), api.Clocks{Now: end})
		if err != nil {
			t.Fatal(err)
		}
		for _, stage := range board.Stages {
			if stage.Reached == 0 {
				t.Errorf("no order is %s", stage.Name)
			}
		}
	}
	if n := len(latest[0]); n < 100 || n > 600 || !slices.Equal(latest[0], latest[1]) {
		t.Errorf("%d events when steady, and %d after a restart", n, len(latest[1]))
	}
}

func TestNoOrderOutlastsTheLongest(t *testing.T) {
	for slot := range int64(20_000) {
		if events := order(slot); events != nil && events[len(events)-1].At.Sub(events[0].At) > longestOrder {
			t.Fatalf("the order of slot %d does", slot)
		}
	}
}

package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/storetest"
)

// numberedEvents returns payments whose data changes its shape after a block's columns have been planned.
func numberedEvents(from, to int, note string) []api.Event {
	events := make([]api.Event, 0, to-from)
	for n := from; n < to; n++ {
		events = append(events, api.Event{
			Subject: fmt.Sprint("s", n%5000), Type: "paid", Key: fmt.Sprintf("till-%d/%d", n%7, n),
			Data:  fmt.Appendf(nil, `{"field%d":%d,"note":"%s"}`, n/10_000, n, note),
			Moves: []api.Move{{From: "world/bank", To: fmt.Sprint("a", n%3), Asset: "EUR", Amount: int64(1 + n)}},
		})
	}
	return events
}

// These sizes are the least at which heads and builders hand on their memory, and an atlas has two slices.
func TestRefusedCallsLeaveNoTraceInLargeBlocks(t *testing.T) {
	const total, call = 170_000, 2500
	ctx, dir, r := t.Context(), t.TempDir(), rand.New(rand.NewPCG(1, 2))
	options := engine.Options{BlockRows: 1 << 16, KeyProbes: 1}
	store := storetest.Open(t, dir, options)
	book := storetest.Book(t, store, "shop", api.Settings{})
	overdraft := api.Event{Type: "paid", Key: "overdraft", Moves: []api.Move{{From: "empty", To: "a0", Asset: "EUR", Amount: 1}}}
	for from := 0; from < total; from += call {
		if _, err := book.Append(ctx, append(numberedEvents(from, from+r.IntN(call/4), "refused"), overdraft)...); err == nil {
			t.Fatal("an overdraft was accepted")
		}
		must.Get(book.Append(ctx, numberedEvents(from, from+call, "kept")...))
	}
	succeed(t, book.Compact(ctx), store.Close())

	// A replay is the stored event compared with the given one, field by field.
	book = must.Get(storetest.Open(t, dir, options).Open("shop"))
	for from := 0; from < total; from += call {
		for i, result := range must.Get(book.AppendEach(ctx, numberedEvents(from, from+call, "kept")...)) {
			if result.Verdict != api.Replayed {
				t.Fatalf("the event %d is %s: %s", from+i, result.Verdict, result.Detail)
			}
		}
	}
	if events := must.Get(book.Info(ctx)).Events; events != total {
		t.Errorf("the book has %d events, want %d", events, total)
	}
	want := -int64(total) * (total + 1) / 2
	if got := must.Get(book.Balances(ctx, "world/bank", api.Clocks{})); len(got) != 1 || got[0].Balance != want {
		t.Errorf("the bank has %v, want %d", got, want)
	}
}

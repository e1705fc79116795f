package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/daybook/daybook"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
)

func TestExpiredHoldsAreReleasedOnce(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	must := func(_ any, err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	served := servertest.Start(t, storetest.Open(t, t.TempDir(), engine.Options{}), server.Options{})
	book, err := served.Client.Create(ctx, "holds", daybook.Settings{})
	must(nil, err)
	definition, err := os.ReadFile("holds.yaml")
	must(nil, err)
	must(book.SetProcess(ctx, string(definition)))
	must(book.Append(ctx, daybook.Event{Type: "funded", Key: "funds", Moves: []daybook.Move{{From: "world/bank", To: "wallet", Asset: "EUR", Amount: 1000}}}))
	place := func(subject string, lasts time.Duration) daybook.Event {
		return daybook.Event{
			Subject: subject, Type: "held", Key: "hold/" + subject,
			Data:  fmt.Appendf(nil, `{"account":"wallet","asset":"EUR","amount":100,"expires":%q}`, time.Now().Add(lasts).Format(time.RFC3339Nano)),
			Moves: []daybook.Move{{From: "wallet", To: "holds/" + subject, Asset: "EUR", Amount: 100}},
		}
	}
	must(book.Append(ctx, place("overnight", -time.Hour), place("open", time.Hour)))

	released := make(chan string, 100)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()
	for range 3 {
		workers.Go(func() {
			if err := work(ctx, book, func(subject string) { released <- subject }); ctx.Err() == nil {
				t.Errorf("a worker stopped: %v", err)
			}
		})
	}
	expect := func(want string) {
		t.Helper()
		select {
		case got := <-released:
			if got != want {
				t.Fatalf("released %s, want %s", got, want)
			}
		case <-ctx.Done():
			t.Fatalf("%s was not released", want)
		}
	}
	expect("overnight")
	must(book.Append(ctx, place("taken", 50*time.Millisecond), place("brief", 200*time.Millisecond), daybook.Event{
		Subject: "taken", Type: "captured", Key: "capture/taken", Moves: []daybook.Move{{From: "holds/taken", To: "shop", Asset: "EUR", Amount: 100}},
	}))
	expect("brief")

	// A worker that hears of a hold again, or too late, moves nothing.
	for _, subject := range []string{"brief", "taken", "open"} {
		must(nil, release(ctx, book, subject, func(string) { t.Errorf("%s was released", subject) }))
	}
	balances, err := book.Balances(ctx, "", daybook.Clocks{})
	want := []daybook.Balance{{Account: "holds/open", Balance: 100}, {Account: "shop", Balance: 100}, {Account: "wallet", Balance: 800}, {Account: "world/bank", Balance: -1000}}
	for i := range want {
		want[i].Asset = "EUR"
	}
	if err != nil || !slices.Equal(balances, want) || len(released) > 0 {
		t.Errorf("balances are %v, %v", balances, err)
	}
}

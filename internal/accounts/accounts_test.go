package accounts_test

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/vfs/crashfs"
)

func day(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }

func moved(on int, from, to, asset string, amount int64) api.Event {
	return api.Event{Type: "moved", At: day(on), Key: fmt.Sprint(on), Moves: []api.Move{{From: from, To: to, Asset: asset, Amount: amount}}}
}

// eachLayout runs a test on events in the head, spread over blocks, and in one block.
func eachLayout(t *testing.T, events []api.Event, test func(api.Book, []api.Result)) {
	for _, blockRows := range []int{0, 2} {
		book := storetest.Book(t, storetest.Open(t, "store", engine.Options{FS: crashfs.New(1), BlockRows: blockRows}), "money", api.Settings{})
		results, err := book.Append(t.Context(), events...)
		if err != nil {
			t.Fatal(err)
		}
		test(book, results)
		if err := book.Compact(t.Context()); err != nil {
			t.Fatal(err)
		}
		test(book, results)
	}
}

var history = []api.Event{
	moved(2, "world/card", "escrow/ord-1", "EUR", 100),
	moved(3, "world/card", "escrow/ord-17", "EUR", 50),
	moved(4, "world/card", "escrow/ord-1", "GBP", 7),
	moved(1, "escrow/ord-1", "escrow/ord-1/fee", "EUR", 30), // backdated
	moved(5, "escrow/ord-17", "world/card", "EUR", 50),
}

func TestBalances(t *testing.T) {
	eachLayout(t, history, func(book api.Book, results []api.Result) {
		for _, c := range []struct {
			prefix string
			clocks api.Clocks
			want   string
		}{
			{"world", api.Clocks{}, "[{world/card EUR -100} {world/card GBP -7}]"},
			{"escrow/ord-1", api.Clocks{AsOf: day(3)}, "[{escrow/ord-1 EUR 70} {escrow/ord-1/fee EUR 30}]"},
			{"escrow/ord-17", api.Clocks{AsOf: day(3)}, "[{escrow/ord-17 EUR 50}]"},
			{"escrow/ord-17", api.Clocks{AsOf: day(3).Add(-1)}, "[]"},
			{"escrow/ord-17", api.Clocks{}, "[]"},
			{"esc", api.Clocks{}, "[]"},
			{"", api.Clocks{AsOf: day(1)}, "[{escrow/ord-1 EUR -30} {escrow/ord-1/fee EUR 30}]"},
			{"escrow", api.Clocks{KnownAt: api.Bound{ID: results[1].ID}}, "[{escrow/ord-1 EUR 100}]"},
			{"", api.Clocks{AsOf: day(1), KnownAt: api.Bound{ID: results[3].ID}}, "[]"},
			{"", api.Clocks{AsOf: day(1).AddDate(-900, 0, 0)}, "[]"},
			{"world", api.Clocks{AsOf: day(1).AddDate(900, 0, 0)}, "[{world/card EUR -100} {world/card GBP -7}]"},
		} {
			if got, err := book.Balances(t.Context(), c.prefix, c.clocks); err != nil || fmt.Sprint(got) != c.want {
				t.Errorf("%q at %+v: got %v, %v; want %s", c.prefix, c.clocks, got, err, c.want)
			}
		}
		foreign := api.Bound{ID: id.ID{Brand: id.Brand{'U', 'S', 'R'}, N: 1}}
		if _, err := book.Balances(t.Context(), "", api.Clocks{KnownAt: foreign}); !errors.Is(err, api.ErrInvalid) {
			t.Errorf("an id of another brand gave %v", err)
		}
	})
}

func TestAPastBalanceThatDoesNotFitIsRefused(t *testing.T) {
	eachLayout(t, []api.Event{
		moved(1, "world/a", "vault", "EUR", math.MaxInt64),
		moved(3, "vault", "world/a", "EUR", math.MaxInt64),
		moved(2, "world/b", "vault", "EUR", math.MaxInt64),
	}, func(book api.Book, _ []api.Result) {
		if got, err := book.Balances(t.Context(), "vault", api.Clocks{AsOf: day(2)}); !errors.Is(err, api.ErrTooLarge) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestAStatementRunsInIDOrderWithABalanceForEachAsset(t *testing.T) {
	eachLayout(t, history, func(book api.Book, _ []api.Result) {
		got := ""
		for _, e := range storetest.Collect(t, book.Statement(t.Context(), "escrow/ord-1")) {
			got += fmt.Sprintln(e.Other, e.Asset, e.Amount, e.Balance)
		}
		if want := "world/card EUR 100 100\nworld/card GBP 7 7\nescrow/ord-1/fee EUR -30 70\n"; got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
		for _, account := range []string{"escrow", "", `x" or type == "moved`, "\xff"} {
			if entries := storetest.Collect(t, book.Statement(t.Context(), account)); len(entries) > 0 {
				t.Errorf("%q has the entries %v", account, entries)
			}
		}
	})
}

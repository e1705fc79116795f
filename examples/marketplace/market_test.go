package main

import (
	"errors"
	"fmt"
	"testing"

	"github.com/daybook/daybook"
)

func Example() {
	main()
	// Output:
	// deposit 50.00: done
	// pay 40.00: done
	// pay it again: done
	// pay 900.00: insufficient
	// refund 10.00: done
	// release 30.00: done
	// refund 30.01: conflict
	// fees 150
	// wallet/buyer 2000
	// wallet/seller 2850
	// world/bank -5000
}

var order = Order{ID: "ord-1", Buyer: "buyer", Seller: "seller", Price: 1000}

// paidMarket has the order in escrow, and a seller who could afford any refund.
func paidMarket(t *testing.T) *Market {
	ctx := t.Context()
	store, err := daybook.Open(ctx, t.TempDir(), daybook.Options{Create: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { want(t, store.Close(), "") })
	m, err := OpenMarket(ctx, store)
	want(t, err, "")
	want(t, errors.Join(m.Deposit(ctx, "1", "buyer", 1000), m.Deposit(ctx, "2", "seller", 50_000), m.Pay(ctx, order)), "")
	return m
}

// want checks for a refusal, or for success if the verdict is empty.
func want(t *testing.T, err error, verdict daybook.Verdict) {
	t.Helper()
	if refusal, ok := errors.AsType[*daybook.Refusal](err); ok && refusal.Verdict != verdict || !ok && (err != nil || verdict != "") {
		t.Fatalf("got %v, want the verdict %q", err, verdict)
	}
}

func wantBalances(t *testing.T, m *Market, want string) {
	t.Helper()
	if got, err := m.book.Balances(t.Context(), "wallet", daybook.Clocks{}); err != nil || fmt.Sprint(got) != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}

func TestRacingRefundsNeverExceedThePayment(t *testing.T) {
	ctx, m := t.Context(), paidMarket(t)
	want(t, m.Release(ctx, order, 1000), "")
	answers := make(chan error)
	for i := range 40 {
		go func() { answers <- m.RefundFromSeller(ctx, fmt.Sprint("claim-", i/2), order, 300) }() // each is sent twice
	}
	for range 40 {
		if err := <-answers; err != nil {
			want(t, err, daybook.Conflict)
		}
	}
	wantBalances(t, m, "[{wallet/buyer EUR 900} {wallet/seller EUR 50050}]")

	want(t, m.RefundFromSeller(ctx, "rest", order, 100), "")
	if story, err := m.book.Show(ctx, order.ID, daybook.Clocks{}); err != nil || fmt.Sprint(story.Current) != "[refunded]" {
		t.Errorf("the order is in %v, %v", story.Current, err)
	}
}

func TestEscrowIsReleasedWholeAndOnce(t *testing.T) {
	ctx, m := t.Context(), paidMarket(t)
	want(t, m.RefundFromSeller(ctx, "early", order, 1), daybook.Conflict)
	want(t, m.Refund(ctx, "claim", order, 200), "")
	want(t, m.Refund(ctx, "claim", order, 201), daybook.KeyReused)
	want(t, m.Release(ctx, order, 1000), daybook.Conflict)
	want(t, m.Release(ctx, order, 799), daybook.Conflict)
	want(t, m.Release(ctx, order, 800), "")
	want(t, m.Release(ctx, order, 800), "")
	want(t, m.Refund(ctx, "claim", order, 200), "")
	want(t, m.Refund(ctx, "late", order, 1), daybook.Conflict)
	wantBalances(t, m, "[{wallet/buyer EUR 200} {wallet/seller EUR 50760}]")
}

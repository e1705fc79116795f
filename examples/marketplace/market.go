package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"

	"github.com/daybook/daybook"
)

//go:embed orders.yaml
var process string

const feePercent = 5

// A Market keeps wallets and escrow in one book. It holds no lock and reads no
// balance before it writes: the book decides. Every method may be retried.
type Market struct{ book daybook.Book }

// An Order is a sale. Its price is in euro cents, as all amounts are.
type Order struct {
	ID, Buyer, Seller string
	Price             int64
}

// OpenMarket opens the market's book, creating it the first time.
func OpenMarket(ctx context.Context, store daybook.Store) (*Market, error) {
	book, err := store.Create(ctx, "market", daybook.Settings{})
	if errors.Is(err, daybook.ErrExists) {
		book, err = store.Book(ctx, "market")
	}
	if err != nil {
		return nil, err
	}
	_, err = book.SetProcess(ctx, process)
	return &Market{book}, err
}

// Names are escaped so that one with a slash cannot reach under another.
func wallet(owner string) string { return "wallet/" + url.PathEscape(owner) }
func (o Order) escrow() string   { return "escrow/" + url.PathEscape(o.ID) }

func euros(from, to string, cents int64) daybook.Move {
	return daybook.Move{From: from, To: to, Asset: "EUR", Amount: cents}
}

func (m *Market) record(ctx context.Context, event daybook.Event, moves ...daybook.Move) error {
	event.Moves = moves
	_, err := m.book.Append(ctx, event)
	return err
}

// Deposit fills a wallet, once for each of the bank's references.
func (m *Market) Deposit(ctx context.Context, reference, owner string, cents int64) error {
	event := daybook.Event{Subject: wallet(owner), Type: "deposited", Key: "deposit/" + reference}
	return m.record(ctx, event, euros("world/bank", wallet(owner), cents))
}

// Pay moves the price from the buyer's wallet into escrow.
func (m *Market) Pay(ctx context.Context, o Order) error {
	event := daybook.Event{Subject: o.ID, Type: "paid", Key: "pay/" + o.ID, Data: fmt.Appendf(nil, `{"paid":%d}`, o.Price)}
	return m.record(ctx, event, euros(wallet(o.Buyer), o.escrow(), o.Price))
}

// Release gives the seller all that is left in escrow, less the fee. It is
// refused if that is no longer the given amount, as after another refund.
func (m *Market) Release(ctx context.Context, o Order, cents int64) error {
	moves := []daybook.Move{euros(o.escrow(), wallet(o.Seller), cents)}
	if fee := cents / (100 / feePercent); fee > 0 {
		moves = append(moves, euros(wallet(o.Seller), "fees", fee))
	}
	return m.record(ctx, daybook.Event{Subject: o.ID, Type: "released", Key: "release/" + o.ID}, moves...)
}

// Refund pays the buyer back from escrow, once for each reference.
func (m *Market) Refund(ctx context.Context, reference string, o Order, cents int64) error {
	return m.record(ctx, refund(reference, o, cents), euros(o.escrow(), wallet(o.Buyer), cents))
}

// RefundFromSeller pays the buyer back after the release.
func (m *Market) RefundFromSeller(ctx context.Context, reference string, o Order, cents int64) error {
	event := refund(reference, o, cents)
	event.If = `seen("released")`
	return m.record(ctx, event, euros(wallet(o.Seller), wallet(o.Buyer), cents))
}

func refund(reference string, o Order, cents int64) daybook.Event {
	return daybook.Event{Subject: o.ID, Type: "refunded", Key: "refund/" + reference, Data: fmt.Appendf(nil, `{"refunded":%d}`, cents)}
}

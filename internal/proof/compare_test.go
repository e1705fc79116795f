package proof

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/reference"
)

// matches reports whether an event is the entry's, in all that is known of it.
func (e *entry) matches(got *api.Event) bool {
	if old := e.read; old != nil {
		return got.ID == old.ID && got.Subject == old.Subject && got.Type == old.Type && got.At.Equal(old.At) &&
			got.Actor == old.Actor && got.Key == old.Key && slices.Equal(got.Moves, old.Moves) &&
			(bytes.Equal(got.Data, old.Data) || reference.SameJSON(got.Data, old.Data))
	}
	want := e.Event
	want.ID, want.Subject = got.ID.String(), cmp.Or(want.Subject, got.ID.String())
	if want.At.IsZero() {
		want.At = got.At
	}
	if e.imported {
		want.Key = got.Key
	}
	acknowledged := e.ack.ID.IsZero() || e.ack.ID == got.ID && e.ack.Subject == got.Subject
	return acknowledged && reference.SameJSON(reference.JSON(want), reference.JSON(got))
}

// compareEvents checks that a book lists the model's events and no others, and learns their ids.
func (m *model) compareEvents(events []api.Event) error {
	if len(events) != len(m.entries) {
		return wrongf("the book has %d events, want %d", len(events), len(m.entries))
	}
	for i, e := range m.entries {
		got := &events[i]
		if !e.matches(got) {
			return wrongf("event %d is %s, want %s, acknowledged as %+v", i, reference.JSON(got), reference.JSON(e.Event), e.ack)
		}
		if i > 0 && got.ID.N <= events[i-1].ID.N {
			return wrongf("the id %s follows %s", got.ID, events[i-1].ID)
		}
		e.read, e.ack = got, api.Result{ID: got.ID, Subject: got.Subject}
	}
	return nil
}

// compare checks a book's events, counts and money, with questions picked by chance.
func (m *model) compare(ctx context.Context, book api.Book, rng *rand.Rand) error {
	events, err := lists.Collect(book.Events(ctx, api.Query{}))
	if err != nil {
		return err
	}
	if err := m.compareEvents(events); err != nil {
		return err
	}
	if err := m.compareInfo(ctx, book); err != nil {
		return err
	}
	if err := m.compareBalances(ctx, book, "", api.Clocks{}); err != nil || len(events) == 0 {
		return err
	}
	var clocks api.Clocks
	if rng.IntN(3) > 0 {
		clocks.AsOf = pick(rng, events...).At.Add(time.Duration(rng.IntN(3) - 1))
	}
	switch e := pick(rng, events...); rng.IntN(3) {
	case 0:
		clocks.KnownAt.ID = e.ID
	case 1:
		clocks.KnownAt.Time = time.UnixMilli(id.UnixMilli(e.ID.N))
	}
	if err := m.compareBalances(ctx, book, pick(rng, "", "escrow", "escrow/", "escrow/ord-1", "wallet/a", "wal"), clocks); err != nil {
		return err
	}
	return m.compareStatement(ctx, book, pick(rng, accounts...))
}

func (m *model) compareInfo(ctx context.Context, book api.Book) error {
	info, err := book.Info(ctx)
	if err != nil {
		return err
	}
	var keys, forgettable int64
	for _, e := range m.entries {
		if e.Key != "" {
			keys++
			if m.mayForget(e) {
				forgettable++
			}
		}
	}
	if info.Events != int64(len(m.entries)) || info.KeysHeld+info.KeysForgotten != keys || info.KeysForgotten > forgettable || info.Horizon != m.horizon {
		return wrongf("the book is %+v, want %d events and %d keys, at most %d of them forgotten; %v", info, len(m.entries), keys, forgettable, m.horizon)
	}
	return nil
}

// sees reports whether an event is within the clocks.
func sees(clocks api.Clocks, e *api.Event) bool {
	known := clocks.KnownAt
	return (clocks.AsOf.IsZero() || !e.At.After(clocks.AsOf)) &&
		(known.ID.IsZero() || e.ID.N < known.ID.N) &&
		(known.Time.IsZero() || id.UnixMilli(e.ID.N) < known.Time.UnixMilli())
}

func (m *model) compareBalances(ctx context.Context, book api.Book, prefix string, clocks api.Clocks) error {
	var moves []reference.Move
	var places []api.Balance
	for _, e := range m.entries {
		if sees(clocks, e.read) {
			moves = append(moves, e.Moves...)
		}
	}
	for _, move := range moves {
		places = append(places, api.Balance{Account: move.From, Asset: move.Asset}, api.Balance{Account: move.To, Asset: move.Asset})
	}
	slices.SortFunc(places, func(a, b api.Balance) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Asset, b.Asset))
	})
	var want []api.Balance
	fits := true
	for _, b := range slices.Compact(places) {
		under := prefix == "" || strings.HasPrefix(b.Account+"/", strings.TrimSuffix(prefix, "/")+"/")
		if total := addMoves(new(big.Int), moves, b.Account, b.Asset); under && total.Sign() != 0 {
			b.Balance, fits = total.Int64(), fits && total.IsInt64()
			want = append(want, b)
		}
	}
	got, err := book.Balances(ctx, prefix, clocks)
	if !fits && errors.Is(err, api.ErrTooLarge) {
		return nil // in the order of claimed times, a balance can be one that it never was
	}
	if err == nil && (!fits || !slices.Equal(got, want)) {
		return wrongf("the balances under %q at %+v are %v, want %v", prefix, clocks, got, want)
	}
	return err
}

func (m *model) compareStatement(ctx context.Context, book api.Book, account string) error {
	var want []api.Entry
	var before []reference.Move
	for _, e := range m.entries {
		for _, move := range e.Moves {
			line := api.Entry{ID: e.read.ID, At: e.read.At, Subject: e.read.Subject, Type: e.Type, Asset: move.Asset}
			switch account {
			case move.To:
				line.Other, line.Amount = move.From, move.Amount
			case move.From:
				line.Other, line.Amount = move.To, -move.Amount
			default:
				continue
			}
			before = append(before, move)
			line.Balance = json.Number(addMoves(new(big.Int), before, account, move.Asset).String())
			want = append(want, line)
		}
	}
	got, err := lists.Collect(book.Statement(ctx, account))
	if err == nil && !slices.Equal(got, want) {
		return wrongf("the statement of %q is %v, want %v", account, got, want)
	}
	return err
}

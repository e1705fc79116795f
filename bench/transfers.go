package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"

	"github.com/google/uuid"

	"github.com/daybook/daybook/api"
)

const (
	accounts    = 10_000
	pebbleCalls = "Pebble's calls of 1,000"
)

func transferTrial(b *bench, prefix string, times float64, way wayIn) trial {
	input := sync.OnceValues(func() (funding, transfers []api.Event) { return makeTransfers(min(b.writes, b.workload.size)) })
	return trial{
		metrics: appendMetrics(prefix+"transfers among 10,000 accounts, 1,000 a call", target{peer: pebbleCalls, times: times}, target{limit: 10}),
		entrants: []entrant{{name: daybookName, run: func(int) (sample, error) {
			funding, transfers := input()
			dir, err := b.emptyDir("writes")
			if err != nil {
				return sample{}, err
			}
			o, err := createBook(dir)
			if err != nil {
				return sample{}, err
			}
			if _, err := o.append(funding); err != nil {
				return sample{}, errors.Join(err, o.Close())
			}
			w, err := way(o)
			if err != nil {
				return sample{}, err
			}
			s, written, err := timeAppends(w, transfers, b.bigCalls())
			if err != nil {
				return s, err
			}
			return s, checkBalances(dir, funding, transfers[:written])
		}}},
	}
}

// makeTransfers gives every account enough to cover the transfers, whose keys are UUIDs.
func makeTransfers(n int) (funding, transfers []api.Event) {
	r := rand.New(rand.NewPCG(1, 4))
	transfer := func(from, to string, amount int64) api.Event {
		return api.Event{
			Subject: from, Type: "transfer", Key: randomUUID(r),
			Moves: []api.Move{{From: from, To: to, Asset: "EUR", Amount: amount}},
		}
	}
	names := make([]string, accounts)
	for i := range names {
		names[i] = fmt.Sprint("accounts/", i)
		funding = append(funding, transfer("world/bank", names[i], 1_000_000_000))
	}
	transfers = make([]api.Event, n)
	for i := range transfers {
		from := r.IntN(accounts)
		transfers[i] = transfer(names[from], names[(from+1+r.IntN(accounts-1))%accounts], 1+r.Int64N(10_000))
	}
	return funding, transfers
}

func randomUUID(r *rand.Rand) string {
	var id uuid.UUID
	binary.LittleEndian.PutUint64(id[:], r.Uint64())
	binary.LittleEndian.PutUint64(id[8:], r.Uint64())
	return id.String()
}

func checkBalances(dir string, sent ...[]api.Event) (err error) {
	want, got := map[string]int64{}, map[string]int64{}
	for _, events := range sent {
		for i := range events {
			move := events[i].Moves[0]
			want[move.From] -= move.Amount
			want[move.To] += move.Amount
		}
	}
	o, err := openBook(dir)
	if err != nil {
		return err
	}
	defer closeInto(&err, o)
	balances, err := o.book.Balances(context.Background(), "", api.Clocks{})
	for _, balance := range balances {
		got[balance.Account] = balance.Balance
	}
	if err == nil && !maps.Equal(got, want) {
		return errors.New("the balances are not the sums of the transfers")
	}
	return err
}

//go:build unix && !race

package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/must"
)

const bankBook, opening = "bank", 100

var accounts = [...]string{"a", "b", "c"}

type balances [len(accounts)]int64

type transfer struct {
	key      string
	from, to int
	amount   int64
}

// An operation is a transfer, whose output tells whether it was applied, or else a reading of the balances.
var bankModel = porcupine.Model{
	Init: func() any { return balances{opening, opening, opening} },
	Step: func(state, input, output any) (bool, any) {
		b := state.(balances)
		move, isTransfer := input.(transfer)
		if !isTransfer {
			return output == b, b
		}
		covered := b[move.from] >= move.amount
		if covered {
			b[move.from] -= move.amount
			b[move.to] += move.amount
		}
		return output == covered, b
	},
}

// A bank sends transfers and readings through every server, and keeps their history.
type bank struct {
	t       *testing.T
	servers []*process
	start   time.Time
	done    atomic.Bool
	clients sync.WaitGroup

	mu      sync.Mutex
	history []porcupine.Operation
	applied map[string]string // each key's id
	// doubtful are transfers that were refused after an attempt got no answer. That attempt may yet be applied.
	doubtful map[string]porcupine.Operation
	// For each server: how many transfers it has applied, and when the last was sent.
	wrote    [3]int
	lastSent [3]time.Time
}

func attempt(t *testing.T, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(t.Context(), limit)
}

func (m transfer) event() api.Event {
	return api.Event{Subject: m.key, Type: "moved", Key: m.key, Moves: []api.Move{{From: accounts[m.from], To: accounts[m.to], Asset: "EUR", Amount: m.amount}}}
}

func openBank(t *testing.T, servers []*process) *bank {
	b := &bank{t: t, servers: servers, start: time.Now(), applied: map[string]string{}, doubtful: map[string]porcupine.Operation{}}
	funding := api.Event{Type: "opened", Key: "opening"}
	for _, account := range accounts {
		funding.Moves = append(funding.Moves, api.Move{From: "world/bank", To: account, Asset: "EUR", Amount: opening})
	}
	must.Get(must.Get(servers[0].remote.Load().Book(t.Context(), bankBook)).Append(t.Context(), funding))
	for n := range 2 * len(servers) {
		b.clients.Go(func() { b.run(n) })
	}
	return b
}

func (b *bank) stop() {
	b.done.Store(true)
	b.clients.Wait()
}

func (b *bank) now() int64 { return int64(time.Since(b.start)) }

func (b *bank) run(n int) {
	random, home := rand.New(rand.NewPCG(1, uint64(n))), n%len(b.servers)
	for i := 0; !b.done.Load(); i++ {
		from := random.IntN(len(accounts))
		move := transfer{fmt.Sprint(n, "-", i), from, (from + 1 + random.IntN(len(accounts)-1)) % len(accounts), 1 + random.Int64N(80)}
		if b.transfer(n, home, move) && i%4 == 0 {
			b.resend((home+1)%len(b.servers), move)
		}
		b.read(n, home)
		time.Sleep(5 * time.Millisecond) // the history must stay small enough to check
	}
}

// through makes one attempt, and reports whether it was answered.
func (b *bank) through(server int, call func(context.Context, api.Book) error) bool {
	ctx, cancel := attempt(b.t, 1500*time.Millisecond)
	defer cancel()
	book, err := b.servers[server].remote.Load().Book(ctx, bankBook)
	if err == nil {
		err = call(ctx, book)
	}
	if err != nil && !client.IsTemporary(err) && !errors.Is(err, context.DeadlineExceeded) {
		b.t.Errorf("server %d: %v", server, err)
	}
	return err == nil
}

func (b *bank) send(server int, move transfer) (result api.Result, answered bool) {
	answered = b.through(server, func(ctx context.Context, book api.Book) error {
		results, err := book.AppendEach(ctx, move.event())
		if err == nil {
			result = results[0]
		}
		return err
	})
	return result, answered
}

// transfer goes from server to server until one answers, and reports whether it was applied.
func (b *bank) transfer(n, server int, move transfer) bool {
	op := porcupine.Operation{ClientId: n, Input: move, Call: b.now()}
	sent, retried := time.Now(), false
	result, answered := b.send(server, move)
	for ; !answered; result, answered = b.send(server, move) {
		if b.t.Failed() {
			return false
		}
		time.Sleep(10 * time.Millisecond)
		server, sent, retried = (server+1)%len(b.servers), time.Now(), true
	}
	op.Output, op.Return = result.Verdict.OK(), b.now()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.history = append(b.history, op)
	switch {
	case result.Verdict == api.Applied:
		b.wrote[server]++
		b.lastSent[server], b.applied[move.key] = sent, result.ID.String()
	case result.Verdict == api.Replayed && retried:
		b.applied[move.key] = result.ID.String()
	case result.Verdict != api.Insufficient:
		b.t.Errorf("%+v gets %+v", move, result)
	case retried:
		b.doubtful[move.key] = op
	}
	return result.Verdict.OK()
}

func (b *bank) resend(server int, move transfer) {
	result, answered := b.send(server, move)
	b.mu.Lock()
	defer b.mu.Unlock()
	if answered && (result.Verdict != api.Replayed || result.ID.String() != b.applied[move.key]) {
		b.t.Errorf("a resend of %s, which is %s, gets %+v", move.key, b.applied[move.key], result)
	}
}

func (b *bank) read(n, server int) {
	op := porcupine.Operation{ClientId: n, Call: b.now()}
	var seen balances
	answered := b.through(server, func(ctx context.Context, book api.Book) error {
		lines, err := book.Balances(ctx, "", api.Clocks{})
		for _, line := range lines {
			if i := slices.Index(accounts[:], line.Account); i >= 0 {
				seen[i] = line.Balance
			}
		}
		return err
	})
	op.Output, op.Return = seen, b.now()
	b.mu.Lock()
	defer b.mu.Unlock()
	if answered {
		b.history = append(b.history, op)
	}
}

// wroteSince reports whether so many servers have applied a transfer that was sent after an instant.
func (b *bank) wroteSince(instant time.Time, servers int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, sent := range b.lastSent {
		if sent.After(instant) {
			servers--
		}
	}
	return servers <= 0
}

// audit compares what every server has with what was acknowledged, and checks the history.
func (b *bank) audit() {
	t := b.t
	for n, server := range b.servers {
		b.read(0, n)
		book := must.Get(server.remote.Load().Book(t.Context(), bankBook))
		stored := map[string]string{}
		for e, err := range book.Events(t.Context(), api.Query{Where: `type = "moved"`}) {
			must.Pass(t, err)
			if late, wasDoubtful := b.doubtful[e.Key]; wasDoubtful {
				late.Output, late.Return = true, math.MaxInt64
				b.history, b.applied[e.Key] = append(b.history, late), e.ID.String()
				delete(b.doubtful, e.Key)
			}
			if stored[e.Key] != "" || b.applied[e.Key] != e.ID.String() {
				t.Errorf("server %d has %s as %s: it is doubled, or was not acknowledged so", n, e.Key, e.ID)
			}
			stored[e.Key] = e.ID.String()
		}
		if len(stored) != len(b.applied) {
			t.Errorf("server %d has %d of %d acknowledged transfers", n, len(stored), len(b.applied))
		}
		if v := must.Get(book.Verify(t.Context())); len(v.Damaged) > 0 || v.Blocks == 0 {
			t.Errorf("server %d verifies as %+v", n, v)
		}
		if b.wrote[n] < len(b.applied)/10 {
			t.Errorf("server %d starved", n)
		}
	}
	t.Logf("%d operations; the servers applied %v transfers", len(b.history), b.wrote)
	if result := porcupine.CheckOperationsTimeout(bankModel, b.history, time.Minute); result != porcupine.Ok {
		t.Errorf("the check of the history ends with %s", result)
	}
}

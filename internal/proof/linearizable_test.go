package proof

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"go.uber.org/goleak"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/must"
)

// A request concerns one wallet, which is both a subject and an account.
type request struct {
	wallet string
	kind   string
	// An append has a key, and amounts to put in or take out, one event each.
	key     int
	amounts []int64
	// Its first event may expect a count of events, or need a balance.
	expect, atLeast *int64
}

type response struct {
	verdict api.Verdict
	first   id.ID
	number  int64
}

// A wallet is the sequential specification. Step must not change one.
type wallet struct {
	events, balance int64
	calls           []storedCall
}

type storedCall struct {
	key   int
	first id.ID
}

const maxBalance = 12

func (w wallet) step(in request, out response) (bool, wallet) {
	switch in.kind {
	case "balance":
		return out.number == w.balance, w
	case "count", "events":
		return out.number == w.events, w
	}
	if i := slices.IndexFunc(w.calls, func(c storedCall) bool { return c.key == in.key }); i >= 0 {
		return out.verdict == api.Replayed && out.first == w.calls[i].first, w
	}
	if in.expect != nil && *in.expect != w.events || in.atLeast != nil && w.balance < *in.atLeast {
		return out.verdict == api.Conflict, w
	}
	next := wallet{w.events, w.balance, append(slices.Clip(w.calls), storedCall{in.key, out.first})}
	for _, amount := range in.amounts {
		switch next.events, next.balance = next.events+1, next.balance+amount; {
		case next.balance > maxBalance:
			return out.verdict == api.Conflict, w
		case next.balance < 0:
			return out.verdict == api.Insufficient, w
		}
	}
	rises := len(w.calls) == 0 || out.first.N > w.calls[len(w.calls)-1].first.N
	return out.verdict == api.Applied && rises, next
}

var walletModel = porcupine.Model{
	Init: func() any { return wallet{} },
	Step: func(state, in, out any) (bool, any) { return state.(wallet).step(in.(request), out.(response)) },
	Equal: func(a, b any) bool {
		return slices.Equal(a.(wallet).calls, b.(wallet).calls) // the rest follows from them
	},
}

func perform(ctx context.Context, n *node, in request) (out response, err error) {
	switch in.kind {
	case "balance":
		balances, err := n.Balances(ctx, in.wallet, api.Clocks{})
		for _, b := range balances {
			out.number += b.Balance
		}
		return out, err
	case "count":
		count, err := n.Count(ctx, api.Query{Subject: in.wallet})
		return response{number: count.Count}, err
	case "events":
		events, err := lists.Collect(n.Events(ctx, api.Query{Where: fmt.Sprintf("moves.to == %q or moves.from == %[1]q", in.wallet)}))
		return response{number: int64(len(events))}, err
	}
	events := make([]api.Event, len(in.amounts))
	for i, amount := range in.amounts {
		move := api.Move{From: "world/bank", To: in.wallet, Asset: "EUR", Amount: amount}
		if amount < 0 {
			move.From, move.To, move.Amount = move.To, move.From, -amount
		}
		events[i] = api.Event{Subject: in.wallet, Type: "moved", Key: fmt.Sprint(in.wallet, "/", in.key, "/", i), Moves: []api.Move{move}}
	}
	if events[0].Expect = in.expect; in.atLeast != nil {
		events[0].If = fmt.Sprintf(`net("wallet", "EUR") >= %d`, *in.atLeast)
	}
	results, err := n.Append(ctx, events...)
	if refusal, ok := errors.AsType[*api.Refusal](err); ok {
		return response{verdict: refusal.Verdict}, nil
	}
	if err != nil {
		return out, err
	}
	return response{verdict: results[0].Verdict, first: results[0].ID}, nil
}

// nextRequest picks a key near those that the other clients are using. The amounts
// follow from the key, so clients resend each other's calls.
func nextRequest(rng *rand.Rand, step int, seen map[string]int64) request {
	in := request{wallet: pick(rng, "wallet/a", "wallet/b"), kind: pick(rng, "append", "append", "append", "balance", "count", "events")}
	in.key = 3*step + rng.IntN(9)
	content := rand.New(rand.NewPCG(uint64(in.key), 0))
	for range 1 + content.IntN(3) {
		in.amounts = append(in.amounts, pick[int64](content, -5, -2, -1, 1, 2, 5))
	}
	switch rng.IntN(4) {
	case 0:
		in.expect = new(seen[in.wallet])
	case 1:
		in.atLeast = new(rng.Int64N(maxBalance))
	}
	return in
}

func TestConcurrentCallsAreLinearizable(t *testing.T) {
	options := engine.Options{BlockRows: 40, BlockBytes: 1500, KeyProbes: 5}
	t.Run("one engine", func(t *testing.T) {
		checkLinearizable(t, startNode(t, node{dir: t.TempDir(), options: options}))
	})
	t.Run("two engines on one log", func(t *testing.T) { checkLinearizable(t, startRivals(t, 2, node{options: options})...) })
}

func checkLinearizable(t *testing.T, nodes ...*node) {
	ctx := t.Context()
	must.Get(nodes[0].SetProcess(ctx, fmt.Sprintf(`{name: wallets, stages: [{name: open}], require: ['net("wallet", "EUR") <= %d']}`, maxBalance)))
	var clock atomic.Int64
	var mu sync.Mutex
	var clients sync.WaitGroup
	histories := map[string][]porcupine.Operation{}
	for client := range 6 {
		clients.Go(func() {
			rng, n, seen := rand.New(rand.NewPCG(*firstSeed, uint64(client))), nodes[client%len(nodes)], map[string]int64{}
			for step := range 150 {
				in, start := nextRequest(rng, step, seen), clock.Add(1)
				var catchUpErr, compactErr error
				if in.kind != "append" && len(nodes) > 1 {
					_, catchUpErr = n.Append(ctx)
				}
				out, err := perform(ctx, n, in)
				op := porcupine.Operation{ClientId: client, Input: in, Call: start, Output: out, Return: clock.Add(1)}
				if in.kind == "count" || in.kind == "events" {
					seen[in.wallet] = out.number
				}
				if rng.IntN(60) == 0 {
					compactErr = n.Compact(ctx)
				}
				if err := errors.Join(catchUpErr, err, compactErr); err != nil {
					t.Error(err)
					return
				}
				mu.Lock()
				histories[in.wallet] = append(histories[in.wallet], op)
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	for name, history := range histories {
		if result := porcupine.CheckOperationsTimeout(walletModel, history, time.Minute); result != porcupine.Ok {
			t.Errorf("the history of %s is %s", name, result)
		}
		// The check must be able to fail: a read after all the calls cannot miss them.
		stale := porcupine.Operation{Input: request{kind: "count"}, Output: response{}, Call: clock.Add(1), Return: clock.Add(1)}
		if porcupine.CheckOperationsTimeout(walletModel, append(history, stale), time.Minute) == porcupine.Ok {
			t.Errorf("a stale read of %s passes", name)
		}
	}
	if info := must.Get(nodes[0].Info(ctx)); info.Blocks == 0 {
		t.Errorf("nothing was sealed: %+v", info)
	}
}

func TestCloseUnderLoadKeepsWhatItAcknowledgedAndLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	ctx := t.Context()
	n := startNode(t, node{dir: t.TempDir(), options: engine.Options{BlockRows: 30}, settings: api.Settings{Horizon: outliving(time.Hour)}})
	must.Get(n.SetProcess(ctx, `{name: orders, stages: [{name: paid, when: 'seen("paid")'}]}`))
	var sent, acknowledged atomic.Int64
	busy := make(chan struct{})
	appendOne := func() error {
		_, err := n.Append(ctx, payment(int(sent.Add(1))))
		if err == nil && acknowledged.Add(1) == 200 {
			close(busy)
		}
		return err
	}
	var users sync.WaitGroup
	for _, use := range []func() error{
		appendOne, appendOne, appendOne,
		func() error { return n.Compact(ctx) },
		func() error { _, err := n.Verify(ctx); return err },
		func() error { _, err := n.Board(ctx, api.Clocks{}); return err },
		func() error { _, err := lists.Collect(n.Events(ctx, api.Query{List: api.List{Limit: 50}})); return err },
	} {
		users.Go(func() {
			var err error
			for ; err == nil; time.Sleep(100 * time.Microsecond) {
				err = use()
			}
			if !errors.Is(err, api.ErrClosed) {
				t.Error(err)
			}
		})
	}
	select {
	case <-busy:
	case <-time.After(time.Minute):
		t.Error("the writers are stuck")
	}
	must.Pass(t, n.store.Close())
	users.Wait()
	n.open(t)
	if info := must.Get(n.Info(ctx)); info.Events != acknowledged.Load() {
		t.Errorf("%d events are stored, and %d were acknowledged", info.Events, acknowledged.Load())
	}
	must.Pass(t, n.store.Close())
}

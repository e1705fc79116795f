package proof

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/row"
)

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// Some accounts start alike, some look like numbers, and one needs quoting in a filter.
var accounts = []string{
	"world/card", "world/card", "world/bank", "wallet/a", "wallet/ab", "escrow/ord-1", "escrow/ord-17",
	"escrow/ord-1/fee", "world", "1000", "1e3", "wallet/\"o'\\\t\x01é\u2028😀",
}

// traffic makes calls that a book often refuses, for every reason that it has.
type traffic struct {
	*reference.Gen
	model *model
	// next makes an event with no key or condition, and guard one for if.
	next  func() reference.Event
	guard func() string
	sent  []call
	keys  int
}

// newTraffic makes payments, some without a subject or a time, under guards that ignore order.
func newTraffic(seed uint64) *traffic {
	t := &traffic{Gen: reference.NewGen(seed)}
	t.model = &model{zone: t.Zone, now: t.Start}
	t.next = func() reference.Event {
		e := reference.Event{Type: pick(t.Rand, "placed", "paid", "paid", "refunded"), Actor: pick(t.Rand, "", "psp")}
		if t.IntN(8) > 0 {
			e.Subject = fmt.Sprintf("ord-%d", t.IntN(6))
		}
		if t.IntN(3) > 0 {
			e.At = t.Start.Add(time.Duration(t.IntN(50)) * time.Hour)
		}
		if t.IntN(6) > 0 {
			e.Data = reference.Object{e.Type: json.Number(strconv.Itoa(t.IntN(50)))}
		}
		return e
	}
	t.guard = func() string {
		return pick(t.Rand, `seen("paid")`, `not seen("refunded")`, `count() < 6`, `sum(paid) >= 40`, `net("escrow", "EUR") > 0`)
	}
	return t
}

// paymentProcess makes a process for the events of newTraffic.
func (t *traffic) paymentProcess() reference.Process {
	require := []string{`sum(refunded) <= sum(paid)`, `net("escrow/ord-1", "EUR") >= 0`, `count("placed") <= 3`}
	return reference.Process{
		Name: fmt.Sprint("v", t.Uint32()), Stages: []reference.Stage{{Name: "paid", When: `seen("paid")`}},
		Require: require[t.IntN(len(require)+1):],
	}
}

// followProcess turns to generated histories and guards, in which time and order matter.
func (t *traffic) followProcess() reference.Process {
	process := t.Process()
	process.Require = append(t.Require(), `net("escrow", "EUR") >= 0`)
	var queue []reference.Event
	t.next = func() (e reference.Event) {
		if len(queue) == 0 {
			queue = t.History(process, fmt.Sprintf("ord-%d", t.IntN(12)))
			t.model.now = t.Now(process, queue)
		}
		e, queue = queue[0], queue[1:]
		return e
	}
	t.guard = func() string { return t.Guard(process) }
	return process
}

func (t *traffic) move() reference.Move {
	m := reference.Move{Asset: pick(t.Rand, "EUR", "EUR", "EUR", "GBP"), Amount: 1 + t.Int64N(20)}
	for m.From == m.To {
		m.From, m.To = pick(t.Rand, accounts[:pick(t.Rand, 3, len(accounts))]...), pick(t.Rand, accounts...)
	}
	if t.IntN(12) == 0 {
		m.Asset, m.Amount = "DUST", math.MaxInt64-t.Int64N(2)
	}
	return m
}

func (t *traffic) fresh() input {
	in := input{Event: t.next()}
	in.At, in.Key = in.At.UTC(), ""
	for range pick(t.Rand, 0, 0, 1, 1, 3) {
		in.Moves = append(slices.Clip(in.Moves), t.move())
	}
	if len(in.Moves) > 0 || t.IntN(4) > 0 {
		t.keys++
		in.Key = fmt.Sprintf("key-%d", t.keys)
	}
	switch t.IntN(40) {
	case 0:
		in.Type, in.malformed = "", true
	case 1:
		in.Moves, in.Key, in.malformed = []reference.Move{t.move()}, "", true
	case 2, 3, 4, 5:
		in.Expect = new(int64(t.IntN(2)))
		for _, e := range t.model.entries {
			if in.Subject != "" && e.Subject == in.Subject {
				*in.Expect++
			}
		}
	case 6, 7, 8, 9, 10, 11:
		in.If = t.guard()
	}
	return in
}

// call makes new events, among which may be an earlier one, changed or not.
func (t *traffic) call() call {
	c := call{mode: pick(t.Rand, engine.Atomic, engine.Each, engine.Each, engine.UntilRefusal)}
	for range pick(t.Rand, 1, 1, 2, 3, 5, 12) {
		in := t.fresh()
		switch chance := t.IntN(12); {
		case chance == 0 && len(c.events) > 0:
			in = pick(t.Rand, c.events...)
		case chance < 3 && len(t.sent) > 0:
			in = pick(t.Rand, pick(t.Rand, t.sent...).events...)
			in.Actor = pick(t.Rand, in.Actor, in.Actor, "someone else")
		}
		c.events = append(c.events, in)
	}
	t.sent = append(t.sent, c)
	return t.predictable(c)
}

// retry repeats a call, most often the last.
func (t *traffic) retry() call {
	if len(t.sent) == 0 {
		return t.call()
	}
	return t.predictable(pick(t.Rand, t.sent[len(t.sent)-1], pick(t.Rand, t.sent...)))
}

// predictable leaves a call at most one key that the book may have forgotten.
func (t *traffic) predictable(c call) call {
	doubtful := 0
	c.events = slices.DeleteFunc(slices.Clone(c.events), func(in input) bool {
		if !t.model.mayForget(holder(t.model.entries, in.Key)) {
			return false
		}
		doubtful++
		return doubtful > 1
	})
	return c
}

// send makes a call as JSON or as structs. A refusal is no error.
func (t *traffic) send(ctx context.Context, book *local.Book, c call) (results []api.Result, err error) {
	body := reference.JSON(c.events)
	var events []api.Event
	switch asJSON := t.IntN(2) == 0; {
	case c.mode == engine.UntilRefusal:
		return book.AppendBatch(ctx, c.mode, func(batch *row.Batch) error { return batch.AddCall(body) })
	case asJSON:
		results, err = book.AppendJSON(ctx, body, api.AppendOptions{Each: c.mode == engine.Each})
	case json.Unmarshal(body, &events) != nil:
		return nil, wrongf("%s is not a list of events", body)
	case c.mode == engine.Each:
		results, err = book.AppendEach(ctx, events...)
	default:
		results, err = book.Append(ctx, events...)
	}
	_, refused := errors.AsType[*api.Refusal](err)
	if err != nil && !refused {
		return nil, err
	}
	if want := c.mode == engine.Atomic && slices.ContainsFunc(results, func(r api.Result) bool { return !r.Verdict.OK() }); refused != want {
		return nil, wrongf("the results %v came with the error %v", results, err)
	}
	return results, nil
}

package proof

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/reference"
)

// errWrong marks a broken promise, as opposed to an error that a fault may cause.
var errWrong = errors.New("wrong")

func wrongf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errWrong, fmt.Sprintf(format, args...))
}

// An input is an event as a writer sends it.
type input struct {
	reference.Event
	Expect *int64 `json:"expect,omitempty"`
	If     string `json:"if,omitempty"`

	malformed bool
	// imported tells that Key stands for the one that an import makes.
	imported bool
}

type call struct {
	events []input
	mode   engine.Mode
}

// An entry is an event that the book must hold.
type entry struct {
	input
	// ack is the writer's answer, and read the event as it was first read back. Either may be unknown.
	ack  api.Result
	read *api.Event
	// The key was stored at the age since, and must be held for so long.
	since, guarantee time.Duration
}

// A model is a book as a list, which every question scans.
type model struct {
	entries []*entry
	process reference.Process
	zone    *time.Location
	horizon horizon.Horizon
	// now is the wall clock, and age the time for which the store has been open.
	now time.Time
	age time.Duration

	erased []string
	// spans are the acknowledged events of a second book, which has retention.
	spans []span
	// latest is the furthest that the wall clock has been when that book could drop any.
	latest time.Time
}

// An outcome is one way in which a call may end.
type outcome struct {
	verdicts []api.Verdict
	// entries has, for each success, the event that it stands for.
	entries, added []*entry
}

func (m *model) setHorizon(h horizon.Horizon) {
	m.horizon = h
	for _, e := range m.entries {
		if !m.mayForget(e) {
			e.guarantee = max(e.guarantee, h.Guaranteed())
		}
	}
}

func (m *model) mayForget(e *entry) bool { return e != nil && m.age-e.since > e.guarantee }

func holder(entries []*entry, key string) *entry {
	for _, e := range slices.Backward(entries) {
		if key != "" && e.Key == key {
			return e
		}
	}
	return nil
}

// outcomes predicts a call, which may have one key that is past its guarantee.
func (m *model) outcomes(c call) []outcome {
	all := []outcome{m.predict(c, false)}
	if slices.ContainsFunc(c.events, func(in input) bool { return m.mayForget(holder(m.entries, in.Key)) }) {
		all = append(all, m.predict(c, true))
	}
	return all
}

func (m *model) predict(c call, forgetful bool) outcome {
	o := outcome{verdicts: make([]api.Verdict, len(c.events)), entries: make([]*entry, len(c.events))}
	book := slices.Clip(m.entries)
	for i, in := range c.events {
		if slices.Contains(m.erased, in.Subject) {
			in.Actor, in.Data = "", nil
		}
		first := holder(book, in.Key)
		if forgetful && m.mayForget(first) {
			first = nil
		}
		switch o.verdicts[i] = m.judge(book, in, first); {
		case o.verdicts[i] == api.Replayed:
			o.entries[i] = first
		case o.verdicts[i] == api.Applied:
			o.entries[i] = &entry{input: in, since: m.age, guarantee: m.horizon.Guaranteed()}
			if in.imported {
				o.entries[i].guarantee = math.MaxInt64
			}
			book, o.added = append(book, o.entries[i]), append(o.added, o.entries[i])
		case c.mode != engine.Each:
			o.abort(c, i)
			return o
		}
	}
	return o
}

func (o *outcome) abort(c call, refused int) {
	if c.mode == engine.Atomic {
		o.added = nil
	}
	for i, in := range c.events {
		if i > refused || i < refused && c.mode == engine.Atomic {
			o.verdicts[i], o.entries[i] = api.Aborted, nil
			if in.malformed {
				o.verdicts[i] = api.Malformed
			}
		}
	}
}

func (m *model) judge(book []*entry, in input, first *entry) api.Verdict {
	switch {
	case in.malformed:
		return api.Malformed
	case first != nil && reference.SameJSON(reference.JSON(first.Event), reference.JSON(in.Event)):
		return api.Replayed
	case first != nil:
		return api.KeyReused
	case !m.allows(book, in):
		return api.Conflict
	}
	verdict := api.Applied
	for _, move := range in.Moves {
		for _, account := range []string{move.From, move.To} {
			total := addMoves(new(big.Int), in.Moves, account, move.Asset)
			for _, e := range book {
				addMoves(total, e.Moves, account, move.Asset)
			}
			if total.Sign() < 0 && !strings.HasPrefix(account, "world/") {
				return api.Insufficient
			}
			if !total.IsInt64() {
				verdict = api.Malformed
			}
		}
	}
	return verdict
}

func addMoves(total *big.Int, moves []reference.Move, account, asset string) *big.Int {
	for _, move := range moves {
		switch {
		case move.Asset != asset:
		case move.To == account:
			total.Add(total, big.NewInt(move.Amount))
		case move.From == account:
			total.Sub(total, big.NewInt(move.Amount))
		}
	}
	return total
}

// allows judges expect, if and require. It cannot know the time of an event that
// has none, so traffic with such events keeps to guards that ignore time and order.
func (m *model) allows(book []*entry, in input) bool {
	var history []reference.Event
	for _, e := range book {
		if in.Subject != "" && e.Subject == in.Subject {
			history = append(history, m.dated(e.Event))
		}
	}
	if in.Expect != nil && *in.Expect != int64(len(history)) {
		return false
	}
	if in.If != "" && !must.Get(must.Get(reference.Fold(m.process, history, m.now, m.zone)).Holds(in.If)) {
		return false
	}
	return len(m.process.Require) == 0 || len(must.Get(reference.Violated(m.process, history, m.dated(in.Event), m.now, m.zone))) == 0
}

func (m *model) dated(e reference.Event) reference.Event {
	if e.At.IsZero() {
		e.At = m.now
	}
	return e
}

// accept stores the outcome that a book's answers stand for.
func (m *model) accept(c call, outcomes []outcome, results []api.Result) error {
	i := slices.IndexFunc(outcomes, func(o outcome) bool {
		return slices.EqualFunc(o.verdicts, results, func(v api.Verdict, r api.Result) bool { return v == r.Verdict })
	})
	if i < 0 {
		return wrongf("a call in mode %d got %+v, want %v; it was\n%s", c.mode, results, outcomes[0].verdicts, reference.JSON(c.events))
	}
	for j, e := range outcomes[i].entries {
		r := results[j]
		switch {
		case e == nil && (!r.ID.IsZero() || r.Detail == "" && r.Verdict != api.Aborted):
			return wrongf("the refusal %+v has an id, or no cause", r)
		case e == nil:
		case r.Verdict == api.Applied:
			e.ack = r
		case r.ID != e.ack.ID || r.Subject != e.ack.Subject:
			return wrongf("the replay %+v does not name the first event, %+v", r, e.ack)
		}
	}
	m.entries = append(m.entries, outcomes[i].added...)
	return nil
}

package condition_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/condition"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/row"
)

const ranked = `roles: {r: [ana]}
stages:
  - {name: high, when: a > 4}
  - {name: stale, when: 'elapsed(entered("high"), 3ms)'}
  - {name: once, when: 'a == 9 and b == 9', sticky: true}
`

// The same history in fold order, given to a new Checker, takes no shortcut for backdated events.
func TestLongHistoriesAreJudgedAsIfInOrder(t *testing.T) {
	guards := []string{
		`a > 4 and sum(b) < 0`, `a > 4 or by(b, "r")`, `o.x > 4 or separate(a, o.x)`, `sum(a) > 9 * a`, `has(o) and count() < 0`,
		`reached("stale") or actor == "ana"`, `reached("once") and a > 4`,
	}
	shapes := []string{
		`{"a":%d}`, `{"b":%d}`, `{"a":%d,"b":%[1]d}`, `{"a":null,"c":%d}`, `{"a":"%d"}`, `{"a":{"z":%d}}`, `{"b":[],"a":[%d,5]}`,
		`{"o":{"x":%d}}`, `{"o":{"y":%d}}`, `{"o":%d}`, `{"o":[{"x":%d}]}`, `{"o":{"x":null},"b":%d}`, `{"o":{},"c":%d}`, `{"o.x":%d}`,
	}
	for seed := range uint64(21) {
		random, guard := rand.New(rand.NewPCG(seed, 1)), guards[seed%uint64(len(guards))]
		definition, err := fold.Parse([]byte(ranked + "require: ['" + guard + "']"))
		if err != nil {
			t.Fatal(err)
		}
		fresh := func() *condition.Checker {
			c, err := condition.For(definition, time.UTC)
			if err != nil {
				t.Fatal(err)
			}
			return c
		}
		checker, jitter := fresh(), []int{5, 40, 400}[seed%3]
		var history condition.Rows
		for i := range 180 {
			data := fmt.Sprintf(shapes[random.IntN(len(shapes)-int(seed%2))], random.IntN(10))
			e := event(t, 400+i-random.IntN(jitter), []string{"ana", "bob"}[random.IntN(2)], data)
			e.SetID(int64(i))
			now := start.Add(time.Duration(397+i-random.IntN(2)) * time.Millisecond).UnixNano()
			sorted := condition.Rows(slices.SortedFunc(slices.Values(history), fold.Order))
			if i%5 != 0 { // so that several events may be new at once
				_, got := checker.Check(history, e, "", now)
				after := slices.SortedFunc(slices.Values(slices.Concat(history, []row.Row{e})), fold.Order)
				if want := fresh().Unmet(condition.Rows(after), e.Subject(), now); got != "" && got != "the event would break require "+want {
					t.Fatalf("seed %d, event %d: refused with %q, want %q", seed, i, got, want)
				}
				if got, want := checker.Unmet(history, e.Subject(), now), fresh().Unmet(sorted, e.Subject(), now); got != want {
					t.Fatalf("seed %d, event %d: got %q, want %q", seed, i, got, want)
				}
			}
			history = append(history, e)
		}
	}
}

func TestBackdatedAppendsAreLinear(t *testing.T) {
	const events = 1000
	random := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		guard string
		place func(i int) int
		rows  int // that an append may read, on average
	}{
		"facts, newest first":    {"sum(b) <= 9999 * a", func(i int) int { return events - i }, 3},
		"facts, shuffled":        {`by(a, "r") and a > 0`, func(int) int { return random.IntN(events) }, 3},
		"stages, a little late":  {`not reached("stale")`, func(i int) int { return 10 + i - random.IntN(10) }, 100},
		"anchors, a little late": {`not elapsed(last(), 1d)`, func(i int) int { return 10 + i - random.IntN(10) }, 100},
	} {
		checker, history := newChecker(t, ranked+"require: ['"+c.guard+"']", nil), &counted{}
		for i := range events {
			e := event(t, c.place(i), "ana", `{"a":1,"b":1}`)
			e.SetID(int64(i))
			if verdict, detail := checker.Check(history, e, "", start.Add(time.Hour).UnixNano()); verdict != api.Applied {
				t.Fatalf("%s: event %d: %s", name, i, detail)
			}
			history.rows = append(history.rows, e)
		}
		if history.read > c.rows*events {
			t.Errorf("%s: %d rows were read for %d appends", name, history.read, events)
		}
	}
}

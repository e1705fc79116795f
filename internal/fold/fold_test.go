package fold_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/row"
)

// rowsOf encodes JSON Lines, with ids in their order.
func rowsOf(t testing.TB, lines []byte) []row.Row {
	t.Helper()
	var batch row.Batch
	if err := batch.AddCall(lines); err != nil {
		t.Fatal(err)
	}
	rows := make([]row.Row, len(batch.Items))
	for i, item := range batch.Items {
		if item.Extra != nil {
			t.Fatalf("event %d: %s", i, item.Extra.Malformed)
		}
		rows[i] = batch.Row(i)
		rows[i].SetID(int64(i))
	}
	return rows
}

func compile(t testing.TB, definition []byte, options fold.Options) *fold.Program {
	t.Helper()
	d, err := fold.Parse(definition)
	if err != nil {
		t.Fatalf("%v\n%s", err, definition)
	}
	return must.Get(fold.Compile(d, options))
}

func run(s *fold.State, rows []row.Row, now int64) *fold.State {
	s.Reset(now)
	for _, r := range slices.SortedFunc(slices.Values(rows), fold.Order) {
		s.ApplyRow(r)
	}
	s.Finish()
	return s
}

func noID(int64) id.ID { return id.ID{} }

func checkCase(t *testing.T, c reference.FoldCase) {
	t.Helper()
	program := compile(t, reference.JSON(c.Process), fold.Options{Zone: c.Zone()})
	story := program.Story(rowsOf(t, reference.JSONLines(c.Events)), noID, c.Now.UnixNano())
	var got reference.Result
	if err := json.Unmarshal(reference.JSON(story), &got); err != nil {
		t.Fatal(err)
	}
	if !got.Equal(c.Want) {
		t.Fatalf("%s\ngot %s", reference.JSON(c), reference.JSON(got))
	}
	checkOutcome(t, c, program)
	for _, next := range story.Next {
		if len(next.Missing) == 0 {
			t.Fatalf("%s: nothing explains %s", c.Name, next.Stage)
		}
	}
}

// checkOutcome compares a program that keeps only the outcome with the whole one.
func checkOutcome(t *testing.T, c reference.FoldCase, whole *fold.Program) {
	t.Helper()
	rows, program := rowsOf(t, reference.JSONLines(c.Events)), compile(t, reference.JSON(c.Process), fold.Options{Zone: c.Zone(), OutcomeOnly: true})
	got, want := run(program.NewState(), rows, c.Now.UnixNano()), run(whole.NewState(), rows, c.Now.UnixNano())
	if got.Reached() != want.Reached() || got.Postdated() != want.Postdated() {
		t.Fatalf("%s\nthe outcome is %v, want %v", reference.JSON(c), got.Reached(), want.Reached())
	}
}

func TestSharedCases(t *testing.T) {
	for _, c := range reference.FoldCases(t) {
		checkCase(t, c)
	}
}

func TestAgreesWithReference(t *testing.T) {
	for seed := range uint64(seeds) {
		c := reference.NewGen(seed).FoldCase()
		if seed%50 == 0 { // past 64 stages, several share a bit of the wake mask
			for i := range 60 + int(seed/50*37%180) {
				filler := reference.Stage{Name: fmt.Sprint("filler", i), When: fmt.Sprint("count() > ", i%5), Flag: true}
				c.Process.Stages = slices.Insert(c.Process.Stages, i*7%len(c.Process.Stages), filler)
			}
			c.Want = must.Get(reference.Fold(c.Process, c.Events, c.Now, c.Zone())).Result
		}
		checkCase(t, c)
	}
}

const seeds = 500

// One State folds many subjects here, so anything left from the last would show.
func TestWhereAndStableInterval(t *testing.T) {
	for seed := range uint64(seeds / 4) {
		g := reference.NewGen(seed)
		process := g.Process()
		guard := g.Guard(process)
		program := compile(t, reference.JSON(process), fold.Options{Zone: g.Zone, Where: must.Get(expr.Parse(guard))})
		s := program.NewState()
		for range 4 {
			history := g.History(process, "s")
			rows, now := rowsOf(t, reference.JSONLines(history)), g.Now(process, history)
			want := must.Get(reference.Fold(process, history, now, g.Zone))
			run(s, rows, now.UnixNano())
			if got := program.Where(s); got != must.Get(want.Holds(guard)) || !slices.Equal(program.Definition.Names(s.Current()), want.Current) {
				t.Fatalf("seed %d: %s is %v in %v", seed, guard, got, s.Current())
			}
			reached, postdated := s.Reached(), s.Postdated()
			from, until := s.Stable()
			if now.UnixNano() < from || now.UnixNano() >= until || postdated != want.Postdated {
				t.Fatalf("seed %d: [%d, %d) at %d, postdated %v", seed, from, until, now.UnixNano(), postdated)
			}
			for _, other := range []int64{from, from/2 + until/2 + from&1, until - 1, g.Now(process, history).UnixNano()} {
				if from <= other && other < until && (run(s, rows, other).Reached() != reached || s.Postdated() != postdated) {
					t.Fatalf("seed %d: the stages change at %d, inside [%d, %d)", seed, other, from, until)
				}
			}
		}
	}
}

// Facts are tracked path by path; the reference merges whole objects.
func TestTrackedFactsMatchMergedOnes(t *testing.T) {
	g := reference.NewGen(1)
	keys := []string{"a", "b", "c", "a.b", "b.c", "a.b.c"}
	var anyValue func(depth int) any
	object := func(depth int) map[string]any {
		o := map[string]any{}
		for range g.IntN(3) {
			o[keys[g.IntN(len(keys))]] = anyValue(depth + 1)
		}
		return o
	}
	anyValue = func(depth int) any {
		switch n := g.IntN(8); {
		case n == 0:
			return nil
		case n < 3 || depth > 3:
			return []any{json.Number("1"), json.Number("2"), "2", "x"}[g.IntN(4)]
		case n == 3:
			return []any{anyValue(depth + 1), anyValue(depth + 1)}
		}
		return object(depth)
	}
	process := reference.Process{Name: "facts", Roles: map[string][]string{"lead": {"u0"}}}
	for _, path := range append(keys, "a.a", "b.b", "c.a.b", "a.c") {
		for _, guard := range []string{"has(%s)", "%s == 2", "%s + 1 > 0", "sum(%s) > 3", `by(%s, "lead")`, "separate(%s, a.b)"} {
			process.Stages = append(process.Stages, reference.Stage{Name: fmt.Sprint("s", len(process.Stages)), When: fmt.Sprintf(guard, path)})
		}
	}
	for range 30 {
		c := reference.FoldCase{TZ: "UTC", Process: process, Now: g.Start}
		for range 25 {
			c.Events = append(c.Events, reference.Event{Subject: "s", Type: "e", At: g.Start, Actor: fmt.Sprint("u", g.IntN(2)), Data: object(0)})
		}
		c.Want = must.Get(reference.Fold(process, c.Events, c.Now, time.UTC)).Result
		checkCase(t, c)
	}
}

const orders = `
name: orders
stages:
  - {name: placed, when: seen("placed")}
  - {name: paid, after: [placed], when: sum(paid) >= amount}
  - {name: shipped, after: [paid], when: seen("shipped"), hint: Call the warehouse.}
  - {name: delivered, after: [shipped], when: seen("delivered")}
  - {name: cancelled, when: seen("cancelled"), final: true}
  - name: late
    when: elapsed(entered("paid"), 48h) and not reached("shipped")
    flag: true
    sticky: true
`

const paidOrder = `
{"subject":"o","type":"placed","at":"2026-03-01T00:00:00Z","data":{"amount":20.5,"to":{"city":"Rome","zip":"1"},"tags":["a",["b"]],"due":"2026-03-05"}}
{"subject":"o","type":"paid","at":"2026-03-01T01:00:00.5Z","actor":"psp","data":{"paid":"20.50","to":{"zip":null,"floor":2}}}`

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC).UnixNano()

func TestValuesOfASubject(t *testing.T) {
	for source, want := range map[string]string{
		"subject": `"o"`, "type": `"paid"`, "actor": `"psp"`, "stage()": `"paid"`, "path()": `"placed, paid"`,
		"amount - sum(paid)": "0", "missing": "null", "to": `{"city":"Rome","floor":2}`, "to.city": `"Rome"`, "tags": `["a",["b"]]`,
		`entered("paid")`: `"2026-03-01T01:00:00.5Z"`, `entered("shipped")`: "null", `first("paid") - opened()`: "3600.5",
		"last() - opened() > 1h": "true", "due - opened()": "345600", "opened() + 2d": `"2026-03-03T00:00:00Z"`,
		`opened() >= "2026-03-01"`: "true", "due > last()": "true", "elapsed(opened(), 12h)": "true", "elapsed(due, -3d)": "false",
	} {
		program := compile(t, []byte(orders), fold.Options{Values: []*expr.Node{must.Get(expr.Parse(source))}})
		s := program.NewState()
		s.Subject = []byte("o")
		if got := program.Values[0].AppendJSON(nil, run(s, rowsOf(t, []byte(paidOrder)), noon)); string(got) != want {
			t.Errorf("%s = %s, want %s", source, got, want)
		}
	}
}

func TestExplain(t *testing.T) {
	story := compile(t, []byte(orders), fold.Options{}).Story(rowsOf(t, []byte(paidOrder)), noID, noon)
	want := []api.Next{
		{Stage: "shipped", Hint: "Call the warehouse.", Missing: []api.Missing{{Guard: `seen("shipped")`, Reason: `no "shipped" event yet`}}},
		{Stage: "cancelled", Missing: []api.Missing{{Guard: `seen("cancelled")`, Reason: `no "cancelled" event yet`}}},
		{Stage: "late", Flag: true, Missing: []api.Missing{{
			Guard: `elapsed(entered("paid"), 48h)`, Reason: "the deadline is 2026-03-03T01:00:00.5Z", Due: time.Date(2026, 3, 3, 1, 0, 0, 5e8, time.UTC),
		}}},
	}
	if got := reference.JSON(story.Next); !reference.SameJSON(got, reference.JSON(want)) {
		t.Errorf("got %s", got)
	}
}

func TestNeedsAndMentions(t *testing.T) {
	program := compile(t, []byte(orders), fold.Options{})
	if got := fmt.Sprint(program.Needs); got != "{[paid amount] [placed shipped delivered cancelled] false false false false false}" {
		t.Errorf("needs %s", got)
	}
	mentions := fold.MentionsOf(must.Get(expr.Parse(`elapsed(due, 1h) and sum(x, "a") > 1 and type in ("b") and reached("c") and y == "d"`)))
	if got := fmt.Sprint(mentions); got != "{[due x y] [a b] [due]}" {
		t.Errorf("mentions %s", got)
	}
}

func TestFarDeadlinesNeverPass(t *testing.T) {
	program := compile(t, []byte("stages: [{name: old, when: 'elapsed(opened(), 999999d2562047h)'}]"), fold.Options{})
	if s := run(program.NewState(), rowsOf(t, []byte(paidOrder)), math.MaxInt64); s.Reached().Len() != 0 {
		t.Error("the deadline overflowed")
	}
}

func TestManyDistinctPaths(t *testing.T) {
	var lines strings.Builder
	const events = 50_000
	for i := range events {
		fmt.Fprintf(&lines, `{"subject":"s","type":"e","at":"2026-03-01T00:00:00Z","data":{"to":{"k%d":1}}}`+"\n", i)
	}
	program := compile(t, []byte("stages: [{name: a, when: has(to) and to.k7 == 1}]"), fold.Options{})
	rows := rowsOf(t, []byte(lines.String()))
	if size := run(program.NewState(), rows, noon).Size(); size > 4096 {
		t.Errorf("the state holds %d bytes for two facts", size)
	}
	if story := program.Story(rows, noID, noon); strings.Count(string(story.Facts), ":1") != events || len(story.Reached) != 1 {
		t.Errorf("reached %v with %d bytes of facts", story.Reached, len(story.Facts))
	}
}

func TestFoldingDoesNotAllocate(t *testing.T) {
	definition := orders + "  - {name: local, when: 'to.city == \"Rome\" and tags == \"b\" and separate(paid, amount) or elapsed(due, 1d)'}"
	s, rows := compile(t, []byte(definition), fold.Options{}).NewState(), rowsOf(t, []byte(paidOrder))
	allocations := testing.AllocsPerRun(10, func() {
		s.Reset(noon)
		for _, r := range rows {
			s.ApplyRow(r)
		}
		s.Finish()
	})
	if allocations != 0 {
		t.Errorf("%v allocations a subject", allocations)
	}
}

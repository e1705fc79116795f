package condition_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/condition"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/row"
)

func encode(t testing.TB, event []byte, n int) row.Row {
	t.Helper()
	var batch row.Batch
	if batch.AddJSON(event); batch.Items[0].Extra != nil {
		t.Fatal(batch.Items[0].Extra.Malformed)
	}
	batch.Row(0).SetID(int64(n))
	return batch.Row(0)
}

func newChecker(t testing.TB, definition string, zone *time.Location) *condition.Checker {
	t.Helper()
	c, err := condition.New([]byte(definition), zone)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

var start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func event(t testing.TB, n int, actor, data string) row.Row {
	t.Helper()
	at := start.Add(time.Duration(n) * time.Millisecond).Format(time.RFC3339Nano)
	return encode(t, fmt.Appendf(nil, `{"subject":"s","type":"e","at":%q,"actor":%q,"data":%s}`, at, actor, data), n)
}

func TestAgreesWithReference(t *testing.T) {
	conflicts := 0
	for seed := range uint64(seeds) {
		g := reference.NewGen(seed)
		process := g.Process()
		process.Require = g.Require()
		checker := newChecker(t, string(reference.JSON(process)), g.Zone)
		events := slices.Concat(g.History(process, "s"), g.History(process, "s"))
		nows := make([]time.Time, len(events))
		for i := range nows {
			nows[i] = g.Now(process, events)
		}
		if seed%4 != 0 { // in order, so that cached folds are resumed
			slices.SortStableFunc(events, func(a, b reference.Event) int { return a.At.Compare(b.At) })
			slices.SortFunc(nows, time.Time.Compare)
		}
		ifs := []string{"", g.Guard(process), g.Guard(process)}
		var history []reference.Event
		var rows condition.Rows
		for i, e := range events {
			ifGuard, r := ifs[g.IntN(len(ifs))], encode(t, reference.JSON(e), i)
			verdict, detail := checker.Check(rows, r, ifGuard, nows[i].UnixNano())
			if want := wanted(t, process, history, e, ifGuard, nows[i], g.Zone); verdict != want && !readsGivers(detail) {
				t.Fatalf("seed %d, event %d, if %q: %s (%s), want %s", seed, i, ifGuard, verdict, detail, want)
			}
			if verdict != api.Applied {
				conflicts++
			}
			// Some refused events are kept too, as if an earlier process had let them in.
			if verdict == api.Applied || g.IntN(2) == 0 {
				history, rows = append(history, e), append(rows, r)
			}
		}
	}
	if conflicts == 0 {
		t.Error("nothing was ever refused")
	}
}

const seeds = 150

// readsGivers marks where the Checker is stricter than the reference: by and
// separate read their facts, and not only their own truth.
func readsGivers(detail string) bool {
	return strings.Contains(detail, "require") && (strings.Contains(detail, "by(") || strings.Contains(detail, "separate("))
}

func wanted(t *testing.T, process reference.Process, history []reference.Event, e reference.Event, ifGuard string, now time.Time, zone *time.Location) api.Verdict {
	t.Helper()
	violated, err := reference.Violated(process, history, e, now, zone)
	holds := true
	if err == nil && ifGuard != "" {
		var subject *reference.Subject
		if subject, err = reference.Fold(process, history, now, zone); err == nil {
			holds, err = subject.Holds(ifGuard)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	if !holds || len(violated) > 0 {
		return api.Conflict
	}
	return api.Applied
}

func TestBrokenSubjectTakesOnlyUnrelatedEvents(t *testing.T) {
	checker := newChecker(t, `{roles: {finance: [ana]}, require: ['sum(refunded) <= sum(paid)', 'by(limit, "finance")']}`, nil)
	history := condition.Rows{event(t, 0, "bob", `{"refunded":5,"limit":1}`)}
	for data, want := range map[string]api.Verdict{
		`{"note":"hi"}`: api.Applied, `{"refunded":0}`: api.Applied, `{"limit":1}`: api.Applied, `{"paid":5}`: api.Applied,
		`{"paid":4}`: api.Conflict, `{"refunded":1}`: api.Conflict, `{"limit":1000}`: api.Conflict,
	} {
		if got, detail := checker.Check(history, event(t, 1, "bob", data), "", start.UnixNano()); got != want {
			t.Errorf("%s: %s (%s), want %s", data, got, detail, want)
		}
	}
	got, detail := checker.Check(condition.Rows{}, event(t, 1, "bob", `{}`), "", start.UnixNano())
	if want := `the event would break require by(limit, "finance") (limit has no value)`; got != api.Conflict || detail != want {
		t.Errorf("a new subject: %s (%s)", got, detail)
	}
}

func TestIfWithoutAProcess(t *testing.T) {
	checker, err := condition.New(nil, time.UTC)
	if err != nil || checker.Requires() {
		t.Fatal(err)
	}
	for guard, want := range map[string]api.Verdict{
		"count() == 0": api.Applied, "has(x)": api.Conflict, `subject == "s"`: api.Applied,
		"count( ==": api.Malformed, `reached("paid")`: api.Malformed, "x": api.Malformed,
	} {
		if got, detail := checker.Check(condition.Rows{}, event(t, 0, "a", `{"x":1}`), guard, 0); got != want {
			t.Errorf("%s: %s (%s), want %s", guard, got, detail, want)
		}
	}
}

// counted is a History that counts the rows it hands out.
type counted struct {
	rows []row.Row
	read int
}

func (h *counted) Len() int { return len(h.rows) }

func (h *counted) Rows(from int) []row.Row {
	h.read += len(h.rows) - from
	return h.rows[from:]
}

func TestAppendsInOrderAreLinear(t *testing.T) {
	const events = 3000
	for name, skew := range map[string]time.Duration{"on time": 0, "a fast clock": -time.Second, "postdated": -1000 * time.Hour} {
		checker := newChecker(t, `{stages: [{name: open}], require: ['sum(n) >= 0', 'not elapsed(entered("open"), 30d)']}`, nil)
		history := &counted{}
		for i := range events {
			e := event(t, i, "a", `{"n":1}`)
			if verdict, detail := checker.Check(history, e, fmt.Sprint("sum(n) == ", i), e.At()+int64(skew)); verdict != api.Applied {
				t.Fatalf("%s: event %d: %s", name, i, detail)
			}
			history.rows = append(history.rows, e)
		}
		if history.read > 3*events {
			t.Errorf("%s: %d rows were read for %d appends", name, history.read, events)
		}
	}
}

func TestTotalsAreLinearInAnyOrder(t *testing.T) {
	const events = 3000
	checker := newChecker(t, `require: ['sum(n) <= 2999', 'count("e") > 0 and not seen("x")', 'net("a", "EUR") == 0']`, nil)
	history := &counted{}
	for i := range events {
		// The clock overtakes the events as they go back.
		e, now := event(t, events-i, "a", `{"n":1}`), start.Add(time.Duration(i)*time.Millisecond).UnixNano()
		verdict, detail := checker.Check(history, e, fmt.Sprint("count() == ", i), now)
		if (verdict == api.Applied) != (i < events-1) {
			t.Fatalf("event %d: %s (%s)", i, verdict, detail)
		}
		history.rows = append(history.rows, e)
	}
	if history.read > 3*events {
		t.Errorf("%d rows were read for %d appends", history.read, events)
	}
}

func TestForgetDropsUndoneEvents(t *testing.T) {
	checker := newChecker(t, "require: sum(n) <= 10", nil)
	var history condition.Rows
	for i := range 10 {
		history = append(history, event(t, i, "a", `{"n":1}`))
	}
	next, now := event(t, 10, "a", `{"n":1}`), start.Add(time.Hour).UnixNano()
	if verdict, _ := checker.Check(history, next, "", now); verdict != api.Conflict {
		t.Fatalf("the eleventh is %s", verdict)
	}
	history[9] = event(t, 9, "a", `{"n":0}`)
	checker.Forget([]byte("s"))
	if verdict, detail := checker.Check(history, next, "", now); verdict != api.Applied {
		t.Fatal(detail)
	}
}

func BenchmarkRequire(b *testing.B) {
	checker, history := newChecker(b, "require: sum(refunded) <= sum(paid)", nil), &counted{}
	first := event(b, 0, "a", `{"paid":2,"refunded":1}`)
	for b.Loop() {
		e := slices.Clone(first)
		e.SetID(int64(history.Len()))
		if verdict, detail := checker.Check(history, e, "", e.At()); verdict != api.Applied {
			b.Fatal(detail)
		}
		history.rows = append(history.rows, e)
	}
}

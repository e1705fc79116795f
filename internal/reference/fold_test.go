package reference

import (
	"testing"
	"time"
)

var (
	order = parseEvents(`[
		{"type":"placed","at":"2026-03-01T00:00:00Z","actor":"bo","data":{"amount":5,"due":"2026-03-02"}},
		{"type":"paid","at":"2026-03-01T02:00:00Z","actor":"ana","data":{"paid":5,"ok":true},"moves":[
			{"from":"world/card","to":"escrow/ord-17","asset":"EUR","amount":5},
			{"from":"escrow/ord-17","to":"shop","asset":"EUR","amount":2}]},
		{"type":"note","at":"2026-03-01T03:00:00Z","data":{"note":"x"}}]`)
	orders = Process{
		Roles:   map[string][]string{"finance": {"ana"}},
		Stages:  []Stage{{Name: "paid", When: "sum(paid) >= amount"}},
		Require: []string{"sum(paid) <= 4"},
	}
	nextDay = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
)

func TestTermsOfAFoldedSubject(t *testing.T) {
	subject := must(Fold(orders, order, nextDay, time.UTC))
	for guard, want := range map[string]bool{
		`net("escrow", "EUR") == 3 and net("world/", "EUR") == -5`:      true,
		`net("escrow/ord-1", "EUR") == 0 and net("shop", "USD") == 0`:   true,
		`by(ok, "finance") and separate(ok, amount)`:                    true,
		`by(amount, "finance") or separate(ok, note) or has(actor)`:     false,
		`elapsed(due, 0s) and elapsed(opened(), 1d)`:                    true,
		`elapsed(opened(), 1d1ns) or elapsed(first("never"), 0s)`:       false,
		`entered("paid") - opened() == 2h and type == "note"`:           true,
		`count() == 3 and count("paid") == 1 and sum(paid, "note") = 0`: true,
	} {
		if got, err := subject.Holds(guard); got != want || err != nil {
			t.Errorf("%s: got %v, %v", guard, got, err)
		}
	}
	groups := JSON(must(SubjectStats(Query{Select: "avg(last() - opened())", By: "amount"}, []*Subject{subject})))
	if !SameJSON(groups, []byte(`[{"Keys":[5],"Values":[10800]}]`)) {
		t.Errorf("got %s", groups)
	}
}

func TestRequireBlamesOnlyAnEventThatTheGuardReads(t *testing.T) {
	for i, want := range []int{0, 1, 0} {
		if got := must(Violated(orders, order[:i], order[i], nextDay, time.UTC)); len(got) != want {
			t.Errorf("%s violates %v", order[i].Type, got)
		}
	}
	needsOwner := Process{Require: []string{"has(owner)"}}
	if got := must(Violated(needsOwner, nil, order[0], nextDay, time.UTC)); len(got) != 1 {
		t.Errorf("a new subject violates %v", got)
	}
}

func TestCalendarDaysAcrossClockChanges(t *testing.T) {
	rome := must(time.LoadLocation("Europe/Rome"))
	for _, c := range [][3]string{
		{"2026-03-28T02:30:00+01:00", "1d", "2026-03-29T03:30:00+02:00"},
		{"2026-03-28T12:00:00+01:00", "1d", "2026-03-29T12:00:00+02:00"},
		{"2026-10-24T02:30:00+02:00", "1d", "2026-10-25T02:30:00+02:00"},
		{"2026-10-24T02:30:00+02:00", "1h1d", "2026-10-25T02:30:00+01:00"},
		{"2026-10-25T02:30:00+01:00", "0s", "2026-10-25T02:30:00+01:00"},
	} {
		got := must(parseDuration(c[1])).after(must(time.Parse(time.RFC3339, c[0])), rome)
		if text := got.In(rome).Format(time.RFC3339); text != c[2] {
			t.Errorf("%s + %s = %s, want %s", c[0], c[1], text, c[2])
		}
	}
}

func TestBadProcessesAreErrors(t *testing.T) {
	for _, stages := range [][]Stage{
		{{Name: "a", After: []string{"b"}}, {Name: "b", When: `elapsed(entered("a"), 1h)`}},
		{{Name: "a", When: `reached("b")`}},
		{{Name: "a"}, {Name: "a"}},
	} {
		if _, err := Fold(Process{Stages: stages}, nil, nextDay, time.UTC); err == nil {
			t.Errorf("%s was accepted", JSON(stages))
		}
	}
}

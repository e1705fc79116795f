package reference

import (
	"encoding/json"
	"testing"
	"time"
)

func parseEvents(text string) []Event {
	var events []Event
	if err := json.Unmarshal([]byte(text), &events); err != nil {
		panic(err)
	}
	return events
}

func TestFieldsArithmeticAndSpellings(t *testing.T) {
	event := parseEvents(`[{"subject":"o","type":"paid","at":"2026-03-01T00:00:00Z","key":"k",
		"data":{"type":"card","org:resource":"561","a":40.95,"b":"16.6","list":[1,2],"note":"it's \"x\"","hex":"12e45678901"},
		"moves":[{"from":"world/card","to":"escrow/o","asset":"EUR","amount":9223372036854775807}]}]`)[0]
	for filter, want := range map[string]bool{
		``: true,
		`type = 'paid' AND data.type In ("x", "card")`: true,
		"`org:resource` == 561":                        true,
		`note == 'it\'s "x"'`:                          true,
		`has(actor) or actor != "x"`:                   false,
		`HAS(moves) and moves.to startswith "escrow/"`: true,
		`moves.amount + 1 == 9223372036854775808`:      true,
		`a + b == 57.55`:                               true,
		`1 + 2 * 3 == 7 and 5 -1 - 2 == 2`:             true,
		`list + 1 > 0 or note * 1 != 0`:                false,
		`not a < 0 and a < 0`:                          false,
		`a > 0 or a > 0 and a < 0`:                     true,
		`at == "2026-03-01"`:                           true,
		`at > "2026-03-01T00:30:00+01:00"`:             true,
		`hex > 1e400`:                                  true,
		`a contains "40"`:                              false,
	} {
		if got, err := Match(filter, event); got != want || err != nil {
			t.Errorf("%s: got %v, %v", filter, got, err)
		}
	}
}

func TestBadFiltersAreErrors(t *testing.T) {
	for _, filter := range []string{`a`, `a ==`, `a == "b`, `(a == 1`, `a == 1 b`, `a == 007`, `a < 1 < 2`, `has(1)`, `has()`, `seen("x")`, `a == 1, b == 2`, `and == 1`} {
		if _, err := Match(filter, Event{}); err == nil {
			t.Errorf("%s was accepted", filter)
		}
	}
}

func TestSameJSON(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{`{"a":1.0,"b":[-0.0,1e2]}`, `{"b":[0,100],"a":1}`}: true,
		{`9007199254740992`, `9007199254740993`}:            false,
		{`0.1`, `0.10000000000000000001`}:                   false,
		{`1`, `"1"`}:                                        false,
		{`{"a":null}`, `{}`}:                                false,
		{`{"a.b":1}`, `{"a":{"b":1}}`}:                      false,
		{`[]`, `{}`}:                                        false,
		{`1 2`, `1`}:                                        false,
	} {
		if got := SameJSON([]byte(pair[0]), []byte(pair[1])); got != want {
			t.Errorf("%s and %s: got %v", pair[0], pair[1], got)
		}
	}
}

func TestStats(t *testing.T) {
	events := parseEvents(`[
		{"type":"a","at":"2026-03-29T21:59:59Z","data":{"s":503,"n":0.1}},
		{"type":"a","at":"2026-03-29T22:00:00Z","data":{"s":"503","n":"0.2"}},
		{"type":"b","at":"2026-03-31T22:00:00Z","data":{"s":"ok","n":[3,4.7]}},
		{"type":"b","at":"2026-03-31T22:00:00Z"}]`)
	for query, want := range map[Query]string{
		{Select: "count(), sum(n), max(n)", By: "s"}: `[{"Keys":[null],"Values":[1,0,null]},
			{"Keys":[503],"Values":[2,0.3,0.2]},{"Keys":["ok"],"Values":[1,7.7,4.7]}]`,
		{Select: "min(n), avg(n), distinct(s), p50(n), p99(n), max(at)"}: `[{"Keys":null,"Values":[0.1,2,2,0.2,4.7,"2026-03-31T22:00:00Z"]}]`,
		{Select: "count()", By: "week(at), month(at)"}: `[{"Keys":["2026-03-22T23:00:00Z","2026-02-28T23:00:00Z"],"Values":[1]},
			{"Keys":["2026-03-29T22:00:00Z","2026-02-28T23:00:00Z"],"Values":[1]},
			{"Keys":["2026-03-29T22:00:00Z","2026-03-31T22:00:00Z"],"Values":[2]}]`,
		{Select: "count()", Where: `type == "c"`}: `[{"Keys":null,"Values":[0]}]`,
	} {
		got := JSON(must(Stats(query, events, must(time.LoadLocation("Europe/Rome")))))
		if !SameJSON(got, []byte(want)) {
			t.Errorf("%v: got %s", query, got)
		}
	}
}

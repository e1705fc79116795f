package process_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/yamltree"
	"github.com/daybook/daybook/process"
)

func ExampleProcess_Fold() {
	p, err := process.Parse([]byte(`
stages:
  - name: open
  - name: late
    when: elapsed(opened(), 48h) and not seen("closed")
    flag: true`))
	if err != nil {
		panic(err)
	}
	opened := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	story, err := p.Fold([]api.Event{{Type: "opened", At: opened}}, time.UTC, opened.Add(time.Hour))
	if err != nil {
		panic(err)
	}
	fmt.Println(story.Current, story.Next[0].Stage, story.Next[0].Missing[0].Due)
	// Output: [open] late 2026-03-03 09:00:00 +0000 UTC
}

// In each source, ^ marks where the first problem must point.
func TestErrorsHaveTheirPlace(t *testing.T) {
	const stage = "stages:\n  - name: a\n    "
	for marked, want := range map[string]string{
		"^":    "needs stages",
		"^- a": "expected a mapping",
		"name: x\n^stagez: []\nstages: [{name: a}]": `unknown key "stagez"`,
		"stages: ^[{name: a}":                       "invalid YAML",
		stage + "^name: b":                          "invalid YAML",
		stage + "when: ^`org:resource` == 1":        "inside single quotes",
		stage + "^stiky: true":                      `unknown key "stiky"`,
		stage + "flag: ^maybe":                      "true or false",
		stage + "after: [^b]":                       `unknown stage "b": the stages are a`,
		stage + "when: x > 1 and ^sen('b')":         `unknown function "sen"`,
		stage + "when: x > 1 and^":                  "expected a value",
		stage + `when: "seen(\"é\") and ^&"`:        "unexpected",
		stage + "when: >\n      x > 1\n      and reached(^'b')\n    flag: true": "unknown stage",
		stage + "when: x > 1\n      and by(x, ^'boss')":                         "no roles are defined",
		stage + "when: seen(^paid)":                                             "text in quotes",
		stage + "when: elapsed(opened(), ^5)":                                   "a duration",
		stage + "when: ^opened() > x":                                           "only inside elapsed",
		stage + "when: ^path() == 'a'":                                          "only in queries",
		stage + "when: ^key == 'a'":                                             "data.key",
		stage + "when: ^placed":                                                 "a condition",
		stage + "when: not ^reached('a')":                                       "cycle: a needs a",
		stage + "after: b\n  - {name: b, when: 'elapsed(^entered(\"a\"), 1h)'}": "cycle: a needs b needs a",
		stage + "after: b\n  - {name: ^b, after: a}":                            "cycle: a needs b needs a",
		stage + "\n  - name: ^a":                                                "already a stage",
		"stages:\n  - ^when: x > 1":                                             "needs a name",
		"stages:\r\n  - name: a\r\nrequire:\r\n  - ^sum() > 1":                  "wrong number of arguments",
		"stages: [{name: a}]\n---\n^42":                                         "more than one",
	} {
		before, _, _ := strings.Cut(marked, "^")
		line, column := strings.Count(before, "\n")+1, len([]rune(before[strings.LastIndex(before, "\n")+1:]))+1
		source := []byte(strings.Replace(marked, "^", "", 1))
		problems := process.Lint(source)
		if len(problems) == 0 || problems[0].Warning || problems[0].Line != line || problems[0].Column != column || !strings.Contains(problems[0].Message, want) {
			t.Errorf("%q: got %v, want %d:%d: %s", marked, problems, line, column, want)
		}
		if _, err := process.Parse(source); !errors.Is(err, api.ErrInvalid) {
			t.Errorf("%q: Parse gives %v", marked, err)
		}
	}
}

func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i, i+1)
	}
	return b.String()
}

func TestLimits(t *testing.T) {
	for source, want := range map[string]string{
		"stages:\n" + repeat(257, "- name: s%d-%d\n"):                                    "at most 256 stages",
		strings.Repeat(" ", yamltree.MaxBytes+1):                                         "1 MiB",
		"a0: &a0 [x, x]\n" + repeat(60, "a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d, *a%[1]d]\n"): "aliases",
		"stages: &a [*a]":                        "no earlier anchor",
		strings.Repeat("[", 20_000):              "nested",
		strings.Repeat("- ", 20_000):             "nested",
		"roles:\n" + repeat(5000, " r%d: u%d\n"): "at most 4096 keys",
		strings.Repeat("k", 100_000) + ": [" + repeat(1000, "%d, %d, ") + "]": "long keys",
		"name: \xff": "UTF-8",
	} {
		if _, err := process.Parse([]byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %.200v", source, err)
		}
	}
	longest := "\ufeffroles: {a: &team [x], b: *team}\nstages:\n- name: s0\n" + repeat(255, "- {after: s%[1]d, name: s%[2]d, when: reached(\"s%[1]d\")}\n")
	if problems := process.Lint([]byte(longest)); problems != nil {
		t.Errorf("256 stages: %v", problems)
	}
}

func TestUnreachableStages(t *testing.T) {
	for guard, dead := range map[string]bool{
		"false": true, "1 > 2": true, `not reached("a")`: true, `not seen("a")`: true, `count('a') == 0`: true, "count() < 1": true,
		"x > 5 and x < 3": true, "x > 5 and not has(x)": true, "separate(x, x)": true, `by(x, "nobody")`: true,
		`elapsed(first("z"), 1h) and not seen("z")`: true, `count("z") > 1 and count("z") < 2`: true,
		"x > 3 and x < 4": false, `x == "a" and x == "b"`: false, `not seen("z")`: false, "not x > 1 and not x <= 1": false,
		`reached("once") and not x == 1`: false, `x == 1 and not reached("once")`: true, `count("z") > 1.5`: false,
	} {
		problems := process.Lint(fmt.Appendf(nil, `{roles: {nobody: []}, stages: [{name: a, when: seen("a")},
			{name: once, when: x == 1, sticky: true}, {name: b, after: [a], when: %q}, {name: c, after: [b]}]}`, guard))
		if dead != (len(problems) == 2 && problems[0].Warning && strings.Contains(problems[1].Message, `after "b"`)) || (!dead && problems != nil) {
			t.Errorf("%s: %v", guard, problems)
		}
	}
}

func TestNoReachedStageIsCalledUnreachable(t *testing.T) {
	for seed := range uint64(300) {
		c := reference.NewGen(seed).FoldCase()
		for _, problem := range process.Lint(reference.JSON(c.Process)) {
			for _, step := range c.Want.Timeline {
				if !problem.Warning || slices.Contains(step.Entered, strings.Split(problem.Message, `"`)[1]) {
					t.Fatalf("seed %d: %s\n%s", seed, problem, reference.JSON(c))
				}
			}
		}
	}
}

func TestFoldRefusesBadEvents(t *testing.T) {
	p, err := process.Parse([]byte("name: one\nstages: [{name: open}]"))
	if err != nil || p.Name() != "one" || !slices.Equal(p.Stages(), []string{"open"}) {
		t.Fatal(err)
	}
	at := time.Unix(1e9, 0)
	for want, event := range map[string]api.Event{
		"at is missing": {Type: "a"}, "type": {At: at}, "data": {Type: "a", At: at, Data: json.RawMessage("[1]")}, "one subject": {Subject: "b"},
	} {
		if _, err := p.Fold([]api.Event{{Type: "a", At: at}, event}, nil, at); !errors.Is(err, api.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func TestFailingCaseIsExplained(t *testing.T) {
	const header = "process: {stages: [{name: paid, when: 'net(\"escrow\", \"EUR\") >= amount'}], require: [code == '007']}\ncases:\n"
	results, err := process.Test([]byte(header+`
  - events:
      - {type: bill, data: {amount: 12345678901234567890.5, code: 007}, refused: true}
      - {type: pay, at: +1h, moves: [{from: world/card, to: escrow/1, asset: EUR, amount: 5}]}
      - {type: edit, data: {code: 7}}
    current: paid`), nil)
	want := []string{
		"event 1 is accepted, but should be refused",
		"event 3 is refused: the event would break require code == '007' (code is 7)",
		"current is [], but should be [paid]",
		`2026-01-01T00:00:00Z "bill"`,
		`2026-01-01T01:00:00Z "pay"`,
		`paid needs net("escrow", "EUR") >= amount: net("escrow", "EUR") is 5; amount is 12345678901234567890.5`,
	}
	if err != nil || results[0].Line != 4 || !slices.Equal(results[0].Explain(), want) {
		t.Fatalf("%v: %q", err, results[0].Explain())
	}
	for source, want := range map[string]string{
		header:                                   "needs cases",
		header + "- events: [{type: a}]":         "checks nothing",
		header + "- {events: [{}], current: []}": "type",
		header + "- {events: [{type: a}], reached: [piad]}": "unknown stage",
		"stages: []":          "not a test file",
		"process: other.yaml": "name of a file",
	} {
		if _, err := process.Test([]byte(source), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func FuzzLint(f *testing.F) {
	f.Add("name: x\nroles: {r: &a [u]}\nstages:\n  - name: a\n    when: >\n      by(x, \"r\")\n      or elapsed(due, 1d)\n  - {name: b, after: a, flag: true}\nrequire: ['sum(x) > 1']")
	f.Fuzz(func(t *testing.T, source string) {
		_, err := process.Parse([]byte(source))
		if problems := process.Lint([]byte(source)); (err != nil) != (len(problems) > 0 && !problems[0].Warning) {
			t.Fatalf("Parse gives %v, Lint %v", err, problems)
		}
	})
}

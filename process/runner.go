package process

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/condition"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/row"
)

// A CaseResult is the outcome of one scripted case.
type CaseResult struct {
	Name string `json:"name"`
	// Line is where the case starts in the test file.
	Line int `json:"line"`
	// Failures says what was not as expected. The case passed if it is empty.
	Failures []string `json:"failures,omitempty"`
	// Story is what the fold made of the case. Its events have no ids.
	Story api.Story `json:"story"`
}

// Test runs the cases in a YAML test file:
//
//	process: orders.yaml
//	cases:
//	  - name: late after two days
//	    events:
//	      - {type: placed, at: 2026-03-01, data: {amount: 20}}
//	      - {type: paid, at: +1h, data: {paid: 20}}
//	    now: +48h
//	    current: [paid]
//	    reached: [placed, paid, late]
//
// load reads the file that process names. It may be nil if the definition stands
// there itself. An error means that a file is wrong, not that a case failed.
func Test(source []byte, load func(name string) ([]byte, error)) ([]CaseResult, error) {
	s, err := readScript(source, load)
	if err != nil {
		return nil, err
	}
	program, err := fold.Compile(s.definition, fold.Options{Zone: s.zone})
	if err != nil {
		return nil, err
	}
	checker, err := condition.For(s.definition, s.zone)
	if err != nil {
		return nil, err
	}
	results := make([]CaseResult, len(s.cases))
	for i := range s.cases {
		results[i] = s.cases[i].run(program, checker)
	}
	return results, nil
}

func (c *testCase) run(program *fold.Program, checker *condition.Checker) CaseResult {
	result := CaseResult{Name: c.name, Line: c.line}
	failf := func(format string, args ...any) {
		result.Failures = append(result.Failures, fmt.Sprintf(format, args...))
	}

	var history condition.Rows
	recorded := c.events[0].row.At()
	for i, event := range c.events {
		// Each event is recorded when it happens, or as soon after as its place allows.
		recorded = max(recorded, event.row.At())
		verdict, detail := checker.Check(history, event.row, "", min(recorded, c.now))
		switch {
		case verdict == api.Applied && event.refused:
			failf("event %d is accepted, but should be refused", i+1)
		case verdict != api.Applied && !event.refused:
			failf("event %d is refused: %s", i+1, detail)
		}
		if verdict == api.Applied {
			history = append(history, event.row)
		}
	}
	for _, event := range c.events {
		checker.Forget(event.row.Subject())
	}

	result.Story = program.Story([]row.Row(history), func(int64) id.ID { return id.ID{} }, c.now)
	expect := func(what string, got []string, want *fold.Set) {
		if want == nil {
			return
		}
		if names := program.Definition.Names(*want); !slices.Equal(got, names) {
			failf("%s is [%s], but should be [%s]", what, strings.Join(got, ", "), strings.Join(names, ", "))
		}
	}
	expect("current", result.Story.Current, c.current)
	expect("reached", result.Story.Reached, c.reached)
	return result
}

// Explain returns the failures, the timeline and what each next stage waits for,
// as lines of text.
func (r *CaseResult) Explain() []string {
	lines := slices.Clone(r.Failures)
	for _, step := range r.Story.Timeline {
		line := step.At.Format(time.RFC3339Nano) + " (a deadline)"
		if step.Type != "" {
			line = fmt.Sprintf("%s %q", step.At.Format(time.RFC3339Nano), step.Type)
		}
		if step.Postdated {
			line += ", postdated"
		}
		if step.Entered != nil {
			line += ", entered " + strings.Join(step.Entered, " and ")
		}
		if step.Left != nil {
			line += ", left " + strings.Join(step.Left, " and ")
		}
		lines = append(lines, line)
	}
	for _, next := range r.Story.Next {
		for _, missing := range next.Missing {
			lines = append(lines, fmt.Sprintf("%s needs %s: %s", next.Stage, missing.Guard, missing.Reason))
		}
	}
	return lines
}

package drafter_test

import (
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/drafter"
	"github.com/daybook/daybook/process"
)

func TestDraft(t *testing.T) {
	var survey, other drafter.Survey
	for range 60 {
		survey.Add([]string{"Placed", "paid", "shipped", "delivered"})
	}
	for range 10 {
		other.Add([]string{"Placed", "card declined", "card declined", "paid", "shipped"})
		other.Add([]string{"Placed", "cancelled"})
	}
	survey.Merge(&other)
	got, err := survey.Process("orders")
	want := `# Drafted from the order of event types in 80 subjects.
name: orders
stages:
  - name: placed  # 100.0% of subjects
    when: seen("Placed")
  - name: paid  # 87.5% of subjects
    after: [placed]
    when: seen("paid")
  - name: shipped  # 87.5% of subjects
    after: [paid]
    when: seen("shipped")
  - name: cancelled  # 12.5% of subjects
    after: [placed]
    when: seen("cancelled")
    final: true
  - name: delivered  # 75.0% of subjects
    after: [shipped]
    when: seen("delivered")
    final: true
  - name: card_declined  # 12.5% of subjects
    after: [placed]
    when: seen("card declined")
    flag: true
`
	if err != nil || got != want {
		t.Errorf("%v\n%s", err, got)
	}
	if _, err := new(drafter.Survey).Process("empty"); err == nil {
		t.Error("a draft of nothing")
	}
}

func TestDraftKeepsOddTypes(t *testing.T) {
	types := []string{"a b", "A-B", "null", "true", "404", "#: {x}", `say "\hi"`, "two\nlines\t\x00\x7f", "日本語", "😀\u2028\u0085\U000e0001", "'", "- ", "%d"}
	var survey drafter.Survey
	survey.Add(types)
	source, err := survey.Process("null")
	if problems := process.Lint([]byte(source)); err != nil || problems != nil {
		t.Fatalf("%v %v\n%s", err, problems, source)
	}
	p, _ := process.Parse([]byte(source))
	var events []api.Event
	for _, name := range types {
		events = append(events, api.Event{Type: name, At: time.Unix(0, 0)})
	}
	if story, err := p.Fold(events, nil, time.Now()); err != nil || len(story.Reached) != len(types) || p.Name() != "null" {
		t.Errorf("reached %v: %v\n%s", story.Reached, err, source)
	}
}

// Package process reads process definitions and derives stages from events.
// It touches no disk and reads no clock, so a definition can be checked, tested
// and tried on any events without a store.
package process

import (
	"errors"
	"fmt"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/yamltree"
)

// A Process is a checked definition. It is immutable and safe for concurrent use.
type Process struct{ definition *fold.Definition }

// Parse reads a YAML definition. Its error is an [api.ErrInvalid] that gives
// every fault by line and column; [Lint] gives them as values.
func Parse(source []byte) (*Process, error) {
	definition, err := fold.Parse(source)
	if err != nil {
		return nil, err
	}
	return &Process{definition}, nil
}

// Name returns the name in the definition.
func (p *Process) Name() string { return p.definition.Name }

// Stages returns the names of the stages, in the definition's order.
func (p *Process) Stages() []string {
	names := make([]string, len(p.definition.Stages))
	for i := range names {
		names[i] = p.definition.Stages[i].Name
	}
	return names
}

// Fold derives one subject's stages at now. A nil zone is UTC.
//
// The events may come in any order, and each needs a Type and an At. Those of
// one instant fold by ID or, without IDs, in the order given. Fold takes them as
// history: it heeds no key, condition or require guard.
func (p *Process) Fold(events []api.Event, zone *time.Location, now time.Time) (api.Story, error) {
	program, err := fold.Compile(p.definition, fold.Options{Zone: zone})
	if err != nil {
		return api.Story{}, err
	}
	rows := make([]row.Row, len(events))
	ids := map[int64]id.ID{}
	subject := ""
	if len(events) > 0 {
		subject = events[0].Subject
	}
	for i, event := range events {
		if event.Subject != subject {
			return api.Story{}, apierr.Errorf(api.ErrInvalid, "event %d is about %q and event 1 about %q: fold one subject at a time", i+1, event.Subject, subject)
		}
		if rows[i], err = encode(event); err != nil {
			return api.Story{}, apierr.Errorf(api.ErrInvalid, "event %d: %w", i+1, err)
		}
		ids[event.ID.N] = event.ID
	}
	story := program.Story(rows, func(n int64) id.ID { return ids[n] }, calendar.Nanos(now))
	story.Subject.Subject = subject
	return story, nil
}

// encode checks an event as a book would, and keeps its ID.
func encode(event api.Event) (row.Row, error) {
	if event.At.IsZero() {
		return nil, errors.New("at is missing")
	}
	n := event.ID.N
	event.ID, event.Key = id.ID{}, "unused" // moves need a key, which no fold reads
	if event.Subject == "" {
		event.Subject = "subject"
	}
	var batch row.Batch
	batch.AddEvent(&event)
	if extra := batch.Items[0].Extra; extra != nil && extra.Malformed != "" {
		return nil, errors.New(extra.Malformed)
	}
	encoded := batch.Row(0)
	encoded.SetID(n)
	return encoded, nil
}

// A Problem is an error in a definition, or a warning. Line and Column count from 1.
type Problem struct {
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	Warning bool   `json:"warning,omitempty"`
}

// String gives "line:column: error: message", to follow a file's name and a colon.
func (p Problem) String() string {
	severity := "error"
	if p.Warning {
		severity = "warning"
	}
	return fmt.Sprintf("%d:%d: %s: %s", p.Line, p.Column, severity, p.Message)
}

// Lint lists the errors that make [Parse] refuse a definition. If there are none,
// it lists warnings about stages that can never be reached.
func Lint(source []byte) []Problem {
	definition, err := fold.Parse(source)
	var faults []yamltree.Fault
	if invalid, ok := errors.AsType[*fold.DefinitionError](err); ok {
		faults = invalid.Faults
	} else {
		faults = definition.Warnings()
	}
	var problems []Problem
	for _, f := range faults {
		problems = append(problems, Problem{f.Line, f.Column, f.Message, err == nil})
	}
	return problems
}

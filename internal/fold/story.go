package fold

import (
	"cmp"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
)

// Order is the order in which events fold: by at, then by id.
func Order(a, b row.Row) int { return cmp.Or(cmp.Compare(a.At(), b.At()), cmp.Compare(a.ID(), b.ID())) }

// Story folds one subject's stored events, given in any order, and tells what
// happened and what it waits for. idOf names an event by its row's integer.
func (p *Program) Story(rows []row.Row, idOf func(int64) id.ID, now int64) api.Story {
	rows = slices.SortedStableFunc(slices.Values(rows), Order)
	told := Told{Events: len(rows), IDOf: idOf, Read: func(i int, f *row.Fields) bool {
		rows[i].Split(f)
		return true
	}}
	if len(rows) > 0 {
		first := slices.MinFunc(rows, func(a, b row.Row) int { return cmp.Compare(a.ID(), b.ID()) })
		told.Subject, told.ID = string(first.Subject()), idOf(first.ID())
	}
	return p.Tell(told, now)
}

// Told is a subject whose events are read one at a time.
type Told struct {
	Subject string
	ID      id.ID
	Events  int
	// Read fills f with an event, by its place in fold order. False cuts the story short.
	Read func(i int, f *row.Fields) bool
	IDOf func(int64) id.ID
}

// Tell is Story for a history that need not be in memory.
func (p *Program) Tell(told Told, now int64) api.Story {
	story := api.Story{Now: calendar.Time(now), Timeline: make([]api.Step, 0, told.Events+len(p.byIndex))}
	story.Subject.Subject, story.ID = told.Subject, told.ID
	s := p.NewState()
	s.Reset(now)
	s.Subject = []byte(told.Subject)
	var before Set
	record := func(step api.Step) {
		if entered := s.reached.without(before); entered != (Set{}) {
			step.Entered = p.Definition.Names(entered)
		}
		if left := before.without(s.reached); left != (Set{}) {
			step.Left = p.Definition.Names(left)
		}
		if len(story.Timeline) == cap(story.Timeline) {
			// Deadlines may add a step for each event, which append would reach by many small copies.
			story.Timeline = slices.Grow(story.Timeline, len(story.Timeline))
		}
		before, story.Timeline = s.reached, append(story.Timeline, step)
	}
	s.onDeadline = func() {
		if s.reached != before {
			record(api.Step{At: calendar.Time(s.instant)})
		}
	}
	var facts merged
	steps := stepMaker{names: map[string]string{}}
	var f row.Fields
	for i := 0; i < told.Events && told.Read(i, &f); i++ {
		s.Apply(&Event{At: f.At, Type: p.Type(f.Type), TypeName: f.Type, Actor: f.Actor, Data: f.Data, Moves: f.Moves})
		facts = facts.patch(f.Data)
		record(steps.step(&f, told.IDOf(f.ID), now))
	}
	s.Finish()

	story.Reached, story.Current = p.Definition.Names(s.reached), p.Definition.Names(s.Current())
	story.Postdated, story.Facts, story.Next = s.Postdated(), facts.appendJSON(nil), s.next()
	return story
}

// A stepMaker makes steps that share their memory.
type stepMaker struct {
	names      map[string]string
	json, kept []byte
}

func (m *stepMaker) name(text []byte) string {
	const worthSharing = 1024
	name, ok := m.names[string(text)]
	if !ok {
		if name = string(text); len(m.names) < worthSharing {
			m.names[name] = name
		}
	}
	return name
}

func (m *stepMaker) data(object doc.Object) []byte {
	const largestSlab = 256 << 10
	if m.json = object.AppendJSON(m.json[:0]); len(m.json) > cap(m.kept)-len(m.kept) {
		m.kept = make([]byte, 0, max(len(m.json), min(2*cap(m.kept), largestSlab)))
	}
	start := len(m.kept)
	m.kept = append(m.kept, m.json...)
	return slices.Clip(m.kept[start:])
}

func (m *stepMaker) step(f *row.Fields, event id.ID, now int64) api.Step {
	step := api.Step{At: calendar.Time(f.At), ID: event, Type: m.name(f.Type), Actor: m.name(f.Actor), Postdated: f.At > now}
	if len(f.Data) > 0 {
		step.Data = m.data(f.Data)
	}
	for moves := f.Moves; len(moves) > 0; {
		var move row.Move
		move, moves = moves.Next()
		step.Moves = append(step.Moves, api.Move{From: m.name(move.From), To: m.name(move.To), Asset: m.name(move.Asset), Amount: move.Amount})
	}
	return step
}

// next explains each unreached stage whose after stages are reached.
func (s *State) next() []api.Next {
	var next []api.Next
	for i, stage := range s.program.byIndex {
		if stage != nil && !s.reached.Has(i) && s.hasReached(stage.after) {
			source := &s.program.Definition.Stages[i]
			next = append(next, api.Next{Stage: source.Name, Flag: source.Flag, Hint: source.Hint, Missing: stage.guard.Missing(s)})
		}
	}
	return next
}

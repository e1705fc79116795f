package fold

import (
	"cmp"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/row"
)

// Order is the order in which events fold: by at, then by id.
func Order(a, b row.Row) int { return cmp.Or(cmp.Compare(a.At(), b.At()), cmp.Compare(a.ID(), b.ID())) }

// Story folds one subject's stored events, given in any order, and tells what
// happened and what it waits for. idOf names an event by its row's integer.
func (p *Program) Story(rows []row.Row, idOf func(int64) id.ID, now int64) api.Story {
	story := api.Story{Now: calendar.Time(now), Timeline: make([]api.Step, 0, len(rows))}
	s := p.NewState()
	s.Reset(now)
	if len(rows) > 0 {
		first := slices.MinFunc(rows, func(a, b row.Row) int { return cmp.Compare(a.ID(), b.ID()) })
		s.Subject = first.Subject()
		story.Subject.Subject, story.ID = string(s.Subject), idOf(first.ID())
	}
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
	for _, r := range slices.SortedStableFunc(slices.Values(rows), Order) {
		var f row.Fields
		r.Split(&f)
		s.ApplyRow(r)
		facts = facts.patch(f.Data)
		record(eventStep(&f, idOf(f.ID), now))
	}
	s.Finish()

	story.Reached, story.Current = p.Definition.Names(s.reached), p.Definition.Names(s.Current())
	story.Postdated, story.Facts, story.Next = s.Postdated(), facts.appendJSON(nil), s.next()
	return story
}

func eventStep(f *row.Fields, event id.ID, now int64) api.Step {
	step := api.Step{At: calendar.Time(f.At), ID: event, Type: string(f.Type), Actor: string(f.Actor), Postdated: f.At > now}
	if len(f.Data) > 0 {
		step.Data = f.Data.AppendJSON(nil)
	}
	for moves := f.Moves; len(moves) > 0; {
		var m row.Move
		m, moves = moves.Next()
		step.Moves = append(step.Moves, api.Move{From: string(m.From), To: string(m.To), Asset: string(m.Asset), Amount: m.Amount})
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

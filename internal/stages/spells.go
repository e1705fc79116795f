package stages

import (
	"context"
	"slices"
	"time"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/pages"
)

// A Spell is a time between two Points for which a stage was not as at the first:
// it was entered and left again, or left and entered again.
type Spell struct {
	Stage       string
	From, Until time.Time
}

// maxSpells keeps one subject's changes small enough to be recorded at once.
const maxSpells = 1000

// A difference is a Change whose Spells have not been looked for.
type difference struct {
	Change
	before fold.Set
	// recrossed tells that there may be some.
	recrossed bool
}

// addSpells finishes the differences, and leaves out those that come to nothing.
func (ts *trails) addSpells(ctx context.Context, l *lens, from Point, found []difference) (changes []Change, err error) {
	f := newFinder(l, l.program)
	err = pages.Try(func() error {
		for i := range found {
			d := &found[i]
			if err := ctx.Err(); err != nil {
				return err
			}
			if d.recrossed {
				moments, err := ts.retrace(f, d.Subject, from)
				if err != nil {
					return err
				}
				d.Spells = spellsOf(l.program.Definition, d.before, moments)
			}
			if len(d.Entered)+len(d.Left)+len(d.Spells) > 0 {
				changes = append(changes, d.Change)
			}
		}
		return nil
	})
	return changes, err
}

// A moment is the stages that a subject had reached once all steps at an instant were taken.
type moment struct {
	at      int64
	reached fold.Set
}

// retrace returns the moments that follow the last step which a Point knew: an
// event of its own, or a deadline that had passed. The first is that step's outcome.
func (ts *trails) retrace(f *finder, subject string, from Point) ([]moment, error) {
	t, err := ts.refold(f, subject)
	if err != nil {
		return nil, err
	}
	known := len(t.positions)
	for known > 0 && t.positions[known-1] >= from.Position {
		known--
	}
	start := t.resumeWithin(f, known)
	moments := []moment{{at: -never, reached: f.state.Reached()}}
	note := func(isKnown bool) {
		step, last := moment{at: f.state.Instant(), reached: f.state.Reached()}, &moments[len(moments)-1]
		switch {
		case isKnown:
			moments = append(moments[:0], moment{at: -never, reached: step.reached})
		case step.at == last.at:
			*last = step
		case step.reached != last.reached:
			moments = append(moments, step)
		}
	}
	f.state.OnDeadline(func() {
		if f.state.Reached() != moments[len(moments)-1].reached {
			note(f.state.Instant() <= from.Now)
		}
	})
	defer f.state.OnDeadline(nil)
	for i := start; i < len(t.positions); i++ {
		ref, err := f.at(t.positions[i])
		if err != nil {
			return nil, err
		}
		f.apply(new(storedAt(ref)))
		note(i < known)
		ts.folded++
	}
	f.state.Finish()
	return moments, nil
}

// resumeWithin sets f.state to a fold of no more than the trail's first events, and returns how many it has.
func (t *trail) resumeWithin(f *finder, events int) int {
	for _, c := range slices.Backward(t.checkpoints) {
		if c.events <= events && c.until == never {
			if f.state.CopyFrom(c.state); f.state.Resume(f.now) {
				f.state.Subject = f.subject
				return c.events
			}
		}
	}
	f.state.Reset(f.now)
	f.state.Subject = f.subject
	return 0
}

// spellsOf returns the last maxSpells, in the order in which they ended.
func spellsOf(definition *fold.Definition, before fold.Set, moments []moment) (spells []Spell) {
	began := map[int]int64{}
	for i := 1; i < len(moments); i++ {
		m := &moments[i]
		for stage := range m.reached.Unshared(moments[i-1].reached).All {
			if m.reached.Has(stage) != before.Has(stage) {
				began[stage] = m.at
			} else if from, ok := began[stage]; ok {
				spells = append(spells, Spell{Stage: definition.Stages[stage].Name, From: calendar.Time(from), Until: calendar.Time(m.at)})
			}
		}
	}
	return spells[max(len(spells)-maxSpells, 0):]
}

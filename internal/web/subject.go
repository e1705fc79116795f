package web

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/fold"
)

const timelineRows = 200

// A storyView is one subject's story, ready to draw.
type storyView struct {
	*api.Story
	Chips     []chip
	Marks     []mark
	Axis      *axis
	Waterfall *waterfall
	Steps     []stepRow
	Pager     pager
	// Awaited holds the next stages, and the flags that waiting alone may raise. Dormant holds the other flags.
	Awaited, Dormant []awaited
	Pairs            []pair
	MorePairs        int64
}

// A mark is a flag that the subject has, and why.
type mark struct {
	Name, Guard, Hint string
	Since             time.Time
}

type stepRow struct {
	api.Step
	// Gap is the time since the step before.
	Gap       time.Duration
	Gained    []chip
	Lost      []chip
	Flagged   bool
	Pairs     []pair
	MorePairs int64
}

// awaited is a next stage, with the stages before it, which are all reached.
type awaited struct {
	api.Next
	After []string
	Chip  chip
}

// isDormant reports whether a flag needs more than time to be raised.
func isDormant(next api.Next) bool {
	return next.Flag && slices.ContainsFunc(next.Missing, func(m api.Missing) bool { return m.Due.IsZero() })
}

func subject(p *page) error {
	name := cmp.Or(p.call.Request.PathValue("subject"), p.Param("name"))
	if name == "" {
		return p.redirect(p.Link("/subjects"))
	}
	p.Title, p.Tab, p.Live = name, "subjects", p.AsOf.IsZero()
	definition, err := p.definition()
	if err != nil {
		return err
	}
	story := load(p, func(ctx context.Context) (*storyView, error) {
		clocks := p.clocks()
		clocks.Process = p.process.Definition // the one that the page describes, even if another has just been set
		story, err := p.book.Show(ctx, name, clocks)
		if errors.Is(err, api.ErrNotFound) && p.AsOf.IsZero() {
			return nil, apierr.Errorf(api.ErrNotFound, "the book has no subject %.100q. A name must match exactly", name)
		}
		if err != nil {
			return nil, err
		}
		return p.tell(&story, definition)
	})
	if story.Problem != nil && p.AsOf.IsZero() { // with a clock, the page stays so that it can be moved on
		return story.Problem
	}
	if story.Ready {
		p.First = story.Value.Timeline[0].At // the time control need go no further back
	}
	return p.render("subject", struct {
		*page
		Story part[*storyView]
	}{p, story})
}

func (p *page) tell(story *api.Story, definition *fold.Definition) (view *storyView, err error) {
	view = &storyView{Story: story, Chips: standing(definition, story.Subject), Waterfall: waterfallOf(story.Timeline)}
	if view.Waterfall == nil || len(story.Reached) > 0 {
		if view.Axis, err = p.axisOf(story, definition); err != nil {
			return nil, err
		}
	}
	view.Pairs, view.MorePairs = pairsOf(story.Facts, 500, 2000)
	for _, stage := range definition.Stages {
		if stage.Flag && slices.Contains(story.Reached, stage.Name) {
			m := mark{Name: stage.Name, Hint: stage.Hint, Since: enteredAt(story, stage.Name)}
			if stage.When != nil {
				m.Guard = stage.When.Text()
			}
			view.Marks = append(view.Marks, m)
		}
		if i := slices.IndexFunc(story.Next, func(next api.Next) bool { return next.Stage == stage.Name }); i >= 0 {
			next := awaited{Next: story.Next[i], Chip: chipsOf(definition, []string{stage.Name})[0]}
			for _, before := range stage.After {
				next.After = append(next.After, definition.Stages[before].Name)
			}
			if isDormant(next.Next) {
				view.Dormant = append(view.Dormant, next)
			} else {
				view.Awaited = append(view.Awaited, next)
			}
		}
	}
	var steps []api.Step
	steps, view.Pager = pageOf(p, story.Timeline, timelineRows)
	for i, step := range steps {
		row := stepRow{Step: step, Gained: chipsOf(definition, step.Entered), Lost: chipsOf(definition, step.Left)}
		row.Flagged = slices.ContainsFunc(row.Gained, func(c chip) bool { return c.Kind == "flag" })
		row.Pairs, row.MorePairs = pairsOf(step.Data, 10, 100)
		if before := p.skip() + i - 1; before >= 0 {
			row.Gap = step.At.Sub(story.Timeline[before].At)
		}
		view.Steps = append(view.Steps, row)
	}
	return view, nil
}

package render

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/daybook/daybook/api"
)

// storySteps is how many steps of a timeline a terminal shows.
const storySteps = 100

// Flags holds the names of a process's flag stages.
type Flags []string

// Among returns the stages that are flags.
func (f Flags) Among(stages []string) []string {
	return slices.DeleteFunc(slices.Clone(stages), func(stage string) bool { return !slices.Contains(f, stage) })
}

// Story tells where a subject stands, how it got there, and what it waits for.
func (s *Screen) Story(story api.Story, flags Flags) {
	s.Print(Bold.Text(story.Subject.Subject))
	if len(story.Current) > 0 {
		s.Print(Plain.Text(" is in stage "), Accent.Text(strings.Join(story.Current, " and ")))
	} else {
		s.Print(Plain.Text(" is in no stage"))
	}
	if raised := flags.Among(story.Reached); len(raised) > 0 {
		s.Print(Plain.Text(", flagged "), Caution.Text(strings.Join(raised, " and ")))
	}
	s.Line(Dim.Text(" at " + s.moment(story.Now)))

	s.Line()
	s.Line(Bold.Text("What happened"))
	s.timeline(story.Timeline, flags)
	if slices.ContainsFunc(story.Timeline, func(step api.Step) bool { return step.Postdated }) {
		s.Line(Caution.Text("  Postdated events count, but cannot make time pass. --as-of leaves them out."))
	}

	if facts := s.details(story.Facts, nil); len(facts) > 0 {
		s.Line()
		s.Line(Bold.Text("What is known"))
		s.wrap(2, Plain, facts)
	}
	if len(story.Next) > 0 {
		s.Line()
		s.Line(Bold.Text("What it waits for"))
		for _, next := range story.Next {
			s.next(next, story.Now)
		}
	}
}

func (s *Screen) timeline(steps []api.Step, flags Flags) {
	if hidden := len(steps) - storySteps; s.IsTerminal() && hidden > 0 {
		s.steps(steps, 0, storySteps/2, flags)
		s.Line(Dim.Format("  … %s more; pipe the output to see them all", Plural(int64(hidden), "step")))
		s.steps(steps, storySteps/2+hidden, len(steps), flags)
		return
	}
	// A long timeline alternates between stretches drawn here and, meanwhile, on another core.
	const stretch = 2048
	var drawn bytes.Buffer
	var aside *Screen
	from := 0
	for ; from+2*stretch <= len(steps); from += 2 * stretch {
		if aside == nil {
			aside = NewScreen(&drawn, s.Terminal)
			aside.Zone = s.Zone
		}
		var group sync.WaitGroup
		group.Go(func() { aside.steps(steps, from+stretch, from+2*stretch, flags) })
		s.steps(steps, from, from+stretch, flags)
		group.Wait()
		_ = aside.Flush()           // into memory
		_, _ = drawn.WriteTo(s.out) // kept by the writer
	}
	s.steps(steps, from, len(steps), flags)
}

func (s *Screen) steps(steps []api.Step, from, to int, flags Flags) {
	for i := from; i < to && s.Err() == nil; i++ {
		step := &steps[i]
		s.pad(2)
		s.Print(s.Time(step.At))
		if step.ID.IsZero() {
			s.Print(Caution.Text("  a deadline passed"))
		} else {
			s.Print(Span{text: "  "}, Bold.Text(step.Type))
		}
		if step.Actor != "" {
			s.Print(Span{text: " by "}, Plain.Text(step.Actor))
		}
		if i > 0 && step.At.After(steps[i-1].At) {
			s.Print(Dim.Text(", " + Roughly(step.At.Sub(steps[i-1].At)) + " later"))
		}
		if step.Postdated {
			s.Print(Caution.Text(" (postdated)"))
		}
		for _, stage := range step.Entered {
			if slices.Contains(flags, stage) {
				s.Print(Caution.Text("  → flagged " + stage))
			} else {
				s.Print(Good.Text("  → " + stage))
			}
		}
		for _, stage := range step.Left {
			s.Print(Bad.Text("  ← no longer " + stage))
		}
		s.Line()
		s.wrap(len(time.DateTime)+4, Dim, s.details(step.Data, step.Moves))
	}
}

func (s *Screen) next(next api.Next, now time.Time) {
	if next.Flag {
		s.Line(Caution.Text("  "+next.Stage), Plain.Text(" would be flagged with"))
	} else {
		s.Line(Accent.Text("  "+next.Stage), Plain.Text(" needs"))
	}
	for _, missing := range next.Missing {
		why := Dim.Text(missing.Reason)
		if !missing.Due.IsZero() {
			why = Caution.Format("due %s, in %s", s.moment(missing.Due), Roughly(missing.Due.Sub(now)))
		}
		s.Print(Plain.Text("    " + missing.Guard))
		if 6+width(missing.Guard)+width(why.text) > s.columns() {
			s.Line()
			s.pad(4)
		}
		s.Line(Plain.Text("  "), why)
	}
	if next.Hint != "" {
		s.Line(Dim.Text("    hint: "), Plain.Text(strings.TrimSpace(next.Hint)))
	}
}

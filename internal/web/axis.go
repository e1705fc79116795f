package web

import (
	"iter"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/fold"
)

// An axis draws a subject's events, deadlines and stays in stages against one scale of time.
type axis struct {
	Events, Deadlines []point
	Tracks            []*track
	Ticks             []tick
	// Now is off the axis if the story ended long before it.
	Now    length
	HasNow bool

	start, end time.Time
}

// A point is an event, a postdated one, a deadline that passed, or one that is due.
type point struct {
	X           length
	Kind, Label string
}

// A track is when a subject was in one stage.
type track struct {
	chip
	Stays []stay
	Total time.Duration
	since time.Time // of the stay that has not ended
}

type stay struct{ X, Width length }

// at works in floating point, since a story may be longer than a time.Duration.
func (a *axis) at(t time.Time) length {
	seconds := func(t time.Time) float64 {
		return float64(t.Unix()-a.start.Unix()) + float64(t.Nanosecond()-a.start.Nanosecond())/1e9
	}
	return length(min(max(seconds(t)/seconds(a.end), 0), 1))
}

func (p *page) axisOf(story *api.Story, definition *fold.Definition) (*axis, error) {
	a := spanOf(story)
	a.Now, a.HasNow = a.at(story.Now), !story.Now.After(a.end)
	type spot struct {
		x    int
		kind string
	}
	taken := map[spot]bool{} // so that a million events draw no more points than there are pixels
	add := func(points *[]point, at time.Time, kind, label string) {
		if s := (spot{int(a.at(at) * 500), kind}); !taken[s] {
			taken[s], *points = true, append(*points, point{a.at(at), kind, label + ", " + p.Clock(at)})
		}
	}
	for _, step := range story.Timeline {
		switch {
		case step.ID.IsZero():
			add(&a.Deadlines, step.At, "deadline", "a deadline passed")
		case step.Postdated:
			add(&a.Events, step.At, "postdated", step.Type+" (postdated)")
		default:
			add(&a.Events, step.At, "event", step.Type)
		}
	}
	for stage, due := range dues(story) {
		add(&a.Deadlines, due, "due", "deadline of "+stage)
	}
	span, layout := a.end.Sub(a.start), "Jan 2, 2006"
	if span < 10*time.Minute {
		layout = time.TimeOnly
	} else if span < 10*24*time.Hour {
		layout = "Jan 2 15:04"
	}
	for i := range 4 {
		at := a.start.Add(span / 4 * time.Duration(i))
		a.Ticks = append(a.Ticks, tick{a.at(at), at.In(p.Zone).Format(layout)})
	}
	return a, a.addTracks(story, definition)
}

func dues(story *api.Story) iter.Seq2[string, time.Time] {
	return func(yield func(string, time.Time) bool) {
		for _, next := range story.Next {
			if isDormant(next) {
				continue
			}
			for _, missing := range next.Missing {
				if !missing.Due.IsZero() && !yield(next.Stage, missing.Due) {
					return
				}
			}
		}
	}
}

// spanOf covers every step and every deadline to come, and now unless that would squeeze the steps together.
func spanOf(story *api.Story) *axis {
	instants := []time.Time{story.Timeline[0].At, story.Timeline[len(story.Timeline)-1].At}
	for _, due := range dues(story) {
		instants = append(instants, due)
	}
	first, last := slices.MinFunc(instants, time.Time.Compare), slices.MaxFunc(instants, time.Time.Compare)
	if story.Now.Before(first) {
		first = story.Now
	}
	if idle := story.Now.Sub(last); idle > 0 && (idle/3 < last.Sub(first) || first.Equal(last)) {
		last = story.Now
	}
	return &axis{start: first, end: last.Add(max(last.Sub(first)/12, time.Millisecond))}
}

// addTracks replays the changes to the reached stages, to find when each was current.
func (a *axis) addTracks(story *api.Story, definition *fold.Definition) error {
	program, err := fold.Compile(definition, fold.Options{Zone: time.UTC})
	if err != nil {
		return err
	}
	tracks, reached := make([]*track, len(definition.Stages)), map[string]bool{}
	for _, step := range story.Timeline {
		if len(step.Entered)+len(step.Left) == 0 {
			continue
		}
		var set fold.Set
		for i, stage := range definition.Stages {
			reached[stage.Name] = slices.Contains(step.Entered, stage.Name) || reached[stage.Name] && !slices.Contains(step.Left, stage.Name)
			if reached[stage.Name] {
				set.Add(i)
			}
		}
		current, at := program.Current(set), stepInstant(story, step)
		for i, stage := range definition.Stages {
			switch inside := current.Has(i) || stage.Flag && set.Has(i); {
			case inside && tracks[i] == nil:
				tracks[i] = &track{chip: chipsOf(definition, []string{stage.Name})[0], since: at}
				a.Tracks = append(a.Tracks, tracks[i])
			case inside && tracks[i].since.IsZero():
				tracks[i].since = at
			case !inside && tracks[i] != nil:
				a.endStay(tracks[i], at)
			}
		}
	}
	for _, t := range a.Tracks {
		a.endStay(t, story.Now)
	}
	return nil
}

func (a *axis) endStay(t *track, at time.Time) {
	const narrowest = 0.004
	if t.since.IsZero() {
		return
	}
	from, to := a.at(t.since), a.at(at)
	if n := len(t.Stays); n > 0 && from <= t.Stays[n-1].X+t.Stays[n-1].Width {
		from, t.Stays = t.Stays[n-1].X, t.Stays[:n-1]
	}
	t.Stays = append(t.Stays, stay{from, max(to-from, narrowest)})
	t.Total, t.since = t.Total+at.Sub(t.since), time.Time{}
}

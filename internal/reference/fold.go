package reference

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Result is what a fold shows. It unmarshals from the product's JSON for a subject.
type Result struct {
	Reached  []string `json:"reached,omitempty"`
	Current  []string `json:"current,omitempty"`
	Facts    Object   `json:"facts,omitempty"`
	Timeline []Step   `json:"timeline,omitempty"`
}

// Step is one line of a timeline. A deadline's has no Type.
type Step struct {
	At        time.Time `json:"at"`
	Type      string    `json:"type,omitempty"`
	Postdated bool      `json:"postdated,omitempty"`
	Entered   []string  `json:"entered,omitempty"`
	Left      []string  `json:"left,omitempty"`
}

// Equal compares results as JSON values.
func (r Result) Equal(other Result) bool {
	return SameJSON(JSON(r), JSON(other))
}

// Subject is a folded history.
type Subject struct {
	Result
	// Postdated says that some event is later than now.
	Postdated bool

	process Process
	zone    *time.Location
	stages  map[string]Stage
	guards  map[string]*node
	order   []string // stage names, each after those it depends on

	events  []Event              // folded so far
	entered map[string]time.Time // has a key for each reached stage
	instant time.Time
	closed  bool // no event step is left at instant, so its deadlines have passed
}

// Fold derives one subject's stages at now. Events with the same time and no
// ids fold in the order given. It fails only on a bad process.
func Fold(process Process, events []Event, now time.Time, zone *time.Location) (*Subject, error) {
	s := &Subject{process: process, zone: zone, entered: map[string]time.Time{}}
	if err := s.compile(); err != nil {
		return nil, err
	}
	events = slices.Clone(events)
	slices.SortStableFunc(events, func(a, b Event) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID))
	})
	s.Facts = Object{}
	for _, event := range events {
		instant, postdated := event.At, event.At.After(now)
		if postdated {
			instant, s.Postdated = now, true
		}
		s.passDeadlinesBefore(instant)
		s.events = append(s.events, event)
		s.Facts = mergePatch(map[string]any(s.Facts), event.Data)
		s.instant, s.closed = instant, false
		step := Step{At: event.At.UTC(), Type: event.Type, Postdated: postdated}
		step.Entered, step.Left = s.evaluate()
		s.Timeline = append(s.Timeline, step)
	}
	s.passDeadlinesBefore(now.Add(time.Nanosecond))
	s.instant, s.closed = now, true
	s.Reached = s.stageNames(s.reached)
	s.Current = s.stageNames(s.current)
	return s, nil
}

func (s *Subject) compile() error {
	s.stages, s.guards = map[string]Stage{}, map[string]*node{}
	for _, stage := range s.process.Stages {
		guard, err := parseCondition(stage.When, true)
		if err != nil {
			return err
		}
		if s.guards[stage.Name] != nil {
			return fmt.Errorf("stage %q is defined twice", stage.Name)
		}
		s.stages[stage.Name], s.guards[stage.Name] = stage, guard
	}
	for _, stage := range s.process.Stages {
		if err := s.place(stage.Name, nil); err != nil {
			return err
		}
	}
	return nil
}

// place puts a stage into the order of evaluation, behind all that it needs.
func (s *Subject) place(name string, waiting []string) error {
	switch {
	case slices.Contains(s.order, name):
		return nil
	case slices.Contains(waiting, name):
		return fmt.Errorf("stage %q depends on itself", name)
	case s.guards[name] == nil:
		return fmt.Errorf("no stage is named %q", name)
	}
	needs := slices.Clone(s.stages[name].After)
	for _, term := range s.guards[name].find("reached", "entered") {
		needs = append(needs, term.args[0].text())
	}
	for _, need := range needs {
		if err := s.place(need, append(waiting, name)); err != nil {
			return err
		}
	}
	s.order = append(s.order, name)
	return nil
}

// evaluate settles every stage at the current instant.
func (s *Subject) evaluate() (entered, left []string) {
	before := maps.Clone(s.entered)
	wasReached := func(name string) bool {
		_, ok := before[name]
		return ok
	}
	for _, name := range s.order {
		stage := s.stages[name]
		holds := s.scope().holds(s.guards[name])
		for _, earlier := range stage.After {
			holds = holds && s.reached(earlier)
		}
		if holds && !wasReached(name) {
			s.entered[name] = s.instant.UTC()
		} else if !holds && !stage.Sticky {
			delete(s.entered, name)
		}
	}
	entered = s.stageNames(func(name string) bool { return s.reached(name) && !wasReached(name) })
	left = s.stageNames(func(name string) bool { return !s.reached(name) && wasReached(name) })
	return entered, left
}

// passDeadlinesBefore looks afresh after each step, which may start or stop other waits.
func (s *Subject) passDeadlinesBefore(limit time.Time) {
	for len(s.events) > 0 {
		next := limit
		for _, guard := range s.guards {
			for _, wait := range guard.find("elapsed") {
				if due, ok := s.deadline(wait); ok && !s.passed(due) && due.Before(next) {
					next = due
				}
			}
		}
		if next.Equal(limit) {
			return
		}
		s.instant, s.closed = next, true
		if entered, left := s.evaluate(); len(entered)+len(left) > 0 {
			s.Timeline = append(s.Timeline, Step{At: next.UTC(), Entered: entered, Left: left})
		}
	}
}

func (s *Subject) passed(deadline time.Time) bool {
	return deadline.Before(s.instant) || s.closed && deadline.Equal(s.instant)
}

func (s *Subject) stageNames(keep func(name string) bool) []string {
	var names []string
	for _, stage := range s.process.Stages {
		if keep(stage.Name) {
			names = append(names, stage.Name)
		}
	}
	return names
}

func (s *Subject) reached(name string) bool {
	_, ok := s.entered[name]
	return ok
}

func (s *Subject) current(name string) bool {
	candidates := s.stageNames(func(n string) bool { return s.reached(n) && !s.stages[n].Flag })
	finals := s.stageNames(func(n string) bool { return slices.Contains(candidates, n) && s.stages[n].Final })
	if len(finals) > 0 {
		candidates = finals
	}
	overtakes := func(other string) bool { return s.comesAfter(other, name) }
	return slices.Contains(candidates, name) && !slices.ContainsFunc(candidates, overtakes)
}

func (s *Subject) comesAfter(later, earlier string) bool {
	return slices.ContainsFunc(s.stages[later].After, func(name string) bool {
		return name == earlier || s.comesAfter(name, earlier)
	})
}

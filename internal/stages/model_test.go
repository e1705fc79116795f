package stages_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/stages"
)

// A model is what the reference needs to know of a book.
type model struct {
	*reference.Gen
	events    []arrival // by position
	processes []processVersion
}

type arrival struct {
	reference.Event
	id       id.ID
	position uint64
}

type processVersion struct {
	reference.Process
	id id.ID
}

// An expected is one subject as the reference folds it.
type expected struct {
	*reference.Subject
	name string
	id   id.ID
}

// A view is the reference's answer under some clocks.
type view struct {
	process  reference.Process
	now      time.Time
	subjects []expected // by id
}

func (m *model) fold(process reference.Process, now time.Time, keep func(arrival) bool) view {
	events := slices.SortedFunc(slices.Values(m.events), func(a, b arrival) int { return cmp.Compare(a.id.N, b.id.N) })
	v, histories := view{process: process, now: now}, map[string][]reference.Event{}
	for _, e := range events {
		if !keep(e) {
			continue
		}
		if histories[e.Subject] == nil {
			v.subjects = append(v.subjects, expected{name: e.Subject, id: e.id})
		}
		histories[e.Subject] = append(histories[e.Subject], e.Event)
	}
	for i := range v.subjects {
		v.subjects[i].Subject = must.Get(reference.Fold(process, histories[v.subjects[i].name], now, m.Zone))
	}
	return v
}

func (m *model) process() reference.Process { return m.processes[len(m.processes)-1].Process }

func (m *model) someSubject() string { return m.events[m.IntN(len(m.events))].Subject }

// instant picks one that is on or beside an event or a deadline.
func (m *model) instant() time.Time {
	var history []reference.Event
	subject := m.someSubject()
	for _, e := range m.events {
		if e.Subject == subject {
			history = append(history, e.Event)
		}
	}
	return m.Now(m.process(), history)
}

// live is the view that no clocks give.
func (m *model) live(now time.Time) view {
	return m.fold(m.process(), now, func(arrival) bool { return true })
}

// otherClocks picks clocks, at least one of them given.
func (m *model) otherClocks(wall time.Time) (clocks api.Clocks, v view) {
	chosen, now, process := 1+m.IntN(15), wall, m.process()
	if chosen&1 != 0 {
		clocks.KnownAt.ID = m.events[m.IntN(len(m.events))].id
		now = clocks.KnownAt.ID.Time()
		for _, version := range m.processes {
			if version.id.N < clocks.KnownAt.ID.N {
				process = version.Process
			}
		}
	}
	if chosen&2 != 0 {
		clocks.AsOf = m.instant()
		now = clocks.AsOf
	}
	if chosen&4 != 0 {
		clocks.Now = m.instant()
		now = clocks.Now
	}
	if chosen&8 != 0 {
		process = m.Process()
		clocks.Process = string(reference.JSON(process))
	}
	return clocks, m.fold(process, now, func(e arrival) bool {
		return (chosen&1 == 0 || e.id.N < clocks.KnownAt.ID.N) && (chosen&2 == 0 || !e.At.After(clocks.AsOf))
	})
}

func (e expected) isUnder(stage reference.Stage) bool {
	return slices.Contains(e.Current, stage.Name) || stage.Flag && slices.Contains(e.Reached, stage.Name)
}

func (e expected) String() string {
	return fmt.Sprint(e.name, e.id, e.Current, e.Reached, e.Postdated)
}

func describe(s api.Subject) string {
	return fmt.Sprint(s.Subject, s.ID, s.Current, s.Reached, s.Postdated)
}

// crossed returns when a stage was last entered or left, or else now.
func (e expected) crossed(stage string, now time.Time) time.Time {
	for _, step := range slices.Backward(e.Timeline) {
		if (slices.Contains(step.Entered, stage) || slices.Contains(step.Left, stage)) && !step.Postdated {
			return step.At.UTC()
		} else if slices.Contains(step.Entered, stage) || slices.Contains(step.Left, stage) {
			break
		}
	}
	return now.UTC()
}

// An exam compares every read of one snapshot with a view.
type exam struct {
	*model
	view
	t      *testing.T
	ctx    context.Context
	x      *stages.Index
	s      *snapshot.Snapshot
	clocks api.Clocks
	wall   int64
}

func (e *exam) run() {
	questions := []func(){e.board, e.list, e.list, e.show, e.waiting, e.dwell, e.stats}
	e.Shuffle(len(questions), func(i, j int) { questions[i], questions[j] = questions[j], questions[i] })
	for _, ask := range questions {
		ask()
	}
}

func (e *exam) same(what string, got, want any) {
	e.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		e.t.Fatalf("%s under %+v at %v:\n got %v\nwant %v\nprocess %s", what, e.clocks, e.now, got, want, reference.JSON(e.view.process))
	}
}

func (e *exam) someStage() reference.Stage {
	return e.view.process.Stages[e.IntN(len(e.view.process.Stages))]
}

func (e *exam) board() {
	want := api.Board{Process: e.view.process.Name, Now: e.now.UTC(), Subjects: int64(len(e.subjects))}
	for _, s := range e.subjects {
		if s.Postdated {
			want.Postdated++
		}
	}
	for _, stage := range e.view.process.Stages {
		count := api.StageCount{Name: stage.Name, After: stage.After, Flag: stage.Flag, Final: stage.Final}
		for _, s := range e.subjects {
			if slices.Contains(s.Current, stage.Name) {
				count.Current++
			}
			if slices.Contains(s.Reached, stage.Name) {
				count.Reached++
			}
		}
		want.Stages = append(want.Stages, count)
	}
	e.same("board", must.Get(e.x.Board(e.ctx, e.s, e.clocks, e.wall)), want)
}

func (e *exam) list() {
	q, want := api.SubjectQuery{Clocks: e.clocks}, slices.Clone(e.subjects)
	keep := func(wanted func(expected) bool) {
		want = slices.DeleteFunc(want, func(s expected) bool { return !wanted(s) })
	}
	if stage := e.someStage(); e.IntN(2) == 0 {
		q.Stage = stage.Name
		keep(func(s expected) bool { return s.isUnder(stage) })
	}
	if e.IntN(3) == 0 {
		q.Where = e.Guard(e.view.process)
		keep(func(s expected) bool { return must.Get(s.Holds(q.Where)) })
	}
	if e.IntN(4) == 0 {
		q.FromID.ID = e.events[e.IntN(len(e.events))].id
		keep(func(s expected) bool { return s.id.N >= q.FromID.ID.N })
	}
	if e.IntN(4) == 0 {
		q.ToID.ID = e.events[e.IntN(len(e.events))].id
		keep(func(s expected) bool { return s.id.N < q.ToID.ID.N })
	}
	if q.Newest = e.IntN(3) == 0; q.Newest {
		slices.Reverse(want)
	}
	if e.IntN(4) == 0 {
		q.Sort = "count() desc"
		slices.SortStableFunc(want, func(a, b expected) int { return b.events() - a.events() })
	}
	if q.Limit = e.IntN(2) * e.IntN(6); q.Limit > 0 {
		want = want[:min(q.Limit, len(want))]
	}

	var listed, selected, wantSelected []string
	for _, s := range must.Get(lists.Collect(e.x.Subjects(e.ctx, e.s, q, e.wall))) {
		listed = append(listed, describe(s))
	}
	e.same(fmt.Sprintf("subjects %+v", q), listed, want)
	e.same(fmt.Sprintf("count %+v", q), must.Get(e.x.Count(e.ctx, e.s, q, e.wall)), len(want))
	for _, row := range must.Get(lists.Collect(e.x.Select(e.ctx, e.s, "subject, id, count()", q, e.wall))) {
		selected = append(selected, string(reference.JSON(row.Values)))
	}
	for _, s := range want {
		wantSelected = append(wantSelected, string(reference.JSON([]any{s.name, s.id, s.events()})))
	}
	e.same(fmt.Sprintf("select %+v", q), selected, wantSelected)
}

func (e expected) events() (n int) {
	for _, step := range e.Timeline {
		if step.Type != "" {
			n++
		}
	}
	return n
}

func (e *exam) show() {
	name := e.someSubject()
	story, err := stages.Show(e.ctx, e.s, name, e.clocks, e.wall)
	i := slices.IndexFunc(e.subjects, func(s expected) bool { return s.name == name })
	if i < 0 {
		e.same("a hidden subject is not found", errors.Is(err, api.ErrNotFound), true)
		return
	}
	must.Do(err)
	var got reference.Result
	must.Do(json.Unmarshal(reference.JSON(story), &got))
	e.same("show", describe(story.Subject), e.subjects[i])
	e.same("the story of "+name+" is right", got.Equal(e.subjects[i].Result), true)
}

// queue lists a stage's subjects, the longest waiting first.
func (v view) queue(stage reference.Stage) []expected {
	queue := slices.DeleteFunc(slices.Clone(v.subjects), func(s expected) bool { return !s.isUnder(stage) })
	slices.SortStableFunc(queue, func(a, b expected) int { return a.crossed(stage.Name, v.now).Compare(b.crossed(stage.Name, v.now)) })
	return queue
}

func (e *exam) waiting() {
	stage, offset, limit := e.someStage(), e.IntN(3), e.IntN(5)
	var got, want []string
	for i, s := range e.queue(stage) {
		if i >= offset && (limit == 0 || i < offset+limit) {
			want = append(want, fmt.Sprint(s, s.crossed(stage.Name, e.now)))
		}
	}
	for _, w := range must.Get(e.x.Waiting(e.ctx, e.s, stage.Name, e.clocks, e.wall, offset, limit)) {
		got = append(got, fmt.Sprint(describe(w.Subject), " ", w.Entered))
	}
	e.same("waiting in "+stage.Name, got, want)
}

func (e *exam) dwell() {
	var want []stages.Dwell
	for _, stage := range e.view.process.Stages {
		queue := e.queue(stage)
		d := stages.Dwell{Stage: stage.Name, Subjects: int64(len(queue)), Sample: int64(len(queue))}
		if len(queue) > 0 {
			d.Median = e.now.Sub(queue[len(queue)/2].crossed(stage.Name, e.now))
		}
		want = append(want, d)
	}
	e.same("dwell", must.Get(e.x.Dwell(e.ctx, e.s, e.clocks, e.wall)), want)
}

func (e *exam) stats() {
	q := reference.Query{Select: "count(), sum(count()), sum(sum(lines.price))", By: "actor"}
	if e.IntN(2) == 0 {
		q.Where = e.Guard(e.view.process)
	}
	var subjects []*reference.Subject
	for _, s := range e.subjects {
		subjects = append(subjects, s.Subject)
	}
	var got, want []string
	for _, group := range must.Get(reference.SubjectStats(q, subjects)) {
		want = append(want, string(reference.JSON(slices.Concat(group.Keys, group.Values))))
	}
	query := api.StatsQuery{Select: q.Select, By: q.By, Where: q.Where, Subjects: true, Clocks: e.clocks}
	for _, row := range must.Get(e.x.Stats(e.ctx, e.s, query, e.wall)).Rows {
		got = append(got, string(reference.JSON(row)))
	}
	slices.Sort(got)
	slices.Sort(want)
	e.same(fmt.Sprintf("stats %+v", q), got, want)
}

// changes checks what has changed since a point, in a live exam, and returns the next point.
func (e *exam) changes(from stages.Point) stages.Point {
	earlier := e.fold(e.view.process, time.Unix(0, from.Now), func(e arrival) bool { return e.position < from.Position })
	var want []stages.Change
	for _, s := range e.subjects {
		c := stages.Change{Subject: s.name, ID: s.id, After: s.Reached}
		if i := slices.IndexFunc(earlier.subjects, func(other expected) bool { return other.name == s.name }); i >= 0 {
			c.Before = earlier.subjects[i].Reached
		}
		for _, stage := range e.view.process.Stages {
			crossing := stages.Crossing{Stage: stage.Name, At: s.crossed(stage.Name, e.now)}
			switch was, is := slices.Contains(c.Before, stage.Name), slices.Contains(c.After, stage.Name); {
			case is && !was:
				c.Entered = append(c.Entered, crossing)
			case was && !is:
				c.Left = append(c.Left, crossing)
			}
		}
		c.Spells = e.spells(s, c.Before, from)
		if len(c.Entered)+len(c.Left)+len(c.Spells) > 0 {
			want = append(want, c)
		}
	}
	got := must.Get(e.x.Changes(e.ctx, e.s, from, e.wall))
	e.same(fmt.Sprint("changes from ", from), got.Subjects, want)
	e.same("the next instant is ahead", got.Next > e.wall, true)
	justBefore := e.live(time.Unix(0, min(got.Next-1, e.now.AddDate(1, 0, 0).UnixNano())))
	e.same("stages just before the next instant", justBefore.subjects, e.subjects)
	return got.To
}

// spells reads them off the subject's timeline, after its last step that a point knew.
func (e *exam) spells(s expected, before []string, from stages.Point) (spells []stages.Spell) {
	events := slices.DeleteFunc(slices.Clone(e.events), func(a arrival) bool { return a.Subject != s.name })
	slices.SortFunc(events, func(a, b arrival) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.id.N, b.id.N)) })
	var instants []time.Time
	turns := map[time.Time]map[string]int{}
	for _, step := range s.Timeline {
		at, known := step.At.UTC(), step.At.UnixNano() <= from.Now
		if step.Type != "" {
			known, events = events[0].position < from.Position, events[1:]
		}
		if step.Postdated {
			at = e.now.UTC()
		}
		if known {
			instants, turns = nil, map[time.Time]map[string]int{}
			continue
		}
		if turns[at] == nil {
			instants, turns[at] = append(instants, at), map[string]int{}
		}
		for _, stage := range step.Entered {
			turns[at][stage]++
		}
		for _, stage := range step.Left {
			turns[at][stage]--
		}
	}
	began := map[string]time.Time{}
	for _, at := range instants {
		for _, stage := range e.view.process.Stages {
			turn := turns[at][stage.Name]
			if start, ok := began[stage.Name]; turn != 0 && turn > 0 != slices.Contains(before, stage.Name) {
				began[stage.Name] = at
			} else if turn != 0 && ok {
				spells = append(spells, stages.Spell{Stage: stage.Name, From: start, Until: at})
			}
		}
	}
	return spells
}

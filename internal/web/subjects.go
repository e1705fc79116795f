package web

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/stages"
)

// A chip is a stage's name, coloured by its kind.
type chip struct{ Name, Kind string }

func chipsOf(definition *fold.Definition, names []string) (chips []chip) {
	for _, name := range names {
		c := chip{Name: name, Kind: "stage"}
		if i, err := definition.StageIndex(name); err == nil && definition.Stages[i].Flag {
			c.Kind = "flag"
		} else if err == nil && isEnd(definition, i) {
			c.Kind = "end"
		}
		chips = append(chips, c)
	}
	return chips
}

// standing returns a subject's current stages, then its flags.
func standing(definition *fold.Definition, subject api.Subject) []chip {
	flags := slices.DeleteFunc(chipsOf(definition, subject.Reached), func(c chip) bool { return c.Kind != "flag" })
	return append(chipsOf(definition, subject.Current), flags...)
}

// enteredAt returns when a subject last entered a stage.
func enteredAt(story *api.Story, stage string) time.Time {
	for _, step := range slices.Backward(story.Timeline) {
		if slices.Contains(step.Entered, stage) {
			return stepInstant(story, step)
		}
	}
	return time.Time{}
}

// stepInstant is when a step changed the stages. A postdated event cannot make time pass.
func stepInstant(story *api.Story, step api.Step) time.Time {
	if step.Postdated {
		return story.Now
	}
	return step.At
}

type subjectRow struct {
	api.Subject
	Chips []chip
	// Since is when it entered the list's stage or, in a list of all stages, its first event.
	Since  time.Time
	Wait   time.Duration
	Latest api.Step
	Events int64
	// Facts are the first few.
	Facts []pair
}

type subjectList struct {
	Rows  []subjectRow
	Pager pager
}

func subjects(p *page) error {
	p.Title, p.Tab, p.Live = "Subjects", "subjects", p.AsOf.IsZero()
	definition, err := p.definition()
	if err != nil {
		return err
	}
	view := struct {
		*page
		Stage  fold.Stage
		Stages []chip
		// Unfinished is a guard for the subjects that are in no last stage.
		Unfinished string
		List       part[subjectList]
		Total      part[int64]
		Advice     part[advice]
	}{page: p}
	var unfinished []string
	for i, stage := range definition.Stages {
		view.Stages = append(view.Stages, chipsOf(definition, []string{stage.Name})...)
		if isEnd(definition, i) {
			unfinished = append(unfinished, "not reached("+quote(stage.Name)+")")
		}
	}
	view.Unfinished = strings.Join(unfinished, " and ")
	q := api.SubjectQuery{Stage: p.Param("stage"), Clocks: p.clocks()}
	if strings.TrimSpace(p.Param("where")) != "" {
		q.Where = p.Param("where")
	}
	if q.Stage != "" {
		i, err := definition.StageIndex(q.Stage)
		if err != nil {
			return err
		}
		p.Title, view.Stage = q.Stage, definition.Stages[i]
	}
	view.List = load(p, func(ctx context.Context) (subjectList, error) { return p.listSubjects(ctx, q, definition) })
	if view.List.Problem == nil {
		view.Total = load(p, func(ctx context.Context) (int64, error) { return p.book.CountSubjects(ctx, q) })
		view.Advice = load(p, func(ctx context.Context) (advice, error) { return p.advise(ctx, "where") })
	}
	return p.render("subjects", view)
}

func (p *page) listSubjects(ctx context.Context, q api.SubjectQuery, definition *fold.Definition) (subjectList, error) {
	return local.Read(p.book, func(s *snapshot.Snapshot, now int64) (list subjectList, err error) {
		names, err := p.subjectNames(ctx, s, q, now)
		if err != nil {
			return list, err
		}
		list.Pager = p.pager(pageRows, len(names) > pageRows)
		for _, name := range names[:min(len(names), pageRows)] {
			story, err := stages.Show(ctx, s, name, q.Clocks, now)
			if err != nil {
				return list, err
			}
			row := subjectRow{Subject: story.Subject, Chips: standing(definition, story.Subject), Since: story.Timeline[0].At}
			if q.Stage != "" {
				row.Since = enteredAt(&story, q.Stage)
			}
			for _, step := range story.Timeline {
				if !step.ID.IsZero() {
					row.Latest = step
					row.Events++
				}
			}
			row.Facts, _ = pairsOf(story.Facts, 3, 24)
			row.Wait = max(story.Now.Sub(row.Since), 0).Truncate(time.Second)
			list.Rows = append(list.Rows, row)
		}
		return list, nil
	})
}

// subjectNames returns one more than a page: of a stage the longest waiting first, or else the newest.
func (p *page) subjectNames(ctx context.Context, s *snapshot.Snapshot, q api.SubjectQuery, now int64) (names []string, err error) {
	if q.Stage != "" && q.Where == "" {
		waiters, err := p.book.Stages.Waiting(ctx, s, q.Stage, q.Clocks, now, p.skip(), pageRows+1)
		for _, waiter := range waiters {
			names = append(names, waiter.Subject.Subject)
		}
		return names, err
	}
	q.Limit, q.Newest = p.skip()+pageRows+1, q.Stage == ""
	if q.Stage != "" {
		q.Sort = "entered(" + quote(q.Stage) + ")"
	}
	passed := 0
	for found, err := range p.book.Stages.Subjects(ctx, s, q, now) {
		if err != nil {
			return nil, err
		}
		if passed++; passed > p.skip() {
			names = append(names, found.Subject)
		}
	}
	return names, nil
}

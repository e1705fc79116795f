package server

import (
	"iter"
	"net/http"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/wire"
)

func (s *Server) stageRoutes() {
	for _, r := range withDraft(Route{Path: bookPath + "/stats", ID: "getStats", Summary: "Group and aggregate events or subjects"}) {
		HandleJSON(s, r, onBook(stats))
	}
	for _, r := range withDraft(Route{Path: bookPath + "/board", ID: "getBoard", Summary: "Count the subjects in each stage"}) {
		HandleJSON(s, r, onBook(board))
	}
	for _, r := range withDraft(Route{
		Path: bookPath + "/subjects", ID: "listSubjects", Summary: "List, select from or count subjects", Description: listHelp,
		Reply: Content{wire.JSON: wire.SubjectPage{}, wire.JSONLines: api.Subject{}},
	}) {
		HandleParams(s, r, listSubjects)
	}
	for _, r := range withDraft(Route{Path: bookPath + "/show", ID: "showSubject", Summary: "Tell a subject's story, whatever its name"}) {
		HandleJSON(s, r, onBook(show))
	}
	HandleJSON(s, Route{
		Method: http.MethodGet, Path: bookPath + "/subjects/{subject...}", ID: "getSubject", Summary: "Tell a subject's story", Right: api.Read,
		Description: "Many clients rewrite a path that has . or .. in it. For names like those, use show.",
	}, onBook(func(c *Call, r *Reading, p *wire.ClockParams) (api.Story, error) {
		return show(c, r, &wire.ShowParams{Subject: c.Request.PathValue("subject"), ClockParams: *p})
	}))

	HandleJSON(s, Route{
		Method: http.MethodGet, Path: bookPath + "/process", ID: "getProcess", Summary: "Get the process", Right: api.Read, Load: Quick,
	}, onBook(func(c *Call, r *Reading, p *wire.KnownAtParams) (api.ProcessVersion, error) {
		knownAt := r.Bound("known_at", p.KnownAt)
		if r.Err != nil {
			return api.ProcessVersion{}, r.Err
		}
		return r.Process(c.ctx, knownAt)
	}))
	HandleJSON(s, Route{
		Method: http.MethodPut, Path: bookPath + "/process", ID: "setProcess", Summary: "Set the process", Right: api.Admin, Load: Quick,
		Body: Content{wire.YAML: ""},
	}, onBook(func(c *Call, r *Reading, _ *None) (api.ProcessVersion, error) {
		definition, err := c.bodyUpTo(maxDocument)
		if err != nil {
			return api.ProcessVersion{}, err
		}
		return r.SetProcess(c.ctx, string(definition))
	}))
	HandleJSON(s, Route{
		Method: http.MethodGet, Path: bookPath + "/process/draft", ID: "draftProcess", Summary: "Propose a process from the book's history", Right: api.Read,
	}, onBook(func(c *Call, r *Reading, _ *None) (out wire.Definition, err error) {
		out.Definition, err = r.DraftProcess(c.ctx)
		return out, err
	}))
}

// withDraft returns a read as a GET, and as a POST whose body is a process to use in place of the book's.
func withDraft(get Route) []Route {
	get.Method, get.Right = http.MethodGet, api.Read
	post := get
	post.Method, post.ID, post.Body = http.MethodPost, get.ID+"WithProcess", Content{wire.YAML: ""}
	post.Summary += ", through a process that is not stored"
	return []Route{get, post}
}

func stats(c *Call, r *Reading, p *wire.StatsParams) (wire.Stats, error) {
	query := api.StatsQuery{Select: p.Select, By: p.By, Where: p.Where, Sort: p.Sort, Limit: p.Limit, Subjects: p.Subjects, Clocks: r.Clocks(p.ClockParams)}
	if r.Err != nil {
		return wire.Stats{}, r.Err
	}
	table, err := r.Stats(c.ctx, query)
	if err != nil {
		return wire.Stats{}, err
	}
	var folded *api.Clocks
	if query.Subjects {
		folded = &query.Clocks
	}
	return wire.Stats{Table: table, Advice: r.advise(c.ctx, folded, p.Where, p.Select, p.By)}, nil
}

func board(c *Call, r *Reading, p *wire.ClockParams) (api.Board, error) {
	clocks := r.Clocks(*p)
	if r.Err != nil {
		return api.Board{}, r.Err
	}
	return r.Board(c.ctx, clocks)
}

func show(c *Call, r *Reading, p *wire.ShowParams) (api.Story, error) {
	clocks := r.Clocks(p.ClockParams)
	if r.Err != nil {
		return api.Story{}, r.Err
	}
	return r.Show(c.ctx, p.Subject, clocks)
}

func listSubjects(c *Call, params *wire.SubjectParams) error {
	p, err := c.pager(params.PageParams)
	if err != nil {
		return err
	}
	query := api.SubjectQuery{Stage: params.Stage, Where: params.Where, List: p.list(params.ListParams), Clocks: p.Clocks(params.ClockParams)}
	if p.Err != nil {
		return p.Err
	}
	var unmarked *api.Clocks // a listed subject says by itself that it is postdated
	if params.Count || params.Select != "" {
		unmarked = &query.Clocks
	}
	p.prepareAdvice(params.Count, unmarked, params.Where, params.Select, params.Sort)
	if params.Count {
		count, err := p.CountSubjects(c.ctx, query)
		if err != nil {
			return err
		}
		return c.JSON(wire.SubjectCount{Count: count, Advice: p.advice})
	}
	subjects := source[api.Subject]{
		list: &query.List, id: func(s *api.Subject) id.ID { return s.ID },
		layout: layout[api.Subject]{name: "subjects", append: wire.AppendSubject},
		items:  steady(p, &query, func(q api.SubjectQuery) iter.Seq2[api.Subject, error] { return p.Subjects(c.ctx, q) }),
	}
	if params.Select != "" {
		subjects.selected = steady(p, &query, func(q api.SubjectQuery) iter.Seq2[api.Row, error] { return p.SelectSubjects(c.ctx, params.Select, q) })
	}
	return sendSource(p, subjects)
}

// steady makes every page of sorted subjects show the history and the instant of
// the first. That one can use the stage index, unless the book changes under it.
func steady[T any](p *pager, query *api.SubjectQuery, list func(api.SubjectQuery) iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if query.Sort == "" || p.at.Query == 0 {
			list(*query)(yield)
			return
		}
		first, pinned := p.at.Top == 0, *query
		if pinned.Now = pinned.Instant(); pinned.Now.IsZero() {
			pinned.Now = calendar.Time(p.now)
		}
		var err error
		if pinned.KnownAt, err = p.pin(query.KnownAt); err != nil {
			yield(*new(T), err)
			return
		}
		if first {
			changed, checked := false, false
			list(*query)(func(item T, err error) bool {
				if !checked && err == nil {
					top, _ := p.top() // on a failure the pinned query runs, and reports it
					checked, changed = true, top != p.at.Top
				}
				return !changed && yield(item, err)
			})
			if !changed {
				return
			}
		}
		list(pinned)(yield)
	}
}

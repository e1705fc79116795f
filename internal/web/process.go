package web

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/wire"
	"github.com/daybook/daybook/process"
)

// An editor is a draft of the process, tried on the book's history.
type editor struct {
	*page
	Draft string
	// Base is the version that the draft was begun from.
	Base                    string
	Saved                   api.ProcessVersion
	Changed, Valid, MaySave bool
	// Refusal is why a save did not happen.
	Refusal           string
	Problems          []process.Problem
	Warnings          part[[]string]
	Current, Proposed part[boardView]
	Differences       []difference
}

// A difference is one stage on both boards. Either side may be nil.
type difference struct {
	Name          string
	Before, After *card
}

func (p *page) newEditor() *editor {
	p.Title, p.Tab, p.path = "Process", "process", "/books/"+p.Book+"/process"
	e := &editor{page: p, Draft: p.process.Definition, Saved: p.process, Base: p.process.ID.String()}
	if p.params.Has("draft") {
		e.Draft = unixLines(p.Param("draft"))
	}
	if p.params.Has("base") {
		e.Base = p.Param("base")
	}
	e.MaySave = p.call.Allow(api.Admin, p.Book) == nil
	return e
}

// unixLines undoes what forms do to line breaks.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func editProcess(p *page) (err error) {
	e := p.newEditor()
	if p.Param("propose") != "" {
		if e.Draft, err = p.book.DraftProcess(p.call.Context()); err != nil {
			return err
		}
	}
	return e.show()
}

func (e *editor) show() error {
	saved, err := e.definition()
	if err != nil {
		return err
	}
	e.Changed = unixLines(e.Draft) != unixLines(e.Saved.Definition)
	if e.Draft != "" {
		e.Problems = process.Lint([]byte(e.Draft))
	}
	draft, err := fold.Parse([]byte(e.Draft))
	if e.Valid = err == nil; e.Valid {
		e.Warnings = load(e.page, func(ctx context.Context) ([]string, error) { return e.book.Warnings(ctx, api.Draft{Process: e.Draft}) })
	}
	if !e.Valid || !e.Changed {
		draft = nil
	}
	boards := load(e.page, func(ctx context.Context) ([2]boardView, error) { return e.boards(ctx, saved, draft) })
	side := func(i int) part[boardView] {
		return part[boardView]{Value: boards.Value[i], Ready: boards.Ready, Pending: boards.Pending, Problem: boards.Problem}
	}
	if e.Current = side(0); draft != nil {
		e.Proposed = side(1)
		e.Differences = compare(e.Current.Value.Cards, e.Proposed.Value.Cards)
	}
	return e.render("process", e)
}

// boards folds the saved process and the draft, if there is one, over the same events at the
// same instant. Otherwise an append or a deadline between the two would look like the draft's doing.
func (e *editor) boards(ctx context.Context, saved, draft *fold.Definition) ([2]boardView, error) {
	return local.Read(e.book, func(s *snapshot.Snapshot, now int64) (views [2]boardView, err error) {
		clocks := e.clocks()
		if e.HasProcess() {
			board, err := e.book.Stages.Board(ctx, s, clocks, now)
			if err != nil {
				return views, err
			}
			views[0] = newBoardView(board, saved)
		}
		if draft == nil {
			return views, nil
		}
		clocks.Process = e.Draft
		board, err := e.book.Stages.Board(ctx, s, clocks, now)
		views[1] = newBoardView(board, draft)
		return views, err
	})
}

// compare lists the draft's stages, then those that it drops.
func compare(before, after []*card) (differences []difference) {
	before = slices.Clone(before)
	for _, c := range after {
		d := difference{Name: c.Name, After: c}
		if i := slices.IndexFunc(before, func(old *card) bool { return old.Name == c.Name }); i >= 0 {
			d.Before, c.Change = before[i], c.Count()-before[i].Count()
			before = slices.Delete(before, i, i+1)
		}
		differences = append(differences, d)
	}
	for _, c := range before {
		differences = append(differences, difference{Name: c.Name, Before: c})
	}
	return differences
}

// saveProcess gives the draft back, with the reason, if it cannot be saved.
func (w *site) saveProcess(p *page) error {
	e := p.newEditor()
	if err := w.save(e); err != nil {
		p.status, e.Refusal = wire.ProblemOf(err).Status, err.Error()
		return e.show()
	}
	return p.redirect(p.Link("/process", "saved", "1"))
}

func (w *site) save(e *editor) error {
	w.saving.Lock()
	defer w.saving.Unlock()
	if err := e.openBook(e.Book); err != nil {
		return err
	}
	if e.HasProcess() && e.process.Definition == e.Draft { // as after a double click
		return nil
	}
	if latest := e.process.ID.String(); e.Base != latest {
		e.Saved, e.Base = e.process, latest
		return wire.Status(http.StatusConflict, "someone saved another process after you began. Your draft is now compared with theirs; save again to replace it")
	}
	_, err := e.book.SetProcess(e.call.Context(), e.Draft)
	return err
}

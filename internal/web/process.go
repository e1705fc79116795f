package web

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/fold"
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
	if e.HasProcess() {
		e.Current = load(e.page, func(ctx context.Context) (boardView, error) { return e.boardUnder(ctx, e.clocks(), saved) })
	}
	if e.Valid && e.Changed {
		e.Proposed = load(e.page, func(ctx context.Context) (boardView, error) {
			// At the same instant as the other board, so that no deadline falls between them.
			return e.boardUnder(ctx, api.Clocks{AsOf: e.AsOf, Now: e.Current.Value.Now, Process: e.Draft}, draft)
		})
	}
	if e.Proposed.Ready && (e.Current.Ready || !e.HasProcess()) {
		e.Differences = compare(e.Current.Value.Cards, e.Proposed.Value.Cards)
	}
	return e.render("process", e)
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

package engine

import (
	"errors"
	"maps"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
)

// followRoster closes the books that others drop.
func (m *member) followRoster() {
	m.resume()
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.roster.log.Grown():
		}
		if err := m.roster.catchUp(); err != nil {
			m.Log.Error("the cluster's list of books cannot be followed", "error", err)
			return
		}
		m.closeDropped()
	}
}

// resume takes up a cache that an earlier run left: it removes the books that are no
// longer kept, and opens the rest, which rids them of what has been erased since.
func (m *member) resume() {
	s := m.stores[0]
	logs, _ := s.opts.FS.List(s.path(cacheDir)) // opening a book will meet the same error
	m.opening.Lock()
	l := m.roster.now()
	books := slices.DeleteFunc(slices.Clone(l.books), func(b listed) bool {
		if len(m.Books) > 0 && !b.System {
			return !s.Keeps(b.Name)
		}
		return !slices.Contains(logs, b.Log)
	})
	for _, b := range m.openBooks() { // requests may have come first
		logs = slices.DeleteFunc(logs, func(log string) bool { return log == b.shared.name })
	}
	for _, log := range logs {
		if len(log) == len(s.newLogName()) && !slices.ContainsFunc(books, func(b listed) bool { return b.Log == log }) {
			m.report("cannot empty a cache", s.opts.FS.RemoveAll(s.path(cacheDir, log)))
		}
	}
	m.opening.Unlock()
	for _, b := range books {
		store := s
		if b.System {
			store = s.system
		}
		_, err := store.Book(b.Name)
		m.report("cannot open a book", err)
	}
	m.report("cannot remove a dropped book", m.clearDropped())
}

// report logs the failure of work that nobody waits for.
func (m *member) report(what string, err error) {
	if err != nil && m.ctx.Err() == nil {
		m.Log.Warn(what, "error", err)
	}
}

func (m *member) closeDropped() {
	m.opening.Lock()
	defer m.opening.Unlock()
	for _, b := range m.openBooks() {
		if b.store.forgetIf(b, func() bool { return !m.roster.now().hasLog(b.shared.name) }) {
			m.dismiss(b, apierr.Errorf(api.ErrNotFound, "the book %q has been dropped", b.name))
		}
	}
}

func (m *member) openBooks() (books []*Book) {
	for _, s := range m.stores {
		s.mu.Lock()
		books = slices.AppendSeq(books, maps.Values(s.books))
		s.mu.Unlock()
	}
	return books
}

// clearDropped removes the logs and blocks of dropped books.
func (m *member) clearDropped() error { return m.clear(m.roster.now().dropped) }

func (m *member) clear(logs []string) error {
	for _, log := range slices.DeleteFunc(slices.Clone(logs), m.roster.now().hasLog) {
		err := m.DeleteLog(m.ctx, log)
		if m.roster.now().founded {
			err = errors.Join(err, m.checkBucket())
		}
		if err != nil {
			return err
		}
		if err := m.Remove(m.ctx, log+"/", func(string) bool { return true }); err != nil {
			return err
		}
		if err := m.roster.amend(func(*listing) (*rosterEntry, error) { return &rosterEntry{Cleared: log}, nil }); err != nil {
			return err
		}
	}
	return nil
}

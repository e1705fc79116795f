package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
)

// Keeps reports whether the server holds a book for good, and so does its
// background work. It opens any other when asked, and closes it again once idle.
func (s *Store) Keeps(name string) bool {
	return s.member == nil || len(s.member.Books) == 0 || s.isSystem() || slices.Contains(s.member.Books, name)
}

// OnClose has a cluster's book call forget, on a goroutine of its own, when it is dropped or let go.
func (b *Book) OnClose(forget func()) {
	if b.shared != nil {
		context.AfterFunc(b.shared.ctx, forget)
	}
}

func (h *sharing) touch() { h.touched.Store(new(time.Now())) }

// dismissIdle closes the books that the server does not keep, once nothing has used them for a while.
func (m *member) dismissIdle() {
	for pause(m.ctx, m.Visit/4) {
		m.opening.Lock()
		books := m.openBooks()
		for _, b := range books {
			if b.store.Keeps(b.name) || !b.store.forgetIf(b, b.idle) {
				continue
			}
			why := apierr.Errorf(api.ErrUnavailable, "this server has let go of the book %q, which was idle: try again", b.name)
			m.dismiss(b, why)
			// A book's own system books end in its identity.
			for _, system := range books {
				if system.store.isSystem() && strings.HasSuffix(system.name, fmt.Sprintf("-%016x", b.Identity())) {
					system.store.forgetIf(system, func() bool { return true })
					m.dismiss(system, why)
				}
			}
		}
		m.opening.Unlock()
	}
}

func (b *Book) idle() bool {
	h := b.shared
	b.viewing.Lock()
	defer b.viewing.Unlock()
	b.recycler.mu.Lock()
	defer b.recycler.mu.Unlock()
	if h.sealing.Load() || len(b.recycler.held) > 1 || b.view != nil && b.view.Blocks.Shared() {
		h.touch()
	}
	return time.Since(*h.touched.Load()) > h.Visit
}

// forgetIf takes a book off the store's list, in one step with the test, so that nobody is handed it in between.
func (s *Store) forgetIf(b *Book, test func() bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !test() {
		return false
	}
	delete(s.books, b.name)
	return true
}

// dismiss closes a book and empties its cache, which would not hear of erasures. The caller holds opening.
func (m *member) dismiss(b *Book, why error) {
	m.report("cannot empty a cache", errors.Join(b.close(why), m.cache.RemoveAll(b.dir)))
}

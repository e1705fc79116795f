package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/wal"
)

// sharedBrands maps each brand to its book.
func (s *Store) sharedBrands(l *listing) map[id.Brand]string {
	brands := map[id.Brand]string{}
	for _, b := range l.books {
		if b.System == s.isSystem() {
			brands[b.Brand] = b.Name
		}
	}
	return brands
}

func (s *Store) sharedNames() ([]string, error) {
	l, err := s.member.roster.fresh()
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Values(s.sharedBrands(l))), nil
}

// opened returns a book that is open and, as far as this server has heard, not dropped.
func (s *Store) opened(name string) (*Book, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.books == nil {
		return nil, api.ErrClosed
	}
	if b := s.books[name]; b != nil && s.member.roster.now().hasLog(b.shared.name) {
		b.shared.touch()
		return b, nil
	}
	return nil, nil
}

func (s *Store) sharedBook(name string) (*Book, error) {
	if b, err := s.opened(name); b != nil || err != nil {
		return b, err
	}
	if err := CheckName(name); err != nil {
		return nil, err
	}
	m := s.member
	l, err := m.roster.fresh()
	if err != nil {
		return nil, err
	}
	if _, found := l.find(name, s.isSystem()); !found {
		return nil, noBook(name)
	}
	for {
		m.closeDropped()
		if b, again, err := s.openListed(name); !again {
			return b, err
		}
	}
}

// openListed asks to be called again if a dropped book of that name must first be closed.
func (s *Store) openListed(name string) (b *Book, again bool, err error) {
	m := s.member
	m.opening.Lock()
	defer m.opening.Unlock()
	entry, found := m.roster.now().find(name, s.isSystem())
	s.mu.Lock()
	b, closed := s.books[name], s.books == nil
	s.mu.Unlock()
	switch {
	case closed:
		return nil, false, api.ErrClosed
	case !found:
		return nil, false, noBook(name)
	case b != nil:
		return b, b.shared.name != entry.Log, nil
	}
	if b, err = openShared(s, name, entry.Log); err != nil {
		return nil, false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.books[name] = b
	return b, false, nil
}

func (s *Store) newLogName() string { return fmt.Sprintf("%016x", s.opts.Random()) }

// createShared makes a book's log, and then lists it, so that a book is whole or absent.
func (s *Store) createShared(name string, settings api.Settings, origin Origin) (*Book, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	m := s.member
	var made string
	err := m.roster.amend(func(l *listing) (*rosterEntry, error) {
		if made != "" {
			m.report("cannot remove an unused log", m.DeleteLog(m.ctx, made))
		}
		if _, found := l.find(name, s.isSystem()); found {
			return nil, bookExists(name)
		}
		first, err := s.newManifest(name, settings, origin)
		if err != nil {
			return nil, err
		}
		made = s.newLogName()
		return &rosterEntry{Add: []listed{{Name: name, System: s.isSystem(), Brand: first.Brand, Log: made}}}, m.startLog(made, first)
	})
	if err != nil {
		return nil, err
	}
	return s.Book(name)
}

// startLog makes a log whose one record is a book's first manifest.
func (m *member) startLog(name string, first *manifest) error {
	first.Log = wal.Mark{}
	record, err := (&edition{Number: firstEdition, Manifest: *first}).record()
	if err != nil {
		return err
	}
	if err := m.CreateLog(m.ctx, name); err != nil {
		return err
	}
	log, err := m.OpenLog(name)
	if err != nil {
		return err
	}
	if _, err = log.Rewind(); err == nil {
		_, err = log.Append(first.Log, [][]byte{record})
	}
	return errors.Join(err, log.Close())
}

// loadBook checks and uploads an image's blocks, one at a time, and starts the book's log.
func (s *Store) loadBook(ctx context.Context, log string, m *manifest, fetch func(name string) ([]byte, error)) error {
	shelf := part.NewShelf(s.opts.FS, s.path(log))
	for i := range m.Blocks {
		data, err := fetch(imageName(m, &m.Blocks[i]))
		if err != nil {
			return err
		}
		p, err := shelf.Adopt(m.Blocks[i], data)
		if err != nil {
			return err
		}
		if m.Blocks[i], err = s.member.upload(ctx, log, p, firstEdition); err != nil {
			return err
		}
		p.Evict()
	}
	return s.member.startLog(log, m)
}

func (s *Store) dropShared(name string) error {
	m := s.member
	if err := CheckName(name); err != nil {
		return err
	}
	err := m.roster.amend(func(l *listing) (*rosterEntry, error) {
		if entry, found := l.find(name, s.isSystem()); found {
			return &rosterEntry{Drop: entry.Log}, nil
		}
		return nil, noBook(name)
	})
	if err != nil {
		return err
	}
	m.closeDropped()
	if err := m.clearDropped(); err != nil {
		return fmt.Errorf("the book %q is dropped, but what it held stays until the next drop or start of a server: %w", name, err)
	}
	return nil
}

// enlistShared is Enlist, given the nodes that the books have heard from.
func (s *Store) enlistShared(taken []int) (node int, err error) {
	err = s.member.roster.amend(func(l *listing) (*rosterEntry, error) {
		self := l.store
		node, err = freeNode(slices.Concat(taken, self.Taken), s.opts.Random())
		self.Taken = append(slices.Clip(self.Taken), node)
		return &rosterEntry{Store: &self}, err
	})
	return node, err
}

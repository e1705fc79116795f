package engine

import (
	"errors"
	"io"
	"io/fs"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/vfs"
)

const systemDir = "system"

// System opens one of the books that Daybook keeps for itself, creating it if
// need be. They are ordinary books with names and brands of their own, and no
// listing shows them.
func (s *Store) System(name string) (*Book, error) {
	b, err := s.FindSystem(name)
	if !errors.Is(err, api.ErrNotFound) {
		return b, err
	}
	if s.opts.ReadOnly {
		return nil, api.ErrReadOnly
	}
	if s.member == nil {
		if err := vfs.MkdirSynced(s.opts.FS, s.path(systemDir, booksDir)); err != nil {
			return nil, err
		}
		if err := s.opts.FS.SyncDir(s.dir); err != nil {
			return nil, err
		}
	}
	system, err := s.SystemStore()
	if err != nil {
		return nil, err
	}
	if b, err = system.Create(name, api.Settings{}); errors.Is(err, api.ErrExists) {
		return system.Book(name)
	}
	return b, err
}

// FindSystem is System for a book that may not exist. It then fails with
// api.ErrNotFound, at the cost of one stat.
func (s *Store) FindSystem(name string) (*Book, error) {
	system, err := s.SystemStore()
	if err != nil {
		return nil, err
	}
	return system.Book(name)
}

// SystemStore returns the store that holds the system books. It closes with s.
func (s *Store) SystemStore() (*Store, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.books == nil {
		return nil, api.ErrClosed
	}
	if s.system != nil {
		return s.system, nil
	}
	system := &Store{
		opts: s.opts, dir: s.path(systemDir), identity: s.identity, openedAt: s.openedAt,
		lock: io.NopCloser(nil), books: map[string]*Book{},
	}
	if !s.opts.ReadOnly {
		// As for users' books: settle the names that a killed process left.
		fsys, books := s.opts.FS, system.path(booksDir)
		err := removeTemporary(fsys, books)
		if err == nil {
			err = errors.Join(fsys.SyncDir(books), fsys.SyncDir(system.dir))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	s.system = system
	return system, nil
}

// HoldsKey reports whether an event has the key, and the horizon still remembers it.
func (b *Book) HoldsKey(key string) (held bool, err error) {
	if err := b.Sync(0); err != nil {
		return false, err
	}
	b.committing.Lock()
	defer b.committing.Unlock()
	a := &b.admission
	if err := a.begin(b); err != nil {
		return false, err
	}
	defer a.end()
	a.given = row.Fields{Key: []byte(key)}
	damage := pages.Guard(func() { held, _, err = a.findKey(row.Hash(a.given.Key)) })
	return held, errors.Join(damage, err)
}

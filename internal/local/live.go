package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/notify"
)

// Watch implements api.Book.
func (b *Book) Watch(ctx context.Context, q api.WatchQuery) iter.Seq2[api.Update, error] {
	return func(yield func(api.Update, error) bool) {
		if err := b.Recorder.Watch(ctx, q, func(e notify.Entry) bool { return yield(e.Update, nil) }); err != nil {
			yield(api.Update{}, err)
		}
	}
}

const changesPrefix = "changes-"

// changesBook names the system book of a book's stage changes.
func changesBook(b *engine.Book) string { return fmt.Sprintf("%s%016x", changesPrefix, b.Identity()) }

func (s *Store) newRecorder(b *Book) *notify.Recorder {
	return notify.NewRecorder(b.Engine, b.Stages, s.Engine.Incarnation(), func() (*engine.Book, error) {
		defer s.stir()
		return s.Engine.System(changesBook(b.Engine))
	})
}

// findSystem returns nil, and no error, for a system book that has not been needed yet.
func (s *Store) findSystem(name string) (*Book, error) {
	b, err := s.FindSystem(name)
	if errors.Is(err, api.ErrNotFound) {
		return nil, nil
	}
	return b, err
}

// systemBooks lists the system books whose names have a prefix.
func (s *Store) systemBooks(prefix string) ([]string, error) {
	system, err := s.Engine.SystemStore()
	if err != nil {
		return nil, err
	}
	names, err := system.Names()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), err
}

// Recorded returns the books whose stage changes have been asked for, by the
// names of their logs. With an error it still returns those that it could open.
func (s *Store) Recorded() (map[string]*Book, error) {
	logs, err := s.systemBooks(changesPrefix)
	if len(logs) == 0 {
		return nil, err
	}
	return s.owners(logs, changesBook, s.Engine.Keeps)
}

func (s *Store) owners(logs []string, logOf func(*engine.Book) string, among func(book string) bool) (map[string]*Book, error) {
	names, err := s.Engine.Names()
	owners := map[string]*Book{}
	for _, name := range names {
		if !among(name) {
			continue
		}
		b, openErr := s.Open(name)
		if err = errors.Join(err, openErr); openErr == nil && slices.Contains(logs, logOf(b.Engine)) {
			owners[logOf(b.Engine)] = b
		}
	}
	return owners, err
}

// dropOrphans deletes one kind of system book for books that are gone. It goes by
// those that remain, since a dropped book may have been too damaged to open.
func (s *Store) dropOrphans(prefix string, logOf func(*engine.Book) string) error {
	defer s.stir()
	logs, err := s.systemBooks(prefix)
	if len(logs) == 0 {
		return err
	}
	owners, err := s.owners(logs, logOf, func(string) bool { return true })
	if err != nil {
		return nil // any of the logs may be that of the book that failed; the next drop tries again
	}
	for _, log := range logs {
		if owners[log] == nil {
			if err := s.DropSystem(log); err != nil && !errors.Is(err, api.ErrNotFound) {
				return err
			}
		}
	}
	return nil
}

// Stirred returns a channel that is closed when the hooks or the recorded books may have changed.
func (s *Store) Stirred() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stirred == nil {
		s.stirred = make(chan struct{})
	}
	return s.stirred
}

// PrepareHooks makes the system books of hooks, which otherwise wait for the first one.
func (s *Store) PrepareHooks() error {
	_, err := s.System(hooksBook)
	if err == nil {
		_, err = s.System(progressBook)
	}
	return err
}

// FollowHooks stirs the store whenever any server of its cluster changes the hooks, until ctx ends.
func (s *Store) FollowHooks(ctx context.Context) error {
	b, err := s.System(hooksBook)
	for err == nil {
		changed := b.Engine.Changed()
		s.stir()
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

func (s *Store) stir() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stirred != nil {
		close(s.stirred)
		s.stirred = nil
	}
}

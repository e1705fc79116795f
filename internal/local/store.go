// Package local joins the engine and the read paths into an api.Store on this machine.
package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/stages"
)

// A Store implements api.Store.
type Store struct {
	Engine *engine.Store

	mu    sync.Mutex
	books map[string]*Book
	// stirred is nil while nobody waits.
	stirred chan struct{}

	// nextCutBack is the size that the book of progress must reach after it could not be cut back.
	nextCutBack atomic.Int64
}

// Open opens the store in a directory.
func Open(ctx context.Context, dir string, options engine.Options) (*Store, error) {
	e, err := engine.Open(ctx, dir, options)
	if err != nil {
		return nil, err
	}
	return &Store{Engine: e, books: map[string]*Book{}}, nil
}

// Join opens a cluster's store, with its cache in a directory.
func Join(ctx context.Context, dir string, options engine.Options, membership engine.Membership) (*Store, error) {
	e, err := engine.Join(ctx, dir, options, membership)
	if err != nil {
		return nil, err
	}
	return &Store{Engine: e, books: map[string]*Book{}}, nil
}

// wrap gives each open book one stage index.
func (s *Store) wrap(e *engine.Book, err error) (*Book, error) {
	if err != nil {
		return nil, err
	}
	return s.wrapAs(e.Name(), e), nil
}

func (s *Store) wrapAs(name string, e *engine.Book) *Book {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.books[name]
	if b == nil || b.Engine != e {
		b = &Book{store: s, Engine: e, Stages: stages.NewIndex(e.Files())}
		b.Recorder = s.newRecorder(b)
		e.OnErasure(b.Stages.Forget)
		e.OnClose(func() { s.forget(name, e) })
		s.books[name] = b
	}
	return b
}

func (s *Store) forget(name string, e *engine.Book) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.books[name]; b != nil && b.Engine == e {
		delete(s.books, name)
	}
}

// Open is Book with the concrete type.
func (s *Store) Open(name string) (*Book, error) { return s.wrap(s.Engine.Book(name)) }

func public(b *Book, err error) (api.Book, error) {
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Book implements api.Store.
func (s *Store) Book(_ context.Context, name string) (api.Book, error) { return public(s.Open(name)) }

// Create implements api.Store.
func (s *Store) Create(_ context.Context, name string, settings api.Settings) (api.Book, error) {
	return public(s.create(name, settings))
}

func (s *Store) create(name string, settings api.Settings) (*Book, error) {
	b, err := s.wrap(s.Engine.Create(name, settings))
	if err == nil && s.Engine.Clustered() {
		// NATS cannot place a new stream while one of three nodes is down, so this does not wait until it is needed.
		_, err = b.Claims(true)
	}
	return b, err
}

// Books implements api.Store.
func (s *Store) Books(context.Context) ([]api.BookInfo, error) {
	names, err := s.Engine.Names()
	if err != nil {
		return nil, err
	}
	infos := make([]api.BookInfo, len(names))
	for i, name := range names {
		b, err := s.Engine.Book(name)
		if err == nil {
			infos[i], err = b.Info()
		}
		if errors.Is(err, api.ErrDamaged) {
			infos[i] = api.BookInfo{Name: name, Damaged: err.Error()}
		} else if err != nil {
			return nil, fmt.Errorf("the book %q: %w", name, err)
		}
	}
	return infos, nil
}

// Drop implements api.Store.
func (s *Store) Drop(_ context.Context, name string) error {
	if err := s.drop(name); err != nil {
		return err
	}
	return errors.Join(s.dropOrphans(changesPrefix, changesBook), s.dropOrphans(claimsPrefix, claimsBook))
}

func (s *Store) drop(name string) error {
	s.mu.Lock()
	delete(s.books, name)
	if s.Engine.Clustered() {
		s.mu.Unlock() // every request needs it, and emptying the bucket can take minutes
	} else {
		defer s.mu.Unlock()
	}
	return s.Engine.Drop(name)
}

// Get implements api.Store.
func (s *Store) Get(_ context.Context, event id.ID) (api.Event, error) {
	name, err := s.Engine.NameOf(event.Brand)
	if err != nil {
		return api.Event{}, err
	}
	b, err := s.Open(name)
	if err != nil {
		return api.Event{}, err
	}
	return b.get(event)
}

// Close implements api.Store.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.books)) {
		s.books[name].Stages.Close()
	}
	clear(s.books)
	return s.Engine.Close()
}

package engine

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/vfs"
)

// What a store's directory holds.
const (
	storeFile = "store"
	lockFile  = "lock"
	booksDir  = "books"
)

// identity is the content of the store file.
type identity struct {
	// Node goes into every id that the store mints.
	Node int `json:"node"`
	// Incarnation is new whenever positions may mean something else, as after a restore.
	Incarnation uint64 `json:"incarnation"`
	// Taken lists node numbers that a new replica must not get.
	Taken []int `json:"taken,omitempty"`
	// Filling tells that a restore or clone has not finished.
	Filling bool `json:"filling,omitempty"`
}

// A Store is a locked directory of books, which it opens on demand.
type Store struct {
	opts     *Options
	dir      string
	identity identity
	lock     io.Closer
	openedAt time.Duration
	member   *member // nil outside a cluster

	mu    sync.Mutex
	books map[string]*Book // nil once closed
	// system is made when first needed.
	system *Store
	// unsynced tells that the last sync of the books' names failed.
	unsynced bool
	// unlocked tells that the files may be changing, so no more books can be opened.
	unlocked bool
}

// Open locks a store.
func Open(ctx context.Context, dir string, options Options) (*Store, error) {
	s := &Store{opts: options.withDefaults(), dir: dir, books: map[string]*Book{}}
	create := s.opts.Create && !s.opts.ReadOnly
	if _, err := s.opts.FS.Size(s.path(booksDir)); errors.Is(err, fs.ErrNotExist) {
		if !create {
			return nil, s.notFound()
		}
		if err := vfs.MkdirSynced(s.opts.FS, dir); err != nil {
			return nil, err
		}
	}
	var err error
	if s.lock, err = s.opts.FS.Lock(ctx, s.path(lockFile), s.opts.ReadOnly, s.opts.Waiting); err != nil {
		return nil, err
	}
	if err := s.load(create); err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	s.openedAt = s.opts.Elapsed()
	return s, nil
}

func (s *Store) path(names ...string) string {
	return filepath.Join(append([]string{s.dir}, names...)...)
}

func (s *Store) notFound() error {
	return apierr.Errorf(api.ErrNotFound, "there is no Daybook store at %s", s.dir)
}

func (s *Store) load(create bool) error {
	fsys := s.opts.FS
	self, err := readEnvelope[identity](fsys, s.path(storeFile))
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := fsys.Size(s.path(cacheDir, joinedFile)); err == nil {
			return apierr.Errorf(api.ErrInvalid, "%s is the cache of a cluster's server that is not running: start it, or give --store another server's URL", s.dir)
		}
		// Any name counts, or a stranger's books/x.tmp would be tidied away.
		names, listErr := fsys.List(s.path(booksDir))
		if listErr != nil && !errors.Is(listErr, fs.ErrNotExist) {
			return listErr
		}
		if len(names) > 0 {
			return apierr.Errorf(api.ErrDamaged, "%s is missing, so %s is damaged or is not a Daybook store", s.path(storeFile), s.dir)
		}
		if !create {
			return s.notFound()
		}
		self = &identity{Incarnation: s.opts.Random()}
		if err = fsys.MkdirAll(s.path(booksDir)); err == nil {
			err = writeEnvelope(fsys, s.path(storeFile), self)
		}
	}
	if err != nil {
		return err
	}
	if self.Filling {
		return apierr.Errorf(api.ErrDamaged, "the restore or clone into %s did not finish: run it again", s.dir)
	}
	if s.identity = *self; s.opts.ReadOnly {
		return nil
	}
	// A process that was killed may have left names that a power cut would still take back.
	if err := vfs.MkdirSynced(fsys, s.path(booksDir)); err != nil {
		return err
	}
	if err := errors.Join(fsys.SyncDir(s.dir), fsys.SyncDir(s.path(booksDir))); err != nil {
		return err
	}
	return removeTemporary(fsys, s.path(booksDir))
}

func removeTemporary(fsys vfs.FS, dir string) error {
	names, err := fsys.List(dir)
	for _, name := range names {
		if strings.HasSuffix(name, vfs.TempSuffix) {
			err = errors.Join(err, fsys.RemoveAll(filepath.Join(dir, name)))
		}
	}
	return err
}

// Now is the store's wall clock.
func (s *Store) Now() time.Time { return s.opts.Now() }

// Node is the number in every id that the store mints.
func (s *Store) Node() int { return s.identity.Node }

// Incarnation changes whenever positions may have come to mean something else.
func (s *Store) Incarnation() uint64 { return s.identity.Incarnation }

// Names lists the books, in order.
func (s *Store) Names() ([]string, error) {
	if s.member != nil {
		return s.sharedNames()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.books == nil {
		return nil, api.ErrClosed
	}
	return s.list()
}

func (s *Store) list() ([]string, error) {
	names, err := s.opts.FS.List(s.path(booksDir))
	return slices.DeleteFunc(names, func(name string) bool { return CheckName(name) != nil }), err
}

// Book opens a book, or returns it if it is open.
func (s *Store) Book(name string) (*Book, error) {
	if s.member != nil {
		return s.sharedBook(name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.book(name)
}

func (s *Store) book(name string) (*Book, error) {
	if b := s.books[name]; b != nil {
		return b, nil
	}
	if err := s.find(name); err != nil {
		return nil, err
	}
	// A Create that failed at its last step leaves a book that a power cut could take back.
	if s.unsynced {
		if err := s.syncBooks(); err != nil {
			return nil, err
		}
	}
	b, err := openBook(s, name)
	if err == nil {
		s.books[name] = b
	}
	return b, err
}

func (s *Store) syncBooks() error {
	err := s.opts.FS.SyncDir(s.path(booksDir))
	s.unsynced = err != nil
	return err
}

// find fails unless the book exists.
func (s *Store) find(name string) error {
	if s.books == nil || s.unlocked {
		return api.ErrClosed
	}
	if err := CheckName(name); err != nil {
		return err
	}
	_, err := s.opts.FS.Size(s.path(booksDir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return noBook(name)
	}
	return err
}

func noBook(name string) error {
	return apierr.Errorf(api.ErrNotFound, "there is no book named %q", name)
}

func bookExists(name string) error {
	return apierr.Errorf(api.ErrExists, "the book %q already exists", name)
}

// Unlock lets writers in while a read-only store goes on reading the books that
// it has open, as they were. It maps their blocks first, so a writer may remove them.
func (s *Store) Unlock() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.opts.ReadOnly || s.unlocked {
		return nil
	}
	for _, b := range s.books {
		for _, p := range b.view.Blocks.Parts {
			_, _ = p.Block() // a read that needs it will meet the same error
		}
	}
	lock := s.lock
	s.lock, s.unlocked = io.NopCloser(nil), true
	return lock.Close()
}

// Close waits for appends and background work, and releases the store.
func (s *Store) Close() error {
	if s.member != nil {
		return s.closeShared()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.books == nil {
		return nil
	}
	var err error
	for _, name := range slices.Sorted(maps.Keys(s.books)) {
		err = errors.Join(err, s.books[name].close(api.ErrClosed))
	}
	if s.books = nil; s.system != nil {
		err = errors.Join(err, s.system.Close())
	}
	return errors.Join(err, s.lock.Close())
}

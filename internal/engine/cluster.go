package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/wal"
)

// A Cluster is what servers share. An error that may pass is an api.ErrUnavailable.
type Cluster interface {
	// CreateLog and DeleteLog may be repeated. A new log starts at the zero Mark.
	CreateLog(ctx context.Context, name string) error
	DeleteLog(ctx context.Context, name string) error
	// OpenLog returns a log that must be rewound before anything else.
	OpenLog(name string) (wal.Shared, error)

	Put(ctx context.Context, name string, data []byte) error
	// Get fails with fs.ErrNotExist for a missing file. It allows time for about so many bytes.
	Get(ctx context.Context, name string, bytes int) ([]byte, error)
	// GetRange is Get for n bytes from an offset, or as many as the file has.
	GetRange(ctx context.Context, name string, offset, n int) ([]byte, error)
	// Remove deletes the chosen files among those whose names have a prefix.
	Remove(ctx context.Context, prefix string, chosen func(rest string) bool) error

	// Alone runs work once no other server runs that job, and again if it had to be stopped.
	Alone(ctx context.Context, job string, work func(context.Context) error) error
}

// Membership is how a server takes part in a cluster. A zero field takes its default.
type Membership struct {
	Cluster
	// Books, unless empty, are the only ones that the server keeps open.
	Books []string
	// Visit is how long any other book stays open after its last use.
	Visit time.Duration
	// CacheBytes limits the blocks and sidecars on the local disk.
	CacheBytes int64
	// Renewal is how often a cache that is too small may choose anew which files to map.
	Renewal time.Duration
	// Grace is how long a replaced block stays in the bucket for those who are reading it.
	Grace time.Duration
	// Takeover is how long a head may stay full before any server seals it.
	Takeover time.Duration
	Log      *slog.Logger
}

// DefaultCacheBytes is the default of Membership.CacheBytes.
const DefaultCacheBytes = 10 << 30

// A server's cache has a directory for each book, named as its log is, and a file that says what it is.
const cacheDir, joinedFile = "cache", "joined"

// markerFile ties a bucket to one cluster.
const markerFile = "cluster"

// A member is what a Store has besides if it is one server of a cluster. Its system store shares it.
type member struct {
	Membership
	ctx     context.Context
	leave   context.CancelFunc
	working sync.WaitGroup
	// stores are the users' and the system's.
	stores [2]*Store
	roster roster
	// opening is held while a book is opened or closed, so that Store.mu never waits for the network.
	opening sync.Mutex
	// marked tells that the bucket has been seen to be the cluster's.
	marked atomic.Bool
	cache  *part.Cache
}

// Join opens a cluster's store, and founds it if it is new. The directory is only a cache.
func Join(ctx context.Context, dir string, options Options, membership Membership) (*Store, error) {
	s := &Store{opts: options.withDefaults(), dir: dir, books: map[string]*Book{}}
	fsys := s.opts.FS
	if _, err := fsys.Size(s.path(storeFile)); err == nil {
		return nil, apierr.Errorf(api.ErrExists, "%s holds a store, and a cluster's server needs a directory of its own for its cache\n"+
			"Name another with --store. To move this one into a new cluster, back it up, and restore that with --nats", dir)
	}
	// With the books' directory, other commands get as far as the lock, and so find the server.
	err := cmp.Or(fsys.MkdirAll(s.path(cacheDir)), vfs.WriteSynced(fsys, s.path(cacheDir, joinedFile)), fsys.MkdirAll(s.path(booksDir)))
	if err != nil {
		return nil, err
	}
	if s.lock, err = fsys.Lock(ctx, s.path(lockFile), false, s.opts.Waiting); err != nil {
		return nil, err
	}
	m, err := newMember(ctx, membership)
	if err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	if err := m.found(&rosterEntry{Store: &identity{Incarnation: s.opts.Random()}}); err != nil && !errors.Is(err, api.ErrExists) {
		return nil, errors.Join(err, m.close(), s.lock.Close())
	}
	if err := m.checkBucket(); errors.Is(err, api.ErrUnavailable) {
		m.Log.Warn("starting without the bucket", "error", err)
	} else if err != nil {
		return nil, errors.Join(err, m.close(), s.lock.Close())
	}
	s.member, s.identity, s.openedAt = m, m.roster.now().store, s.opts.Elapsed()
	s.system = &Store{opts: s.opts, dir: dir, identity: s.identity, openedAt: s.openedAt, books: map[string]*Book{}, member: m}
	m.stores = [2]*Store{s, s.system}
	m.cache = part.NewCache(fsys, m.CacheBytes)
	m.working.Go(m.followRoster)
	m.working.Go(m.tendCache)
	if len(m.Books) > 0 {
		m.working.Go(m.dismissIdle)
	}
	return s, nil
}

func newMember(ctx context.Context, membership Membership) (m *member, err error) {
	m = &member{Membership: membership}
	m.CacheBytes, m.Grace = cmp.Or(m.CacheBytes, DefaultCacheBytes), cmp.Or(m.Grace, time.Hour)
	m.Takeover, m.Log = cmp.Or(m.Takeover, 20*time.Second), cmp.Or(m.Log, slog.New(slog.DiscardHandler))
	m.Visit, m.Renewal = cmp.Or(m.Visit, 5*time.Minute), cmp.Or(m.Renewal, 10*time.Minute)
	for _, name := range m.Books {
		if err := CheckName(name); err != nil {
			return nil, err
		}
	}
	if err := m.CreateLog(ctx, rosterLog); err != nil {
		return nil, err
	}
	if m.roster.log, err = m.OpenLog(rosterLog); err != nil {
		return nil, err
	}
	m.ctx, m.leave = context.WithCancel(context.WithoutCancel(ctx))
	if _, err = m.roster.log.Rewind(); err == nil {
		err = m.roster.catchUp()
	}
	if err != nil {
		return nil, errors.Join(logError(err), m.close())
	}
	return m, nil
}

// found starts the cluster's list of books. It fails with api.ErrExists if there is one.
func (m *member) found(first *rosterEntry) error {
	err := m.checkUnfounded()
	if err == nil {
		err = m.roster.amend(func(l *listing) (*rosterEntry, error) {
			if l.founded {
				return nil, errFounded
			}
			return first, nil
		})
	}
	return err
}

var errFounded = apierr.Errorf(api.ErrExists, "the cluster has been started before: a backup can be restored only into a new one")

func (m *member) checkUnfounded() error {
	if m.roster.now().founded {
		return errFounded
	}
	_, absent := m.Get(m.ctx, markerFile, 0)
	switch l, err := m.roster.fresh(); {
	case err != nil:
		return err
	case l.founded:
		return errFounded
	case absent == nil:
		return apierr.Errorf(api.ErrDamaged, "the bucket belongs to a cluster that NATS does not know: this is the wrong NATS, or it has lost its data\n"+
			"To start again from a backup, use another bucket or cluster name")
	case !errors.Is(absent, fs.ErrNotExist):
		return absent
	}
	return nil
}

// checkBucket fails unless the bucket answers, and is the one that the other servers use.
func (m *member) checkBucket() error {
	l := m.roster.now()
	want := fmt.Appendf(nil, "%016x\n", l.store.Incarnation)
	got, err := m.Get(m.ctx, markerFile, 0)
	if errors.Is(err, fs.ErrNotExist) && !l.marked {
		got, err = want, m.Put(m.ctx, markerFile, want)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.Equal(got, want) {
		return apierr.Errorf(api.ErrInvalid, "this is not the bucket that the cluster's other servers use")
	}
	if err == nil && !l.marked {
		err = m.roster.amend(func(*listing) (*rosterEntry, error) { return &rosterEntry{Marked: true}, nil })
	}
	m.marked.Store(err == nil)
	return err
}

func (m *member) close() error {
	m.leave()
	err := m.roster.log.Close()
	m.working.Wait()
	return err
}

// closeShared is Close for a member. It leaves nothing to save.
func (s *Store) closeShared() error {
	m := s.member
	if m.ctx.Err() != nil {
		return nil
	}
	err := m.close()
	m.opening.Lock()
	defer m.opening.Unlock()
	for _, store := range m.stores {
		store.mu.Lock()
		books := store.books
		store.books = nil
		store.mu.Unlock()
		for _, b := range books {
			err = errors.Join(err, b.close(api.ErrClosed))
		}
	}
	return errors.Join(err, m.stores[0].lock.Close())
}

// Clustered reports whether other servers share the store.
func (s *Store) Clustered() bool { return s.member != nil }

func (s *Store) isSystem() bool { return s == s.member.stores[1] }

// Alone runs a job that only one server at a time may run.
func (s *Store) Alone(ctx context.Context, job string, work func(context.Context) error) error {
	if s.member == nil {
		return work(ctx)
	}
	return s.member.Alone(ctx, job, work)
}

// AwaitOthers waits until every server that goes on working will know of a change that has just been stored.
func (s *Store) AwaitOthers() {
	if s.member != nil {
		time.Sleep(Lag + Lag/10) // their clocks may run a little slow
	}
}

// pause reports whether ctx is still alive.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Load copies an image into a cluster that is new, as Restore does into a directory, which it uses as scratch space.
func Load(ctx context.Context, dir string, options Options, membership Membership, catalogFile []byte, fetch func(name string) ([]byte, error)) (err error) {
	s := &Store{opts: options.withDefaults(), dir: dir}
	c, err := s.inherit(catalogFile, 0)
	if err != nil {
		return err
	}
	m, err := newMember(ctx, membership)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.close()) }()
	if err := m.checkUnfounded(); err != nil {
		return err
	}
	s.member, s.identity.Filling = m, false
	first, begun := &rosterEntry{Store: &s.identity}, new(rosterEntry)
	for _, book := range c.Books {
		entry := listed{Name: book.Name, System: book.System, Brand: book.Manifest.Brand, Log: s.newLogName()}
		first.Add, begun.Loading = append(first.Add, entry), append(begun.Loading, entry.Log)
	}
	// If this process dies, whoever founds the cluster instead clears these away.
	if err := m.roster.amend(func(*listing) (*rosterEntry, error) { return begun, nil }); err != nil {
		return err
	}
	for i := range c.Books {
		book := &c.Books[i]
		if err := cmp.Or(CheckName(book.Name), s.loadBook(ctx, first.Add[i].Log, &book.Manifest, fetch)); err != nil {
			return errors.Join(fmt.Errorf("the book %q: %w", book.Name, err), m.clear(begun.Loading))
		}
	}
	// After any other failure the books may be listed all the same.
	if err := m.found(first); errors.Is(err, api.ErrExists) {
		return errors.Join(err, m.clear(begun.Loading))
	} else if err != nil {
		return err
	}
	if err := m.checkBucket(); err != nil {
		return err
	}
	m.report("cannot remove what an earlier restore left", m.clearDropped())
	return nil
}

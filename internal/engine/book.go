package engine

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/condition"
	"github.com/daybook/daybook/internal/head"
	"github.com/daybook/daybook/internal/ledger"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/wal"
)

// A Book is one open book. It is safe for concurrent use.
//
// Its locks are taken in the order merging, committing, installing, viewing.
type Book struct {
	store  *Store
	origin Origin
	opts   *Options
	name   string
	dir    string
	brand  id.Brand
	node   int
	log    wal.Log
	shelf  *part.Shelf
	shared *sharing // nil outside a cluster

	// stopped is why the book takes no more writes.
	stopped  atomic.Pointer[error]
	bulk     atomic.Bool // whether a writer has been in a Hurry
	queue    queue
	recycler recycler

	committing sync.Mutex
	committer

	merging    sync.Mutex
	background sync.WaitGroup

	installing sync.Mutex
	manifest   *manifest

	viewing sync.Mutex
	view    *snapshot.Snapshot // nil once closed
	changed chan struct{}      // nil while nobody waits
}

// committer is what only the holder of Book.committing may touch.
type committer struct {
	state  state
	rules  rules
	zone   *time.Location
	mark   wal.Mark
	head   *head.Head
	minter *id.Minter
	// backlog measures the log past the last checkpoint, by what it would cost to replay.
	backlog int
	// ageAtZero is the keys' age when the monotonic clock read 0.
	ageAtZero time.Duration
	timer     *time.Timer
	sealing   chan struct{} // closed when the last seal has ended

	// What admission needs. The last two are made when first used.
	keyring   keyring
	admission admission
	balances  *ledger.Balances
	checker   *condition.Checker
}

func openBook(s *Store, name string) (*Book, error) {
	dir, opts := s.path(booksDir, name), s.opts
	m, err := readManifest(opts.FS, dir)
	if err != nil {
		return nil, err
	}
	b := &Book{store: s, origin: m.Origin, opts: opts, name: name, dir: dir, brand: m.Brand, node: s.identity.Node, manifest: m}
	b.shelf = part.NewShelf(opts.FS, filepath.Join(dir, blocksDir))
	b.shelf.GroupRows = groupBlocks * uint64(opts.BlockRows)
	if err := b.tidy(); err != nil {
		return nil, err
	}
	if b.log, err = opts.OpenLog(filepath.Join(dir, logDir), m.Log); err != nil {
		return nil, logError(err)
	}
	b.state, b.mark, b.head = m.State.clone(), m.Log, head.New(m.Next)
	b.minter = id.NewMinter(b.node, m.State.LastID)
	b.keyring = b.newKeyring(m.Identity, m.Next)
	b.keyring.follow(&b.state.Keys)
	b.ageAtZero = time.Duration(m.State.Keys.Age) - s.openedAt

	parts := make([]*part.Part, len(m.Blocks))
	for i, info := range m.Blocks {
		parts[i] = b.shelf.Part(info)
	}
	b.view = &snapshot.Snapshot{Brand: b.brand, Identity: m.Identity, Blocks: b.recycler.newBlocks(parts, nil), Heads: make([]head.View, 1)}
	if err = b.followDecrees(); err == nil {
		err = b.catchUp()
	}
	if err != nil {
		return nil, errors.Join(err, b.log.Close())
	}
	if opts.ReadOnly {
		b.stop(api.ErrReadOnly)
	}
	b.committing.Lock() // the timer may fire at once
	defer b.committing.Unlock()
	b.setTimer()
	return b, nil
}

// tidy checks that the manifest's blocks are there, and clears away what a crash left.
func (b *Book) tidy() error {
	if b.opts.ReadOnly {
		// An amendment is in no log, and its writer may have been killed before the manifest was durable.
		if state := &b.manifest.State; state.Rewrites > 0 || len(state.Seen) > 0 || len(state.Decrees) > 0 {
			if err := b.opts.FS.SyncDir(b.dir); err != nil && !vfs.IsReadOnly(err) && !errors.Is(err, syscall.EINVAL) {
				return err
			}
		}
		return b.shelf.Check(b.manifest.Blocks, false)
	}
	// Nothing may be removed on the word of a manifest that a power cut could take back.
	if err := b.opts.FS.SyncDir(b.dir); err != nil {
		return err
	}
	return errors.Join(removeTemporary(b.opts.FS, b.dir), b.shelf.Check(b.manifest.Blocks, true))
}

func logError(err error) error {
	if errors.Is(err, wal.ErrDamaged) || errors.Is(err, wal.ErrUnknownMark) {
		return apierr.Errorf(api.ErrDamaged, "%w", err)
	}
	return err
}

// Name is the book's name.
func (b *Book) Name() string { return b.name }

// Files returns where the book's derived files belong.
func (b *Book) Files() (fs vfs.FS, dir string) { return b.opts.FS, b.dir }

// Now is the book's wall clock.
func (b *Book) Now() time.Time { return b.opts.Now() }

// Snapshot returns every event that has been acknowledged. The caller must release it.
func (b *Book) Snapshot() (*snapshot.Snapshot, error) {
	if err := b.Sync(0); err != nil {
		return nil, err
	}
	return b.current()
}

// current is Snapshot without asking what other servers have written. Only it may be called under committing.
func (b *Book) current() (*snapshot.Snapshot, error) {
	b.viewing.Lock()
	defer b.viewing.Unlock()
	if b.view == nil {
		return nil, b.writable()
	}
	b.view.Blocks.Hold()
	return b.view, nil
}

// Changed returns a channel that is closed at the next change, or when the book
// closes. To miss nothing, call it before taking a snapshot.
func (b *Book) Changed() <-chan struct{} {
	b.viewing.Lock()
	defer b.viewing.Unlock()
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	return b.changed
}

// show replaces the view with an edited copy.
func (b *Book) show(edit func(s *snapshot.Snapshot)) {
	b.viewing.Lock()
	defer b.viewing.Unlock()
	next := *b.view
	next.Heads = append(make([]head.View, 0, len(next.Heads)), next.Heads...)
	edit(&next)
	b.view = &next
	b.wake()
}

func (b *Book) wake() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

// publish lets readers see what the committer has made durable.
func (b *Book) publish() { b.show(b.update) }

func (b *Book) update(s *snapshot.Snapshot) {
	s.Zone, s.Processes, s.Originals = b.zone, b.rules.processes, b.rules.originals
	s.History, s.Retain = b.origin.Identity+b.state.Rewrites, b.state.Retain
	s.Heads[len(s.Heads)-1] = b.head.View
	if b.shared != nil {
		b.shared.shown.Store(b.mark.Seq)
	}
}

func (b *Book) writable() error {
	if err := b.stopped.Load(); err != nil {
		return *err
	}
	return nil
}

func (b *Book) stop(why error) { b.stopped.CompareAndSwap(nil, &why) }

// fail stops the book after a failed write. Trying again could report success
// for bytes that the kernel has dropped.
func (b *Book) fail(err error) error {
	if b.shared != nil {
		return b.failShared(err)
	}
	b.stop(fmt.Errorf("the book %q takes no more writes until the store is reopened: %w", b.name, logError(err)))
	return b.writable()
}

// close makes every later call fail with why.
func (b *Book) close(why error) error {
	if b.shared != nil {
		b.stopShared(why)
	}
	b.committing.Lock()
	var err error
	if b.writable() == nil {
		err = b.wrapUp()
	}
	b.stopped.Store(&why)
	if b.timer != nil {
		b.timer.Stop()
	}
	b.committing.Unlock()

	b.background.Wait()
	b.merging.Lock() // Compact and Verify hold it
	defer b.merging.Unlock()
	b.viewing.Lock()
	defer b.viewing.Unlock()
	b.view.Release()
	b.view = nil
	b.wake()
	return errors.Join(err, b.log.Close())
}

// How much log a closed book may leave for each later open to replay. A seal would
// slow a short run of appends, but an import is nearly always followed by reads.
const maxBacklog, maxImportBacklog = 1 << 20, 64 << 10

func (b *Book) wrapUp() error {
	if _, forgets := b.state.Keys.Next(); forgets || b.state.Retain > 0 {
		if err := b.record(note{}); err != nil {
			return err
		}
	}
	if b.backlog > min(maxBacklog, b.opts.BlockBytes) || b.backlog > maxImportBacklog && b.bulk.Load() {
		return b.sealNow()
	}
	return b.awaitSeal()
}

// Zone is the book's time zone.
func (b *Book) Zone() *time.Location {
	_ = b.Sync(Lag) // whatever the zone is wanted for will meet the same failure
	b.viewing.Lock()
	defer b.viewing.Unlock()
	if b.view == nil {
		return time.UTC // whatever it was wanted for will fail
	}
	return b.view.Zone
}

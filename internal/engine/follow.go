package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/head"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/wal"
)

// Lag is the longest that a server goes by a book's zone, or by the tokens, without
// asking the cluster. A change to either waits as long before it is acknowledged.
const Lag = time.Second

// sharing is what a Book has besides if other servers write it too.
type sharing struct {
	*member
	// name is the log's, and starts the names of the book's files in the bucket.
	name   string
	log    wal.Shared
	ctx    context.Context
	cancel context.CancelFunc
	// shown is the number of the last record that readers see.
	shown atomic.Uint64
	// These tell that this server is sealing the head in the background, and waiting to sweep the bucket.
	sealing, sweeping atomic.Bool

	// touched is when the book was last asked for anything.
	touched atomic.Pointer[time.Time]

	// forget is what OnErasure was given.
	forget atomic.Pointer[func()]

	// These need Book.committing. The edition's number and replacements change with Book.manifest.
	edition   uint64
	replaced  []replacement
	fullSince time.Time
}

func openShared(s *Store, name, log string) (*Book, error) {
	h := &sharing{member: s.member, name: log}
	h.touch()
	b := &Book{store: s, opts: s.opts, name: name, dir: s.path(cacheDir, log), node: s.identity.Node, shared: h, manifest: new(manifest)}
	b.shelf = h.cache.Shelf(filepath.Join(b.dir, blocksDir), b.fetch)
	err := s.opts.FS.MkdirAll(filepath.Join(b.dir, blocksDir))
	if err != nil {
		return nil, err
	}
	if h.log, err = h.OpenLog(log); err != nil {
		return nil, err
	}
	h.ctx, h.cancel = context.WithCancel(h.member.ctx)
	b.log, b.minter, b.head = h.log, id.NewMinter(b.node, 0), head.New(0)
	b.view = &snapshot.Snapshot{Blocks: b.recycler.newBlocks(nil, nil), Heads: make([]head.View, 1)}
	b.committing.Lock()
	if err = b.restart(); err == nil {
		err = b.follow()
	}
	if err == nil {
		b.setTimer()
		b.background.Go(b.keepUp)
	}
	b.committing.Unlock()
	if err != nil {
		return nil, errors.Join(logError(err), b.close(err))
	}
	return b, nil
}

// restart reads the log from its oldest record, and starts from its last manifest if the book is further back than that.
func (b *Book) restart() error {
	first, err := b.shared.log.Rewind()
	if err != nil || b.shared.edition > 0 && b.mark.Seq >= first.Seq {
		return err
	}
	var last []byte
	for record, err := range b.log.Read(first) {
		if err != nil {
			return err
		}
		if record.Data[0] == editionRecord {
			last = record.Data[1:]
		}
	}
	e, err := parseEdition(last)
	if last == nil || err == nil && e.Manifest.Log.Seq < first.Seq {
		return fmt.Errorf("%w: the stream of %q has lost records that are in no block", wal.ErrDamaged, b.name)
	}
	if err != nil {
		return err
	}
	if b.shared.edition == 0 {
		b.origin, b.brand = e.Manifest.Origin, e.Manifest.Brand
		b.view.Identity, b.view.Brand = b.origin.Identity, b.brand
	}
	b.mark, b.backlog = e.Manifest.Log, 0
	return b.adopt(e, true)
}

// follow applies what has arrived. The caller holds committing.
func (b *Book) follow() error {
	for restarts := 0; b.shared.log.Beyond(b.mark.Seq); restarts++ {
		err := b.catchUp()
		if !errors.Is(err, wal.ErrUnknownMark) {
			return err
		}
		if restarts == 3 {
			return apierr.Errorf(api.ErrUnavailable, "this server cannot keep up with the book %q", b.name)
		}
		if err := b.restart(); err != nil {
			return err
		}
	}
	return nil
}

// keepUp follows the other servers for the watchers' sake, and seals a head that they leave full.
func (b *Book) keepUp() {
	h := b.shared
	for poll := time.Tick(h.Takeover / 8); ; {
		select {
		case <-h.ctx.Done():
			return
		case <-poll:
		case <-h.log.Grown():
		}
		b.committing.Lock()
		if b.followOrFail() == nil {
			if b.timer == nil {
				b.setTimer()
			}
			b.takeOver()
		}
		b.committing.Unlock()
	}
}

func (b *Book) followOrFail() error {
	if err := b.writable(); err != nil {
		return err
	}
	if err := b.follow(); err != nil {
		return b.fail(err)
	}
	return nil
}

// failShared stops the book, for reads too, only if its log is damaged. Any other
// failure has left its state as it was.
func (b *Book) failShared(err error) error {
	if err = logError(err); errors.Is(err, api.ErrDamaged) && b.writable() == nil {
		b.stop(fmt.Errorf("the book %q is stopped: %w", b.name, err))
		b.shared.Log.Error("a book is stopped, since its stream is damaged", "book", b.name, "error", err)
		b.viewing.Lock()
		defer b.viewing.Unlock()
		b.wake()
	}
	if stopped := b.writable(); stopped != nil {
		return stopped
	}
	return err
}

// Sync returns once the book has all that any server acknowledged at least so long ago.
func (b *Book) Sync(ago time.Duration) error {
	h := b.shared
	if h == nil {
		return nil
	}
	h.touch()
	return b.syncShared(time.Now().Add(-ago), func() error {
		if !h.log.Beyond(h.shown.Load()) {
			return b.writable()
		}
		b.committing.Lock()
		defer b.committing.Unlock()
		return b.followOrFail()
	})
}

func (b *Book) syncShared(since time.Time, follow func() error) error {
	for b.writable() == nil {
		err := b.shared.log.Sync(since)
		if err != nil && !errors.Is(err, wal.ErrUnknownMark) {
			return b.fail(err)
		}
		if failure := follow(); failure != nil || err == nil {
			return failure
		}
	}
	return b.writable()
}

// prepareShared waits for this server's turn, and makes sure that the head has room.
func (b *Book) prepareShared() error {
	b.shared.touch()
	b.shared.log.Yield()
	if err := b.followOrFail(); err != nil {
		return err
	}
	if limit := max(headsUnsealed*b.opts.BlockBytes, minUnsealed); b.backlog >= limit {
		return apierr.Errorf(api.ErrUnavailable, "the book %q has %d MiB that are not in the bucket yet, and takes no more until they are", b.name, limit>>20)
	}
	if b.state.Keys.Due(b.age()) {
		return b.record(note{})
	}
	return nil
}

// So much of a log may wait for the bucket.
const headsUnsealed, minUnsealed = 4, 4 << 20

// holdAge is for a record of events, once it is known to be stored. Its writer's
// clock may be behind this one, or it may have been long on its way. Setting this one back
// to the close of the keys' generation gives them their full time from now.
func (b *Book) holdAge() {
	if generations := b.state.Keys.Generations; b.shared != nil && len(generations) > 0 {
		b.ageAtZero -= max(0, b.age()-time.Duration(generations[len(generations)-1].Close))
	}
}

// OnErasure has forget called whenever an erasure arrives from the cluster.
func (b *Book) OnErasure(forget func()) {
	if b.shared != nil {
		b.shared.forget.Store(&forget)
	}
}

// stopShared ends the calls that are waiting for the network, so that close need not wait for them.
func (b *Book) stopShared(why error) {
	b.stop(why)
	b.shared.cancel()
	_ = b.log.Close() // close does it again, and reports
}

// checkBucketIfRetaining keeps retention from holding up writes while it waits for a bucket that is down.
func (b *Book) checkBucketIfRetaining() error {
	if b.shared == nil {
		return nil
	}
	b.committing.Lock()
	retains := b.state.Retain > 0
	b.committing.Unlock()
	if !retains {
		return nil
	}
	return b.shared.checkBucket()
}

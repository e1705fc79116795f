package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/daybook/daybook/internal/wal"
)

// A log is a wal.Shared on one stream. It has no consumer: the stream republishes
// each message that it commits, and what that misses is fetched from any replica.
type log struct {
	stream
	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup
	subs    []*nats.Subscription
	turns   *turns
	// grown is for the reader, and missed wakes the follower.
	grown, missed chan struct{}

	syncing  sync.Mutex // one barrier at a time
	failed   time.Time  // when the last barrier failed
	failure  error
	barriers int

	mu    sync.Mutex
	chain *chain // nil until the first Rewind
	// synced is an instant such that the chain has all that was acknowledged before it.
	synced time.Time
}

// pollEvery bounds how long a message that was not pushed goes unnoticed.
const pollEvery = time.Second

// OpenLog implements engine.Cluster.
func (c *Cluster) OpenLog(name string) (wal.Shared, error) {
	l := &log{stream: c.stream(name), grown: make(chan struct{}, 1), missed: make(chan struct{}, 1)}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.turns = newTurns(l.ctx, c.conn, l.subject("turn"))
	for subject, handle := range map[string]nats.MsgHandler{l.subject("out.*"): l.pushed, l.turns.subject: l.turns.hear} {
		sub, err := c.conn.Subscribe(subject, handle)
		if err != nil {
			return nil, errors.Join(unavailable(err), l.Close())
		}
		l.subs = append(l.subs, sub)
	}
	l.working.Go(l.follow)
	return l, nil
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (l *log) pushed(msg *nats.Msg) {
	if m, ok := stored(msg); !ok || !l.take(l.current(), m, false) {
		signal(l.missed)
	}
}

func (l *log) current() *chain {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.chain
}

func (l *log) take(c *chain, m message, next bool) bool {
	if c == nil {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	before := c.end
	taken := c.take(m, next)
	if c.end != before || c.err != nil {
		signal(l.grown)
	}
	return taken
}

// state returns a copy of a chain's numbers.
func (l *log) state(c *chain) chain {
	l.mu.Lock()
	defer l.mu.Unlock()
	return *c
}

func (l *log) follow() {
	for poll := time.Tick(pollEvery); ; {
		select {
		case <-l.ctx.Done():
			return
		case <-l.missed:
		case <-poll:
		}
		if c := l.current(); c != nil && l.state(c).err == nil {
			if l.fetchInto(l.ctx, c) == nil {
				signal(l.missed) // there may be more; after a failure the next poll asks again
			}
		}
	}
}

func (l *log) fetchInto(ctx context.Context, c *chain) error {
	return l.fetch(ctx, l.state(c).through+1, func(m message) { l.take(c, m, true) })
}

// reach brings a chain up to the present. It stores a barrier to learn where that
// is: a leader that has been cut off still answers questions, but commits nothing.
func (l *log) reach(c *chain) error {
	before := l.state(c)
	if before.err != nil {
		return before.err
	}
	var barrier message
	err := l.persist(l.ctx, func(ctx context.Context) (err error) {
		barrier, err = l.publishBarrier(ctx, before.fence)
		return err
	})
	if err != nil {
		return err
	}
	if barrier.seq <= before.through {
		return l.lost(c, fmt.Sprintf("it had %d messages, and now ends at %d", before.through, barrier.seq))
	}
	l.take(c, barrier, false)
	for s := l.state(c); s.through < barrier.seq && s.err == nil; s = l.state(c) {
		err := l.persist(l.ctx, func(ctx context.Context) error {
			if l.state(c).through > s.through {
				return nil
			}
			return l.fetchInto(ctx, c)
		})
		if err != nil {
			return err
		}
	}
	return l.state(c).err
}

func (l *log) lost(c *chain, how string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.err = fmt.Errorf("%w: the stream %s has lost acknowledged messages: %s", wal.ErrDamaged, l.name, how)
	signal(l.grown)
	return c.err
}

// barriersKept is about how many barriers each server leaves in a stream.
const barriersKept = 4096

// Sync implements wal.Shared. All who wait for one barrier share the next.
func (l *log) Sync(since time.Time) error {
	if l.syncedSince(since) {
		return nil
	}
	arrived := time.Now()
	l.syncing.Lock()
	defer l.syncing.Unlock()
	if l.syncedSince(since) {
		return nil
	}
	if l.failed.After(arrived) {
		return l.failure
	}
	start, c := time.Now(), l.current()
	if err := l.reach(c); err != nil {
		if !errors.Is(err, wal.ErrUnknownMark) {
			l.failed, l.failure = time.Now(), err
		}
		return err
	}
	l.markSynced(start)
	if l.barriers++; l.barriers%barriersKept == 0 {
		before := l.state(c).through
		go func() { _ = l.purge(l.ctx, l.subject(barrierSubject), before) }() // the next one takes these too
	}
	return nil
}

func (l *log) syncedSince(since time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.synced.After(since)
}

func (l *log) markSynced(at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at.After(l.synced) {
		l.synced = at
	}
}

// readings is how often a gap must be met to count as damage, since a trim during a reading looks the same.
const readings = 3

// reread reads the whole stream, and compares it with what has been read before.
func (l *log) reread() (c *chain, err error) {
	var seen wal.Mark
	if old := l.current(); old != nil {
		seen = l.state(old).end
	}
	for range readings {
		c = new(chain)
		if err = l.reach(c); !errors.Is(err, wal.ErrUnknownMark) {
			break
		}
	}
	switch {
	case errors.Is(err, wal.ErrUnknownMark):
		return nil, fmt.Errorf("%w: the stream %s has a gap: %s", wal.ErrDamaged, l.name, err.Error())
	case err == nil && !c.continues(seen):
		return nil, fmt.Errorf("%w: the stream %s has lost or changed record %d", wal.ErrDamaged, l.name, seen.Seq)
	}
	return c, err
}

// Rewind implements wal.Shared.
func (l *log) Rewind() (wal.Mark, error) {
	start := time.Now()
	c, err := l.reread()
	if err != nil {
		return wal.Mark{}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.chain, l.synced = c, start
	signal(l.missed)
	return c.first, nil
}

// Check implements wal.Checker.
func (l *log) Check() error {
	_, err := l.reread()
	return err
}

// Read implements wal.Log. What comes before the mark cannot be read again without Rewind.
func (l *log) Read(after wal.Mark) iter.Seq2[wal.Record, error] {
	return func(yield func(wal.Record, error) bool) {
		l.mu.Lock()
		c := l.chain
		c.forget(after)
		frames, next, err := slices.Clone(c.frames), c.end, c.err
		l.mu.Unlock()
		if len(frames) > 0 {
			next = frames[0].after
		}
		if next != after {
			frames, err = nil, fmt.Errorf("%w: record %d of the stream %s", wal.ErrUnknownMark, after.Seq, l.name)
		}
		for _, f := range frames {
			for _, record := range f.records {
				if !yield(record, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(wal.Record{}, fmt.Errorf("the stream %s: %w", l.name, err))
		}
	}
}

// Beyond implements wal.Shared.
func (l *log) Beyond(seq uint64) bool {
	s := l.state(l.current())
	return s.end.Seq > seq || s.err != nil
}

// Grown implements wal.Shared.
func (l *log) Grown() <-chan struct{} { return l.grown }

// Yield implements wal.Shared.
func (l *log) Yield() { l.turns.yield() }

// Hold implements wal.Shared.
func (l *log) Hold() (release func()) { return l.turns.hold() }

// cutBytes pushes a message out of NATS's files. A stream's are up to 8 MiB. Those of its
// Raft log are 4 MiB, and go at the next snapshot, which is due after every 8 MiB.
const cutBytes = (4 + 8 + 4) << 20

// Cut implements wal.Log. NATS leaves a purged message on its disks while another shares
// its file, so this fills the file with barriers. A Trim does not need it to free space.
func (l *log) Cut() error {
	filler := make([]byte, l.pieceBytes())
	_, _ = rand.Read(filler) // it never fails; the Raft log would compress zeros to nothing
	for sent := 0; sent <= cutBytes; sent += len(filler) {
		err := l.persist(l.ctx, func(ctx context.Context) error {
			_, err := l.publish(ctx, barrierSubject, filler)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Trim implements wal.Log. It does nothing unless a record follows the mark.
func (l *log) Trim(through wal.Mark) error {
	l.mu.Lock()
	c, start := l.chain, uint64(0)
	if i := c.placeAfter(through); i >= 0 {
		c.places = slices.Delete(c.places, 0, i)
		start = c.places[0].start
	}
	l.mu.Unlock()
	if start == 0 {
		return nil
	}
	return l.purge(l.ctx, "", start)
}

// Close implements wal.Log. It ends the calls in progress.
func (l *log) Close() error {
	l.cancel()
	for _, sub := range l.subs {
		_ = sub.Unsubscribe() // it fails only if the subscription is gone already
	}
	l.working.Wait()
	return nil
}

package engine

import (
	"context"
	"runtime"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/keys"
	"github.com/daybook/daybook/internal/row"
)

// A Mode is what a refused event does to the rest of its call.
type Mode int

// The modes.
const (
	Atomic       Mode = iota // nothing is stored
	Each                     // the others are judged as if it had not been sent
	UntilRefusal             // the events before it are stored, and those after it aborted
)

// A group of calls stops growing at these sizes, which bound the wait of its first.
const (
	groupRows  = 1 << 16
	groupBytes = 8 << 20
)

type call struct {
	batch   *row.Batch
	mode    Mode
	results []api.Result
	err     error
	// turn receives true if the caller must lead the next group, and false once its call is done.
	turn chan bool
}

// A queue groups waiting calls. There is no committer goroutine: the first
// caller leads, which spares a lone writer two goroutine switches a call.
type queue struct {
	mu      sync.Mutex
	waiting []*call
	led     bool
	// expected is how many calls were in the last group or waiting behind it.
	expected int
}

// Append judges a batch and makes what it accepts durable. It gives each event's
// result in results, whose subjects point into the batch, so that a
// caller who keeps them should copy them. Once admitted, a call is not cancelled.
func (b *Book) Append(ctx context.Context, batch *row.Batch, mode Mode, results []api.Result) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(batch.Items) > block.MaxRows {
		return apierr.Errorf(api.ErrTooLarge, "a batch is limited to %d events", block.MaxRows)
	}
	c := &call{batch: batch, mode: mode, results: results}
	if b.queue.join(c) || <-c.turn {
		b.lead()
	}
	return c.err
}

// join reports whether the caller must lead.
func (q *queue) join(c *call) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, c)
	if q.led {
		c.turn = make(chan bool, 1)
		return false
	}
	q.led = true
	return true
}

// gather lets the writers that the last group woke come back, while any do. One
// sync for all of them is quicker than two syncs for halves that take turns.
func (q *queue) gather() {
	for before := 0; ; runtime.Gosched() {
		q.mu.Lock()
		waiting, expected := len(q.waiting), q.expected
		q.mu.Unlock()
		if waiting >= expected || waiting == before {
			return
		}
		before = waiting
	}
}

// take removes the next group, which starts with the leader's call.
func (q *queue) take(maxRows int) (group []*call, rows int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n, bytes := 0, 0
	for ; n < len(q.waiting) && bytes < groupBytes; n++ {
		batch := q.waiting[n].batch
		if n > 0 && rows+len(batch.Items) > maxRows {
			break
		}
		rows, bytes = rows+len(batch.Items), bytes+len(batch.Rows)
	}
	group, q.waiting = q.waiting[:n:n], q.waiting[n:]
	return group, rows
}

// finish wakes a group's followers, and hands the lead to the next call.
func (q *queue) finish(group []*call) {
	var next *call
	q.mu.Lock()
	q.expected = len(group) + len(q.waiting)
	if q.led = len(q.waiting) > 0; q.led {
		next = q.waiting[0]
	}
	q.mu.Unlock()
	for _, c := range group[1:] {
		c.turn <- false
	}
	if next != nil {
		next.turn <- true
	}
}

func (b *Book) lead() {
	b.queue.gather()
	b.committing.Lock()
	group, rows := b.queue.take(min(groupRows, b.opts.BlockRows))
	if err := b.commit(group, rows); err != nil {
		for _, c := range group {
			c.err = err
		}
	}
	b.committing.Unlock()
	b.queue.finish(group)
}

// commit decides a group and logs it with one sync, deciding again if another writer got in first.
func (b *Book) commit(group []*call, rows int) error {
	for {
		if err := b.prepare(rows); err != nil {
			return err
		}
		a, wasFull := &b.admission, b.shared != nil && b.headFull()
		if err := a.begin(b); err != nil {
			return err
		}
		a.touchFirsts(group)
		for _, c := range group {
			c.err = a.admit(c)
		}
		err := b.write(a.records)
		if err == nil {
			a.settle()
			b.wrote(wasFull)
			b.draftAhead()
			return nil
		}
		a.abandon()
		if err := b.recoverFrom(err); err != nil {
			return err
		}
	}
}

// prepare makes room in the head, and starts a generation of keys if one is due.
func (b *Book) prepare(rows int) error {
	if err := b.writable(); err != nil {
		return err
	}
	if b.head.End()+uint64(rows) > keys.MaxPos {
		return apierr.Errorf(api.ErrTooLarge, "a book is limited to %d events", uint64(keys.MaxPos))
	}
	if b.shared != nil {
		return b.prepareShared()
	}
	if b.head.Len() > 0 && b.head.Len()+rows > b.opts.BlockRows || b.backlog >= b.opts.BlockBytes || b.headTooOld() {
		if err := b.startSeal(); err != nil {
			return err
		}
	}
	if b.state.Keys.Due(b.age()) {
		return b.record(note{})
	}
	return nil
}

package query

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/snapshot"
)

// chunkSize is how many events one worker puts together at a time.
const chunkSize = 128

// A maker appends what a list shows for each event. It is for one goroutine.
type maker[T any] func(dst []T, refs []snapshot.Ref) []T

type chunk[T any] struct {
	refs  []snapshot.Ref
	items []T
	err   error
	done  atomic.Bool
}

func (c *chunk[T]) build(build maker[T]) {
	c.err = pages.Guard(func() { c.items = build(c.items, c.refs) })
	c.done.Store(true)
}

func (c *chunk[T]) empty() {
	clear(c.refs)
	clear(c.items)
	c.refs, c.items = c.refs[:0], c.items[:0]
}

// spareChunks keeps chunks between lists. One for another kind of item is dropped.
// They hold no channel, which could not pass from one testing/synctest bubble to another.
var spareChunks sync.Pool

func newChunk[T any]() *chunk[T] {
	if c, ok := spareChunks.Get().(*chunk[T]); ok {
		return c
	}
	return &chunk[T]{refs: make([]snapshot.Ref, 0, chunkSize)}
}

// A pipeline makes a list's items on all cores, a little ahead of its reader.
type pipeline[T any] struct {
	feed     feed
	left     int // under the limit; 0 once the feed has ended
	err      error
	newMaker func() maker[T]

	// The channels are nil until a list proves longer than one chunk.
	jobs         chan *chunk[T]
	built        chan struct{} // signals that a helper has finished some chunk
	ahead, spare []*chunk[T]
	helpers      sync.WaitGroup
}

// deliver yields an item for each of the first limit events of a feed, or for all if limit is 0.
func deliver[T any](ctx context.Context, from feed, limit int, newMaker func() maker[T], yield func(T, error) bool) {
	p := pipeline[T]{feed: from, left: limit, newMaker: newMaker}
	if limit == 0 {
		p.left = math.MaxInt
	}
	defer p.stop()
	if err := p.run(ctx, yield); err != nil {
		var none T
		yield(none, err)
	}
}

func (p *pipeline[T]) run(ctx context.Context, yield func(T, error) bool) error {
	own := p.newMaker()
	// A reader who stops early should not have paid for much more.
	for window := 2; ; window = min(2*window, max(cap(p.jobs), 2)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if p.fill(window); len(p.ahead) == 0 {
			return p.err
		}
		next := p.ahead[0]
		if p.await(next, own); next.err != nil {
			return next.err
		}
		for i := range next.items {
			if !yield(next.items[i], nil) {
				return nil
			}
		}
		p.ahead, p.spare = p.ahead[1:], append(p.spare, next)
	}
}

func (p *pipeline[T]) fill(window int) {
	for len(p.ahead) < window && p.left > 0 {
		var c *chunk[T]
		if last := len(p.spare) - 1; last >= 0 {
			c, p.spare = p.spare[last], p.spare[:last]
		} else {
			c = newChunk[T]()
		}
		c.empty()
		want := min(p.left, chunkSize)
		c.refs, p.err = p.feed(c.refs, want)
		if p.left -= want; p.err != nil || len(c.refs) < want {
			p.left = 0
		}
		if p.err != nil || len(c.refs) == 0 {
			p.spare = append(p.spare, c)
			return
		}
		c.done.Store(false)
		if p.ahead = append(p.ahead, c); p.jobs != nil {
			p.jobs <- c
		} else if len(p.ahead) > 1 {
			p.recruit()
		}
	}
}

func (p *pipeline[T]) recruit() {
	p.jobs, p.built = make(chan *chunk[T], 8*cores()), make(chan struct{}, 1)
	for _, c := range p.ahead {
		p.jobs <- c
	}
	for range cores() - 1 {
		p.helpers.Go(func() {
			own := p.newMaker()
			for c := range p.jobs {
				c.build(own)
				select {
				case p.built <- struct{}{}:
				default: // a signal is already waiting
				}
			}
		})
	}
}

// await builds chunks until the one that is due is done.
func (p *pipeline[T]) await(due *chunk[T], own maker[T]) {
	if p.jobs == nil {
		due.build(own)
	}
	for !due.done.Load() {
		select {
		case <-p.built:
		case c := <-p.jobs:
			c.build(own)
		}
	}
}

func (p *pipeline[T]) stop() {
	if p.jobs != nil {
		close(p.jobs)
		for range p.jobs { // what no helper has begun is dropped
		}
		p.helpers.Wait()
	}
	for _, c := range p.spare {
		c.empty()
		spareChunks.Put(c)
	}
}

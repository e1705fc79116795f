package query

import (
	"context"
	"math"
	"sync"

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
	done  chan struct{}
}

func (c *chunk[T]) build(build maker[T]) {
	c.err = pages.Guard(func() { c.items = build(c.items[:0], c.refs) })
	c.done <- struct{}{}
}

// spareChunks keeps chunks between lists. One for another kind of item is dropped.
var spareChunks sync.Pool

func newChunk[T any]() *chunk[T] {
	if c, ok := spareChunks.Get().(*chunk[T]); ok {
		return c
	}
	return &chunk[T]{refs: make([]snapshot.Ref, 0, chunkSize), done: make(chan struct{}, 1)}
}

// A pipeline makes a list's items on all cores, a little ahead of its reader.
type pipeline[T any] struct {
	feed     feed
	left     int // under the limit; 0 once the feed has ended
	err      error
	newMaker func() maker[T]

	jobs         chan *chunk[T]
	ahead, spare []*chunk[T]
	helpers      sync.WaitGroup
	recruited    bool
}

// deliver yields an item for each of the first limit events of a feed, or for all if limit is 0.
func deliver[T any](ctx context.Context, from feed, limit int, newMaker func() maker[T], yield func(T, error) bool) {
	p := pipeline[T]{feed: from, left: limit, newMaker: newMaker, jobs: make(chan *chunk[T], 8*cores())}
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
	for window := 2; ; window = min(2*window, cap(p.jobs)) {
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
		want := min(p.left, chunkSize)
		c.refs, p.err = p.feed(c.refs[:0], want)
		if p.left -= want; p.err != nil || len(c.refs) < want {
			p.left = 0
		}
		if p.err != nil || len(c.refs) == 0 {
			p.spare = append(p.spare, c)
			return
		}
		p.ahead = append(p.ahead, c)
		p.jobs <- c
		if len(p.ahead) > 1 && !p.recruited {
			p.recruit()
		}
	}
}

func (p *pipeline[T]) recruit() {
	p.recruited = true
	for range cores() - 1 {
		p.helpers.Go(func() {
			own := p.newMaker()
			for c := range p.jobs {
				c.build(own)
			}
		})
	}
}

// await builds chunks until the one that is due is done.
func (p *pipeline[T]) await(due *chunk[T], own maker[T]) {
	for len(due.done) == 0 {
		select {
		case <-due.done:
			return
		case c := <-p.jobs:
			c.build(own)
		}
	}
	<-due.done
}

func (p *pipeline[T]) stop() {
	close(p.jobs)
	for range p.jobs { // what no helper has begun is dropped
	}
	p.helpers.Wait()
	for _, c := range p.spare {
		clear(c.refs[:cap(c.refs)])
		clear(c.items[:cap(c.items)])
		spareChunks.Put(c)
	}
}

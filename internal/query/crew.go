package query

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/daybook/daybook/internal/pages"
)

// worthSharing is about what it costs to wake another core and wait for it.
const worthSharing = 40 * time.Microsecond

// A crew does a job on the caller's goroutine, and calls in the other cores once
// the job has proved long enough.
type crew struct {
	ctx       context.Context
	size      int
	work      func(member int) error
	start     time.Time
	recruited bool
	helpers   sync.WaitGroup
	failure   atomic.Pointer[error]
}

func cores() int { return runtime.GOMAXPROCS(0) }

// run calls work, under a pages.Guard, as member 0 and perhaps as others up to
// size. Work must take tasks until there are none, and ask proceed between steps.
func (c *crew) run(ctx context.Context, size int, work func(member int) error) error {
	c.ctx, c.size, c.work, c.start, c.recruited = ctx, size, work, time.Now(), size <= 1
	c.serve(0)
	c.helpers.Wait()
	if failure := c.failure.Load(); failure != nil {
		return *failure
	}
	return ctx.Err()
}

func (c *crew) serve(member int) {
	if err := pages.Try(func() error { return c.work(member) }); err != nil {
		c.failure.CompareAndSwap(nil, &err)
	}
}

// proceed reports whether to go on.
func (c *crew) proceed(member int) bool {
	if member == 0 && !c.recruited && time.Since(c.start) > worthSharing {
		c.recruit()
	}
	return c.failure.Load() == nil && c.ctx.Err() == nil
}

// recruit calls in the helpers. Only member 0 may.
func (c *crew) recruit() {
	for helper := 1; helper < c.size && !c.recruited; helper++ {
		c.helpers.Go(func() { c.serve(helper) })
	}
	c.recruited = true
}

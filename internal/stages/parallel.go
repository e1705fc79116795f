package stages

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/daybook/daybook/internal/pages"
)

// inParallel runs tasks 0 to n-1 under a pages.Guard, and returns once all its
// goroutines have ended. Each calls start for a function of its own, one at a
// time, and takes tasks in rising order.
func inParallel(ctx context.Context, n int, start func() func(task int) error) error {
	var (
		next    atomic.Int64
		mu      sync.Mutex
		failure error
		workers sync.WaitGroup
	)
	begin := func() func(int) error {
		mu.Lock()
		defer mu.Unlock()
		return start()
	}
	work := func() {
		err := pages.Try(func() (err error) {
			run := begin()
			for err = ctx.Err(); err == nil; err = ctx.Err() {
				task := int(next.Add(1)) - 1
				if task >= n {
					return nil
				}
				if err = run(task); err != nil {
					break
				}
			}
			return err
		})
		if err != nil {
			next.Store(int64(n))
			mu.Lock()
			defer mu.Unlock()
			failure = err
		}
	}
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
	return failure
}

// each is inParallel for tasks that share no scratch space.
func each(ctx context.Context, n int, run func(task int) error) error {
	return inParallel(ctx, n, func() func(int) error { return run })
}

package web

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/daybook/daybook/internal/wire"
)

// budget is how long a page waits for its parts. The script fetches the rest.
const budget = 50 * time.Millisecond

// A part is a piece of a page that may fail, or arrive later, by itself.
type part[T any] struct {
	Value          T
	Ready, Pending bool
	Problem        *wire.Problem
}

// load computes a part within what is left of the page's budget, unless the request says to wait.
// A query takes a while to notice that it is too late, so compute may outlast the call, and must not change the page.
func load[T any](p *page, compute func(context.Context) (T, error)) part[T] {
	ctx := p.call.Context()
	if p.call.Request.Header.Get("Daybook-Wait") == "" && p.Param("wait") == "" {
		var stop context.CancelFunc
		ctx, stop = context.WithDeadline(ctx, p.started.Add(budget))
		defer stop()
	}
	var value T
	done := make(chan error, 1)
	if ctx.Err() == nil {
		p.parts.Go(func() { done <- p.survive(func() (err error) { value, err = compute(ctx); return err }) })
	}
	select {
	case err := <-done:
		if err == nil {
			return part[T]{Value: value, Ready: true}
		}
		if ctx.Err() == nil {
			return part[T]{Problem: wire.ProblemOf(err)}
		}
	case <-ctx.Done():
	}
	if cause := context.Cause(p.call.Context()); cause != nil {
		return part[T]{Problem: wire.ProblemOf(cause)}
	}
	p.Pending = true
	return part[T]{Pending: true}
}

// survive keeps a panic from ending the server, which guards only the request's own goroutine.
func (p *page) survive(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			fault, _ := cause.(runtime.Error)
			p.log.Error("panic in a page", "error", fault, "stack", string(debug.Stack()))
			err = errors.New("this part of the page has a fault; the server's log says where")
		}
	}()
	return work()
}

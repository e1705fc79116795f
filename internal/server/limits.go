package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/semaphore"

	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/wire"
)

// Limits bound what clients can make the server do. A zero field takes its default.
type Limits struct {
	// Body is the size of a request's body, and Import that of an imported file, both once unpacked.
	Body, Import int64
	// Bodies is the size of all the bodies that are in memory at once.
	Bodies int64
	// QueryTime is how long a query may run without giving a row.
	QueryTime   time.Duration
	QueryMemory int64
	// Queries, Jobs and Subscribers are how many of each run at once.
	Queries, Jobs, Subscribers int
	Connections                int
	// Queue is how long a request waits for its turn.
	Queue time.Duration
	// Stall is how long a client may neither send nor read.
	Stall time.Duration
	// Drain is how long requests have to finish when the server stops.
	Drain time.Duration
}

// DefaultLimits returns the limits that zero fields stand for.
func DefaultLimits() (l Limits) {
	l.fill()
	return l
}

func (l *Limits) fill() {
	l.Body = cmp.Or(l.Body, row.MaxCallBytes)
	l.Import = cmp.Or(l.Import, 64<<30)
	l.Bodies = cmp.Or(l.Bodies, max(256<<20, 2*l.Body))
	l.QueryTime = cmp.Or(l.QueryTime, 30*time.Second)
	l.QueryMemory = cmp.Or(l.QueryMemory, 256<<20)
	l.Queries = cmp.Or(l.Queries, max(8, 2*runtime.GOMAXPROCS(0)))
	l.Jobs = cmp.Or(l.Jobs, 4)
	l.Subscribers = cmp.Or(l.Subscribers, 1024)
	l.Connections = cmp.Or(l.Connections, 4096)
	l.Queue = cmp.Or(l.Queue, 5*time.Second)
	l.Stall = cmp.Or(l.Stall, 30*time.Second)
	l.Drain = cmp.Or(l.Drain, 20*time.Second)
}

type gates struct {
	// downloads are queries that have gone on to send a long answer, at the client's pace.
	queries, downloads, jobs, subscribers, bodies *semaphore.Weighted
}

func newGates(l Limits) *gates {
	slots := func(n int) *semaphore.Weighted { return semaphore.NewWeighted(int64(n)) }
	return &gates{
		queries: slots(l.Queries), downloads: slots(2 * l.Queries), jobs: slots(l.Jobs), subscribers: slots(l.Subscribers),
		bodies: semaphore.NewWeighted(l.Bodies),
	}
}

func (s *Server) public(listener net.Listener) net.Listener {
	listener = netutil.LimitListener(listener, s.options.Limits.Connections)
	if s.options.TLS != nil {
		return tls.NewListener(listener, s.options.TLS)
	}
	return listener
}

func overloaded(what string) error {
	return apierr.Errorf(wire.ErrOverloaded, "the server has too many %s: try again shortly", what)
}

// admit puts a call under the limits of its route.
func (c *Call) admit() error {
	gates, limits := c.server.gates, c.limits
	switch c.route.Load {
	case Query:
		if err := c.await(gates.queries, "queries"); err != nil {
			return err
		}
		c.ctx = aggregate.WithBudget(c.ctx, limits.QueryMemory)
		if !c.owner { // the owner's commands work as they do with no server
			c.watchdog.start(limits.QueryTime, c.cancel)
		}
	case Job:
		return c.await(gates.jobs, "imports and other long jobs")
	case Live:
		if !gates.subscribers.TryAcquire(1) {
			return overloaded("subscribers")
		}
		c.slot = gates.subscribers
	}
	return nil
}

func (c *Call) await(gate *semaphore.Weighted, what string) error {
	if !gate.TryAcquire(1) {
		ctx, stop := c.ctx, func() {}
		if !c.owner {
			ctx, stop = context.WithTimeout(ctx, c.limits.Queue)
		}
		defer stop()
		if gate.Acquire(ctx, 1) != nil {
			return cmp.Or(c.ctx.Err(), overloaded(what))
		}
	}
	c.slot = gate
	return nil
}

// patient is how many stalls a client is allowed while it keeps no query waiting.
const patient = 20

// stall is how long the next write may take. A query that writes for the first
// time gives up its slot if it can, so that slow readers hold up nobody.
func (c *Call) stall() time.Duration {
	gates := c.server.gates
	if c.slot == gates.queries && gates.downloads.TryAcquire(1) {
		c.slot.Release(1)
		c.slot = gates.downloads
	}
	if c.slot == gates.downloads || c.patient {
		return patient * c.limits.Stall
	}
	return c.limits.Stall
}

// A watchdog cancels a query that has gone a whole period without giving a row.
// Time spent waiting for the client does not count.
type watchdog struct {
	fed, waiting, stopped atomic.Bool
	timer                 atomic.Pointer[time.Timer]
}

func (w *watchdog) start(period time.Duration, cancel context.CancelCauseFunc) {
	w.timer.Store(time.AfterFunc(period, func() {
		switch {
		case w.stopped.Load():
		case w.fed.Swap(false) || w.waiting.Load():
			w.start(period, cancel)
		default:
			cancel(apierr.Errorf(context.DeadlineExceeded, "the query ran past the server's limit of %s: narrow it", period))
		}
	}))
}

func (w *watchdog) feed() {
	if !w.fed.Load() {
		w.fed.Store(true)
	}
}

func (w *watchdog) stop() {
	w.stopped.Store(true)
	if timer := w.timer.Load(); timer != nil {
		timer.Stop()
	}
}

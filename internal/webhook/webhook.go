// Package webhook is what a server does unasked: it keeps recording the stage
// changes of the books that have been watched, and delivers every hook's stream.
package webhook

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/daybook/daybook/internal/local"
)

// Options adjust Run. A zero field takes its default.
type Options struct {
	Log *slog.Logger
	// Timeout bounds one delivery, from connecting to the end of the response.
	Timeout time.Duration
	// FirstRetry and LongestRetry are the range of the waits after failures.
	FirstRetry, LongestRetry time.Duration
}

// lookAgain is how often the work is listed even though this store has announced no change to it.
const lookAgain = 10 * time.Second

type service struct {
	Options
	store  *local.Store
	client *http.Client

	running map[string]context.CancelFunc
	jobs    sync.WaitGroup
}

// Run works until ctx ends, and returns once progress is saved. Whatever fails is logged and tried again.
func Run(ctx context.Context, store *local.Store, options Options) {
	s := &service{store: store, running: map[string]context.CancelFunc{}, Options: Options{
		Log:          cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		Timeout:      cmp.Or(options.Timeout, 15*time.Second),
		FirstRetry:   cmp.Or(options.FirstRetry, 500*time.Millisecond),
		LongestRetry: cmp.Or(options.LongestRetry, 5*time.Minute),
	}}
	s.client = newClient(s.Timeout)
	defer s.client.CloseIdleConnections()
	defer s.jobs.Wait()
	for ctx.Err() == nil {
		stirred := store.Stirred()
		s.assign(ctx)
		select {
		case <-stirred:
		case <-time.After(lookAgain):
		case <-ctx.Done():
		}
	}
}

// assign starts the jobs that are wanted and stops the others.
func (s *service) assign(ctx context.Context) {
	wanted := map[string]func(context.Context) error{}
	books, booksErr := s.store.Recorded()
	for name, b := range books {
		wanted[name] = b.Recorder.Run
	}
	hooks, hooksErr := s.store.StoredHooks(ctx)
	for _, hook := range hooks {
		if s.store.Engine.Keeps(hook.Book) && !s.store.Holds(&hook) {
			wanted[hook.ID] = func(ctx context.Context) error { return s.deliver(ctx, &hook) }
		}
	}
	err := cmp.Or(booksErr, hooksErr)
	if err != nil && ctx.Err() == nil {
		s.Log.Error("cannot list all hooks and watched books", "error", err)
	}
	for name, stop := range s.running {
		if wanted[name] == nil && hooksErr == nil {
			stop()
			delete(s.running, name)
		}
	}
	for name, job := range wanted {
		if s.running[name] == nil {
			ctx, stop := context.WithCancel(ctx)
			s.running[name] = stop
			s.jobs.Go(func() { s.keep(ctx, name, job) })
		}
	}
}

// keep runs a job again whenever it fails.
func (s *service) keep(ctx context.Context, name string, job func(context.Context) error) {
	for waits := s.newBackOff(); ; {
		start := time.Now()
		err := s.store.Engine.Alone(ctx, name, job)
		if time.Since(start) > s.LongestRetry {
			waits.Reset()
		}
		// The wait comes first, since a job whose book was dropped is about to be stopped.
		if !sleep(ctx, waits.NextBackOff()) {
			return
		}
		s.Log.Error("restarting a job that failed", "job", name, "error", err)
	}
}

func (s *service) newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: s.FirstRetry, MaxInterval: s.LongestRetry, Multiplier: 2, RandomizationFactor: 0.2}
}

// sleep reports whether ctx is still alive.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

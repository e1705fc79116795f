package webhook

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/notify"
)

const (
	// saveEvery bounds what a crash makes a hook send twice.
	saveEvery = 250 * time.Millisecond
	// saveIdleEvery is for a position that has passed only entries which the filter leaves out.
	saveIdleEvery = 5 * time.Second
)

// A courier delivers one hook's stream, one entry at a time.
type courier struct {
	*service
	hook *local.Hook

	mu              sync.Mutex
	progress, saved local.Progress
	timer           *time.Timer // of the next save
	due             time.Time
	// saveErr is from the latest save.
	saveErr error
}

func (s *service) deliver(ctx context.Context, hook *local.Hook) error {
	stream, err := s.store.HookStream(ctx, hook)
	if err != nil {
		return err
	}
	c := &courier{service: s, hook: hook}
	if c.saved, err = s.store.Progress(ctx, hook); err != nil {
		return err
	}
	end, err := stream.End()
	if err != nil {
		return err
	}
	// Progress may have been backed up a moment after the book was.
	c.progress = c.saved
	c.progress.Position = min(c.saved.Position, end)
	err = stream.Follow(ctx, c.progress.Position, false, func(e notify.Entry) bool {
		if e.ID == "" {
			return c.advance(e.Next, saveIdleEvery)
		}
		return c.insist(ctx, e) && c.advance(e.Next, saveEvery)
	})
	return cmp.Or(c.save(), err, ctx.Err())
}

// insist sends an entry until it is accepted, or ctx ends.
func (c *courier) insist(ctx context.Context, e notify.Entry) bool {
	for waits := c.newBackOff(); ; {
		failure, retryAfter := c.post(ctx, c.hook, e)
		if failure == "" || ctx.Err() != nil {
			return failure == ""
		}
		wait := max(waits.NextBackOff(), min(retryAfter, c.LongestRetry))
		c.Log.Warn("delivery failed", "hook", c.hook.ID, "cause", failure, "retry_in", wait.Round(time.Millisecond))
		c.mu.Lock()
		if c.progress.Failure == "" {
			c.progress.FailingSince = c.store.Engine.Now().UTC()
		}
		c.progress.Position, c.progress.Failure = e.Next-1, failure
		c.mu.Unlock()
		if c.save() != nil || !sleep(ctx, wait) {
			return false
		}
	}
}

// advance notes a position, to be saved within a time. It reports whether saving works.
func (c *courier) advance(position uint64, within time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if position == c.progress.Position {
		return true
	}
	c.progress = local.Progress{Position: position}
	if due := time.Now().Add(within); c.timer == nil || due.Before(c.due) {
		c.stopTimer()
		c.due, c.timer = due, time.AfterFunc(within, func() { _ = c.save() }) // it is kept in saveErr
	}
	return c.saveErr == nil
}

func (c *courier) stopTimer() {
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
}

func (c *courier) save() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopTimer(); c.progress != c.saved && c.saveErr == nil {
		// It takes no context, so that what was delivered just before a shutdown is not sent again.
		c.saveErr, c.saved = c.store.SaveProgress(context.Background(), c.hook, c.progress), c.progress
	}
	return c.saveErr
}

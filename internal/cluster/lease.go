package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A lease is a key that its holder keeps rewriting. Each server times it on its
// own monotonic clock, and the holder stops well before another may take over.
const (
	renewLease = time.Second
	keepLease  = 3 * time.Second
	takeLease  = 5 * time.Second
)

// held is the value of a lease that has not been given up.
var held = []byte("held")

func (c *Cluster) openLeases(ctx context.Context) error {
	name := c.options.Name + "_leases"
	return c.persist(ctx, func(ctx context.Context) (err error) {
		if c.leases, err = c.js.KeyValue(ctx, name); errors.Is(err, jetstream.ErrBucketNotFound) {
			c.leases, err = c.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: name, Replicas: c.replicas, TTL: time.Hour})
		}
		return err
	})
}

// Alone implements engine.Cluster.
func (c *Cluster) Alone(ctx context.Context, job string, work func(context.Context) error) error {
	for {
		l := lease{keys: c.leases, key: job}
		if !l.acquire(ctx) {
			return ctx.Err()
		}
		leased, stop := context.WithCancel(ctx)
		kept := make(chan struct{})
		go func() {
			defer close(kept)
			l.keep(leased, stop)
		}()
		err := work(leased)
		lost := leased.Err() != nil && ctx.Err() == nil
		stop()
		<-kept
		l.write(context.WithoutCancel(ctx), nil)
		if !lost {
			return err
		}
	}
}

type lease struct {
	keys     jetstream.KeyValue
	key      string
	revision uint64
	// written is when the last write that succeeded was sent.
	written time.Time
}

// write changes the key unless another server has.
func (l *lease) write(ctx context.Context, value []byte) bool {
	ctx, cancel := context.WithTimeout(ctx, renewLease)
	defer cancel()
	sent := time.Now()
	revision, err := l.keys.Update(ctx, l.key, value, l.revision)
	if err == nil {
		l.revision, l.written = revision, sent
	}
	return err == nil
}

// acquire reports false if ctx ends first.
func (l *lease) acquire(ctx context.Context) bool {
	for since := time.Now(); ; {
		attempt, cancel := context.WithTimeout(ctx, renewLease)
		entry, err := l.keys.Get(attempt, l.key)
		cancel()
		free := errors.Is(err, jetstream.ErrKeyNotFound)
		if free {
			l.revision = 0
		} else if err == nil {
			if entry.Revision() != l.revision {
				l.revision, since = entry.Revision(), time.Now()
			}
			free = len(entry.Value()) == 0 || time.Since(since) > takeLease
		}
		if free && l.write(ctx, held) {
			return true
		}
		if !sleep(ctx, renewLease) {
			return false
		}
	}
}

// keep renews the lease until ctx ends, and calls lost if it cannot.
func (l *lease) keep(ctx context.Context, lost func()) {
	expiry := time.AfterFunc(keepLease-time.Since(l.written), lost)
	defer expiry.Stop()
	for sleep(ctx, renewLease) {
		if l.write(context.WithoutCancel(ctx), held) {
			expiry.Reset(keepLease - time.Since(l.written))
		}
	}
}

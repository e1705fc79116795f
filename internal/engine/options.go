// Package engine is the write side of a store: it admits events, logs them, and
// seals and merges blocks. Reads take a snapshot from it and work from that alone.
package engine

import (
	"cmp"
	"errors"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/wal"
)

// Options are fixed when a store is opened. A zero field takes its default.
type Options struct {
	// Create makes the store if it is missing.
	Create bool
	// ReadOnly shares the store with other readers.
	ReadOnly bool
	// Waiting is called once if another process holds the store.
	Waiting func()

	FS vfs.FS
	// Now is the wall clock, which may jump.
	Now func() time.Time
	// Elapsed is a monotonic clock. Only its differences count.
	Elapsed func() time.Duration
	// Random gives identities.
	Random func() uint64
	// OpenLog opens the log of the book in a directory.
	OpenLog func(dir string, start wal.Mark) (wal.Log, error)

	// BlockRows and BlockBytes are the size at which the head is sealed, and up to which blocks are merged.
	BlockRows, BlockBytes int
	// KeyProbes is how many keys a book looks up in its blocks' indexes before it maps which block has which.
	KeyProbes int
	// Inline does background work in the call that causes it, and sets no timer,
	// so that a run can be repeated exactly.
	Inline bool
}

func (o Options) withDefaults() *Options {
	if o.FS == nil {
		o.FS = vfs.OS
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Elapsed == nil {
		start := time.Now()
		o.Elapsed = func() time.Duration { return time.Since(start) }
	}
	if o.Random == nil {
		o.Random = rand.Uint64
	}
	if o.OpenLog == nil {
		o.OpenLog = o.openLocalLog
	}
	o.BlockRows = min(cmp.Or(o.BlockRows, block.MaxRows/2), block.MaxRows)
	o.BlockBytes = cmp.Or(o.BlockBytes, 96<<20)
	o.KeyProbes = cmp.Or(o.KeyProbes, 20_000)
	return &o
}

func (o *Options) openLocalLog(dir string, start wal.Mark) (wal.Log, error) {
	// A book is created with its log. Without this, a lost one would pass for new.
	if names, err := o.FS.List(dir); len(names) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return nil, apierr.Errorf(api.ErrDamaged, "the log %s is missing", dir)
	}
	return wal.Open(o.FS, dir, start, o.ReadOnly)
}

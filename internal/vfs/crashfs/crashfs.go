// Package crashfs is an in-memory [vfs.FS] that loses what a real disk may lose.
//
// It keeps what reads see apart from what is durable. A sector is written whole
// or not at all, and so is a rename; nothing else is promised until a sync. All
// chance comes from the seed, so the same calls in the same order give the same
// disk.
package crashfs

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"sync"

	"github.com/daybook/daybook/internal/vfs"
)

// ErrCrashed is wrapped by the error of every call after a crash.
var ErrCrashed = errors.New("crashed")

// An Op is a kind of call.
type Op string

// The calls that are counted, and can be made to fail.
const (
	Create   Op = "create"
	Open     Op = "open"
	Read     Op = "read" // ReadAt, ReadFile and Map
	Write    Op = "write"
	Truncate Op = "truncate"
	Sync     Op = "sync"
	Rename   Op = "rename" // reported under the new name
	Remove   Op = "remove"
	Mkdir    Op = "mkdir"
	List     Op = "list"
	Size     Op = "size"
	SyncDir  Op = "syncdir"
	Lock     Op = "lock"
)

// FS is one run of a process on a simulated disk. It is safe for concurrent
// use. The functions given to it run under its lock, and must not call it.
type FS struct {
	mu sync.Mutex
	*disk
	ops      int
	crashAt  int // 0 for never
	crashed  bool
	fail     func(Op, string) error
	locks    map[*node]int // the number of sharers, or -1 when exclusive
	unlocked chan struct{} // closed and replaced at each change of locks
}

// disk is what outlives a process.
type disk struct {
	rng      *rand.Rand
	root     *node
	links    []link // changes of names not yet synced, oldest first
	version  int
	capacity int64 // 0 for no limit
	ignore   func(string) bool
}

var _ vfs.FS = (*FS)(nil)

// New returns an empty file system. Relative names start at its root.
func New(seed uint64) *FS {
	return start(&disk{rng: rand.New(rand.NewPCG(seed, 0)), root: newDir()})
}

func start(d *disk) *FS {
	return &FS{disk: d, locks: map[*node]int{}, unlocked: make(chan struct{})}
}

// CrashAt makes the n-th call from now fail, and every later one. If that call
// is a write, part of it may be done. An n of 0 cancels the crash.
func (f *FS) CrashAt(n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.crashAt = 0
	if n > 0 {
		f.crashAt = f.ops + n
	}
}

// Crashed reports whether the crash has come.
func (f *FS) Crashed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.crashed
}

// Fail asks choose about each call, which fails if it returns an error; nil
// ends that. A failed write may be partly done. A failed sync acts as on Linux:
// some dirty sectors are written, and the rest never will be, whether or not
// reads go on seeing them.
func (f *FS) Fail(choose func(op Op, name string) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fail = choose
}

// IgnoreSyncs makes Sync and SyncDir succeed and do nothing for the names that
// match, so that a test can show that it notices. It lasts across restarts.
func (f *FS) IgnoreSyncs(match func(name string) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ignore = match
}

// SetCapacity makes writes fail with ENOSPC once the files hold that many
// bytes; 0 lifts the limit. It lasts across restarts.
func (f *FS) SetCapacity(bytes int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.capacity = bytes
}

// Used returns the total length of all files.
func (f *FS) Used() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.root.used()
}

// Kill crashes f if it has not crashed yet, and returns what the next process
// finds: every write is still there, and no more durable than it was. Call
// either Kill or PowerCut on an FS, and only once.
func (f *FS) Kill() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	return start(f.handOver())
}

// PowerCut crashes f if it has not crashed yet, and returns the disk after a
// restart: what was not synced is lost, kept, torn or kept out of order.
func (f *FS) PowerCut() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	d := f.handOver()
	keep := d.luck(len(d.links))
	for _, l := range d.links {
		if keep() {
			l.persist()
		}
	}
	d.links = nil
	d.root = d.survivor(d.root)
	return start(d)
}

// handOver leaves f with a disk of its own, for its stragglers to fail on.
func (f *FS) handOver() *disk {
	f.crash()
	d := f.disk
	f.disk = &disk{root: newDir()}
	return d
}

func (f *FS) crash() {
	f.crashed = true
	f.wakeWaiters()
}

// admit counts a call and decides whether it fails.
func (f *FS) admit(op Op, name string) error {
	f.ops++
	if f.ops == f.crashAt {
		f.crash()
	}
	if f.crashed {
		return ErrCrashed
	}
	if f.fail != nil {
		return f.fail(op, name)
	}
	return nil
}

// call runs body under the lock, unless the call is to fail.
func (f *FS) call(op Op, name string, body func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.admit(op, name)
	if err == nil {
		err = body()
	}
	return pathError(op, name, err)
}

func pathError(op Op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: string(op), Path: name, Err: err}
}

func (d *disk) ignoresSync(name string) bool { return d.ignore != nil && d.ignore(name) }

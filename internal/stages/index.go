package stages

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/vfs"
)

// keptVersions is how many versions wait for readers whose snapshots are a little old.
const keptVersions = 32

// An Index answers for one book. It is safe for concurrent use, with snapshots
// of any age. Appends never touch it: it catches up when it is read. In every
// method, now is the wall clock in Unix nanoseconds.
type Index struct {
	fs   vfs.FS
	path string
	// versions lists the recent ones, the newest first. Only the holder of turn replaces it.
	versions atomic.Pointer[[]*version]

	turn chan struct{} // guards what follows
	// bound is what the file was last read for, and what the trails are of.
	bound  *binding
	trails trails
	// watched is the version that Changes last reported.
	watched *version
	// unsaved is the time spent on catching up since the file was written.
	unsaved time.Duration
}

// NewIndex returns the index whose file is in dir. It does no I/O.
func NewIndex(fs vfs.FS, dir string) *Index {
	x := &Index{fs: fs, path: filepath.Join(dir, fileName), turn: make(chan struct{}, 1)}
	x.versions.Store(new([]*version))
	return x
}

// Board counts the subjects in each stage. With any clock it folds afresh.
func (x *Index) Board(ctx context.Context, s *snapshot.Snapshot, clocks api.Clocks, now int64) (api.Board, error) {
	l, err := newLens(s, clocks, now)
	if err != nil {
		return api.Board{}, err
	}
	if err := l.needProcess(); err != nil {
		return api.Board{}, err
	}
	if !l.live {
		t, err := l.count(ctx)
		if err != nil {
			return api.Board{}, err
		}
		return t.board(l), nil
	}
	v, err := x.current(ctx, l)
	if err != nil {
		return api.Board{}, err
	}
	return v.board(l), nil
}

// Close saves the index, if that takes less time than the next process would
// spend on catching up.
func (x *Index) Close() {
	x.turn <- struct{}{}
	defer x.leave()
	x.saveIfWorth(1)
}

// enter waits for the turn to change the index, and prepares it for a live lens.
func (x *Index) enter(ctx context.Context, l *lens) error {
	select {
	case x.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if x.bound == nil || *x.bound != l.binding() {
		x.bound, x.trails = new(l.binding()), trails{}
		if x.base(l) == nil {
			// Whatever is wrong with the file, the bulk fold replaces it.
			if v, _ := x.load(l); v != nil {
				x.publish(v)
			}
		}
	}
	return nil
}

func (x *Index) leave() { <-x.turn }

// base returns the version that is closest to a lens, or nil.
func (x *Index) base(l *lens) (best *version) {
	for _, v := range *x.versions.Load() {
		switch {
		case !v.leadsTo(l):
		case v.end == l.End() && v.holdsAt(l.now):
			return v
		case best == nil || v.end > best.end:
			best = v
		}
	}
	return best
}

// current returns the version for a live lens.
func (x *Index) current(ctx context.Context, l *lens) (*version, error) {
	if v := x.base(l); v != nil && v.end == l.End() && v.holdsAt(l.now) {
		return v, ctx.Err()
	}
	if err := x.enter(ctx, l); err != nil {
		return nil, err
	}
	defer x.leave()
	return x.catchUp(ctx, l)
}

func (x *Index) catchUp(ctx context.Context, l *lens) (*version, error) {
	if base := x.base(l); base != nil {
		v, err := x.advance(ctx, l, base, nil)
		if !errors.Is(err, errUseBulk) {
			return v, err
		}
	}
	v, err := l.build(ctx)
	if err != nil {
		return nil, err
	}
	if x.publish(v) {
		x.save(v)
	}
	return v, nil
}

// advance publishes the version that follows from base, or returns errUseBulk.
func (x *Index) advance(ctx context.Context, l *lens, base *version, observe observer) (*version, error) {
	start := time.Now()
	v, err := base.advance(ctx, l, &x.trails, observe)
	switch {
	case errors.Is(err, errAstray):
		x.forget()
		return nil, errUseBulk
	case err == nil && v != base && x.publish(v):
		x.unsaved += time.Since(start)
		x.saveIfWorth(200)
	}
	return v, err
}

// publish offers a version to readers, unless it is behind the newest one.
func (x *Index) publish(v *version) bool {
	old := *x.versions.Load()
	if len(old) > 0 && old[0].history == v.history && old[0].end > v.end {
		return false
	}
	x.versions.Store(new(slices.Concat([]*version{v}, old[:min(len(old), keptVersions-1)])))
	return true
}

// Forget drops all that is in memory, which may hold facts that have been erased.
func (x *Index) Forget() {
	x.turn <- struct{}{}
	defer x.leave()
	x.forget()
}

func (x *Index) forget() {
	x.versions.Store(new([]*version))
	x.trails, x.watched = trails{}, nil
}

// load returns nil, and no error, if there is no file that suits the lens.
func (x *Index) load(l *lens) (*version, error) {
	data, err := x.fs.ReadFile(x.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return unmarshal(x.path, data, l)
}

// saveIfWorth saves once catching up has taken so many times as long as saving would.
func (x *Index) saveIfWorth(times int64) {
	const nanosPerFile = 200_000 // and about one for each byte
	versions := *x.versions.Load()
	if len(versions) > 0 && x.unsaved.Nanoseconds() > times*(nanosPerFile+int64(versions[0].fileSize())) {
		x.save(versions[0])
	}
}

func (x *Index) save(v *version) {
	// On a full or read-only disk, the copy in memory serves.
	_ = vfs.ReplaceDerived(x.fs, x.path, v.marshal())
	x.unsaved = 0
}

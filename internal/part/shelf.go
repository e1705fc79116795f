package part

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/index"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/vfs"
)

// A Shelf is the directory that holds a book's sealed parts.
type Shelf struct {
	// GroupRows is how many positions a Group spans, or 0 for no groups.
	GroupRows uint64

	// hurried counts those who wait for a seal.
	hurried atomic.Int32
	// finishing counts the seals that have not let go of their builders yet.
	finishing atomic.Int32
	fs        vfs.FS
	dir       string
	// retiring has the names of the retired parts that readers still hold.
	retiring sync.Map
	// These are nil unless the directory is only a cache.
	cache *Cache
	fetch Fetch
}

// NewShelf returns the shelf in a directory, which must exist.
func NewShelf(fs vfs.FS, dir string) *Shelf { return &Shelf{fs: fs, dir: dir} }

// Part returns the part that a manifest describes, without touching the disk.
func (s *Shelf) Part(info Info) *Part { return &Part{Info: info, shelf: s} }

// Hurry lets seals take every core, until done is called. Otherwise they take
// one, since an append that finds no core free waits for milliseconds.
func (s *Shelf) Hurry() (done func()) {
	s.hurried.Add(1)
	return func() { s.hurried.Add(-1) }
}

// Hurried reports whether anyone is in a Hurry.
func (s *Shelf) Hurried() bool { return s.hurried.Load() > 0 }

func (s *Shelf) cores() int {
	if !s.Hurried() {
		return 1
	}
	return runtime.GOMAXPROCS(0)
}

// Seal durably writes events as a block, named by its content. It counts for
// nothing until a manifest names it, so it needs no temporary name.
func (s *Shelf) Seal(source block.Source) (*Part, error) {
	return s.newDraft(source.Len() >= block.LargeRows).Seal(source)
}

// Adopt is Seal for a block that another store made. It checks all of it.
func (s *Shelf) Adopt(info Info, data []byte) (*Part, error) {
	b, err := parseBlock("the block "+info.BlockName(), data)
	if err == nil {
		err = pages.Guard(func() { checkWhole(b, &info) })
	}
	if err != nil {
		return nil, err
	}
	return s.put(info, b, nil)
}

func checkWhole(b *block.Block, info *Info) {
	if file := b.File(); file.Sum() != info.Sum || pages.Sum(file.Bytes(0, file.Size())) != info.Sum || b.Rows != info.Rows {
		file.Fail("its content does not match its name")
	}
}

func (s *Shelf) put(info Info, b *block.Block, keys []uint64) (_ *Part, err error) {
	// Removing duplicates can bring back the content of a retired part, whose last reader would delete the new one.
	for info.Name = info.BlockName(); ; info.Name += "-again" {
		if _, taken := s.retiring.Load(info.Name); !taken {
			break
		}
	}
	info.Edition, info.Bytes = 0, 0
	dir := filepath.Join(s.dir, info.Name)
	if err := s.fs.MkdirAll(dir); err != nil {
		return nil, err
	}
	var sidecars []derived
	var damage error
	var deriving sync.WaitGroup
	deriving.Go(func() { sidecars, damage = derive(&info, b, keys, s.cores()) })
	unreadable := pages.Guard(func() { err = s.write(filepath.Join(dir, DataFile), b.File().Whole()) })
	deriving.Wait()
	err = cmp.Or(unreadable, damage, err)
	for _, file := range sidecars {
		if err == nil {
			err = s.write(filepath.Join(dir, file.name), file.data)
		}
		index.Recycle(file.data)
	}
	if err != nil {
		return nil, err
	}
	if err := s.fs.SyncDir(dir); err != nil {
		return nil, err
	}
	return s.Part(info), s.fs.SyncDir(s.dir)
}

// Check fails if a part that the manifest names has no directory. If sweep is
// set it removes the others, which a crash left behind.
func (s *Shelf) Check(infos []Info, sweep bool) error {
	names, err := s.fs.List(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return apierr.Errorf(api.ErrDamaged, "%s is missing", s.dir)
	}
	if err != nil {
		return err
	}
	named := make(map[string]bool, len(infos))
	for _, info := range infos {
		if _, found := slices.BinarySearch(names, info.Name); !found {
			return apierr.Errorf(api.ErrDamaged, "the block %s is missing", filepath.Join(s.dir, info.Name))
		}
		named[info.Name] = true
	}
	for _, name := range names {
		if sweep && !named[name] {
			if err := s.fs.RemoveAll(filepath.Join(s.dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Verify reads a part afresh from the disk, and replaces each sidecar that is not
// what its block gives. It returns their names. It runs inspect on the block.
func (s *Shelf) Verify(info Info, inspect func(*block.Block)) (rebuilt []string, err error) {
	p := s.Part(info)
	p.Hold()
	defer p.Release()
	stored := func(file string) ([]byte, error) { return s.fs.ReadFile(p.path(file)) }
	if s.cache != nil {
		if stored, err = p.fromBucket(); err != nil {
			return nil, err
		}
		defer p.Admit()
	}
	damage := p.Read(func(b *block.Block) {
		checkWhole(b, &info)
		inspect(b)
		var sidecars []derived
		sidecars, err = derive(&info, b, nil, runtime.GOMAXPROCS(0))
		name := sidecarFormats[syncFile].name
		if _, missing := s.fs.Size(p.path(name)); missing == nil && s.cache == nil {
			sidecars = append(sidecars, derived{name, syncFile.build(b)})
		}
		for _, want := range sidecars {
			if got, readErr := stored(want.name); readErr != nil || !bytes.Equal(got, want.data) {
				rebuilt = append(rebuilt, p.path(want.name))
				err = errors.Join(err, vfs.ReplaceDerived(s.fs, p.path(want.name), want.data))
			}
		}
	})
	return rebuilt, errors.Join(damage, err)
}

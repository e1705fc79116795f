package part

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/vfs"
)

// A Fetch gets a file of a part from where parts are kept for good.
type Fetch func(info *Info, file string) ([]byte, error)

// NewCache returns a shelf whose files may be removed at any time, and are fetched when needed.
func NewCache(fs vfs.FS, dir string, fetch Fetch) *Shelf {
	return &Shelf{fs: fs, dir: dir, fetch: fetch}
}

// Files names the part's sidecars, and last its block.
func (i *Info) Files() (names []string) {
	for s := range syncFile {
		if i.needs(s) {
			names = append(names, sidecarFormats[s].name)
		}
	}
	if !i.NoZone {
		names = append(names, zoneFile)
	}
	return append(names, DataFile)
}

func (i *Info) needs(s sidecar) bool {
	return (s != keysFile || i.HasKeys) && (s != balancesFile || i.HasMoves)
}

// write makes a file whole. A cache may have the same one mapped, which must not change under its reader.
func (s *Shelf) write(name string, data []byte) error {
	if s.fetch == nil {
		return vfs.WriteSynced(s.fs, name, data)
	}
	temp := fmt.Sprintf("%s.%016x%s", name, rand.Uint64(), vfs.TempSuffix)
	err := vfs.WriteSynced(s.fs, temp, data)
	if err == nil {
		err = s.fs.Rename(temp, name)
	}
	if err != nil {
		_ = s.fs.Remove(temp) // it only wastes space
	}
	return err
}

// fetched runs open, and again once a cache has fetched the file that it lacked.
func fetched[T any](p *Part, file string, open func(name string) (T, error)) (T, error) {
	result, err := open(p.path(file))
	if p.shelf.fetch == nil {
		return result, err
	}
	p.used.Store(time.Now().UnixNano())
	// It may be evicted again before it is opened.
	for attempt := 0; errors.Is(err, fs.ErrNotExist) && attempt < 3; attempt++ {
		if err = p.pull(file); err == nil {
			result, err = open(p.path(file))
		}
	}
	return result, err
}

// Download gets one of Files without keeping it. It checks a block; sidecars are checked as they are read.
func (p *Part) Download(file string) ([]byte, error) {
	data, err := p.shelf.fetch(&p.Info, file)
	if err == nil && file == DataFile {
		b, damage := parseBlock("the bucket's block "+p.Name, data)
		if err = damage; err == nil {
			err = pages.Guard(func() { checkWhole(b, &p.Info) })
		}
	}
	return data, err
}

// pull replaces the cache's copy of a file.
func (p *Part) pull(file string) error {
	data, err := p.Download(file)
	if err == nil {
		err = p.shelf.fs.MkdirAll(p.path(""))
	}
	if err != nil {
		return err
	}
	return p.shelf.write(p.path(file), data)
}

// pullAll fetches every file afresh, so that what is verified is the bucket's.
func (p *Part) pullAll() error {
	if p.shelf.fetch == nil {
		return nil
	}
	for _, file := range p.Files() {
		if err := p.pull(file); err != nil && (file == DataFile || !errors.Is(err, api.ErrDamaged)) {
			return err
		}
	}
	return nil
}

// Warm fetches the sidecars that the cache lacks.
func (p *Part) Warm() error {
	for _, file := range p.Files() {
		if file != DataFile {
			if _, err := fetched(p, file, p.shelf.fs.Size); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadFile returns one of Files from the local disk.
func (p *Part) ReadFile(file string) ([]byte, error) { return p.shelf.fs.ReadFile(p.path(file)) }

// Cached returns the bytes that the part's block and its sidecars take on the local
// disk, and when it last opened a file, in Unix nanoseconds.
func (p *Part) Cached() (block, sidecars, used int64) {
	for _, file := range p.Files() {
		sidecars += block
		block, _ = p.shelf.fs.Size(p.path(file)) // a missing one takes none
	}
	return block, sidecars, p.used.Load()
}

// Evict removes a cache's copy of the block and, with all, of its sidecars. It returns
// a part to take this one's place, since a file's space is free only once it is unmapped.
func (p *Part) Evict(all bool) *Part {
	name := p.path(DataFile)
	if all {
		name = p.path("")
	}
	_ = p.shelf.fs.RemoveAll(name) // what stays is counted, and tried, again
	return p.shelf.Part(p.Info)
}

// Sweep removes from a cache every part but those given.
func (s *Shelf) Sweep(keep []Info) error {
	kept := make(map[string]bool, len(keep))
	for i := range keep {
		kept[keep[i].Name] = true
	}
	names, err := s.fs.List(s.dir)
	for _, name := range names {
		if !kept[name] {
			err = errors.Join(err, s.fs.RemoveAll(filepath.Join(s.dir, name)))
		}
	}
	return err
}

package part

import (
	"container/list"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/vfs"
)

// A Cache keeps the files of some shelves within a limit, whatever is reading them.
//
// A mapped file takes its space until its last reader is gone, so only a share of
// the limit is mapped. Other files are read through pages.Windows, and can be
// removed at any instant.
type Cache struct {
	fs        vfs.FS
	limit     int64
	windows   *pages.Windows
	downloads singleflight.Group

	mu      sync.Mutex
	folders map[string]map[string]*cachedFile
	mapped  int64
	// These are the files that are not mapped.
	blocks, sidecars looseFiles
	largest          int64 // block
	refused, evicted bool
}

// looseFiles is in order of last use.
type looseFiles struct {
	list.List
	bytes int64
}

type cachedFile struct {
	name     string
	size     int64
	mappings int
	place    *list.Element // nil while it is mapped
}

// NewCache returns a cache for so many bytes of disk.
func NewCache(fs vfs.FS, limit int64) *Cache {
	memory := min(max(limit/16, 2<<20), 256<<20)
	return &Cache{fs: fs, limit: limit, windows: pages.NewWindows(int(memory)), folders: map[string]map[string]*cachedFile{}}
}

// Shelf returns a shelf whose files may be removed at any time, and are fetched when needed.
func (c *Cache) Shelf(dir string, fetch Fetch) *Shelf {
	return &Shelf{fs: c.fs, dir: dir, cache: c, fetch: fetch}
}

func (c *Cache) kindOf(name string) *looseFiles {
	if strings.HasPrefix(filepath.Base(name), DataFile) {
		return &c.blocks
	}
	return &c.sidecars
}

func (c *Cache) find(name string) *cachedFile { return c.folders[filepath.Dir(name)][name] }

// use counts a file that is there, or is about to be, as the one used last.
func (c *Cache) use(name string, size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enter(name, size)
	c.makeRoom()
}

func (c *Cache) enter(name string, size int64) *cachedFile {
	f := c.find(name)
	if f != nil {
		if f.place != nil {
			c.kindOf(name).MoveToBack(f.place)
		}
		return f
	}
	dir := filepath.Dir(name)
	if c.folders[dir] == nil {
		c.folders[dir] = map[string]*cachedFile{}
	}
	f = &cachedFile{name: name, size: size}
	c.folders[dir][name] = f
	c.loosen(f)
	return f
}

func (c *Cache) loosen(f *cachedFile) {
	kind := c.kindOf(f.name)
	f.place, kind.bytes = kind.PushBack(f), kind.bytes+f.size
}

func (c *Cache) unlist(f *cachedFile) {
	if kind := c.kindOf(f.name); f.place != nil {
		kind.Remove(f.place)
		f.place, kind.bytes = nil, kind.bytes-f.size
	}
}

// inUse is room for the blocks that a scan is in the middle of. They are left
// however small the limit, or each would be downloaded for every window.
func (c *Cache) inUse() int64 { return c.largest * int64(min(runtime.GOMAXPROCS(0), 7)+1) }

// makeRoom removes blocks before sidecars, which spare a query most blocks.
func (c *Cache) makeRoom() {
	inUse := c.inUse()
	for c.mapped+c.blocks.bytes+c.sidecars.bytes > c.limit {
		kind := &c.blocks
		if kind.bytes <= max(c.limit/8, inUse) {
			if kind = &c.sidecars; kind.bytes <= c.largest {
				kind = &c.blocks
			}
		}
		if kind == &c.blocks && kind.bytes <= inUse {
			return
		}
		oldest := kind.Front().Value.(*cachedFile)
		c.unlist(oldest)
		delete(c.folders[filepath.Dir(oldest.name)], oldest.name)
		_ = c.fs.Remove(oldest.name) // it may not have been written yet
		c.evicted = true
	}
}

// hold keeps a file, which need not be there yet, until release is called. It
// returns nil if the share for mappings is spent.
func (c *Cache) hold(name string, size, blockSize int64) (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.largest = max(c.largest, blockSize)
	share := c.limit - max(c.limit/8, c.inUse()+c.largest)
	if c.kindOf(name) == &c.blocks {
		share = min(share, c.limit/2)
	}
	f := c.find(name)
	if f == nil || f.mappings == 0 {
		if c.mapped+size > share {
			c.refused = true
			return nil
		}
		f = c.enter(name, size)
		c.unlist(f)
		c.mapped += f.size
		c.makeRoom()
	}
	f.mappings++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if f.mappings--; f.mappings > 0 {
			return
		}
		if c.mapped -= f.size; c.find(name) == f {
			c.loosen(f)
		}
	}
}

// RemoveAll removes a directory that may have the cache's files in it, at any depth.
func (c *Cache) RemoveAll(dir string) error {
	c.mu.Lock()
	for folder, files := range c.folders {
		if rest, ok := strings.CutPrefix(folder, dir); ok && (rest == "" || rest[0] == filepath.Separator) {
			for _, f := range files {
				c.unlist(f)
			}
			delete(c.folders, folder)
		}
	}
	c.mu.Unlock()
	return c.fs.RemoveAll(dir)
}

// Strained reports whether, since the last call, files have both gone unmapped and been
// removed for want of room. Then Renew can give the mappings' share to what is read now.
func (c *Cache) Strained() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	strained := c.refused && c.evicted
	if strained {
		c.refused, c.evicted = false, false
	}
	return strained
}

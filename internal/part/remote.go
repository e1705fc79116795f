package part

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/vfs"
)

// A Fetch gets n bytes of a part's file from where parts are kept for good, or all of it if n is 0.
type Fetch func(info *Info, file string, offset, n int) ([]byte, error)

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
	if s.cache == nil {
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

func (s *Shelf) removeAll(dir string) error {
	if s.cache == nil {
		return s.fs.RemoveAll(dir)
	}
	return s.cache.RemoveAll(dir)
}

// Download gets one of Files without keeping it. It checks a block; sidecars are checked as they are read.
func (p *Part) Download(file string) ([]byte, error) {
	data, err := p.shelf.fetch(&p.Info, file, 0, 0)
	if err == nil && file == DataFile {
		b, damage := parseBlock("the bucket's block "+p.Name, data)
		if err = damage; err == nil {
			err = pages.Guard(func() { checkWhole(b, &p.Info) })
		}
	}
	return data, err
}

// pull downloads into the cache, once for all who ask at the same time. On a full disk, the bytes returned still serve.
func (p *Part) pull(file string, download func() ([]byte, error)) ([]byte, error) {
	s, name := p.shelf, p.path(file)
	data, err, _ := s.cache.downloads.Do(name, func() (any, error) {
		data, err := download()
		if err == nil {
			s.cache.use(name, int64(len(data)))
			if s.fs.MkdirAll(p.path("")) == nil && s.write(name, data) == nil {
				s.cache.use(name, int64(len(data))) // it may have been forgotten meanwhile
			}
		}
		return data, err
	})
	return data.([]byte), err
}

func (p *Part) pullWhole(file string) ([]byte, error) {
	return p.pull(file, func() ([]byte, error) { return p.Download(file) })
}

func (p *Part) readWhole(file string) ([]byte, error) {
	data, err := p.ReadFile(file)
	if err != nil && p.shelf.cache != nil {
		return p.pullWhole(file)
	}
	return data, err
}

// ensure fetches a whole file unless the cache has it, and returns its size.
func (p *Part) ensure(file string) (int64, error) {
	if size, err := p.shelf.fs.Size(p.path(file)); err == nil {
		return size, nil
	}
	data, err := p.pullWhole(file)
	return int64(len(data)), err
}

type heldMapping struct {
	vfs.Mapping
	release func()
}

func (m heldMapping) Close() error {
	defer m.release()
	return m.Mapping.Close()
}

// openCached maps a file if the cache has room for that.
func (p *Part) openCached(file string) (_ *pages.File, err error) {
	c, name, size := p.shelf.cache, p.path(file), int64(p.Bytes)
	if file != DataFile {
		if size, err = p.ensure(file); err != nil {
			return nil, err
		}
	}
	if release := c.hold(name, size, int64(p.Bytes)); release != nil {
		if _, err = p.ensure(file); err == nil {
			if mapping, failure := c.fs.Map(name); failure == nil {
				return p.openMapping(file, heldMapping{mapping, release}, pages.OpenMapping)
			}
		}
		if release(); err != nil {
			return nil, err
		}
	}
	return c.windows.Open(name, farFile{p, file, int(size)}, int(size))
}

// A farFile is read from the cache, into which it is fetched again whenever it has gone.
type farFile struct {
	*Part
	file string
	size int
}

// A file is fetched and cached in up to so many pieces, so that a scan takes little but its own columns.
const maxPieces, minPiece = 16, 256 << 10

func (f farFile) ReadAt(dst []byte, offset int64) (int, error) {
	if f.readCopy(f.file, f.size, dst, int(offset)) {
		return len(dst), nil
	}
	pieceSize := max(f.size/maxPieces+1, minPiece)
	for done := 0; done < len(dst); {
		skip := (int(offset) + done) % pieceSize
		start := int(offset) + done - skip
		into := dst[done:min(len(dst), done+pieceSize-skip)]
		piece, size := fmt.Sprintf("%s.%d", f.file, start), min(pieceSize, f.size-start)
		if !f.readCopy(piece, size, into, skip) {
			data, err := f.pull(piece, func() ([]byte, error) { return f.shelf.fetch(&f.Info, f.file, start, size) })
			if err == nil && len(data) < size {
				err = apierr.Errorf(api.ErrDamaged, "the bucket's %s/%s is cut short", f.Name, f.file)
			}
			if err != nil {
				return done, err
			}
			copy(into, data[skip:])
		}
		done += len(into)
	}
	return len(dst), nil
}

// readCopy reports whether the cache had the bytes.
func (p *Part) readCopy(file string, size int, dst []byte, offset int) bool {
	name := p.path(file)
	f, err := p.shelf.fs.Open(name)
	if err != nil {
		return false
	}
	_, err = f.ReadAt(dst, int64(offset))
	_ = f.Close() // it was only read
	p.shelf.cache.use(name, int64(size))
	return err == nil
}

// fromBucket has the part read the bucket's block, and returns what reads the bucket's
// sidecars. It removes the cache's copies that differ.
func (p *Part) fromBucket() (sidecar func(file string) ([]byte, error), err error) {
	sidecars := map[string][]byte{}
	for _, file := range p.Files() {
		if sidecars[file], err = p.Download(file); err != nil && (file == DataFile || !errors.Is(err, api.ErrDamaged)) {
			return nil, err
		}
	}
	b, err := parseBlock("the bucket's block "+p.Name, sidecars[DataFile])
	if err != nil {
		return nil, err
	}
	p.block.Store(b)
	names, _ := p.shelf.fs.List(p.path("")) // the cache may have nothing
	for _, name := range names {
		if data, err := p.ReadFile(name); err == nil && !sameAsBucket(name, data, sidecars) {
			_ = p.shelf.fs.Remove(p.path(name)) // what stays is checked as it is read
		}
	}
	return func(file string) ([]byte, error) { return sidecars[file], nil }, p.shelf.fs.MkdirAll(p.path(""))
}

func sameAsBucket(name string, data []byte, files map[string][]byte) bool {
	ending := filepath.Ext(name)
	if start, err := strconv.Atoi(strings.TrimPrefix(ending, ".")); err == nil {
		whole := files[strings.TrimSuffix(name, ending)]
		return bytes.HasPrefix(whole[min(start, len(whole)):], data)
	}
	return bytes.Equal(data, files[name]) || ending == vfs.TempSuffix
}

// Admit counts the part's files on the disk against the cache's limit, and so lets them
// be removed. Until then, those of a part that was sealed here stay for their upload.
func (p *Part) Admit() {
	if p.shelf.cache == nil {
		return
	}
	names, _ := p.shelf.fs.List(p.path("")) // the cache may have nothing
	for _, name := range names {
		if size, err := p.shelf.fs.Size(p.path(name)); err == nil && !strings.HasSuffix(name, vfs.TempSuffix) {
			p.shelf.cache.use(p.path(name), size)
		}
	}
}

// Warm fetches the sidecars that the cache lacks.
func (p *Part) Warm() error {
	for _, file := range p.Files() {
		if file != DataFile {
			if _, err := p.ensure(file); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadFile returns one of Files from the local disk.
func (p *Part) ReadFile(file string) ([]byte, error) { return p.shelf.fs.ReadFile(p.path(file)) }

// Evict removes the part's files, which must be kept somewhere else or not needed.
func (p *Part) Evict() {
	_ = p.shelf.removeAll(p.path("")) // what stays goes with the next Sweep
}

// Renew returns a part to take this one's place in a cache, so that its mappings end with their readers.
func (p *Part) Renew() *Part {
	next := p.shelf.Part(p.Info)
	p.renewal.Store(next)
	return next
}

// Sweep removes from a cache every part but those given, which it admits.
func (s *Shelf) Sweep(keep []Info) error {
	kept := make(map[string]bool, len(keep))
	for i := range keep {
		kept[keep[i].Name] = true
	}
	names, err := s.fs.List(s.dir)
	for _, name := range names {
		if kept[name] {
			s.Part(Info{Name: name}).Admit()
		} else {
			err = errors.Join(err, s.removeAll(filepath.Join(s.dir, name)))
		}
	}
	return err
}

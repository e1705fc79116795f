package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/wal"
)

// An Image is a store with each book as it stood at one instant, while writes go
// on. It is a catalog, and blocks that are named by their content and never change.
type Image struct {
	Catalog []byte
	// Incarnation is the store's.
	Incarnation uint64
	Blocks      []ImageBlock
	snapshots   []*snapshot.Snapshot
}

// An ImageBlock is one file of an Image.
type ImageBlock struct {
	// Name is letters, digits, - and one slash.
	Name string
	part *part.Part
}

// Bytes returns the file, checked. It is valid until the image is released.
func (b ImageBlock) Bytes() (data []byte, err error) {
	err = b.part.Read(func(b *block.Block) { data = b.File().Whole() })
	return data, err
}

// Release ends the use of the image.
func (i *Image) Release() {
	for _, s := range i.snapshots {
		s.Release()
	}
}

type catalog struct {
	Store identity      `json:"store"`
	Books []catalogBook `json:"books"`
}

type catalogBook struct {
	Name     string   `json:"name"`
	System   bool     `json:"system,omitempty"`
	Manifest manifest `json:"manifest"`
}

func imageName(m *manifest, info *part.Info) string {
	return fmt.Sprintf("%016x/%s", m.Identity, info.BlockName())
}

// Image captures the store's books and, if asked, its system books.
func (s *Store) Image(withSystem bool) (*Image, error) {
	s.mu.Lock()
	c := catalog{Store: s.identity}
	s.mu.Unlock()
	image := &Image{Incarnation: c.Store.Incarnation}
	var err error
	// System books go first, so that none speaks of an event that the image lacks.
	if withSystem {
		var system *Store
		if system, err = s.SystemStore(); err == nil {
			err = image.addBooks(&c, system, true)
		}
	}
	if err == nil {
		err = image.addBooks(&c, s, false)
	}
	if err == nil {
		image.Catalog, err = sealEnvelope(&c)
	}
	if err != nil {
		image.Release()
		return nil, err
	}
	return image, nil
}

func (i *Image) addBooks(c *catalog, s *Store, system bool) error {
	names, err := s.Names()
	if err != nil && (!system || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	for _, name := range names {
		b, err := s.Book(name)
		if err != nil {
			return err
		}
		view, state, err := b.moment()
		if err != nil {
			return err
		}
		i.snapshots = append(i.snapshots, view)
		m := manifest{Origin: b.origin, checkpoint: checkpoint{Next: view.End(), State: state}}
		for _, p := range view.Parts() {
			info := p.Info
			if !p.Sealed() {
				if err := p.Read(func(b *block.Block) { info.Sum = b.File().Sum() }); err != nil {
					return err
				}
			}
			m.Blocks = append(m.Blocks, info)
			i.Blocks = append(i.Blocks, ImageBlock{Name: imageName(&m, &info), part: p})
		}
		c.Books = append(c.Books, catalogBook{Name: name, System: system, Manifest: m})
	}
	return nil
}

// Enlist sets aside a node number for a new replica.
func (s *Store) Enlist() (node int, err error) {
	if s.opts.ReadOnly {
		return 0, api.ErrReadOnly
	}
	taken, err := s.nodes()
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	self := s.identity
	if node, err = freeNode(append(taken, self.Taken...), s.opts.Random()); err != nil {
		return 0, err
	}
	self.Taken = append(slices.Clip(self.Taken), node)
	if err := writeEnvelope(s.opts.FS, s.path(storeFile), &self); err != nil {
		return 0, err
	}
	s.identity.Taken = self.Taken
	return node, nil
}

// nodes lists this store's node and those that it has heard from.
func (s *Store) nodes() ([]int, error) {
	taken := []int{s.identity.Node}
	names, err := s.Names()
	for _, name := range names {
		b, err := s.Book(name)
		if err != nil {
			return nil, err
		}
		b.committing.Lock()
		taken = slices.AppendSeq(taken, maps.Keys(b.state.Seen))
		b.committing.Unlock()
	}
	return taken, err
}

// freeNode chooses at random, since replicas that have not met may be choosing too.
func freeNode(taken []int, random uint64) (int, error) {
	var free []int
	for node := 1; node <= id.MaxNode; node++ {
		if !slices.Contains(taken, node) {
			free = append(free, node)
		}
	}
	if len(free) == 0 {
		return 0, api.Errorf(api.ErrTooLarge, "all %d node numbers have been used", id.MaxNode+1)
	}
	return free[random%uint64(len(free))], nil
}

// Restore fills an empty directory from an image, checking every block. The new
// store has an incarnation of its own, and is the home of none of its users'
// books. Its node is the one that Enlist gave or, for 0, one that the image does not know.
func Restore(ctx context.Context, dir string, options Options, catalogFile []byte, node int, fetch func(name string) ([]byte, error)) (err error) {
	c, err := openEnvelope[catalog]("the catalog", catalogFile)
	if err != nil {
		return err
	}
	s := &Store{opts: options.withDefaults(), dir: dir}
	s.identity = identity{Incarnation: s.opts.Random(), Taken: append(c.Store.Taken, c.Store.Node), Filling: true}
	for i := range c.Books {
		state := &c.Books[i].Manifest.State
		state.Seen = state.seen(c.Store.Node)
		s.identity.Taken = slices.AppendSeq(s.identity.Taken, maps.Keys(state.Seen))
	}
	slices.Sort(s.identity.Taken)
	s.identity.Taken = slices.Compact(s.identity.Taken)
	if s.identity.Node = node; node == 0 {
		if s.identity.Node, err = freeNode(s.identity.Taken, s.opts.Random()); err != nil {
			return err
		}
	}
	if err := vfs.MkdirSynced(s.opts.FS, dir); err != nil {
		return err
	}
	lock, err := s.opts.FS.Lock(ctx, s.path(lockFile), false, s.opts.Waiting)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if err := s.startFilling(); err != nil {
		return err
	}
	for i := range c.Books {
		if err := s.fill(ctx, &c.Books[i], fetch); err != nil {
			return fmt.Errorf("the book %q: %w", c.Books[i].Name, err)
		}
	}
	s.identity.Filling = false
	return writeEnvelope(s.opts.FS, s.path(storeFile), &s.identity)
}

// startFilling marks an empty store so that nothing opens it half full, or clears one that was left so.
func (s *Store) startFilling() error {
	fsys := s.opts.FS
	self, err := readEnvelope[identity](fsys, s.path(storeFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, dir := range [...]string{s.path(booksDir), s.path(systemDir)} {
		names, err := fsys.List(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if len(names) == 0 {
			continue
		}
		if self == nil || !self.Filling {
			return api.Errorf(api.ErrExists, "%s is not empty: name a new directory for the store", s.dir)
		}
		if err := fsys.RemoveAll(dir); err != nil {
			return err
		}
	}
	if err := fsys.MkdirAll(s.path(booksDir)); err != nil {
		return err
	}
	return writeEnvelope(fsys, s.path(storeFile), &s.identity)
}

func (s *Store) fill(ctx context.Context, book *catalogBook, fetch func(name string) ([]byte, error)) error {
	if err := CheckName(book.Name); err != nil {
		return err
	}
	m, dir := &book.Manifest, s.path(booksDir, book.Name)
	if book.System {
		dir = s.path(systemDir, booksDir, book.Name)
	}
	blocks := filepath.Join(dir, blocksDir)
	if err := vfs.MkdirSynced(s.opts.FS, blocks); err != nil {
		return err
	}
	shelf := part.NewShelf(s.opts.FS, blocks)
	for i := range m.Blocks {
		data, err := fetch(imageName(m, &m.Blocks[i]))
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		p, err := shelf.Adopt(m.Blocks[i], data)
		if err != nil {
			return err
		}
		m.Blocks[i] = p.Info
	}
	m.Log = wal.Mark{Hash: s.opts.Random()}
	return m.create(s.opts.FS, dir)
}

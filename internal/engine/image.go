package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/digest"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/snapshot"
)

// An Image is a store with each book as it stood at one instant, while writes go
// on. It is a catalog, and blocks that are named by their content and never change.
type Image struct {
	Catalog []byte `json:"catalog"`
	// Incarnation is the store's.
	Incarnation uint64 `json:"incarnation"`
	// Books and Events leave out the system books.
	Books  int   `json:"books"`
	Events int64 `json:"events"`
	// Blocks are in the order in which Restore asks for them.
	Blocks []ImageBlock `json:"blocks"`

	snapshots []*snapshot.Snapshot
}

// An ImageBlock is one file of an Image.
type ImageBlock struct {
	// Name is hexadecimal digits and dashes.
	Name string `json:"name"`
	Size int64  `json:"size"`
	Sum  uint64 `json:"sum"`

	part *part.Part
}

// Matches reports whether data is a whole and sound copy of the block.
func (b ImageBlock) Matches(data []byte) (matches bool) {
	file, err := pages.Open(b.Name, data)
	if err == nil {
		err = pages.Guard(func() { matches = file.Sum() == b.Sum && pages.Sum(file.Bytes(0, file.Size())) == b.Sum })
	}
	return matches && err == nil
}

// Bytes returns the file, checked. It is valid until the image is released.
func (b ImageBlock) Bytes() (data []byte, err error) {
	if b.part.Edition > 0 {
		return b.part.Download(part.DataFile)
	}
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
	return fmt.Sprintf("%016x-%s", m.Identity, info.BlockName())
}

// Image captures the store's books and, if asked, its system books.
func (s *Store) Image(withSystem bool) (*Image, error) {
	s.mu.Lock()
	c := catalog{Store: s.identity}
	s.mu.Unlock()
	if s.member != nil {
		c.Store = s.member.roster.now().store
	}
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
		if err == nil {
			err = i.addBook(c, b, system)
		}
		if err != nil && !errors.Is(err, api.ErrNotFound) { // one may be dropped meanwhile
			return fmt.Errorf("the book %q: %w", name, err)
		}
	}
	return nil
}

// addBook maps every block, so that the image outlives their files.
func (i *Image) addBook(c *catalog, b *Book, system bool) error {
	view, state, err := b.moment()
	if err != nil {
		return err
	}
	i.snapshots = append(i.snapshots, view)
	m := manifest{Origin: b.origin, checkpoint: checkpoint{Next: view.End(), State: state}}
	for _, p := range view.Parts() {
		info, size := p.Info, p.Bytes
		// A cluster's blocks may not fit on this disk, and outlast their replacement for a while.
		if p.Edition == 0 {
			opened, err := p.Block()
			if err != nil {
				return err
			}
			file := opened.File()
			info.Sum, size = file.Sum(), file.Size()+pages.Overhead(file.Size()) // a part of the head has no sum yet
		}
		m.Blocks = append(m.Blocks, info)
		i.Blocks = append(i.Blocks, ImageBlock{Name: imageName(&m, &info), Size: int64(size), Sum: info.Sum, part: p})
	}
	if c.Books = append(c.Books, catalogBook{Name: b.name, System: system, Manifest: m}); !system {
		i.Books, i.Events = i.Books+1, i.Events+view.Events()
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
	if s.member != nil {
		return s.enlistShared(taken)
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
		taken = b.state.appendNodes(taken)
		b.committing.Unlock()
	}
	return taken, err
}

func (s *state) appendNodes(nodes []int) []int {
	for i := range s.Decrees {
		nodes = append(nodes, digest.NodeOf(s.Decrees[i].ID))
	}
	return slices.AppendSeq(nodes, maps.Keys(s.Seen))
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
		return 0, apierr.Errorf(api.ErrTooLarge, "all %d node numbers have been used", id.MaxNode+1)
	}
	return free[random%uint64(len(free))], nil
}

package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/wal"
)

// Restore fills an empty directory from an image, checking every block. The new
// store has an incarnation of its own, and is the home of none of its users'
// books. Its node is the one that Enlist gave or, for 0, one that the image does not know.
func Restore(ctx context.Context, dir string, options Options, catalogFile []byte, node int, fetch func(name string) ([]byte, error)) (err error) {
	s := &Store{opts: options.withDefaults(), dir: dir}
	c, err := s.inherit(catalogFile, node)
	if err != nil {
		return err
	}
	if err := vfs.MkdirSynced(s.opts.FS, dir); err != nil {
		return err
	}
	// Waiting could be for ever: the holder may be a server, or the very store that is being cloned.
	brief, giveUp := context.WithCancel(ctx)
	defer giveUp()
	lock, err := s.opts.FS.Lock(brief, s.path(lockFile), false, giveUp)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return apierr.Errorf(api.ErrExists, "%s is in use: name a new directory for the store", dir)
	}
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

// inherit reads a catalog, and gives the store an identity that follows on from it.
func (s *Store) inherit(catalogFile []byte, node int) (*catalog, error) {
	c, err := openEnvelope[catalog]("the catalog", catalogFile)
	if err != nil {
		return nil, err
	}
	s.identity = identity{Incarnation: s.opts.Random(), Taken: append(c.Store.Taken, c.Store.Node), Filling: true}
	for i := range c.Books {
		state := &c.Books[i].Manifest.State
		state.Seen = state.seen(c.Store.Node)
		s.identity.Taken = state.appendNodes(s.identity.Taken)
	}
	slices.Sort(s.identity.Taken)
	s.identity.Taken = slices.Compact(s.identity.Taken)
	if s.identity.Node = node; node == 0 {
		if s.identity.Node, err = freeNode(s.identity.Taken, s.opts.Random()); err != nil {
			return nil, err
		}
	}
	if s.identity.Node < 0 || s.identity.Node > id.MaxNode || s.identity.Node == c.Store.Node {
		return nil, apierr.Errorf(api.ErrInvalid, "a new store cannot have the node number %d", s.identity.Node)
	}
	return c, nil
}

// CheckEmpty fails unless Restore may fill a directory: it has no books, or only those of a Restore that did not finish.
func CheckEmpty(dir string, options Options) error {
	fsys := options.withDefaults().FS
	if self, err := readEnvelope[identity](fsys, filepath.Join(dir, storeFile)); err == nil && self.Filling {
		return nil
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range [...]string{booksDir, systemDir} {
		names, err := fsys.List(filepath.Join(dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if len(names) > 0 {
			return apierr.Errorf(api.ErrExists, "%s is not empty: name a new directory for the store", dir)
		}
	}
	return nil
}

// startFilling marks an empty store so that nothing opens it half full, or clears one that was left so.
func (s *Store) startFilling() error {
	fsys := s.opts.FS
	if err := CheckEmpty(s.dir, *s.opts); err != nil {
		return err
	}
	if err := writeEnvelope(fsys, s.path(storeFile), &s.identity); err != nil {
		return err
	}
	if err := errors.Join(fsys.RemoveAll(s.path(booksDir)), fsys.RemoveAll(s.path(systemDir))); err != nil {
		return err
	}
	return vfs.MkdirSynced(fsys, s.path(booksDir))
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

package crashfs

import (
	"io"
	"io/fs"
	"slices"
	"syscall"

	"github.com/daybook/daybook/internal/vfs"
)

type file struct {
	fs     *FS
	node   *node
	name   string
	closed bool
}

// findFile returns the named file, making it if it is missing and create is set.
func (d *disk) findFile(name string, create bool) (*node, error) {
	e, err := d.locate(name)
	switch {
	case err != nil:
		return nil, err
	case e.target == nil && !create:
		return nil, fs.ErrNotExist
	case e.target == nil:
		e.target = &node{}
		d.link(e)
	case e.target.isDir():
		return nil, syscall.EISDIR
	}
	return e.target, nil
}

// Create implements vfs.FS.
func (f *FS) Create(name string) (vfs.File, error) { return f.open(Create, name) }

// Open implements vfs.FS.
func (f *FS) Open(name string) (vfs.File, error) { return f.open(Open, name) }

func (f *FS) open(op Op, name string) (opened vfs.File, err error) {
	err = f.call(op, name, func() error {
		n, err := f.findFile(name, op == Create)
		if err != nil {
			return err
		}
		if op == Create && len(n.data) > 0 {
			n.truncate(0)
		}
		opened = &file{fs: f, node: n, name: name}
		return nil
	})
	return opened, err
}

// ReadFile implements vfs.FS.
func (f *FS) ReadFile(name string) (data []byte, err error) {
	err = f.call(Read, name, func() error {
		n, err := f.findFile(name, false)
		if err == nil {
			data = slices.Clone(n.data)
		}
		return err
	})
	return data, err
}

type mapping []byte

// Map implements vfs.FS. The mapping is a copy, which Close wipes so that a use
// after Close shows.
func (f *FS) Map(name string) (vfs.Mapping, error) {
	data, err := f.ReadFile(name)
	if err != nil {
		return nil, err
	}
	m := mapping(data)
	return &m, nil
}

func (m *mapping) Bytes() []byte { return *m }

func (m *mapping) Close() error {
	clear(*m)
	*m = nil
	return nil
}

// call is FS.call for an open file. If the call is the first to be failed by a
// crash, or is failed by choice, spoil does its damage.
func (h *file) call(op Op, body func() error, spoil func()) error {
	f := h.fs
	f.mu.Lock()
	defer f.mu.Unlock()
	if h.closed {
		return pathError(op, h.name, fs.ErrClosed)
	}
	alive := !f.crashed
	err := f.admit(op, h.name)
	if err == nil {
		err = body()
	} else if alive && spoil != nil {
		spoil()
	}
	return pathError(op, h.name, err)
}

func (h *file) ReadAt(p []byte, offset int64) (n int, err error) {
	err = h.call(Read, func() error {
		if offset < 0 {
			return fs.ErrInvalid
		}
		n = copy(p, h.node.data[min(offset, int64(len(h.node.data))):])
		return nil
	}, nil)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (h *file) WriteAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, pathError(Write, h.name, fs.ErrInvalid)
	}
	write := func(p []byte) {
		if f := h.fs; f.capacity > 0 {
			limit := int64(len(h.node.data)) + max(f.capacity-f.root.used(), 0)
			p = p[:min(int64(len(p)), max(limit-offset, 0))]
		}
		h.node.write(int(offset), p)
		n = len(p)
	}
	err = h.call(Write, func() error {
		if write(p); n < len(p) {
			return syscall.ENOSPC
		}
		return nil
	}, func() {
		// A kernel copies a page at a time, so it never stops inside a sector.
		stop := (int(offset) + h.fs.rng.IntN(len(p)+SectorSize)) / SectorSize * SectorSize
		write(p[:min(max(stop-int(offset), 0), len(p))])
	})
	return n, err
}

func (h *file) Truncate(size int64) error {
	return h.call(Truncate, func() error {
		if size < 0 {
			return fs.ErrInvalid
		}
		h.node.truncate(int(size))
		return nil
	}, nil)
}

func (h *file) Sync() error {
	return h.call(Sync, func() error {
		if !h.fs.ignoresSync(h.name) {
			h.node.sync()
		}
		return nil
	}, func() {
		if !h.fs.crashed {
			h.fs.failSync(h.node)
		}
	})
}

func (h *file) Close() error {
	h.fs.mu.Lock()
	defer h.fs.mu.Unlock()
	if h.closed {
		return pathError("close", h.name, fs.ErrClosed)
	}
	h.closed = true
	return nil
}

package crashfs

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

func split(name string) []string {
	parts := strings.Split(filepath.ToSlash(filepath.Clean(name)), "/")
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == "." })
}

// locate returns name's entry, whose target is nil if only its directory exists.
func (d *disk) locate(name string) (entry, error) {
	e := entry{target: d.root}
	for _, part := range split(name) {
		if e.target == nil {
			return entry{}, fs.ErrNotExist
		}
		if !e.target.isDir() {
			return entry{}, syscall.ENOTDIR
		}
		e = entry{dir: e.target, name: part, target: e.target.entries[part]}
	}
	return e, nil
}

func (d *disk) existing(name string) (entry, error) {
	e, err := d.locate(name)
	if err == nil && e.target == nil {
		err = fs.ErrNotExist
	}
	return e, err
}

// onDir runs body on an existing directory, as one call.
func (f *FS) onDir(op Op, name string, body func(*node)) error {
	return f.call(op, name, func() error {
		e, err := f.existing(name)
		if err != nil {
			return err
		}
		if !e.target.isDir() {
			return syscall.ENOTDIR
		}
		body(e.target)
		return nil
	})
}

// List implements vfs.FS.
func (f *FS) List(dir string) (names []string, err error) {
	err = f.onDir(List, dir, func(n *node) { names = slices.Sorted(maps.Keys(n.entries)) })
	return names, err
}

// SyncDir implements vfs.FS.
func (f *FS) SyncDir(dir string) error {
	return f.onDir(SyncDir, dir, func(n *node) {
		if !f.ignoresSync(dir) {
			f.syncDir(n)
		}
	})
}

// Size implements vfs.FS.
func (f *FS) Size(name string) (size int64, err error) {
	err = f.call(Size, name, func() error {
		e, err := f.existing(name)
		if err == nil {
			size = int64(len(e.target.data))
		}
		return err
	})
	return size, err
}

// MkdirAll implements vfs.FS.
func (f *FS) MkdirAll(dir string) error {
	return f.call(Mkdir, dir, func() error {
		at := f.root
		for _, part := range split(dir) {
			if at.entries[part] == nil {
				f.link(entry{dir: at, name: part, target: newDir()})
			}
			if at = at.entries[part]; !at.isDir() {
				return syscall.ENOTDIR
			}
		}
		return nil
	})
}

// Rename implements vfs.FS.
func (f *FS) Rename(oldName, newName string) error {
	return f.call(Rename, newName, func() error {
		from, fromErr := f.existing(oldName)
		to, toErr := f.locate(newName)
		if err := errors.Join(fromErr, toErr); err != nil {
			return err
		}
		if to.target != nil && (to.target.isDir() || from.target.isDir()) {
			return fs.ErrExist
		}
		if outer, inner := split(oldName), split(newName); len(outer) < len(inner) && slices.Equal(outer, inner[:len(outer)]) {
			return fs.ErrInvalid
		}
		from.target, to.target = nil, from.target
		f.link(from, to)
		return nil
	})
}

// Remove implements vfs.FS.
func (f *FS) Remove(name string) error {
	return f.call(Remove, name, func() error {
		e, err := f.existing(name)
		if err == nil && len(e.target.entries) > 0 {
			err = syscall.ENOTEMPTY
		}
		if err != nil {
			return err
		}
		return f.unlink(e)
	})
}

// RemoveAll implements vfs.FS. A power cut may bring back any part of the tree.
func (f *FS) RemoveAll(name string) error {
	return f.call(Remove, name, func() error {
		e, err := f.existing(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		return f.unlink(e)
	})
}

func (d *disk) unlink(e entry) error {
	if e.dir == nil {
		return fs.ErrInvalid // the root
	}
	for _, name := range slices.Sorted(maps.Keys(e.target.entries)) {
		if err := d.unlink(entry{dir: e.target, name: name, target: e.target.entries[name]}); err != nil {
			return err
		}
	}
	d.link(entry{dir: e.dir, name: e.name})
	return nil
}

package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// An output is a file that takes its name only once it is whole. A device or a pipe is written directly.
type output struct {
	*os.File
	// target is the name to take, or "" for a direct write.
	target string
}

// createOutput starts the file that a flag names. It refuses one of the inputs, and a place in the store.
func (a *app) createOutput(flag, path string, inputs []string) (*output, error) {
	existing, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, name := range inputs {
		if os.SameFile(existing, a.statInput(name)) && existing.Mode().IsRegular() {
			return nil, usagef("%s %s would overwrite the file being read: give it another name", flag, path)
		}
	}
	// /dev/stdout and its like may stand for a file that the shell has opened to add to.
	isDescriptor := strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/")
	if existing != nil && (!existing.Mode().IsRegular() || isDescriptor) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		return &output{File: file}, err
	}
	target, mode := path, fs.FileMode(0o666)
	if existing != nil {
		mode = existing.Mode().Perm()
		if target, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
	}
	if inside(filepath.Dir(target), a.store) {
		return nil, usagef("%s %s is inside the store, whose files are Daybook's own: choose another place", flag, path)
	}
	file, err := os.OpenFile(target+"."+rand.Text()[:6]+".partial", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return &output{File: file, target: target}, nil
}

// statInput describes the file that an argument names, or returns nil.
func (a *app) statInput(path string) (info fs.FileInfo) {
	if file, ok := a.in.(*os.File); ok && path == stdinArg {
		info, _ = file.Stat()
	} else {
		info, _ = os.Stat(path)
	}
	return info
}

// inside reports whether dir is root or lies below it, by whatever links either is named.
func inside(dir, root string) bool {
	rootInfo, err := os.Stat(root)
	if err != nil {
		return false
	}
	for previous := fs.FileInfo(nil); ; dir += string(filepath.Separator) + ".." {
		info, err := os.Stat(dir)
		if err != nil || os.SameFile(info, previous) {
			return false
		}
		if os.SameFile(info, rootInfo) {
			return true
		}
		previous = info
	}
}

// commit gives the file its name.
func (o *output) commit() error {
	if o.target == "" {
		return o.Close()
	}
	if err := cmp.Or(o.Sync(), o.Close()); err != nil {
		return err
	}
	return os.Rename(o.Name(), o.target)
}

// discard removes what was written, unless it has been committed.
func (o *output) discard() {
	_ = o.Close()
	if o.target != "" {
		_ = os.Remove(o.Name())
	}
}

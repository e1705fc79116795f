package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
)

// stdinArg stands for standard input where a file is named.
const stdinArg = "-"

func inputName(path string) string {
	if path == stdinArg {
		return "standard input"
	}
	return path
}

// stdin returns standard input, and says so if it is about to wait for typing.
func (a *app) stdin() io.Reader {
	if a.interactive {
		a.hint("Reading standard input; Ctrl-D ends it.")
	}
	return a.in
}

// readInput reads a whole file or standard input, unless it is larger than limit.
func (a *app) readInput(path string, limit int64) ([]byte, error) {
	var in io.Reader
	if path == stdinArg {
		in = a.stdin()
	} else {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	content, err := io.ReadAll(io.LimitReader(in, limit+1))
	if err == nil && int64(len(content)) > limit {
		err = fmt.Errorf("%s is over the limit of %s", inputName(path), humanize.IBytes(uint64(limit)))
	}
	return content, err
}

// An input is a file that can be read at any offset, and more than once.
type input struct {
	*os.File
	name string
	info fs.FileInfo
	// remove is set for a temporary copy that could not be unlinked while open.
	remove bool
}

// openInput opens a file to import. A pipe is copied to disk first, since the
// program at its other end may be waiting for the same store.
func (a *app) openInput(path string) (*input, error) {
	if path == stdinArg {
		return spool(inputName(path), a.stdin())
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		return &input{File: file, name: path, info: info}, nil
	}
	defer func() { _ = file.Close() }()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a directory: name the files in it, as in %s", path, filepath.Join(path, "*.csv"))
	}
	return spool(path, file)
}

func spool(name string, from io.Reader) (*input, error) {
	file, err := os.CreateTemp("", "daybook-import-*")
	if err != nil {
		return nil, err
	}
	// Unlinked at once where the system allows it, so that no way of ending leaves it behind.
	in := &input{File: file, name: name, remove: os.Remove(file.Name()) != nil}
	if _, err = io.Copy(file, from); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err == nil {
		in.info, err = file.Stat()
	}
	if err != nil {
		in.close()
		return nil, fmt.Errorf("copying %s to %s (set by TMPDIR): %w", name, os.TempDir(), err)
	}
	return in, nil
}

func (in *input) close() {
	_ = in.Close()
	if in.remove {
		_ = os.Remove(in.Name())
	}
}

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

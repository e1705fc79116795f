package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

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

package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/render"
)

// watchImport draws an import's progress on a terminal until stop is called.
// The import must read from the reader that it returns.
func (a *app) watchImport(in *input, options *api.ImportOptions) (reader io.Reader, stop func()) {
	if !a.notes.ANSI {
		return in.File, func() {}
	}
	file := &watchedFile{File: in.File}
	var rows atomic.Int64
	options.Progress = rows.Store
	return file, a.notes.Progress(func() (float64, string) {
		share := float64(file.offset.Load()) / float64(max(in.info.Size(), 1))
		if judged := rows.Load(); judged > 0 {
			return share, fmt.Sprintf("%s of %s", render.Plural(judged, "row"), filepath.Base(in.name))
		}
		return share, "looking over " + filepath.Base(in.name)
	})
}

// A watchedFile notes where the latest read ended. It can still seek and read at an offset.
type watchedFile struct {
	*os.File
	offset atomic.Int64
}

func (f *watchedFile) Read(p []byte) (int, error) {
	n, err := f.File.Read(p)
	f.offset.Add(int64(n))
	return n, err
}

func (f *watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	f.offset.Store(offset + int64(n))
	return n, err
}

func (f *watchedFile) Seek(offset int64, whence int) (int64, error) {
	offset, err := f.File.Seek(offset, whence)
	f.offset.Store(offset)
	return offset, err
}

package backup

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/daybook/daybook/internal/vfs"
)

// A Directory is an api.Archive of synced files that are private to their owner.
type Directory struct {
	FS   vfs.FS
	Path string
}

// List implements api.Archive.
func (d Directory) List(context.Context) (map[string]int64, error) {
	sizes := map[string]int64{}
	names, err := d.FS.List(d.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, name := range names {
		if !strings.HasSuffix(name, vfs.TempSuffix) {
			if sizes[name], err = d.FS.Size(filepath.Join(d.Path, name)); err != nil {
				return nil, err
			}
		}
	}
	return sizes, nil
}

// Get implements api.Archive.
func (d Directory) Get(_ context.Context, name string) ([]byte, error) {
	return d.FS.ReadFile(filepath.Join(d.Path, name))
}

// Put implements api.Archive.
func (d Directory) Put(_ context.Context, name string, data []byte) error {
	return vfs.Publish(d.FS, filepath.Join(d.Path, name), data)
}

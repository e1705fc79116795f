package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"syscall"
)

// TempSuffix ends the name of every temporary file. One found by the holder of
// an exclusive lock is left over from a crash, and may be removed.
const TempSuffix = ".tmp"

// WriteSynced creates a file of the given parts and syncs its bytes. Its name
// is durable only after the caller syncs the directory.
func WriteSynced(fsys FS, name string, parts ...[]byte) error {
	return write(fsys, name, true, parts)
}

// Replace durably sets a file's content. After a crash or an error the file is
// whole, either old or new. One name must have one writer at a time.
func Replace(fsys FS, name string, parts ...[]byte) error {
	if err := writeAndRename(fsys, name+TempSuffix, name, true, parts); err != nil {
		return err
	}
	return fsys.SyncDir(filepath.Dir(name))
}

// ReplaceDerived sets a file's content with no sync, so a power cut may leave
// it damaged. Several processes may replace and read the file at once.
func ReplaceDerived(fsys FS, name string, parts ...[]byte) error {
	return writeAndRename(fsys, uniqueTemp(name), name, false, parts)
}

// Publish is Replace for a name that may have several writers, in a directory
// that may be missing. Names already in that directory become durable first.
func Publish(fsys FS, name string, data []byte) error {
	dir := filepath.Dir(name)
	if err := MkdirSynced(fsys, dir); err != nil {
		return err
	}
	if err := fsys.SyncDir(dir); err != nil {
		return err
	}
	if err := writeAndRename(fsys, uniqueTemp(name), name, true, [][]byte{data}); err != nil {
		return err
	}
	return fsys.SyncDir(dir)
}

func uniqueTemp(name string) string {
	return fmt.Sprintf("%s.%016x%s", name, rand.Uint64(), TempSuffix)
}

func writeAndRename(fsys FS, temp, name string, sync bool, parts [][]byte) error {
	err := write(fsys, temp, sync, parts)
	if err == nil {
		err = fsys.Rename(temp, name)
	}
	if err != nil {
		_ = fsys.Remove(temp) // it only wastes space
	}
	return err
}

func write(fsys FS, name string, sync bool, parts [][]byte) error {
	f, err := fsys.Create(name)
	if err != nil {
		return err
	}
	var offset int64
	for _, part := range parts {
		if _, err = f.WriteAt(part, offset); err != nil {
			break
		}
		offset += int64(len(part))
	}
	if err == nil && sync {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// MkdirSynced durably makes a directory and its missing parents.
func MkdirSynced(fsys FS, dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if parent == dir {
		return fsys.MkdirAll(dir)
	}
	_, err := fsys.Size(dir)
	existed := err == nil
	if errors.Is(err, fs.ErrNotExist) {
		err = MkdirSynced(fsys, parent)
	}
	if err != nil {
		return err
	}
	if err := fsys.MkdirAll(dir); err != nil {
		return err
	}
	// One that exists is synced too: its maker may have died before this point.
	err = fsys.SyncDir(parent)
	if existed && (IsReadOnly(err) || errors.Is(err, syscall.EINVAL)) {
		return nil // the parent is not ours, or of a kind that has no syncs
	}
	return err
}

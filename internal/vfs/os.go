package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/edsrzf/mmap-go"
	"github.com/gofrs/flock"
)

// OS is the operating system's file system.
var OS FS = osFS{}

const lockPoll = 5 * time.Millisecond

type osFS struct{}

type osFile struct{ *os.File }

func (f osFile) Sync() error { return syncData(f.File) }

func openFile(name string, flag int) (File, error) {
	f, err := os.OpenFile(name, os.O_RDWR|flag, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (osFS) Create(name string) (File, error)     { return openFile(name, os.O_CREATE|os.O_TRUNC) }
func (osFS) Open(name string) (File, error)       { return openFile(name, 0) }
func (osFS) ReadFile(name string) ([]byte, error) { return os.ReadFile(name) }
func (osFS) Rename(oldName, newName string) error { return rename(oldName, newName) }
func (osFS) Remove(name string) error             { return os.Remove(name) }
func (osFS) RemoveAll(name string) error          { return os.RemoveAll(name) }
func (osFS) MkdirAll(dir string) error            { return os.MkdirAll(dir, 0o700) }

func (osFS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, nil
}

func (osFS) Size(name string) (int64, error) {
	info, err := os.Stat(name)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (osFS) SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		// A directory opened by package os cannot be flushed there. Renames
		// are written through instead.
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

type osMapping struct{ bytes mmap.MMap }

func (osFS) Map(name string) (Mapping, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // only read, and the mapping outlives it
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 {
		return &osMapping{}, nil // no system maps an empty file
	}
	bytes, err := mmap.MapRegion(f, int(info.Size()), mmap.RDONLY, 0, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "map", Path: name, Err: err}
	}
	return &osMapping{bytes}, nil
}

func (m *osMapping) Bytes() []byte { return m.bytes }

func (m *osMapping) Close() error {
	if m.bytes == nil {
		return nil
	}
	return m.bytes.Unmap()
}

type noLock struct{}

func (noLock) Close() error { return nil }

func (osFS) Lock(ctx context.Context, name string, shared bool, waiting func()) (io.Closer, error) {
	lock := flock.New(name)
	try, wait := lock.TryLock, lock.TryLockContext
	if shared {
		try, wait = lock.TryRLock, lock.TryRLockContext
	}
	locked, err := try()
	if shared && IsReadOnly(err) {
		// A writer would have made the file, so there is none to keep out.
		if _, statErr := os.Stat(name); errors.Is(statErr, fs.ErrNotExist) {
			return noLock{}, nil
		}
	}
	if err == nil && !locked {
		if waiting != nil {
			waiting()
		}
		_, err = wait(ctx, lockPoll)
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", name, err)
	}
	return lock, nil
}

// IsReadOnly reports whether err says that this process may not write there.
func IsReadOnly(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

package vfs

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// syncData skips the file's times, which would cost a journal commit.
func syncData(f *os.File) error {
	for {
		err := syscall.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}

type directFile struct{ osFile }

func direct(f osFile) File {
	if setFlags(f, unix.O_DIRECT) != nil {
		return f // this file system has no direct writes
	}
	return directFile{f}
}

func setFlags(f osFile, flags int) error {
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETFL, flags)
	return err
}

func (f directFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.osFile.WriteAt(p, offset)
	// EINVAL is no I/O error: the device wants blocks larger than ours.
	if errors.Is(err, syscall.EINVAL) && setFlags(f.osFile, 0) == nil {
		return f.osFile.WriteAt(p, offset)
	}
	return n, err
}

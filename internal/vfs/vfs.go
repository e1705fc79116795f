// Package vfs is the one way to the disk, so that tests can put a crashing
// file system in its place.
package vfs

import (
	"context"
	"io"
)

// FS is a file system, safe for concurrent use. Names are paths as in package
// os, and errors match [io/fs.ErrNotExist] as its errors do. A file's bytes are
// durable after its Sync; a new, renamed or removed name after its directory's SyncDir.
type FS interface {
	// Create makes an empty file private to its owner, truncating any of that name.
	Create(name string) (File, error)
	// Open opens an existing file for reading and writing.
	Open(name string) (File, error)
	// ReadFile returns a file's bytes, which the caller may keep.
	ReadFile(name string) ([]byte, error)
	// Map gives read-only access to a whole file.
	Map(name string) (Mapping, error)
	// Rename moves a file or directory, atomically replacing a file at the new name.
	Rename(oldName, newName string) error
	// Remove removes a file or an empty directory.
	Remove(name string) error
	// RemoveAll removes a tree. A missing one is no error.
	RemoveAll(name string) error
	// MkdirAll makes a directory and its missing parents, private to their owner.
	MkdirAll(dir string) error
	// List returns the names in a directory, sorted and without the directory.
	List(dir string) ([]string, error)
	// Size returns a file's length. For a directory only the error has meaning.
	Size(name string) (int64, error)
	// SyncDir makes the directory's entries durable.
	SyncDir(dir string) error
	// Lock locks the named file, creating it if need be, until the result is
	// closed. If it must wait, it first calls waiting, which may be nil, and
	// gives up when ctx ends. A shared lock works in a read-only directory too.
	Lock(ctx context.Context, name string, shared bool, waiting func()) (io.Closer, error)
}

// File is an open file.
type File interface {
	io.WriterAt
	io.ReaderAt
	io.Closer
	Truncate(size int64) error
	// Sync makes the file's bytes and length durable. After a failure, a later
	// success says nothing about the bytes written before it.
	Sync() error
}

// Mapping is a file's bytes in memory.
type Mapping interface {
	// Bytes must not be written to, nor read after Close.
	Bytes() []byte
	// Close may be called more than once.
	Close() error
}

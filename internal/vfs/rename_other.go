//go:build !windows

package vfs

import "os"

func rename(oldName, newName string) error { return os.Rename(oldName, newName) }

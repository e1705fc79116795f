package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// rename writes through, because no sync of the directory will follow.
func rename(oldName, newName string) error {
	from, fromErr := windows.UTF16PtrFromString(oldName)
	to, toErr := windows.UTF16PtrFromString(newName)
	err := errors.Join(fromErr, toErr)
	if err == nil {
		err = windows.MoveFileEx(from, to, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: oldName, New: newName, Err: err}
	}
	return nil
}

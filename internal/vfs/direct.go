package vfs

import "unsafe"

// BlockSize is the alignment that a file from [Direct] needs.
const BlockSize = 4096

// Direct makes f's writes bypass the page cache where the system can, which
// takes a third of the CPU for large ones. They still need a Sync. Use the
// result in place of f, and only write to it: whole blocks, at block offsets,
// from an [AlignedBuffer].
func Direct(f File) File {
	if file, ok := f.(osFile); ok {
		return direct(file)
	}
	return f
}

// AlignedBuffer returns an empty buffer of the given capacity that starts on a
// block boundary in memory.
func AlignedBuffer(capacity int) []byte {
	buf := make([]byte, capacity+BlockSize)
	skip := int(-uintptr(unsafe.Pointer(&buf[0])) % BlockSize)
	return buf[skip : skip : skip+capacity]
}

package pages

import (
	"slices"
	"unsafe"
)

// Hints collects places that will soon be read. Asking for them all in one tight
// loop lets the processor wait for many at once. Nothing is read or checked, so
// any place is harmless. The zero value is ready.
type Hints struct {
	n         int
	addresses [64]uintptr
	unread    []filePage
}

// Add notes the bytes at an offset.
func (h *Hints) Add(f *File, offset int) {
	if f.mayBeOnDisk(offset) {
		h.note(filePage{f, offset >> shift})
	}
	h.add(uintptr(unsafe.Pointer(unsafe.SliceData(f.data))) + uintptr(offset))
}

func (h *Hints) note(page filePage) {
	if !slices.Contains(h.unread[max(len(h.unread)-16, 0):], page) { // near rows share their pages
		h.unread = append(h.unread, page)
	}
}

// Hint notes a place in memory.
func Hint[T any](h *Hints, place *T) { h.add(uintptr(unsafe.Pointer(place))) }

func (h *Hints) add(address uintptr) {
	if h.n == len(h.addresses) {
		h.prefetch()
	}
	h.addresses[h.n] = address
	h.n++
}

// Flush has the disk and the processor start loading what was noted.
func (h *Hints) Flush() {
	if len(h.unread) > 0 {
		h.unread = requestPages(h.unread)
	}
	h.prefetch()
}

func (h *Hints) prefetch() {
	prefetch(h.addresses[:h.n])
	h.n = 0
}

// Prefetch has the processor start loading the memory at some addresses. Any address is harmless.
func Prefetch(addresses []uintptr) { prefetch(addresses) }

// AddressIn returns, for Prefetch, that of a slice's i-th element, which need not exist.
func AddressIn[T any](s []T, i int) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(s))) + uintptr(i)*unsafe.Sizeof(s[0])
}

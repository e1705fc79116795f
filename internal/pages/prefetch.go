package pages

import "unsafe"

// Hints collects places that will soon be read. Asking for them all in one tight
// loop lets the processor wait for many at once. Nothing is read or checked, so
// any place is harmless. The zero value is ready.
type Hints struct {
	n         int
	addresses [64]uintptr
	requested [16]uintptr
}

// Add notes the bytes at an offset. If they may be on the disk, that starts at once.
func (h *Hints) Add(f *File, offset int) {
	if f.mayBeOnDisk(offset) {
		h.request(f, offset)
	}
	h.add(uintptr(unsafe.Pointer(unsafe.SliceData(f.data))) + uintptr(offset))
}

// Hint notes a place in memory.
func Hint[T any](h *Hints, place *T) { h.add(uintptr(unsafe.Pointer(place))) }

func (h *Hints) add(address uintptr) {
	if h.n == len(h.addresses) {
		h.Flush()
	}
	h.addresses[h.n] = address
	h.n++
}

// request passes over a page that it has just asked for, as neighbouring rows would have it do.
func (h *Hints) request(f *File, offset int) {
	page := &f.data[offset&^(pageSize-1)]
	if slot := &h.requested[offset>>shift%len(h.requested)]; *slot != uintptr(unsafe.Pointer(page)) {
		*slot = uintptr(unsafe.Pointer(page))
		f.RequestAll(offset, 1)
	}
}

// Flush has the processor start loading what was noted.
func (h *Hints) Flush() {
	prefetch(h.addresses[:h.n])
	h.n = 0
}

// Prefetch has the processor start loading the memory at some addresses. Any address is harmless.
func Prefetch(addresses []uintptr) { prefetch(addresses) }

// AddressIn returns, for Prefetch, that of a slice's i-th element, which need not exist.
func AddressIn[T any](s []T, i int) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(s))) + uintptr(i)*unsafe.Sizeof(s[0])
}

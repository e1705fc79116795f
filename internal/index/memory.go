package index

import (
	"sync"

	"github.com/daybook/daybook/internal/pages"
)

// An import builds a block's indexes several times a second, so their memory is used again.
var (
	scratch = sync.Pool{New: func() any { return new([]uint32) }}
	files   sync.Pool
)

// largeFile is the least that is worth keeping.
const largeFile = 1 << 20

// zeros lends so many of them, until release is called.
func zeros(n int) (room []uint32, release func()) {
	held := scratch.Get().(*[]uint32)
	if cap(*held) < n {
		*held = make([]uint32, n+n/8)
	} else {
		clear((*held)[:n])
	}
	return (*held)[:n], func() { scratch.Put(held) }
}

// newFile returns room for content of a size, and for its checksums. It is not cleared.
func newFile(size int) []byte {
	if size += pages.Overhead(size); size < largeFile {
		return make([]byte, 0, size)
	}
	if held, ok := files.Get().(*[]byte); ok && cap(*held) >= size {
		return (*held)[:0]
	}
	return make([]byte, 0, size+size/4)
}

// Recycle gives later indexes the memory of a file that nothing will read again.
func Recycle(file []byte) {
	if cap(file) >= largeFile {
		files.Put(&file)
	}
}

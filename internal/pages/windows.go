package pages

import (
	"encoding/binary"
	"io"
	"sync"
	"sync/atomic"
)

// A window starts at a multiple of this, and is longer only if one read needs that.
const windowSize = 4 * pageSize

// Windows is the memory through which files that are not mapped are read. It
// forgets the oldest windows to stay within a limit. They are ordinary memory, so
// a slice of one stays valid for as long as its reader keeps it, and nothing needs pinning.
type Windows struct {
	limit int

	mu    sync.Mutex
	held  int
	queue []*window
}

type window struct {
	data []byte // checked, with Slack
	slot *atomic.Pointer[window]
}

// unmapped is what a File has instead of its data.
type unmapped struct {
	*Windows
	source io.ReaderAt
	slots  []atomic.Pointer[window]
}

// NewWindows returns room for so many bytes.
func NewWindows(limit int) *Windows { return &Windows{limit: limit} }

// Open is the package's Open for a file of a length that is read as it is needed.
// The source's errors come out of Guard as they are, and the read may be tried again.
func (w *Windows) Open(name string, source io.ReaderAt, length int) (*File, error) {
	footer := make([]byte, min(length, footerSize))
	if _, err := source.ReadAt(footer, int64(length-len(footer))); err != nil {
		return nil, err
	}
	f, err := parseFooter(name, footer, length)
	if err == nil {
		f.unmapped = &unmapped{Windows: w, source: source, slots: make([]atomic.Pointer[window], f.size/windowSize+1)}
	}
	return f, err
}

// Mapped reports whether all of the file is at hand, so that reads in any order are cheap.
func (f *File) Mapped() bool { return f.unmapped == nil }

func (f *File) throughWindow(offset, n int) []byte {
	f.checkRange(offset, n)
	slot, skip := &f.unmapped.slots[offset/windowSize], offset%windowSize
	w := slot.Load()
	if w == nil || len(w.data) < skip+n {
		start := offset - skip
		end := min(start+max(pageCount(skip+n)<<shift, windowSize), f.size)
		w = &window{data: f.load(start, end), slot: slot}
		f.unmapped.keep(w)
	}
	return w.data[skip : skip+n]
}

// load reads and checks whole pages.
func (f *File) load(start, end int) []byte {
	data, sums := make([]byte, end-start, end-start+Slack), make([]byte, 4*pageCount(end-start))
	f.readAt(data, start)
	f.readAt(sums, f.size+4*(start>>shift))
	for i := range len(sums) / 4 {
		f.checkPage(data[i<<shift:], start>>shift+i, binary.LittleEndian.Uint32(sums[4*i:]))
	}
	return data
}

func (f *File) readAt(dst []byte, offset int) {
	if _, err := f.unmapped.source.ReadAt(dst, int64(offset)); err != nil {
		panic(damage{err})
	}
}

func (w *Windows) keep(latest *window) {
	w.mu.Lock()
	defer w.mu.Unlock()
	latest.slot.Store(latest)
	w.queue, w.held = append(w.queue, latest), w.held+len(latest.data)
	for w.held > w.limit {
		oldest := w.queue[0]
		oldest.slot.CompareAndSwap(oldest, nil)
		w.queue[0] = nil
		w.queue, w.held = w.queue[1:], w.held-len(oldest.data)
	}
}

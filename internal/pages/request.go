package pages

import (
	"math/bits"
	"os"
)

// A fault on a mapping makes the system read hundreds of kilobytes around it and
// wait. That suits a scan, but one event lies in dozens of far-apart pages. So
// those are requested exactly, and many at once.

const (
	// maxSeek is the longest read that is requested exactly.
	maxSeek = 64 << 10
	// After so many pages among 64 neighbours, the rest are likely to be wanted too.
	denseSeeks = 6
	// tailSize is a guess at a table of contents, which comes before the checksums.
	tailSize = 3 * pageSize
)

// OpenMapping is Open for a mapping of a file, which may not be in memory yet.
func OpenMapping(name string, data []byte) (*File, error) {
	requestEnds(data, tailSize)
	f, err := Open(name, data)
	if err == nil {
		f.onDisk = true
	}
	return f, err
}

// ExpectMapping is OpenMapping for a file whose sum is known. It waits for nothing, so many can
// be opened at once: the sum seeds each page's checksum, so any other file fails at its first read.
func ExpectMapping(name string, data []byte, sum uint64) (*File, error) {
	size := len(data) - footerSize
	size -= 4 * ((size + pageSize + 3) / (pageSize + 4))
	if size < 0 || size+Overhead(size) != len(data) {
		return Open(name, data) // which says what is wrong
	}
	requestEnds(data, 0)
	f := newFile(name, size, sum)
	f.data, f.onDisk = data[:len(data):len(data)], true
	return f, nil
}

// requestEnds asks for the first page, and for the checksums with some content before them.
func requestEnds(data []byte, content int) {
	tail := max(len(data)-Overhead(len(data))-content, 0)
	if tail > maxSeek {
		request(data, 0, 1)
	} else {
		tail = 0
	}
	request(data, tail, len(data))
}

func request(data []byte, from, to int) {
	if from &^= os.Getpagesize() - 1; from < to {
		willNeed(data[from:to])
	}
}

// IsFresh reports whether most of the file may still have to come from the disk.
func (f *File) IsFresh() bool { return f.onDisk && int(f.firstReads.Load()) < pageCount(f.size)/2 }

func (f *File) isChecked(page uint) bool { return f.checked[page/64].Load()>>(page%64)&1 != 0 }

// Request has the disk start on n bytes, unless their first page has been read. Any place is harmless.
func (f *File) Request(offset, n int) {
	if f.onDisk && uint(offset) < uint(f.size) && !f.isChecked(uint(offset)>>shift) {
		f.request(offset, n)
	}
}

// request leaves a stretch that is being read densely to the system.
func (f *File) request(offset, n int) {
	if bits.OnesCount64(f.checked[offset>>shift/64].Load()) < denseSeeks {
		request(f.data, offset, min(offset+n, f.size))
	}
}

// seek comes before the first read of the pages from one up to an offset.
func (f *File) seek(page, end int) {
	start := page << shift
	if f.onDisk && end-start <= maxSeek {
		f.request(start, end-start)
	}
}

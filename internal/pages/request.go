package pages

import (
	"cmp"
	"math/bits"
	"os"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
)

// A fault on a mapping makes the system read hundreds of kilobytes around it and
// wait. That suits a scan, but one event lies in dozens of far-apart pages. So
// those are requested exactly, and many at once.

const (
	// maxSeek is the longest read that is requested exactly.
	maxSeek = 64 << 10
	// After so many of the 15 pages before one, those after it are likely to be wanted too.
	denseSeeks = 5
	maxGap     = 4 // pages
	// tailSize is a guess at a table of contents and what is read next, which come before the checksums.
	tailSize = 16 * pageSize
)

// OpenMapping is Open for a mapping of a file, which may not be in memory yet.
func OpenMapping(name string, data []byte) (*File, error) {
	requestTail(data, tailSize)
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
	if size <= 0 || size+Overhead(size) != len(data) {
		// Empty content has no page to fail, so only its footer can vouch for it.
		f, err := Open(name, data)
		if err == nil && f.sum != sum {
			return nil, apierr.Errorf(api.ErrDamaged, "%s is damaged: it belongs to another file", name)
		}
		return f, err
	}
	if requestTail(data, 0) > 0 {
		request(data, 0, 1) // most sidecars start with their sizes
	}
	f := newFile(name, size, sum)
	f.data, f.onDisk = data[:len(data):len(data)], true
	return f, nil
}

// requestTail asks for the checksums with some content before them, or for all of a small file. It returns from where.
func requestTail(data []byte, content int) int {
	from := len(data) - Overhead(len(data)) - content
	if from < maxSeek {
		from = 0
	}
	request(data, from, len(data))
	return from
}

func request(data []byte, from, to int) {
	if from &^= os.Getpagesize() - 1; from < to {
		willNeed(data[from:to])
	}
}

// OnDisk reports whether the file is a mapping, whose pages may have to be read.
func (f *File) OnDisk() bool { return f.onDisk }

func (f *File) isChecked(page uint) bool { return f.checked[page/64].Load()>>(page%64)&1 != 0 }

type filePage struct {
	*File
	page int
}

// requestPages asks for near pages together, since a request costs as much as several pages. It empties the list.
func requestPages(list []filePage) []filePage {
	slices.SortFunc(list, func(a, b filePage) int { return cmp.Or(cmp.Compare(a.sum, b.sum), a.page-b.page) })
	for from, to := 0, 1; from < len(list); from, to = to, to+1 {
		for to < len(list) && list[to].File == list[from].File && list[to].page-list[to-1].page <= maxGap {
			to++
		}
		list[from].RequestAll(list[from].page<<shift, (list[to-1].page-list[from].page)<<shift+1)
	}
	clear(list)
	return list[:0]
}

func (f *File) mayBeOnDisk(offset int) bool {
	return f.onDisk && uint(offset) < uint(f.size) && !f.isChecked(uint(offset)>>shift)
}

// RequestAll has the disk start on n bytes of content.
func (f *File) RequestAll(offset, n int) {
	if f.onDisk {
		request(f.data, offset, offset+n)
	}
}

// seek comes before the first read of the pages from one up to an offset. It leaves to
// the system a long read, and a stretch that is being read in order.
func (f *File) seek(page, end int) {
	start, before := page<<shift, f.checked[page/64].Load()<<(63-page%64)
	if end-start <= maxSeek && bits.OnesCount16(uint16(before>>48)) < denseSeeks {
		f.RequestAll(start, end-start)
	}
}

// Package pages gives a file a checksum for every 4 KiB, and checks each page
// when it is first read. Opening costs the same whatever the file's size.
//
// Reads are too small and many to return errors, so a bad page panics, and
// whoever starts reading turns that into an error with [Guard].
package pages

import (
	"encoding/binary"
	"hash/crc32"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
)

const (
	shift    = 12
	pageSize = 1 << shift
	// The footer: content length (8), sum (8), magic with version (4), checksum of those (4).
	footerSize = 24
	magic      = "DBP\x01"
	// Slack is how far a slice from Bytes may be extended, so that a 64-bit load
	// at its end needs no special case. Those bytes are unchecked: mask them off.
	Slack = 8
)

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// A File is checksummed content. It is safe for concurrent use.
type File struct {
	data    []byte // content, page checksums, footer
	checked []atomic.Uint64
	size    int
	sum     uint64
	name    string
	// onDisk tells that data is a mapping.
	onDisk bool
	// unmapped is nil unless the file is read through Windows. Then there is no data, and no page counts as checked.
	unmapped *unmapped
}

// Seal appends the checksums to content. A derived file passes the sum of the
// file that it was made from, which binds the two; others pass [Sum] of the content.
func Seal(content []byte, sum uint64) []byte {
	size := len(content)
	out := content
	for page := 0; page<<shift < size; page++ {
		out = binary.LittleEndian.AppendUint32(out, checksum(content[page<<shift:], page, sum))
	}
	out = binary.LittleEndian.AppendUint64(out, uint64(size))
	out = binary.LittleEndian.AppendUint64(out, sum)
	out = append(out, magic...)
	return binary.LittleEndian.AppendUint32(out, crc32.Checksum(out[len(out)-(footerSize-4):], castagnoli()))
}

// Overhead is how many bytes Seal adds to content of a size.
func Overhead(size int) int { return 4*pageCount(size) + footerSize }

// Sum identifies content.
func Sum(content []byte) uint64 { return xxh3.Hash(content) }

func pageCount(size int) int { return (size + pageSize - 1) >> shift }

// checksum takes the content from a page on. It is seeded so that a sound page in the wrong place or file fails too.
func checksum(rest []byte, page int, sum uint64) uint32 {
	seed := uint32(sum>>32) ^ uint32(sum) + uint32(page)
	return crc32.Update(seed, castagnoli(), rest[:min(pageSize, len(rest))])
}

// Open checks the footer of what Seal made. The name is for messages.
func Open(name string, data []byte) (*File, error) {
	f, err := parseFooter(name, data[max(len(data)-footerSize, 0):], len(data))
	if err == nil {
		f.data = data[:len(data):len(data)]
	}
	return f, err
}

func parseFooter(name string, footer []byte, length int) (*File, error) {
	if length < footerSize {
		return nil, apierr.Errorf(api.ErrDamaged, "%s is damaged: it is only %d bytes long", name, length)
	}
	size := binary.LittleEndian.Uint64(footer)
	if crc32.Checksum(footer[:footerSize-4], castagnoli()) != binary.LittleEndian.Uint32(footer[footerSize-4:]) ||
		string(footer[16:20]) != magic || size > uint64(length) || int(size)+Overhead(int(size)) != length {
		return nil, apierr.Errorf(api.ErrDamaged, "%s is damaged: its footer at offset %d is wrong", name, length-footerSize)
	}
	return newFile(name, int(size), binary.LittleEndian.Uint64(footer[8:])), nil
}

func newFile(name string, size int, sum uint64) *File {
	return &File{checked: make([]atomic.Uint64, size>>shift/64+1), size: size, sum: sum, name: name}
}

// Name is the name that the file was opened under.
func (f *File) Name() string { return f.name }

// Size is the length of the content.
func (f *File) Size() int { return f.size }

// Sum is the sum that the file was sealed with.
func (f *File) Sum() uint64 { return f.sum }

// Bytes returns n bytes of content, checked. They must not be changed, nor kept
// past the file's mapping.
func (f *File) Bytes(offset, n int) []byte {
	page := uint(offset) >> shift
	if uint(offset+n)>>shift != page || !f.isChecked(page) {
		if f.unmapped != nil {
			return f.throughWindow(offset, n)
		}
		f.check(offset, n)
	}
	return f.data[offset : offset+n : f.size+Slack]
}

// Word returns the eight bytes at an offset if they have been checked. It spares
// the commonest read a call; when it fails, Bytes will do.
func (f *File) Word(offset int) (word uint64, ok bool) {
	if uint(offset)%pageSize > pageSize-8 || !f.isChecked(uint(offset)>>shift) {
		return 0, false
	}
	return binary.LittleEndian.Uint64(f.data[offset:]), true
}

// Whole checks every page of a file that is Mapped, and returns it with its checksums.
func (f *File) Whole() []byte {
	f.check(0, f.size)
	return f.data
}

func (f *File) checkRange(offset, n int) {
	if offset < 0 || n < 0 || offset+n > f.size {
		f.Fail("a reference points outside it")
	}
}

func (f *File) checkPage(rest []byte, page int, want uint32) {
	if checksum(rest, page, f.sum) != want {
		panic(damage{apierr.Errorf(api.ErrDamaged, "%s is damaged: the checksum fails at offset %d", f.name, page<<shift)})
	}
}

func (f *File) check(offset, n int) {
	f.checkRange(offset, n)
	sought := false
	for page := offset >> shift; page<<shift < offset+n; page++ {
		if f.isChecked(uint(page)) {
			continue
		}
		if !sought {
			f.seek(page, offset+n)
			sought = true
		}
		f.checkPage(f.data[page<<shift:f.size], page, binary.LittleEndian.Uint32(f.data[f.size+4*page:]))
		f.checked[page/64].Or(1 << (page % 64))
	}
}

// Fail reports content that passed its checksum but makes no sense.
func (f *File) Fail(why string) {
	panic(damage{apierr.Errorf(api.ErrDamaged, "%s is damaged: %s", f.name, why)})
}

type damage struct{ err error }

// Guard runs read, and returns the damage that it meets as an error. That
// includes a disk error under a mapping, and an index out of range, which is how
// nonsense under a good checksum shows. Each goroutine needs its own Guard, and
// read must not call the user's code, whose panics are not ours to catch.
func Guard(read func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case damage:
			err = cause.err
		case runtime.Error:
			err = apierr.Errorf(api.ErrDamaged, "stored data cannot be read: %w", cause)
		default:
			panic(cause)
		}
	}()
	read()
	return nil
}

// Try is Guard for a read that has errors of its own.
func Try(read func() error) (err error) {
	if damage := Guard(func() { err = read() }); damage != nil {
		return damage
	}
	return err
}

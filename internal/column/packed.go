// Package column encodes sequences of numbers and text so that any one can be
// read without decoding its neighbours. Reads go through [pages], and so need a
// pages.Guard above them.
package column

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/daybook/daybook/internal/pages"
)

// Packed is integers stored as a base and fixed-width differences from it.
type Packed struct {
	data  []byte // with pages.Slack
	base  int64
	step  int64 // 1 if the values count up from the base and take no bits
	width uint
	mask  uint64
}

func newPacked(data []byte, base int64, width uint) Packed {
	return Packed{data: data[:len(data)+pages.Slack], base: base, width: width, mask: lowBits(width)}
}

// At returns the i-th integer.
func (p *Packed) At(i int) int64 {
	bit := uint(i) * p.width
	return p.base + p.step*int64(i) + int64(binary.LittleEndian.Uint64(p.data[bit/8:])>>(bit%8)&p.mask)
}

// Unpack fills dst with the first len(dst) integers.
func (p *Packed) Unpack(dst []int64) {
	data, base, width, mask := p.data, p.base, p.width, p.mask
	if width == 0 {
		for i := range dst {
			dst[i] = base + p.step*int64(i)
		}
		return
	}
	done := p.unpackVector(dst)
	dst, bit := dst[done:], uint(done)*width
	for i := range dst {
		dst[i] = base + int64(binary.LittleEndian.Uint64(data[bit/8:bit/8+8])>>(bit%8)&mask)
		bit += width
	}
}

// lowBits relies on a shift by 64 giving 0.
func lowBits(width uint) uint64 { return 1<<width - 1 }

func packedSize(n int, width uint) int { return int((uint(n)*width + 7) / 8) }

// loadBits is how many bits one unaligned load is sure to reach.
const loadBits = 57

// widthOf is the bits that hold every difference up to span. Those past loadBits take whole words.
func widthOf(span uint64) uint {
	if width := uint(bits.Len64(span)); width <= loadBits {
		return width
	}
	return 64
}

type integer interface{ ~int16 | ~uint32 | ~int64 }

func appendPacked[T integer](dst []byte, values []T, base int64, width uint) []byte {
	if width == 0 {
		return dst
	}
	at, size := len(dst), packedSize(len(values), width)
	out := slices.Grow(dst, size+8)[:at+size+8]
	if width == 64 {
		for i, v := range values {
			binary.LittleEndian.PutUint64(out[at+8*i:], uint64(int64(v)-base))
		}
		return out[:len(dst)+size]
	}
	// Storing the word every time needs no branch. With what is pending, a value has at most 64 bits.
	var pending uint64
	var used uint
	for _, v := range values {
		pending |= uint64(int64(v)-base) << (used & 7)
		binary.LittleEndian.PutUint64(out[at:at+8], pending)
		used += width
		at += int(used / 8)
		pending >>= used &^ 7
		used &= 7
	}
	return out[:len(dst)+size]
}

// A bitWriter appends bits, lowest first, into room that it reserves at the start.
type bitWriter struct {
	out     []byte
	at, end int
	pending uint64
	used    uint
}

func newBitWriter(dst []byte, size int) bitWriter {
	at := len(dst)
	return bitWriter{out: slices.Grow(dst, size+8)[:at+size+8], at: at, end: at + size}
}

func (w *bitWriter) write(v uint64, width uint) {
	w.pending |= v << (w.used & 63)
	if w.used += width; w.used >= 64 {
		binary.LittleEndian.PutUint64(w.out[w.at:], w.pending)
		w.at += 8
		w.used -= 64
		w.pending = v >> (width - w.used)
	}
}

func (w *bitWriter) finish() []byte {
	binary.LittleEndian.PutUint64(w.out[w.at:], w.pending)
	return w.out[:w.end]
}

// An Array is a long Packed whose pages are checked as they are reached. It is
// stored as its length (4), width (1), base (8) and bits.
type Array struct {
	file   *pages.File
	offset int
	n      int
	base   int64
	width  uint
}

const arrayHeader = 13

// AppendArray appends values as an Array.
func AppendArray[T integer](dst []byte, values []T) []byte {
	var low, high int64
	if len(values) > 0 {
		low, high = int64(slices.Min(values)), int64(slices.Max(values))
	}
	width := widthOf(uint64(high - low))
	dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(values))), byte(width))
	return appendPacked(binary.LittleEndian.AppendUint64(dst, uint64(low)), values, low, width)
}

// OpenArray reads the Array at an offset, and returns the offset of its end.
func OpenArray(file *pages.File, offset int) (a Array, end int) {
	header := file.Bytes(offset, arrayHeader)
	a = Array{
		file:   file,
		offset: offset + arrayHeader,
		n:      int(binary.LittleEndian.Uint32(header)),
		width:  uint(header[4]),
		base:   int64(binary.LittleEndian.Uint64(header[5:])),
	}
	return a, a.offset + packedSize(a.n, a.width)
}

// ArrayPlace is about where the i-th integer lies in an Array at an offset, if its integers have a span.
func ArrayPlace(offset, i int, span uint64) int { return offset + arrayHeader + i*int(widthOf(span))/8 }

// Len is the number of integers.
func (a *Array) Len() int { return a.n }

// At returns the i-th integer.
func (a *Array) At(i int) int64 {
	return a.base + int64(readBits(a.file, a.offset, uint(i)*a.width, a.width))
}

// All checks the whole array, and returns it for reads that need no more checks.
func (a *Array) All() Packed {
	return newPacked(a.file.Bytes(a.offset, packedSize(a.n, a.width)), a.base, a.width)
}

// Range is All for the integers in [from, to). The first of them is at the returned place.
func (a *Array) Range(from, to int) (p Packed, first int) {
	start := from &^ 7 // which is on a byte's boundary
	return newPacked(a.file.Bytes(a.offset+packedSize(start, a.width), packedSize(to-start, a.width)), a.base, a.width), from - start
}

// readBits checks only the bytes that it needs.
func readBits(file *pages.File, offset int, bit, width uint) uint64 {
	if width == 0 {
		return 0
	}
	word, atHand := file.Word(offset + int(bit/8))
	if !atHand {
		word = binary.LittleEndian.Uint64(file.Bytes(offset+int(bit/8), int(bit%8+width+7)/8)[:8])
	}
	return word >> (bit % 8) & lowBits(width)
}

package column

import (
	"encoding/binary"
	"math/bits"

	"github.com/daybook/daybook/internal/pages"
)

// RunRows is the number of rows in a run, the unit of encoding and of scanning.
const RunRows = 4096

// A Bitmap has a bit for each row of a run.
type Bitmap [RunRows / 64]uint64

const (
	// A run's entry: min (8), max (8), offset (4), count (2), exponent (2),
	// width (1), exponents' width (1), whether it counts up (1), unused (5).
	entrySize = 32
	// Which rows have a value is stored as nothing if all do, as a list of rows
	// if fewer than listLimit do, and otherwise as the count before each 512
	// rows followed by a bitmap.
	listLimit  = 256
	ranksSize  = 2 * RunRows / 512
	bitmapSize = ranksSize + RunRows/8
)

// Ints is a column in which each row has at most one decimal: an integer and a
// power of ten. Its two pieces are an entry for each run, and the runs.
type Ints struct {
	file *pages.File
	dir  int
	data int
	rows int
}

// OpenInts reads the column of so many rows whose pieces are at some offsets.
func OpenInts(file *pages.File, pieces [2]int, rows int) Ints {
	return Ints{file: file, dir: pieces[0], data: pieces[1], rows: rows}
}

// Runs is the number of runs that so many rows make.
func Runs(rows int) int { return (rows + RunRows - 1) / RunRows }

// Rows is the number of rows, with a value or not.
func (c *Ints) Rows() int { return c.rows }

// A Span is what a run's entry tells without its values being read.
type Span struct {
	Rows  int // in the run
	Count int // of those, with a value
	// Min and Max bound the stored integers.
	Min, Max int64
	// A value is its integer × 10^Exp, unless the run is Mixed: then each has
	// its own exponent, Exp is the least of them, and Min and Max bound no value.
	Exp   int
	Mixed bool
}

type entry [entrySize]byte

func (e *entry) min() int64     { return int64(binary.LittleEndian.Uint64(e[:])) }
func (e *entry) max() int64     { return int64(binary.LittleEndian.Uint64(e[8:])) }
func (e *entry) offset() int    { return int(binary.LittleEndian.Uint32(e[16:])) }
func (e *entry) count() int     { return int(binary.LittleEndian.Uint16(e[20:])) }
func (e *entry) exp() int       { return int(int16(binary.LittleEndian.Uint16(e[22:]))) }
func (e *entry) width() uint    { return uint(e[24]) }
func (e *entry) expWidth() uint { return uint(e[25]) }
func (e *entry) step() int64    { return int64(e[26]) }

func (c *Ints) entry(run int) (e *entry, rows int) {
	return (*entry)(c.file.Bytes(c.dir+run*entrySize, entrySize)), min(RunRows, c.rows-run*RunRows)
}

func (e *entry) span(rows int) Span {
	return Span{Rows: rows, Count: e.count(), Min: e.min(), Max: e.max(), Exp: e.exp(), Mixed: e.expWidth() > 0}
}

// Span describes a run.
func (c *Ints) Span(run int) Span {
	e, rows := c.entry(run)
	return e.span(rows)
}

func presenceSize(count, rows int) int {
	switch {
	case count == rows:
		return 0
	case count < listLimit:
		return 2 * count
	default:
		return bitmapSize
	}
}

// A Run is the checked bytes of one run. Values holds Count integers, one for
// each row that has a value, in row order.
type Run struct {
	Span
	Values   Packed
	Exps     Packed // each value's exponent; constant unless Mixed
	presence []byte
}

// Load reads a run into r.
func (c *Ints) Load(run int, r *Run) {
	e, rows := c.entry(run)
	r.Span = e.span(rows)
	valuesAt := presenceSize(r.Count, rows)
	expsAt := valuesAt + packedSize(r.Count, e.width())
	data := c.file.Bytes(c.data+e.offset(), expsAt+packedSize(r.Count, e.expWidth()))
	r.presence = data[:valuesAt]
	r.Values = newPacked(data[valuesAt:expsAt], r.Min, e.width())
	r.Values.step = e.step()
	r.Exps = newPacked(data[expsAt:], int64(r.Exp), e.expWidth())
}

// Index returns the place in Values of a row of the run, if it has a value.
func (r *Run) Index(row int) (int, bool) {
	if r.Count == r.Rows {
		return row, true
	}
	return rank(r.presence, row)
}

// Present sets in dst just the rows that have a value.
func (r *Run) Present(dst *Bitmap) {
	switch {
	case r.Count == r.Rows:
		dst.Fill(r.Rows)
	case r.Count < listLimit:
		*dst = Bitmap{}
		for i := range r.Count {
			row := binary.LittleEndian.Uint16(r.presence[2*i:])
			dst[row/64] |= 1 << (row % 64)
		}
	default:
		for i := range dst {
			dst[i] = binary.LittleEndian.Uint64(r.presence[ranksSize+8*i:])
		}
	}
}

// Fill sets just the first n rows.
func (b *Bitmap) Fill(n int) {
	for i := range b {
		b[i] = lowBits(uint(min(max(n-64*i, 0), 64)))
	}
}

// rank finds a row in a list or a bitmap, which their sizes tell apart. Rows come
// in no order, so it does without branches that depend on them.
func rank(presence []byte, row int) (int, bool) {
	if len(presence) < bitmapSize {
		return rankInList(presence, row)
	}
	stretch := uint(row) / 512 % 8
	words, bit := (*[64]byte)(presence[ranksSize+64*stretch:]), row%512
	n := int(binary.LittleEndian.Uint16(presence[2*stretch:]))
	for w := range 7 {
		n += bits.OnesCount64(binary.LittleEndian.Uint64(words[8*w:]) & uint64((64*w+63-bit)>>63))
	}
	word := binary.LittleEndian.Uint64(words[uint(row)/64%8*8:])
	return n + bits.OnesCount64(word&(1<<(uint(row)%64)-1)), word>>(uint(row)%64)&1 != 0
}

func rankInList(list []byte, row int) (int, bool) {
	if len(list) == 0 {
		return 0, false
	}
	last := 0 // the last place whose row is no later, if there is one
	for n := len(list) / 2; n > 1; n -= n / 2 {
		last += n / 2 &^ ((row - int(binary.LittleEndian.Uint16(list[2*(last+n/2):]))) >> 63)
	}
	found := int(binary.LittleEndian.Uint16(list[2*last:]))
	return last - (found-row)>>63, found == row
}

// Decimal is Cursor.Decimal for a single row.
func (c *Ints) Decimal(row int) (mant int64, exp int, ok bool) {
	var cursor runCursor
	cursor.moveTo(c, int(uint(row)/RunRows))
	return cursor.Decimal(c, row)
}

// Int returns one row's value, in a column that AddInt gave a value for every row.
func (c *Ints) Int(row int) int64 {
	mant, exp, _ := c.Decimal(row)
	return mant * Pow10[exp]
}

// Pow10 holds the powers of ten that fit an int64.
var Pow10 = [19]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

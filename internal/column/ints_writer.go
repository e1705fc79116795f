package column

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// An IntsWriter builds an Ints from values in row order. The zero value is ready.
type IntsWriter struct {
	// Times says that the integers are nanoseconds, so that runs of whole
	// seconds, milliseconds or microseconds are worth storing in that unit.
	Times bool

	dir, data []byte
	// The run being filled.
	run    int
	rows   []uint16
	values []int64
	exps   []int16 // empty while all are 0
}

// AddInt gives a row an integer.
func (w *IntsWriter) AddInt(row int, v int64) {
	if row/RunRows != w.run {
		w.advance(row/RunRows, RunRows)
	}
	w.rows = append(w.rows, uint16(row%RunRows))
	w.values = append(w.values, v)
}

// AddInts gives integers to the rows from first on.
func (w *IntsWriter) AddInts(first int, values []int64) {
	for len(values) > 0 {
		w.advance(first/RunRows, RunRows)
		row, n := first%RunRows, min(len(values), RunRows-first%RunRows)
		w.values = append(reserve(w.values, n), values[:n]...)
		w.rows = reserve(w.rows, n)[:len(w.values)]
		for i, added := 0, w.rows[len(w.rows)-n:]; i < len(added); i++ {
			added[i] = uint16(row + i)
		}
		first, values = first+n, values[n:]
	}
}

// reserve makes room for n more. It doubles, since append's smaller steps leave five times the size as garbage.
func reserve[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return append(make([]T, 0, max(2*len(s), len(s)+n)), s...)
}

// AddDecimal gives a row the value mant × 10^exp.
func (w *IntsWriter) AddDecimal(row int, mant int64, exp int) {
	w.AddInt(row, mant)
	if exp != 0 {
		w.padExps(len(w.values) - 1)
		w.exps = append(w.exps, int16(exp))
	}
}

func (w *IntsWriter) padExps(n int) {
	for len(w.exps) < n {
		w.exps = append(w.exps, 0)
	}
}

// Finish encodes the last runs of a column of so many rows, and returns its pieces.
func (w *IntsWriter) Finish(rows int) [][]byte {
	if runs := Runs(rows); runs > 0 {
		w.advance(runs-1, RunRows)
		w.advance(runs, rows-(runs-1)*RunRows)
	}
	return [][]byte{w.dir, w.data}
}

// advance encodes the runs before the given one, each of so many rows.
func (w *IntsWriter) advance(run, rows int) {
	for ; w.run < run; w.run++ {
		var e [entrySize]byte
		if len(w.values) > 0 {
			w.encode(&e, rows)
		}
		w.dir = append(w.dir, e[:]...)
		w.rows, w.values, w.exps = w.rows[:0], w.values[:0], w.exps[:0]
	}
}

func (w *IntsWriter) encode(e *[entrySize]byte, rows int) {
	exp, expWidth := w.scale()
	low, high := w.values[0], w.values[0]
	for _, v := range w.values {
		low, high = min(low, v), max(high, v)
	}
	width := widthOf(uint64(high - low))
	if high-low == int64(len(w.values)-1) && countsUp(w.values, low) {
		width, e[26] = 0, 1
	}
	binary.LittleEndian.PutUint64(e[0:], uint64(low))
	binary.LittleEndian.PutUint64(e[8:], uint64(high))
	binary.LittleEndian.PutUint32(e[16:], uint32(len(w.data)))
	binary.LittleEndian.PutUint16(e[20:], uint16(len(w.values)))
	binary.LittleEndian.PutUint16(e[22:], uint16(exp))
	e[24], e[25] = byte(width), byte(expWidth)

	w.data = reserve(w.data, presenceSize(len(w.values), rows)+packedSize(len(w.values), width+expWidth)+16)
	w.data = appendPresence(w.data, w.rows, rows)
	w.data = appendPacked(w.data, w.values, low, width)
	w.data = appendPacked(w.data, w.exps, int64(exp), expWidth)
}

func countsUp(values []int64, from int64) bool {
	for i, v := range values {
		if v != from+int64(i) {
			return false
		}
	}
	return true
}

// scale brings the run's values to one exponent if an int64 can hold them so.
// Otherwise it returns the least exponent and the bits that the others need.
func (w *IntsWriter) scale() (exp int, expWidth uint) {
	if w.Times {
		return coarsen(w.values), 0
	}
	if len(w.exps) == 0 {
		return 0, 0
	}
	w.padExps(len(w.values))
	low, high := int(slices.Min(w.exps)), int(slices.Max(w.exps))
	for i, v := range w.values {
		if up := int(w.exps[i]) - low; up > 0 && (up >= len(Pow10) || v > scalable[up] || v < -scalable[up]) {
			return low, widthOf(uint64(high - low))
		}
	}
	for i := range w.values {
		w.values[i] *= Pow10[int(w.exps[i])-low]
	}
	return low, 0
}

// scalable holds the largest integer that can be multiplied by each power of ten.
var scalable = func() (limits [len(Pow10)]int64) {
	for i, p := range Pow10 {
		limits[i] = math.MaxInt64 / p
	}
	return limits
}()

// coarsen divides by 1,000 up to three times, while nothing is lost.
func coarsen(values []int64) (exp int) {
	for ; exp < 9; exp += 3 {
		for _, v := range values {
			if v%1000 != 0 {
				return exp
			}
		}
		for i := range values {
			values[i] /= 1000
		}
	}
	return exp
}

func appendPresence(dst []byte, present []uint16, rows int) []byte {
	if presenceSize(len(present), rows) == 0 {
		return dst
	}
	if len(present) < listLimit {
		for _, row := range present {
			dst = binary.LittleEndian.AppendUint16(dst, row)
		}
		return dst
	}
	var bitmap Bitmap
	for _, row := range present {
		bitmap[row/64%(RunRows/64)] |= 1 << (row % 64)
	}
	before := 0
	for i, word := range bitmap {
		if i%8 == 0 {
			dst = binary.LittleEndian.AppendUint16(dst, uint16(before))
		}
		before += bits.OnesCount64(word)
	}
	for _, word := range bitmap {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

// Reset makes the writer as new, and keeps its memory.
func (w *IntsWriter) Reset() {
	*w = IntsWriter{dir: w.dir[:0], data: w.data[:0], rows: w.rows[:0], values: w.values[:0], exps: w.exps[:0]}
}

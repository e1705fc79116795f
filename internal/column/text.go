package column

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/daybook/daybook/internal/pages"
)

// Text is a column in which each row has at most one byte string. Its pieces
// are those of Codes, then those of Strings.
type Text struct {
	// Codes gives each row's place in Strings, which is in order of first use.
	Codes   Ints
	Strings Strings
	// Distinct tells that no string is listed twice. Where few repeat, the writer
	// stops looking, and each later row has a string of its own.
	Distinct bool
}

// A Layout is what opening a Text takes. It is kept apart from the column, so
// that opening a block reads none of its columns.
type Layout struct {
	Strings  int
	Distinct bool
}

// OpenText reads the column of so many rows whose pieces are at some offsets.
func OpenText(file *pages.File, pieces [4]int, rows int, l Layout) Text {
	return Text{Codes: OpenInts(file, [2]int(pieces[:2]), rows), Strings: openStrings(file, [2]int(pieces[2:]), l.Strings), Distinct: l.Distinct}
}

// Code returns a row's place in Strings, if it has a value.
func (c *Text) Code(row int) (int, bool) {
	code, _, ok := c.Codes.Decimal(row)
	return int(code), ok
}

// Append appends a row's string, or nothing if it has none.
func (c *Text) Append(dst []byte, row int) []byte {
	if code, ok := c.Code(row); ok {
		return c.Strings.Append(dst, code)
	}
	return dst
}

// Sharing is how hard a TextWriter looks for repeats.
type Sharing byte

// The degrees of sharing.
const (
	WhileItPays Sharing = iota
	Always
	Never
)

// A TextWriter builds a Text from values in row order. The zero value is ready.
type TextWriter struct {
	Sharing Sharing

	codes   IntsWriter
	strings StringsWriter
	added   int
	// The dictionary. A slot is the top of a hash above a code plus one.
	known             texts
	slots, spareSlots []uint64
	// recent spares most of the search in a column that has proved to repeat a few short strings.
	recent *[1 << recentBits]shortText
}

// Reset makes the writer as new, and keeps most of its memory.
func (w *TextWriter) Reset() {
	w.codes.Reset()
	w.strings.reset()
	slots := w.slots[:0]
	if w.Sharing == Always { // otherwise the size decides when sharing is weighed
		slots = w.slots
		clear(slots)
	}
	*w = TextWriter{codes: w.codes, strings: w.strings, known: w.known.emptied(), slots: slots, spareSlots: w.spareSlots}
}

// BatchRows is the most strings that AddAll and AddGiven take.
const BatchRows = 128

// AddAll gives strings to the rows from first on.
func (w *TextWriter) AddAll(first int, batch [][]byte) {
	var room [BatchRows]int64
	codes := room[:len(batch)]
	// A dictionary that is weighed as it grows must grow at the same string as it would by Add.
	if w.known.len() > GroupSize && (w.Sharing == Always || w.Sharing == WhileItPays && 2*(w.known.len()+len(batch)) < len(w.slots)) {
		w.added += len(batch)
		w.findAll(codes, batch)
	} else {
		for i, text := range batch {
			codes[i] = w.codeOf(text)
		}
	}
	w.codes.AddInts(first, codes)
}

// AddGiven is AddAll, except that a row whose string is empty gets none.
func (w *TextWriter) AddGiven(first int, batch [][]byte) {
	if !slices.ContainsFunc(batch, func(text []byte) bool { return len(text) == 0 }) {
		w.AddAll(first, batch)
		return
	}
	for i, text := range batch {
		if len(text) > 0 {
			w.Add(first+i, text)
		}
	}
}

// findAll walks a large dictionary for several strings at once, so that their cache misses overlap.
func (w *TextWriter) findAll(codes []int64, batch [][]byte) {
	for 2*(w.known.len()+len(batch)) >= len(w.slots) {
		w.grow()
	}
	var hashes, likely [BatchRows]uint32
	var hints pages.Hints
	mask := uint32(len(w.slots) - 1)
	// Each stage works some strings behind the one before, whose loads have arrived by then.
	const stride = 16
	window := func(from int) (int, int) { return max(from, 0), min(from+stride, len(batch)) }
	for lead := 0; lead < len(batch)+3*stride; lead += stride {
		for i, end := window(lead); i < end; i++ {
			hashes[i] = hashOf(batch[i])
			pages.Hint(&hints, &w.slots[hashes[i]&mask])
		}
		for i, end := window(lead - stride); i < end; i++ {
			likely[i] = max(uint32(w.slots[hashes[i]&mask]), 1) - 1
			pages.Hint(&hints, &w.known.bounds[likely[i]])
		}
		for i, end := window(lead - 2*stride); i < end; i++ {
			pages.Hint(&hints, &w.known.bytes[min(int(w.known.bounds[likely[i]]), len(w.known.bytes)-1)])
		}
		hints.Flush()
		for i, end := window(lead - 3*stride); i < end; i++ {
			codes[i] = int64(w.find(batch[i], hashes[i]))
		}
	}
}

// Add gives a row a string.
func (w *TextWriter) Add(row int, text []byte) { w.codes.AddInt(row, w.codeOf(text)) }

func (w *TextWriter) codeOf(text []byte) int64 {
	if w.Sharing == Never {
		return int64(w.strings.Add(text))
	}
	w.added++
	var memo *shortText
	if w.recent != nil && len(text) < 16 {
		low, high := shortWords(text)
		if memo = &w.recent[(low*0x9e3779b97f4a7c15+high)*0xff51afd7ed558ccd>>(64-recentBits)]; memo.low == low && memo.high == high {
			return memo.code
		}
		memo.low, memo.high = low, high
	}
	if 2*w.known.len() >= len(w.slots) {
		if w.Sharing == WhileItPays && !w.sharingPays() {
			w.Sharing = Never
			return w.codeOf(text)
		}
		w.grow()
	}
	code := int64(w.find(text, hashOf(text)))
	if memo != nil {
		memo.code = code
	} else if w.added == len(w.recent) && w.known.len() < w.added/3 {
		w.recent = new([1 << recentBits]shortText)
	}
	return code
}

const recentBits = 10

// shortWords is different for any two strings of under 16 bytes, and never both 0. It reads no byte past the text.
func shortWords(text []byte) (low, high uint64) {
	switch n := len(text); {
	case n >= 8:
		low, high = binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[n-8:])>>8
	case n >= 4:
		low = uint64(binary.LittleEndian.Uint32(text)) | uint64(binary.LittleEndian.Uint32(text[n-4:]))<<32
	case n > 0:
		low = uint64(text[0]) | uint64(text[n/2])<<8 | uint64(text[n-1])<<16
	}
	return low, high | uint64(len(text)+1)<<56
}

// A shortText is up to 15 bytes and their length, as two words.
type shortText struct {
	low, high uint64
	code      int64
}

// sharingPays weighs the repeats so far. Long text is worth a longer search.
func (w *TextWriter) sharingPays() bool {
	distinct := w.known.len()
	if distinct < 2*GroupSize {
		return true
	}
	repeats := w.added - distinct
	if len(w.known.bytes) > 20*distinct {
		return repeats > distinct/100
	}
	return repeats > distinct/4
}

func hashOf(text []byte) uint32 { return uint32(xxh3.Hash(text) >> 32) }

func (w *TextWriter) find(text []byte, top uint32) int {
	hash, mask := uint64(top), uint64(len(w.slots)-1)
	for i := hash & mask; ; i = (i + 1) & mask {
		slot := w.slots[i]
		if slot == 0 {
			w.known.bytes, w.known.bounds = reserve(w.known.bytes, len(text)), reserve(w.known.bounds, 2)
			w.known.add(text)
			w.slots[i] = hash<<32 | uint64(w.known.len())
			return w.strings.Add(text)
		}
		if code := int(uint32(slot)) - 1; slot>>32 == hash && bytes.Equal(w.known.at(code), text) {
			return code
		}
	}
}

func (w *TextWriter) grow() {
	old, size := w.slots, max(16, 2*len(w.slots))
	w.slots, w.spareSlots = reserve(w.spareSlots[:0], size)[:size], old
	clear(w.slots)
	mask := uint64(len(w.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		i := slot >> 32 & mask
		for w.slots[i] != 0 {
			i = (i + 1) & mask
		}
		w.slots[i] = slot
	}
}

// Finish encodes the rest of a column of so many rows, and returns its pieces.
func (w *TextWriter) Finish(rows int) [][]byte {
	return append(w.codes.Finish(rows), w.strings.Finish()...)
}

// Layout describes the finished column.
func (w *TextWriter) Layout() Layout {
	return Layout{Strings: w.strings.n, Distinct: w.Sharing != Never}
}

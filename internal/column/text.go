package column

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/daybook/daybook/internal/pages"
)

// Text is a column in which each row has at most one byte string. It is stored
// as Codes, then Strings.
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
	CodesSize, Strings int
	Distinct           bool
}

// OpenText reads the column of so many rows at an offset.
func OpenText(file *pages.File, offset, rows int, l Layout) Text {
	return Text{Codes: OpenInts(file, offset, rows), Strings: openStrings(file, offset+l.CodesSize, l.Strings), Distinct: l.Distinct}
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

	codes     IntsWriter
	strings   StringsWriter
	codesSize int
	added     int
	// The dictionary. A slot is the top of a hash above a code plus one.
	known texts
	slots []uint64
	// recent spares most of the search in a column that has proved to repeat a few short strings.
	recent *[1 << recentBits]shortText
	// warmed keeps the loads of AddAll from being optimised away.
	warmed uint32
}

// Reset makes the writer as new, and keeps most of its memory.
func (w *TextWriter) Reset() {
	w.codes.Reset()
	w.strings.reset()
	var slots []uint64
	if w.Sharing == Always { // otherwise the size decides when sharing is weighed
		slots = w.slots
		clear(slots)
	}
	*w = TextWriter{codes: w.codes, strings: w.strings, known: w.known.emptied(), slots: slots}
}

// BatchRows is the most strings that AddAll takes.
const BatchRows = 128

// AddAll gives strings to the rows from first on. It first walks the dictionary
// for all of them a step at a time, so that their cache misses overlap.
func (w *TextWriter) AddAll(first int, batch [][]byte) {
	if w.known.len() > GroupSize && w.slots != nil {
		var steps [BatchRows]uint32
		for i, text := range batch {
			steps[i] = uint32(xxh3.Hash(text) >> 32)
		}
		at := steps[:len(batch)]
		for i := range at {
			at[i] = max(uint32(w.slots[int(at[i])&(len(w.slots)-1)]), 1) - 1
		}
		for i := range at {
			at[i] = min(w.known.bounds[at[i]], uint32(len(w.known.bytes)-1))
		}
		for i := range at {
			w.warmed += uint32(w.known.bytes[at[i]])
		}
	}
	for i, text := range batch {
		w.Add(first+i, text)
	}
}

// Add gives a row a string.
func (w *TextWriter) Add(row int, text []byte) {
	if w.Sharing == Never {
		w.codes.AddInt(row, int64(w.strings.Add(text)))
		return
	}
	w.added++
	var memo *shortText
	if w.recent != nil && len(text) < 16 {
		low, high := shortWords(text)
		if memo = &w.recent[(low*0x9e3779b97f4a7c15+high)*0xff51afd7ed558ccd>>(64-recentBits)]; memo.low == low && memo.high == high {
			w.codes.AddInt(row, memo.code)
			return
		}
		memo.low, memo.high = low, high
	}
	if 2*w.known.len() >= len(w.slots) {
		if w.Sharing == WhileItPays && !w.sharingPays() {
			w.Sharing, w.slots = Never, nil
			w.Add(row, text)
			return
		}
		w.grow()
	}
	code := int64(w.code(text))
	if w.codes.AddInt(row, code); memo != nil {
		memo.code = code
	} else if w.added == len(w.recent) && w.known.len() < w.added/3 {
		w.recent = new([1 << recentBits]shortText)
	}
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

func (w *TextWriter) code(text []byte) int {
	hash := xxh3.Hash(text) >> 32
	mask := uint64(len(w.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		slot := w.slots[i]
		if slot == 0 {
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
	old := w.slots
	w.slots = make([]uint64, max(16, 2*len(old)))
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

// Finish encodes the rest of a column of so many rows, and returns its size.
func (w *TextWriter) Finish(rows int) int {
	w.codesSize = w.codes.Finish(rows)
	return w.codesSize + w.strings.Finish()
}

// Layout describes the finished column.
func (w *TextWriter) Layout() Layout {
	return Layout{CodesSize: w.codesSize, Strings: w.strings.n, Distinct: w.Sharing != Never}
}

// Append appends the finished column.
func (w *TextWriter) Append(dst []byte) []byte { return w.strings.Append(w.codes.Append(dst)) }

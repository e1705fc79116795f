package column

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// maxPrefix keeps a form's length within its two bytes.
const maxPrefix = 1 << 10

// texts is strings laid end to end.
type texts struct {
	bytes  []byte
	bounds []uint32 // starts with 0 once there is a string
}

func (t *texts) len() int { return max(len(t.bounds)-1, 0) }

func (t *texts) at(i int) []byte { return t.bytes[t.bounds[i]:t.bounds[i+1]] }

func (t *texts) emptied() texts { return texts{bytes: t.bytes[:0], bounds: t.bounds[:0]} }

func (t *texts) add(text []byte) {
	if len(t.bounds) == 0 {
		t.bounds = append(t.bounds, 0)
	}
	t.bytes = append(t.bytes, text...)
	t.bounds = append(t.bounds, uint32(len(t.bytes)))
}

// A StringsWriter builds a Strings. The zero value is ready.
type StringsWriter struct {
	dir, forms, data []byte
	n                int
	pending          texts
	numbers          []int64
	// Where the last form starts, which the next group can usually share.
	formAt int
}

// Add appends a string and returns its place.
func (w *StringsWriter) Add(text []byte) int {
	w.pending.add(text)
	if w.n++; w.n%GroupSize == 0 {
		w.flush()
	}
	return w.n - 1
}

// Finish encodes the last group, and returns the list's pieces.
func (w *StringsWriter) Finish() [][]byte {
	if w.pending.len() > 0 {
		w.flush()
	}
	return [][]byte{slices.Concat(w.dir, w.forms), w.data}
}

func (w *StringsWriter) reset() {
	*w = StringsWriter{dir: w.dir[:0], data: w.data[:0], pending: w.pending.emptied(), numbers: w.numbers}
}

func (w *StringsWriter) flush() {
	w.pending.bytes = slices.Grow(w.pending.bytes, surveyed) // templates load whole words
	w.data = reserve(w.data, len(w.pending.bytes))
	if !w.writeNumbered() && !w.writeTemplated() && !w.writePatterned() {
		w.writePlain()
	}
	w.pending = w.pending.emptied()
}

// begin writes a group's entry and form. Its data must follow.
func (w *StringsWriter) begin(kind byte, form []byte, width uint, base int64) {
	if !bytes.Equal(form, w.forms[w.formAt:]) {
		w.formAt, w.forms = len(w.forms), append(w.forms, form...)
	}
	w.dir = binary.LittleEndian.AppendUint32(w.dir, uint32(len(w.data)))
	w.dir = binary.LittleEndian.AppendUint32(w.dir, uint32(w.formAt))
	w.dir = append(binary.LittleEndian.AppendUint16(w.dir, uint16(len(form))), kind, 0)
	w.dir = binary.LittleEndian.AppendUint32(w.dir, uint32(width))
	w.dir = binary.LittleEndian.AppendUint64(w.dir, uint64(base))
}

func (w *StringsWriter) writeNumbered() bool {
	prefix := bytes.TrimRight(w.pending.at(0), "0123456789")
	if len(prefix) > maxPrefix {
		return false
	}
	w.numbers = w.numbers[:0]
	for i := range w.pending.len() {
		digits, ok := bytes.CutPrefix(w.pending.at(i), prefix)
		number, isNumber := parseNumber(digits)
		if !ok || !isNumber {
			return false
		}
		w.numbers = append(w.numbers, number)
	}
	low := slices.Min(w.numbers)
	width := widthOf(uint64(slices.Max(w.numbers) - low))
	w.begin(numbered, prefix, width, low)
	w.data = appendPacked(w.data, w.numbers, low, width)
	return true
}

func (w *StringsWriter) writeTemplated() bool {
	t, ok := findTemplate(&w.pending)
	if !ok {
		return false
	}
	n, width := w.pending.len(), t.width()
	w.begin(templated, t, width, 0)
	w.data = t.compress(w.data, w.pending.bytes, n)
	return true
}

func (w *StringsWriter) writePatterned() bool {
	p, numbers, ok := findPattern(&w.pending, w.numbers[:0])
	// A few short strings are smaller as they are.
	if w.numbers = numbers; !ok || len(p) > len(w.pending.bytes)/2 {
		return false
	}
	_, width := p.numbers()
	w.begin(patterned, p, width, 0)
	w.data = p.compress(w.data, numbers, w.pending.len())
	return true
}

func (w *StringsWriter) writePlain() {
	n := w.pending.len()
	prefix := w.pending.at(0)
	prefix = prefix[:min(len(prefix), maxPrefix)]
	for i := 1; i < n && len(prefix) > 0; i++ {
		for text := w.pending.at(i); !bytes.HasPrefix(text, prefix); {
			prefix = prefix[:min(len(prefix)-1, len(text))]
		}
	}
	w.numbers = w.numbers[:0]
	for i, bound := range w.pending.bounds {
		w.numbers = append(w.numbers, int64(bound)-int64(i*len(prefix)))
	}
	width := widthOf(uint64(w.numbers[n]))
	w.begin(plain, prefix, width, 0)
	w.data = appendPacked(w.data, w.numbers, 0, width)
	for i := range n {
		w.data = append(w.data, w.pending.at(i)[len(prefix):]...)
	}
}

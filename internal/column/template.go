package column

import (
	"encoding/binary"
	"slices"
)

// maxTemplate is the longest text that a template describes.
const maxTemplate = 128

// A template describes strings of one length, such as UUIDs, in which most
// places hold a constant or a hex digit. It is the length (1), one of the
// strings, then for each field that varies its start, length and class (1 each).
type template []byte

// The classes of field. A hex field has up to eight digits and a raw field up to
// four bytes, so either is one word of text and at most 32 bits.
const (
	constant = iota
	lowerHex
	upperHex
	raw
)

const (
	ones  = 0x0101010101010101
	highs = 0x80 * ones
)

// load reads a word that may run past the end of b, though not past its capacity.
func load(b []byte, at int) uint64 { return binary.LittleEndian.Uint64(b[at : at+8]) }

// within sets the high bit of each byte of word, which is ASCII, that lies in [low, high].
func within(word uint64, low, high byte) uint64 {
	return (word + uint64(0x80-low)*ones) &^ (word + uint64(0x7f-high)*ones)
}

func findTemplate(t *texts) (template, bool) {
	first := t.at(0)
	if len(first) > maxTemplate {
		return nil, false
	}
	for i, bound := range t.bounds {
		if int(bound) != i*len(first) {
			return nil, false
		}
	}
	form := append(template{byte(len(first))}, first...)
	open := 0 // the last field, while it may grow
	for at := 0; at < len(first); at += surveyed {
		classes := classify(t, at)
		for i, class := range classes[:min(surveyed, len(first)-at)] {
			switch {
			case class == constant:
				open = 0
			case open > 0 && form[open+2] == class && fieldWidth(form[open+1], class) < 32:
				form[open+1]++
			default:
				open = len(form)
				form = append(form, byte(at+i), 1, class)
			}
		}
	}
	return form, true
}

// surveyed is how many places are classified at a time. Texts need that much capacity after them.
const surveyed = 32

// A survey has a byte for each place, which is 0 unless some string there is other
// than the first, other than lower-case hex, or other than upper-case hex.
type survey struct{ varies, notLower, notUpper [surveyed]byte }

func (s *survey) takePlain(t *texts, at int) {
	for i := 0; i < surveyed && at+i < int(t.bounds[1]); i += 8 {
		first := load(t.bytes, at+i)
		var varies uint64
		lower, upper := uint64(highs), uint64(highs)
		for _, start := range t.bounds[:t.len()] {
			word := load(t.bytes, int(start)+at+i)
			varies |= word ^ first
			ascii := word &^ highs
			digit := within(ascii, '0', '9')
			lower &= (digit | within(ascii, 'a', 'f')) &^ word
			upper &= (digit | within(ascii, 'A', 'F')) &^ word
		}
		binary.LittleEndian.PutUint64(s.varies[i:], varies)
		binary.LittleEndian.PutUint64(s.notLower[i:], lower^highs)
		binary.LittleEndian.PutUint64(s.notUpper[i:], upper^highs)
	}
}

// classify finds the narrowest class for each of some places, in strings of one length.
func classify(t *texts, at int) (classes [surveyed]byte) {
	var s survey
	s.take(t, at)
	for i := range classes {
		switch {
		case s.varies[i] == 0:
			classes[i] = constant
		case s.notLower[i] == 0:
			classes[i] = lowerHex
		case s.notUpper[i] == 0:
			classes[i] = upperHex
		default:
			classes[i] = raw
		}
	}
	return classes
}

func fieldWidth(length, class byte) uint {
	if class == raw {
		return 8 * uint(length)
	}
	return 4 * uint(length)
}

func (t template) text() []byte   { return t[1 : 1+int(t[0])] }
func (t template) fields() []byte { return t[1+int(t[0]):] }

// width is the bits that one string takes.
func (t template) width() (width uint) {
	for f := t.fields(); len(f) >= 3; f = f[3:] {
		width += fieldWidth(f[1], f[2])
	}
	return width
}

// A field is one that varies, ready to be encoded many times.
type field struct {
	start int
	width uint
	mask  uint64
	hex   bool
}

func parseField(f []byte) field {
	width := fieldWidth(f[1], f[2])
	return field{start: int(f[0]), width: width, mask: lowBits(width), hex: f[2] != raw}
}

// bits encodes the word of text that starts with the field.
func (f *field) bits(v uint64) uint64 {
	if f.hex {
		v = (v&(0x0f*ones) + (v>>6&ones)*9) & (0x0f * ones)
		v = (v | v>>4) & 0x00ff00ff00ff00ff
		v = (v | v>>8) & 0x0000ffff0000ffff
		v |= v >> 16
	}
	return v & f.mask
}

// compress appends the bits of n strings, which lie end to end with eight bytes to spare.
func (t template) compress(dst, texts []byte, n int) []byte {
	var fields []field
	for f := t.fields(); len(f) >= 3; f = f[3:] {
		fields = append(fields, parseField(f))
	}
	at, size := len(dst), packedSize(n, t.width())
	out := slices.Grow(dst, size+8)[:at+size+8]
	// A field has at most 32 bits, so storing the word every time needs no branch.
	var pending uint64
	var used uint
	for i, length := 0, len(t.text()); i < n; i++ {
		for j := range fields {
			f := &fields[j]
			pending |= f.bits(load(texts, i*length+f.start)) << (used & 7)
			binary.LittleEndian.PutUint64(out[at:at+8], pending)
			used += f.width
			at += int(used / 8)
			pending >>= used & 56
			used &= 7
		}
	}
	return out[:len(dst)+size]
}

// lead returns the first bits that text would have if it fitted the template.
func (t template) lead(text []byte) (lead uint64, width uint, ok bool) {
	if len(text) != len(t.text()) {
		return 0, 0, false
	}
	var padded [maxTemplate + 8]byte
	copy(padded[:], text)
	for f := t.fields(); len(f) >= 3 && width+fieldWidth(f[1], f[2]) <= loadBits; f = f[3:] {
		next := parseField(f)
		lead |= next.bits(load(padded[:], next.start)) << width
		width += next.width
	}
	return lead, width, true
}

// expand appends the string whose bits start at a bit of record.
func (t template) expand(dst, record []byte, bit uint) []byte {
	text := t.text()
	dst = append(slices.Grow(dst, len(text)+8), text...)
	out := dst[len(dst)-len(text):]
	for f := t.fields(); len(f) >= 3; f = f[3:] {
		v := load(record, int(bit/8)) >> (bit % 8)
		bit += fieldWidth(f[1], f[2])
		if f[2] != raw {
			v = spellHex(uint32(v), f[2])
		}
		// Fields come in order, so what follows this one is still the template's.
		at, mask := int(f[0]), lowBits(8*uint(f[1]))
		binary.LittleEndian.PutUint64(out[at:at+8], v&mask|load(text, at)&^mask)
	}
	return dst
}

// expandAll is expand for so many neighbours, a field at a time.
func (t template) expandAll(dst, records []byte, bit uint, count int) []byte {
	length, stride := len(t.text()), t.width()
	dst = slices.Grow(dst, count*length+8)
	out := append(dst[len(dst):], t.text()...)
	for len(out) < count*length {
		out = append(out, out[:min(len(out), count*length-len(out))]...)
	}
	for f := t.fields(); len(f) >= 3; f = f[3:] {
		at, from, class, mask := int(f[0]), bit, f[2], lowBits(8*uint(f[1]))
		for range count {
			v := load(records, int(from/8)) >> (from % 8)
			if class != raw {
				v = spellHex(uint32(v), class)
			}
			binary.LittleEndian.PutUint64(out[at:at+8], v&mask|load(out, at)&^mask)
			at, from = at+length, from+stride
		}
		bit += fieldWidth(f[1], f[2])
	}
	return dst[:len(dst)+count*length]
}

func spellHex(digits uint32, class byte) uint64 {
	v := uint64(digits)
	v = (v | v<<16) & 0x0000ffff0000ffff
	v = (v | v<<8) & 0x00ff00ff00ff00ff
	v = (v | v<<4) & (0x0f * ones)
	gap := uint64('a' - '9' - 1)
	if class == upperHex {
		gap = 'A' - '9' - 1
	}
	return v + '0'*ones + ((v+6*ones)>>4&ones)*gap
}

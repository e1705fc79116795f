package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// A pattern describes strings such as "till-7/receipt-1042", which differ only in
// numbers of any length. It is a list of pieces. Each is the length (1) of some
// constant text, that text, and then a number's fewest digits (1), width (1) and
// base (8). The last piece has only the text.
//
// A number's digits are read as hexadecimal, so that hashes fit too and spelling
// one needs no division.
type pattern []byte

const (
	maxPattern = math.MaxUint8 // bytes of text
	maxDigits  = 16
	numberSize = 10
)

// A piece is some constant text and the number after it, while a pattern is being found.
type piece struct {
	text      []byte
	low, high uint64
	// The fewest digits of any number, and the most of any that starts with a zero.
	fewest, padded int
}

// digitValues gives a lower-case hex digit's value, and 16 or more for any other byte.
var digitValues = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(bytes.IndexByte([]byte("0123456789abcdef"), byte(c)))
	}
	return values
}()

// cutNumber reads the digits that text starts with. The number is good only if there are at most maxDigits.
func cutNumber(text []byte) (number uint64, digits int) {
	for ; digits < len(text) && digitValues[text[digits]] < 16; digits++ {
		number = number<<4 | uint64(digitValues[text[digits]])
	}
	return number, digits
}

func isLetter(c byte) bool { return (c|' ')-'a' < 26 }

// splitPieces takes for a number each run of digits that has a decimal one. Hex
// letters at the end of a word, as in "node7", stay with the word.
func splitPieces(text []byte) (pieces []piece, last []byte) {
	start := 0
	for at := 0; at < len(text); at++ {
		if at > 0 && isLetter(text[at-1]) && isLetter(text[at]) {
			continue
		}
		_, digits := cutNumber(text[at:])
		if bytes.ContainsAny(text[at:at+digits], "0123456789") {
			pieces = append(pieces, piece{text: text[start:at], low: math.MaxUint64, fewest: maxDigits})
			start = at + digits
			at = start
		}
	}
	return pieces, text[start:]
}

// findPattern also appends the strings' numbers, in order.
func findPattern(t *texts, numbers []int64) (_ pattern, _ []int64, ok bool) {
	if len(t.at(0)) > maxPattern {
		return nil, numbers, false
	}
	pieces, last := splitPieces(t.at(0))
	for i := range t.len() {
		text := t.at(i)
		for j := range pieces {
			p := &pieces[j]
			if text, ok = bytes.CutPrefix(text, p.text); !ok {
				return nil, numbers, false
			}
			number, digits := cutNumber(text)
			if digits == 0 || digits > maxDigits {
				return nil, numbers, false
			}
			if text[0] == '0' {
				p.padded = max(p.padded, digits)
			}
			p.low, p.high, p.fewest = min(p.low, number), max(p.high, number), min(p.fewest, digits)
			numbers, text = append(numbers, int64(number)), text[digits:]
		}
		if !bytes.Equal(text, last) {
			return nil, numbers, false
		}
	}
	var form pattern
	for _, p := range pieces {
		if p.padded > p.fewest {
			return nil, numbers, false
		}
		form = append(append(form, byte(len(p.text))), p.text...)
		form = binary.LittleEndian.AppendUint64(append(form, byte(p.fewest), byte(bits.Len64(p.high-p.low))), p.low)
	}
	return append(append(form, byte(len(last))), last...), numbers, true
}

// A numberForm is how one of a pattern's numbers is stored.
type numberForm []byte

func (n numberForm) fewest() int  { return int(n[0]) }
func (n numberForm) width() uint  { return uint(n[1]) }
func (n numberForm) base() uint64 { return binary.LittleEndian.Uint64(n[2:]) }

// next splits off the first piece. The last has no number.
func (p pattern) next() (text []byte, n numberForm, rest pattern) {
	end := 1 + int(p[0])
	if end == len(p) {
		return p[1:], nil, nil
	}
	return p[1:end], numberForm(p[end : end+numberSize]), p[end+numberSize:]
}

// numbers lists the numbers' forms, and adds up the bits that one string takes.
func (p pattern) numbers() (forms []numberForm, width uint) {
	for _, n, rest := p.next(); n != nil; _, n, rest = rest.next() {
		forms, width = append(forms, n), width+n.width()
	}
	return forms, width
}

// compress appends the bits of the strings that have the numbers.
func (p pattern) compress(dst []byte, numbers []int64, count int) []byte {
	forms, width := p.numbers()
	w := newBitWriter(dst, packedSize(count, width))
	for i := range count {
		for j, n := range forms {
			w.write(uint64(numbers[i*len(forms)+j])-n.base(), n.width())
		}
	}
	return w.finish()
}

// lead returns the first bits that text would have if it fitted the pattern.
func (p pattern) lead(text []byte) (lead uint64, width uint, ok bool) {
	for constant, n, rest := p.next(); n != nil && width < loadBits; constant, n, rest = rest.next() {
		if text, ok = bytes.CutPrefix(text, constant); !ok {
			return 0, 0, false
		}
		number, digits := cutNumber(text)
		if number -= n.base(); number > lowBits(n.width()) {
			return 0, 0, false
		}
		lead, width, text = lead|number<<width, width+n.width(), text[digits:]
	}
	width = min(width, loadBits)
	return lead & lowBits(width), width, true
}

// expand appends the string whose bits start at a bit of record.
func (p pattern) expand(dst, record []byte, bit uint) []byte {
	for {
		text, n, rest := p.next()
		if dst = append(dst, text...); n == nil {
			return dst
		}
		v := load(record, int(bit/8)) >> (bit % 8)
		if n.width() > loadBits {
			v = v&lowBits(32) | load(record, int(bit/8)+4)>>(bit%8)<<32
		}
		dst = appendDigits(dst, v&lowBits(n.width())+n.base(), n.fewest())
		p, bit = rest, bit+n.width()
	}
}

func appendDigits(dst []byte, number uint64, fewest int) []byte {
	digits := max(fewest, (bits.Len64(number)+3)/4)
	number <<= 4 * uint(maxDigits-digits)
	out := slices.Grow(dst, maxDigits)[:len(dst)+maxDigits]
	binary.BigEndian.PutUint64(out[len(dst):], spellHex(uint32(number>>32), lowerHex))
	if digits > 8 {
		binary.BigEndian.PutUint64(out[len(dst)+8:], spellHex(uint32(number), lowerHex))
	}
	return out[:len(dst)+digits]
}

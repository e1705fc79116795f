// Package doc is the binary form of an event's data: JSON that has been checked
// once and can be walked without parsing.
//
// A value is a tag byte and a payload. An object's payload is a run of members,
// each a key (uvarint length, bytes) and a value. Readers trust the bytes: they
// come from this package's writers, under a checksum.
package doc

import (
	"encoding/binary"

	"github.com/daybook/daybook/internal/value"
)

// MaxDepth is how deep an event may nest.
const MaxDepth = 64

// A Tag is the first byte of a value.
type Tag byte

// The tags, with their payloads.
const (
	Null    Tag = iota // none
	False              // none
	True               // none
	Integer            // varint
	Decimal            // varint mantissa, varint exponent; normalized, and the exponent is not 0
	Big                // uvarint length, the canonical text of a number that the two above cannot hold
	Text               // uvarint length, UTF-8
	Array              // uint32 length, values
	Nested             // uint32 length, members
)

// A Value is one encoded value, with its tag.
type Value []byte

// An Object is the members of an object, in the writer's order, with no key twice.
type Object []byte

// Items is the values of an array.
type Items []byte

// Next splits off the first member. The object must not be empty.
func (o Object) Next() (key []byte, v Value, rest Object) {
	key, after := Sized(o)
	n := size(after)
	return key, Value(after[:n:n]), after[n:]
}

// Next splits off the first value. The array must not be empty.
func (a Items) Next() (v Value, rest Items) {
	n := size(a)
	return Value(a[:n:n]), a[n:]
}

// Sized splits b after a uvarint length and that many bytes.
func Sized(b []byte) (content, rest []byte) {
	// Unlike binary.Uvarint, this is small enough to be inlined.
	n, at := int(b[0]&0x7f), 1
	for ; b[at-1] >= 0x80; at++ {
		n |= int(b[at]&0x7f) << (7 * uint(at) & 63)
	}
	return b[at : at+n], b[at+n:]
}

func size(b []byte) int {
	switch Tag(b[0]) {
	case Integer:
		return skipVarint(b, 1)
	case Decimal:
		return skipVarint(b, skipVarint(b, 1))
	case Big, Text:
		_, rest := Sized(b[1:])
		return len(b) - len(rest)
	case Array, Nested:
		return 5 + int(binary.LittleEndian.Uint32(b[1:]))
	default:
		return 1
	}
}

func skipVarint(b []byte, at int) int {
	for b[at] >= 0x80 {
		at++
	}
	return at + 1
}

// Tag tells what the value is.
func (v Value) Tag() Tag { return Tag(v[0]) }

// Decimal returns an Integer or Decimal as mant × 10^exp.
func (v Value) Decimal() (mant int64, exp int) {
	mant, exp, _ = CutDecimal(v)
	return mant, exp
}

// CutDecimal reads the Integer or Decimal that b starts with.
func CutDecimal(b []byte) (mant int64, exp int, rest []byte) {
	mant, at := varint(b, 1)
	if Tag(b[0]) == Integer {
		return mant, 0, b[at:]
	}
	e, at := varint(b, at)
	return mant, int(e), b[at:]
}

func varint(b []byte, at int) (n int64, end int) {
	var u uint64
	for shift := uint(0); ; shift += 7 {
		u |= uint64(b[at]&0x7f) << (shift & 63)
		if at++; b[at-1] < 0x80 {
			return int64(u>>1) ^ -int64(u&1), at
		}
	}
}

// Text returns the bytes of a Text or Big.
func (v Value) Text() []byte {
	text, _ := Sized(v[1:])
	return text
}

// Object returns the members of a Nested.
func (v Value) Object() Object { return Object(v[5:]) }

// Items returns the values of an Array.
func (v Value) Items() Items { return Items(v[5:]) }

// Scalar returns v as filters see it. Null and arrays have no value of their
// own. Text borrows v's bytes.
func (v Value) Scalar() value.Value {
	switch v.Tag() {
	case False, True:
		return value.Boolean(v.Tag() == True)
	case Integer, Decimal:
		return value.Decimal(v.Decimal())
	case Big:
		number, _ := value.ParseNumber(v.Text())
		return number
	case Text:
		return value.Borrow(v.Text())
	case Nested:
		return value.AnObject()
	default:
		return value.Value{}
	}
}

// Package value holds Daybook's typed values, their exact arithmetic and the
// one comparison that scans, sidecars and guards share.
package value

import (
	"strings"
	"unsafe"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds. An array is not a value: a path has the values inside it.
const (
	None Kind = iota
	Bool
	Number
	Text
	Object
	Time
)

// String names the kind for people.
func (k Kind) String() string {
	return [...]string{"none", "boolean", "number", "text", "object", "time"}[k]
}

// Value is one typed value; the zero Value is None. Numbers are exact and held
// in one canonical form, so two equal numbers are also == in Go.
type Value struct {
	// Four fields at most, or the compiler stops keeping a Value in registers.
	text string // a text, or the canonical spelling of a big number
	mant int64  // a mantissa, Unix nanoseconds, or 1 for true
	exp  int16
	kind Kind
}

// Int returns the number n.
func Int(n int64) Value { return Value{kind: Number, mant: n} }

// Boolean returns true or false as a Value.
func Boolean(b bool) Value {
	if b {
		return Value{kind: Bool, mant: 1}
	}
	return Value{kind: Bool}
}

// String returns the text s.
func String(s string) Value { return Value{kind: Text, text: s} }

// Borrow returns the text b without copying it. The Value is valid only while
// b is unchanged; Clone makes one to keep.
func Borrow(b []byte) Value { return Value{kind: Text, text: viewString(b)} }

// Instant returns a point in time.
func Instant(unixNanos int64) Value { return Value{kind: Time, mant: unixNanos} }

// AnObject returns the value that stands for any JSON object. It equals nothing.
func AnObject() Value { return Value{kind: Object} }

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// Decimal returns a number as a normalized mant × 10^exp, with exp within
// int16. It is not ok for a big number or another kind.
func (v Value) Decimal() (mant int64, exp int, ok bool) {
	return v.mant, int(v.exp), v.isDecimal()
}

func (v Value) isDecimal() bool { return v.kind == Number && v.text == "" }

// Text returns a text itself, "" for None, and any other value as its JSON
// spells it, without quotes.
func (v Value) Text() string {
	if v.kind == Text {
		return v.text
	}
	return v.spelling()
}

func (v Value) spelling() string {
	if v.kind == None {
		return ""
	}
	return strings.Trim(string(v.AppendJSON(nil)), `"`)
}

// Bool reports whether v is the boolean true.
func (v Value) Bool() bool { return v.kind == Bool && v.mant != 0 }

// Nanos returns a Time in Unix nanoseconds.
func (v Value) Nanos() int64 { return v.mant }

// AsNumber returns a number, or the number that a text looks like.
func (v Value) AsNumber() (Value, bool) {
	if v.kind == Number {
		return v, true
	}
	return parseNumber(v.text)
}

// Clone returns a Value that shares no memory with borrowed bytes.
func (v Value) Clone() Value {
	if v.kind == Text {
		v.text = strings.Clone(v.text)
	}
	return v
}

func viewString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Package id encodes, decodes and mints branded ids.
//
// An id is 14 bytes: a brand of three capital letters, then a 63-bit integer in
// 11 base-62 digits. The integer is ms<<22 | node<<12 | seq, with ms counted
// from the start of 2024 in UTC. So within a brand, ids sort as text, as
// integers and by the time of minting in the same order.
package id

import (
	"errors"
	"fmt"
	"math"
	"time"
)

const (
	// Len is the length of an id's text.
	Len = brandLen + digitCount
	// MaxNode is the highest node number.
	MaxNode = 1<<nodeBits - 1

	digitCount = 11
	digits     = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	base       = uint64(len(digits))

	seqBits   = 12
	nodeBits  = 10
	timeShift = seqBits + nodeBits
	maxSeq    = 1<<seqBits - 1
	maxMilli  = math.MaxInt64 >> timeShift

	epochMilli = 1704067200000
)

// ErrInvalid is wrapped by the error for text that is not an id or a brand.
var ErrInvalid = errors.New("invalid")

// An ID names one record. IDs compare with ==, and those of one brand are
// ordered by N. The zero ID means "no id".
type ID struct {
	Brand Brand
	N     int64 // never negative
}

// Parse decodes an id. It allocates only for an error.
func Parse(s string) (ID, error) {
	if len(s) != Len {
		return ID{}, invalid("id", s, fmt.Sprintf("it has %d bytes, and an id has %d", len(s), Len))
	}
	brand := Brand{s[0], s[1], s[2]}
	if !brand.valid() {
		return ID{}, invalid("id", s, "it must start with three letters from A to Z")
	}
	var n uint64
	for i := brandLen; i < Len; i++ {
		digit, ok := digitValue(s[i])
		if !ok {
			return ID{}, invalid("id", s, fmt.Sprintf("byte %d is not one of 0-9, A-Z and a-z", i+1))
		}
		if i == Len-1 && n > (math.MaxInt64-digit)/base {
			return ID{}, invalid("id", s, "its number does not fit in 63 bits")
		}
		n = n*base + digit
	}
	return ID{brand, int64(n)}, nil
}

func digitValue(c byte) (uint64, bool) {
	switch {
	case '0' <= c && c <= '9':
		return uint64(c - '0'), true
	case 'A' <= c && c <= 'Z':
		return uint64(c-'A') + 10, true
	case 'a' <= c && c <= 'z':
		return uint64(c-'a') + 36, true
	}
	return 0, false
}

// invalid quotes a copy of the text's start, so that a message stays short and
// a caller's conversion from bytes stays off the heap.
func invalid(kind, text, why string) error {
	shown := []byte(text[:min(len(text), 40)])
	return fmt.Errorf("%w %s %q: %s", ErrInvalid, kind, shown, why)
}

// Floor returns the lowest id of t's millisecond. An instant before or after
// the range of ids gives the lowest or the highest id.
func Floor(b Brand, t time.Time) ID {
	ms := sinceEpoch(t)
	if ms > maxMilli {
		return ID{b, math.MaxInt64}
	}
	return ID{b, ms << timeShift}
}

// sinceEpoch is 0 for an instant before the range and over maxMilli for one after it.
func sinceEpoch(t time.Time) int64 {
	// Seconds come first because UnixMilli overflows for far instants.
	switch sec := t.Unix(); {
	case sec < epochMilli/1000:
		return 0
	case sec > (epochMilli+maxMilli)/1000:
		return maxMilli + 1
	}
	return t.UnixMilli() - epochMilli
}

// UnixMilli returns the instant inside an id's integer, in Unix milliseconds.
func UnixMilli(n int64) int64 { return n>>timeShift + epochMilli }

// IsZero reports whether id is "no id".
func (id ID) IsZero() bool { return id == ID{} }

// Time returns the instant inside the id, in UTC.
func (id ID) Time() time.Time { return time.UnixMilli(UnixMilli(id.N)).UTC() }

// Node returns the number of the store that minted the id.
func (id ID) Node() int { return int(id.N >> seqBits & MaxNode) }

// Seq returns the id's place among its node's ids of that millisecond.
func (id ID) Seq() int { return int(id.N & maxSeq) }

// String returns the id's text, or "" for the zero ID.
func (id ID) String() string {
	if id.IsZero() {
		return ""
	}
	text := id.encode()
	return string(text[:])
}

// AppendText appends the id's text, or nothing for the zero ID. It refuses an
// ID that Parse could not have returned.
func (id ID) AppendText(dst []byte) ([]byte, error) {
	if id.IsZero() {
		return dst, nil
	}
	if !id.Brand.valid() || id.N < 0 {
		return dst, fmt.Errorf("%w id: brand %q with number %d", ErrInvalid, id.Brand.String(), id.N)
	}
	text := id.encode()
	return append(dst, text[:]...), nil
}

func (id ID) encode() (text [Len]byte) {
	copy(text[:], id.Brand[:])
	// Two short chains of divisions run side by side.
	const half, split, small = digitCount / 2, base * base * base * base * base, uint32(base)
	upper := uint64(id.N) / split
	high, low := uint32(upper%split), uint32(uint64(id.N)%split)
	text[brandLen] = digits[upper/split%base]
	for i := Len - 1; i >= Len-half; i-- {
		text[i-half], text[i] = digits[high%small], digits[low%small]
		high, low = high/small, low/small
	}
	return text
}

// MarshalText implements [encoding.TextMarshaler], as [ID.AppendText] does.
func (id ID) MarshalText() ([]byte, error) { return id.AppendText(make([]byte, 0, Len)) }

// UnmarshalText implements [encoding.TextUnmarshaler]. Empty text is the zero ID.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*id = ID{}
		return nil
	}
	parsed, err := Parse(string(text))
	if err == nil {
		*id = parsed
	}
	return err
}

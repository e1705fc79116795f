package value

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/daybook/daybook/internal/calendar"
)

// A number is written plainly while that takes no more zeros than these.
const (
	trailingZeros = "00000000000000000000"
	leadingZeros  = "000000000"
)

// AppendJSON appends v as JSON. None is null, and a Time is RFC 3339 in UTC.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.kind {
	case Bool:
		return strconv.AppendBool(dst, v.Bool())
	case Number:
		if v.text != "" {
			return append(dst, v.text...)
		}
		return AppendDecimal(dst, v.mant, int(v.exp))
	case Text:
		return appendQuoted(dst, v.text)
	case Object:
		return append(dst, "{}"...)
	case Time:
		return append(calendar.AppendRFC3339(append(dst, '"'), v.mant), '"')
	default:
		return append(dst, "null"...)
	}
}

// AppendDecimal appends mant × 10^exp, normalized or not, as a JSON number.
func AppendDecimal(dst []byte, mant int64, exp int) []byte {
	if mant < 0 {
		dst = append(dst, '-')
	}
	if n := magnitude(mant); n < 1e8 && uint(-exp) < 8 {
		return appendShort(dst, n, uint(-exp))
	}
	mant, exp = Normalize(mant, exp)
	n := magnitude(mant)
	if n >= 1e8 && uint(-exp) <= 9+uint(len(leadingZeros)) {
		return appendLong(dst, n, -exp)
	}
	var digits [20]byte
	return appendScaled(dst, strconv.AppendUint(digits[:0], n, 10), exp)
}

// appendScaled appends digits × 10^exp.
func appendScaled(dst, digits []byte, exp int) []byte {
	point := len(digits) + exp
	switch {
	case exp >= 0 && exp <= len(trailingZeros):
		return append(append(dst, digits...), trailingZeros[:exp]...)
	case exp < 0 && point > 0:
		dst = append(append(dst, digits[:point]...), '.')
		return append(dst, digits[point:]...)
	case exp < 0 && -point <= len(leadingZeros):
		dst = append(append(dst, "0."...), leadingZeros[:-point]...)
		return append(dst, digits...)
	}
	return strconv.AppendInt(appendSignificand(dst, digits), int64(point-1), 10)
}

// appendSignificand appends "d.ddde".
func appendSignificand(dst, digits []byte) []byte {
	dst = append(dst, digits[0])
	if rest := bytes.TrimRight(digits[1:], "0"); len(rest) > 0 {
		dst = append(append(dst, '.'), rest...)
	}
	return append(dst, 'e')
}

// AppendQuoted appends text as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendQuoted(dst, text []byte) []byte { return appendQuoted(dst, viewString(text)) }

func appendQuoted(dst []byte, text string) []byte {
	if !isPlain(text) {
		dst, _ = jsontext.AppendQuote(dst, text) // the error only reports the replacement
		return dst
	}
	return append(append(append(dst, '"'), text...), '"')
}

// isPlain reports whether text is ASCII that needs no escape, looking at eight
// bytes at a time.
func isPlain(text string) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; len(text) >= 8; text = text[8:] {
		w := uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
			uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
		if (w|(w-ones*' ')|((w^ones*'"')-ones)|((w^ones*'\\')-ones))&highs != 0 {
			return false
		}
	}
	for i := range len(text) {
		if c := text[i]; c < ' ' || c >= 0x80 || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

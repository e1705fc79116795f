package doc

import (
	"encoding/binary"

	"github.com/daybook/daybook/internal/value"
)

// AppendSized appends a uvarint length and the bytes. It also starts a member, with its key.
func AppendSized[T string | []byte](dst []byte, content T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(content))), content...)
}

// AppendText appends a Text, which must be valid UTF-8.
func AppendText[T string | []byte](dst []byte, text T) []byte {
	return AppendSized(append(dst, byte(Text)), text)
}

// AppendBool appends True or False.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, byte(True))
	}
	return append(dst, byte(False))
}

// AppendDecimal appends the number mant × 10^exp. Equal numbers give equal bytes.
func AppendDecimal(dst []byte, mant int64, exp int) []byte {
	if exp != 0 {
		mant, exp = value.Normalize(mant, exp)
	}
	if exp == 0 {
		return binary.AppendVarint(append(dst, byte(Integer)), mant)
	}
	return binary.AppendVarint(binary.AppendVarint(append(dst, byte(Decimal)), mant), int64(exp))
}

// AppendNumber appends a value of kind Number.
func AppendNumber(dst []byte, number value.Value) []byte {
	if mant, exp, ok := number.Decimal(); ok {
		return AppendDecimal(dst, mant, exp)
	}
	return AppendSized(append(dst, byte(Big)), number.AppendJSON(nil))
}

// Open starts an Array or Nested. Append its content, then pass start to Close.
func Open(dst []byte, tag Tag) (out []byte, start int) {
	out = append(dst, byte(tag), 0, 0, 0, 0)
	return out, len(out)
}

// Close ends what Open started.
func Close(dst []byte, start int) {
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
}

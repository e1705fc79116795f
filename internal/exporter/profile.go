package exporter

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/cockroachdb/apd/v3"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/flat"
	"github.com/daybook/daybook/internal/value"
)

// The most digits that Parquet readers take in a decimal of 8 and of 16 bytes.
const (
	narrowDigits = 18
	wideDigits   = 38
)

// A profile is what must be known of a path's values to give them a type.
type profile struct {
	kinds [flat.Nested + 1]bool
	// notNumeric is set by a value that no decimal column would give back.
	notNumeric bool
	notInt64   bool
	// The most digits before and after the point.
	whole, scale int
}

func (p *profile) observe(kind flat.Kind, text []byte) {
	if kind == flat.Null {
		return
	}
	p.kinds[kind] = true
	if p.notNumeric {
		return
	}
	number, ok := value.ParseNumber(text)
	if ok && kind == flat.Text {
		// "503" may join the numbers, as it does in a filter; "1.10" would lose its spelling.
		var spelling [32]byte
		ok = bytes.Equal(number.AppendJSON(spelling[:0]), text)
	}
	if !ok {
		p.notNumeric = true
		return
	}
	if mant, exp, small := number.Decimal(); small {
		p.observeDecimal(mant, exp)
		return
	}
	decimal, _, err := apd.NewFromString(number.Text())
	if p.notInt64, p.notNumeric = true, err != nil; err == nil {
		p.widen(int(decimal.NumDigits())+int(decimal.Exponent), -int(decimal.Exponent))
	}
}

func (p *profile) observeDecimal(mant int64, exp int) {
	mant, exp = value.Normalize(mant, exp)
	p.notInt64 = p.notInt64 || exp != 0
	// Most numbers are no longer than one before them.
	digits := min(max(p.whole-exp, 1), len(column.Pow10))
	for digits < len(column.Pow10) && (mant >= column.Pow10[digits] || mant <= -column.Pow10[digits]) {
		digits++
	}
	p.widen(digits+exp, -exp)
}

func (p *profile) widen(whole, scale int) {
	p.whole, p.scale = max(p.whole, whole), max(p.scale, scale)
	p.notNumeric = p.notNumeric || p.whole+p.scale > wideDigits
}

func (p *profile) merge(other *profile) {
	for kind, seen := range other.kinds {
		p.kinds[kind] = p.kinds[kind] || seen
	}
	p.notNumeric, p.notInt64 = p.notNumeric || other.notNumeric, p.notInt64 || other.notInt64
	p.widen(other.whole, other.scale)
}

// A columnType is the narrowest type that holds every value of a path exactly.
type columnType uint8

const (
	textColumn columnType = iota
	booleanColumn
	integerColumn
	narrowDecimalColumn
	wideDecimalColumn
	jsonColumn
)

func (p *profile) columnType() columnType {
	only := func(kind flat.Kind) bool {
		var kinds [len(p.kinds)]bool
		kinds[kind] = true
		return p.kinds == kinds
	}
	switch {
	case only(flat.Bool):
		return booleanColumn
	case only(flat.Nested):
		return jsonColumn
	case p.notNumeric || !p.kinds[flat.Number]:
		return textColumn
	case !p.notInt64:
		return integerColumn
	case p.whole+p.scale <= narrowDigits:
		return narrowDecimalColumn
	}
	return wideDecimalColumn
}

// narrowUnits returns a number of a narrow column in units of 10^-scale.
func narrowUnits(number value.Value, scale int) int64 {
	mant, exp, _ := number.Decimal()
	units, _ := value.Normalize(mant, exp+scale)
	return units
}

// appendWideUnits appends a number of a wide column in units of 10^-scale, as 16
// bytes of big-endian two's complement.
func appendWideUnits(dst []byte, number value.Value, scale int) []byte {
	var high, low uint64
	timesTenPlus := func(digit uint64) {
		over, product := bits.Mul64(low, 10)
		var carry uint64
		low, carry = bits.Add64(product, digit, 0)
		high = 10*high + over + carry
	}
	mant, exp, small := number.Decimal()
	negative := mant < 0
	if low = uint64(max(mant, -mant)); !small {
		decimal, _, _ := apd.NewFromString(number.Text()) // the survey has read it
		low, exp, negative = 0, int(decimal.Exponent), decimal.Negative
		for _, digit := range decimal.Coeff.String() {
			timesTenPlus(uint64(digit - '0'))
		}
	}
	for range exp + scale {
		timesTenPlus(0)
	}
	if negative {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high = -high - borrow
	}
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, high), low)
}

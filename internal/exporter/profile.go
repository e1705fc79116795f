package exporter

import (
	"bytes"
	"math/big"

	"github.com/cockroachdb/apd/v3"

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
	var decimal apd.Decimal
	if mant, exp, small := number.Decimal(); small {
		decimal.SetFinite(mant, int32(exp))
		p.notInt64 = p.notInt64 || exp != 0
	} else {
		p.notInt64 = true
		if _, _, err := decimal.SetString(number.Text()); err != nil {
			p.notNumeric = true
			return
		}
	}
	p.whole = max(p.whole, int(decimal.NumDigits())+int(decimal.Exponent))
	p.scale = max(p.scale, -int(decimal.Exponent))
	p.notNumeric = p.whole+p.scale > wideDigits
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

// narrowUnits returns a number in units of 10^-scale, if that is a whole int64.
func narrowUnits(text []byte, scale int) (int64, bool) {
	number, _ := value.ParseNumber(text)
	mant, exp, ok := number.Decimal()
	if !ok {
		return 0, false
	}
	units, exp := value.Normalize(mant, exp+scale)
	return units, exp == 0
}

// wideUnits returns a number in units of 10^-scale, as 16 bytes of big-endian
// two's complement, if that is whole and fits.
func wideUnits(text []byte, scale int) (encoded [16]byte, ok bool) {
	var number big.Rat
	if _, ok := number.SetString(string(text)); !ok {
		return encoded, false
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	number.Mul(&number, new(big.Rat).SetInt(power))
	units := number.Num()
	if !number.IsInt() || units.BitLen() > 127 {
		return encoded, false
	}
	if units.Sign() < 0 {
		units.Add(units, new(big.Int).Lsh(big.NewInt(1), 128))
	}
	units.FillBytes(encoded[:])
	return encoded, true
}

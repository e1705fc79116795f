package value

import (
	"math"
	"math/bits"

	"github.com/cockroachdb/apd/v3"
)

// Arithmetic is exact up to this many significant digits, on numbers whose
// exponent is within maxExponent. The bounds keep one operation cheap.
const (
	precision   = 1000
	maxExponent = 10_000
)

// Add returns a + b. Like Sub and Mul it counts text that looks like a number
// as that number, and gives None for any other operand, or for one too large or
// too small to compute with.
func Add(a, b Value) Value {
	a, _ = a.AsNumber()
	b, _ = b.AsNumber()
	if x, y, exp, ok := align(a, b); ok {
		if sum := x + y; (sum > x) == (y > 0) {
			return Decimal(sum, exp)
		}
	}
	return compute((*apd.Context).Add, a, b)
}

// Sub returns a - b.
func Sub(a, b Value) Value {
	a, _ = a.AsNumber()
	b, _ = b.AsNumber()
	if x, y, exp, ok := align(a, b); ok {
		if difference := x - y; (difference < x) == (y > 0) {
			return Decimal(difference, exp)
		}
	}
	return compute((*apd.Context).Sub, a, b)
}

// Mul returns a × b.
func Mul(a, b Value) Value {
	a, _ = a.AsNumber()
	b, _ = b.AsNumber()
	if a.isDecimal() && b.isDecimal() {
		if product, ok := multiply(a.mant, b.mant); ok {
			return Decimal(product, int(a.exp)+int(b.exp))
		}
	}
	return compute((*apd.Context).Mul, a, b)
}

// align returns the mantissas of two numbers at one exponent, if int64 holds them.
func align(a, b Value) (x, y int64, exp int, ok bool) {
	switch {
	case !a.isDecimal() || !b.isDecimal():
		return 0, 0, 0, false
	case a.exp > b.exp:
		x, ok = scaleUp(a.mant, int(a.exp)-int(b.exp))
		return x, b.mant, int(b.exp), ok
	}
	y, ok = scaleUp(b.mant, int(b.exp)-int(a.exp))
	return a.mant, y, int(a.exp), ok
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

func multiply(a, b int64) (int64, bool) {
	high, low := bits.Mul64(magnitude(a), magnitude(b))
	return a * b, high == 0 && low <= math.MaxInt64
}

type operation func(c *apd.Context, result, x, y *apd.Decimal) (apd.Condition, error)

func compute(op operation, a, b Value) Value {
	if a.kind != Number || b.kind != Number {
		return Value{}
	}
	var x, y, result apd.Decimal
	if !a.widen(&x) || !b.widen(&y) {
		return Value{}
	}
	if _, err := op(apd.BaseContext.WithPrecision(precision), &result, &x, &y); err != nil {
		return Value{}
	}
	v, _ := parseNumber(result.Text('e'))
	return v
}

// widen sets d to the number v, if it is within the bounds of arithmetic.
func (v Value) widen(d *apd.Decimal) bool {
	exp := int(v.exp)
	if v.text == "" {
		d.SetInt64(v.mant)
	} else {
		s := v.scientific()
		s.digits = s.digits[:min(len(s.digits), precision)]
		var ok bool
		if exp, ok = s.exponent(); !ok {
			return false
		}
		d.Coeff.SetString(s.digits, 10)
		d.Negative = s.negative
	}
	d.Exponent = int32(exp)
	return -maxExponent <= exp && exp <= maxExponent
}

package value

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// scientific is the slow form that holds any number: d.ddd × 10^power. Every
// operation on it is linear in its text, whatever the exponent.
type scientific struct {
	negative bool
	digits   string // no leading or trailing zeros; empty for zero
	power    string // a canonical integer of any length
}

func (n *numeral) scientific() scientific {
	digits := strings.TrimLeft(n.whole+n.fraction, "0")
	power := addToInteger(n.exponent, int64(len(digits)-len(n.fraction)-1))
	return scientific{n.negative, strings.TrimRight(digits, "0"), power}
}

func (v Value) scientific() scientific {
	var n numeral
	n.scan(string(v.AppendJSON(nil)))
	return n.scientific()
}

// exponent returns exp in digits × 10^exp, if it is of a size to compute with.
func (s scientific) exponent() (int, bool) {
	power, err := strconv.ParseInt(s.power, 10, 32)
	return int(power) - len(s.digits) + 1, err == nil
}

func (s scientific) value() Value {
	if s.digits == "" {
		return Int(0)
	}
	sign := ""
	if s.negative {
		sign = "-"
	}
	exp, ok := s.exponent()
	if !ok {
		text := append(appendSignificand([]byte(sign), []byte(s.digits)), s.power...)
		return Value{kind: Number, text: string(text)}
	}
	if len(s.digits) <= maxPower+1 {
		if mant, err := strconv.ParseInt(sign+s.digits, 10, 64); err == nil {
			return Decimal(mant, exp)
		}
	}
	return Value{kind: Number, text: string(appendScaled([]byte(sign), []byte(s.digits), exp))}
}

func (s scientific) sign() int {
	switch {
	case s.digits == "":
		return 0
	case s.negative:
		return -1
	}
	return 1
}

func (s scientific) compare(t scientific) int {
	if s.sign() != t.sign() {
		return cmp.Compare(s.sign(), t.sign())
	}
	return s.sign() * cmp.Or(compareIntegers(s.power, t.power), strings.Compare(s.digits, t.digits))
}

// compareIntegers orders two canonical integers of any length.
func compareIntegers(a, b string) int {
	magnitude := cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	switch {
	case a[0] == '-' && b[0] == '-':
		return -magnitude
	case a[0] == '-':
		return -1
	case b[0] == '-':
		return 1
	}
	return magnitude
}

// addToInteger adds a small delta to an integer of any length, and returns the
// canonical result.
func addToInteger(integer string, delta int64) string {
	sign, direction := "", int64(1)
	if strings.HasPrefix(integer, "-") {
		sign, direction = "-", -1
	}
	digits := strings.TrimLeft(integer, "+-0")
	if len(digits) <= maxPower {
		return strconv.FormatInt(direction*appendDigits(0, digits)+delta, 10)
	}
	high := []byte("0" + digits[:len(digits)-maxPower])
	low := appendDigits(0, digits[len(digits)-maxPower:]) + direction*delta
	const base = 1e18
	switch {
	case low >= base:
		low -= base
		ripple(high, '9', '0', 1)
	case low < 0:
		low += base
		ripple(high, '0', '9', math.MaxUint8)
	}
	return sign + strings.TrimLeft(fmt.Sprintf("%s%018d", high, low), "0")
}

// ripple carries or borrows one through decimal digits.
func ripple(digits []byte, from, to, step byte) {
	i := len(digits) - 1
	for ; digits[i] == from; i-- {
		digits[i] = to
	}
	digits[i] += step
}

package value

import (
	"math"
	"strconv"
)

// maxPower is the largest power of ten that an int64 holds.
const maxPower = 18

var powersOfTen = [maxPower + 1]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// Decimal returns the number mant × 10^exp.
func Decimal(mant int64, exp int) Value {
	if exp == 0 {
		return Value{kind: Number, mant: mant}
	}
	return scaled(mant, exp)
}

func scaled(mant int64, exp int) Value {
	mant, exp = Normalize(mant, exp)
	if exp < math.MinInt16 || exp > math.MaxInt16 {
		return Value{kind: Number, text: string(AppendDecimal(nil, mant, exp))}
	}
	return Value{kind: Number, mant: mant, exp: int16(exp)}
}

// Normalize returns the canonical form of mant × 10^exp: exp is 0 for every
// integer that fits an int64, and otherwise mant has no trailing zeros.
func Normalize(mant int64, exp int) (int64, int) {
	if exp == 0 || mant == 0 {
		return mant, 0
	}
	if exp > 0 {
		if whole, ok := scaleUp(mant, exp); ok {
			return whole, 0
		}
	}
	for exp != 0 && mant%10 == 0 {
		mant /= 10
		exp++
	}
	return mant, exp
}

// scaleUp returns mant × 10^places if an int64 holds it.
func scaleUp(mant int64, places int) (int64, bool) {
	if places > maxPower {
		return 0, mant == 0
	}
	return multiply(mant, powersOfTen[places])
}

// ParseNumber reads text that is, as a whole, a JSON number of any length and
// exponent. The result shares no memory with text.
func ParseNumber(text []byte) (Value, bool) { return parseNumber(viewString(text)) }

func parseNumber(text string) (Value, bool) {
	if text == "" || (!isDigit(text[0]) && text[0] != '-') {
		return Value{}, false
	}
	var n numeral
	if !n.scan(text) {
		return Value{}, false
	}
	if len(n.whole)+len(n.fraction) > maxPower || len(n.exponent) > maxPower {
		return n.scientific().value(), true
	}
	mant := appendDigits(appendDigits(0, n.whole), n.fraction)
	if n.negative {
		mant = -mant
	}
	exp := 0
	if n.exponent != "" {
		exp, _ = strconv.Atoi(n.exponent) // scanned, and short enough
	}
	return Decimal(mant, exp-len(n.fraction)), true
}

// A numeral is a JSON number cut into its parts.
type numeral struct {
	negative        bool
	whole, fraction string
	exponent        string // with its sign, if it had one
}

func (n *numeral) scan(text string) bool {
	if n.negative = text[0] == '-'; n.negative {
		text = text[1:]
	}
	n.whole, text = cutDigits(text)
	if n.whole == "" || (n.whole[0] == '0' && len(n.whole) > 1) {
		return false
	}
	if text != "" && text[0] == '.' {
		if n.fraction, text = cutDigits(text[1:]); n.fraction == "" {
			return false
		}
	}
	if text == "" {
		return true
	}
	if len(text) < 2 || (text[0] != 'e' && text[0] != 'E') {
		return false
	}
	n.exponent, text = text[1:], text[1:]
	if text[0] == '+' || text[0] == '-' {
		text = text[1:]
	}
	digits, rest := cutDigits(text)
	return digits != "" && rest == ""
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

func appendDigits(n int64, digits string) int64 {
	for i := range len(digits) {
		n = n*10 + int64(digits[i]-'0')
	}
	return n
}

package value

import (
	"math/big"
	"math/bits"
	"strconv"
)

// Sum adds numbers exactly. The zero Sum is 0. Copy one with Clone.
type Sum struct {
	total int128 // in units of 10^exp
	exp   int
	spill *spill
}

// spill takes the numbers that a Sum's total cannot: one total for each usual
// exponent, so that widely spread numbers still cost a single addition each.
type spill struct {
	byExponent [64]int128
	rest       Value
}

const lowestSpillExponent = -44

// AddDecimal adds mant × 10^exp, normalized or not.
func (s *Sum) AddDecimal(mant int64, exp int) {
	if exp == s.exp {
		s.total = s.total.add(widenInt(mant))
		return
	}
	s.addRescaled(mant, exp)
}

func (s *Sum) addRescaled(mant int64, exp int) {
	if exp > s.exp {
		if term, ok := widenInt(mant).scaleUp(exp - s.exp); ok && s.total.hasRoom() {
			s.total = s.total.add(term)
			return
		}
	} else if total, ok := s.total.scaleUp(s.exp - exp); ok {
		s.total, s.exp = total.add(widenInt(mant)), exp
		return
	}
	sp := s.spilled()
	if i := exp - lowestSpillExponent; i >= 0 && i < len(sp.byExponent) {
		sp.byExponent[i] = sp.byExponent[i].add(widenInt(mant))
		return
	}
	sp.rest = Add(sp.rest, Decimal(mant, exp))
}

func (s *Sum) spilled() *spill {
	if s.spill == nil {
		s.spill = &spill{rest: Int(0)}
	}
	return s.spill
}

// Add adds a number, or text that looks like one, and ignores any other value.
func (s *Sum) Add(v Value) {
	v, ok := v.AsNumber()
	switch {
	case !ok:
	case v.text == "":
		s.AddDecimal(v.mant, int(v.exp))
	default:
		sp := s.spilled()
		sp.rest = Add(sp.rest, v)
	}
}

// Merge adds all that other holds.
func (s *Sum) Merge(other *Sum) {
	total := other.Value()
	if total.kind == None {
		s.spilled().rest = total
	}
	s.Add(total)
}

// Value returns the total: None if a number was beyond the bounds of arithmetic.
func (s *Sum) Value() Value {
	total := s.total.value(s.exp)
	if s.spill == nil {
		return total
	}
	for i, part := range &s.spill.byExponent {
		if part != (int128{}) {
			total = Add(total, part.value(i+lowestSpillExponent))
		}
	}
	return Add(total, s.spill.rest)
}

// Whole returns the total, if that is at hand as an int64.
func (s *Sum) Whole() (n int64, ok bool) {
	n = int64(s.total.low)
	return n, s.exp == 0 && s.spill == nil && s.total.high == n>>63
}

// Clone returns a Sum that shares nothing with s.
func (s *Sum) Clone() Sum {
	clone := *s
	if s.spill != nil {
		clone.spill = new(*s.spill)
	}
	return clone
}

// int128 is a two's complement integer.
type int128 struct {
	high int64
	low  uint64
}

func widenInt(n int64) int128 { return int128{n >> 63, uint64(n)} }

func (a int128) add(b int128) int128 {
	low, carry := bits.Add64(a.low, b.low, 0)
	return int128{a.high + b.high + int64(carry), low}
}

// hasRoom reports whether a can take another such number, and after it any
// feasible count of int64s, without overflow.
func (a int128) hasRoom() bool { return magnitude(a.high) < 1<<61 }

// scaleUp returns a × 10^places if that surely has room.
func (a int128) scaleUp(places int) (int128, bool) {
	if places > maxPower {
		return a, a == int128{}
	}
	factor := powersOfTen[places]
	over, bound := bits.Mul64(magnitude(a.high)+1, uint64(factor))
	carry, low := bits.Mul64(a.low, uint64(factor))
	return int128{a.high*factor + int64(carry), low}, over == 0 && bound < 1<<61
}

func (a int128) value(exp int) Value {
	if a.high == int64(a.low)>>63 {
		return Decimal(int64(a.low), exp)
	}
	n := big.NewInt(a.high)
	n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.low))
	v, _ := parseNumber(n.String() + "e" + strconv.Itoa(exp))
	return v
}

package column

import (
	"encoding/binary"

	"github.com/daybook/daybook/internal/value"
)

// between sets in dst, which must be empty, the places below n whose stored
// difference d has d-low <= span.
func (p *Packed) between(dst *Bitmap, n int, low, span uint64) {
	done := p.betweenVector(dst, n, low, span)
	for i, bit := done, uint(done)*p.width; i < n; i, bit = i+1, bit+p.width {
		var hit uint64
		if binary.LittleEndian.Uint64(p.data[bit/8:])>>(bit%8)&p.mask-low <= span {
			hit = 1
		}
		dst[i/64] |= hit << (i % 64)
	}
}

// Between sets in dst just the places in Values of the integers in [low, high].
func (r *Run) Between(dst *Bitmap, low, high int64) {
	*dst = Bitmap{}
	switch low, high = max(low, r.Min), min(high, r.Max); {
	case low > high:
	case low == r.Min && high == r.Max:
		dst.SetRange(0, r.Count)
	case r.Values.step == 1:
		dst.SetRange(int(low-r.Min), int(high-r.Min)+1)
	default:
		r.Values.between(dst, r.Count, uint64(low-r.Min), uint64(high-low))
	}
}

// CountsUp reports whether each integer is one more than the one before.
func (r *Run) CountsUp() bool { return r.Values.step == 1 }

// ToRows turns places in Values into the rows that they belong to.
func (r *Run) ToRows(places *Bitmap) {
	if r.Count != r.Rows && !places.Empty() {
		var present Bitmap
		r.Present(&present)
		places.Spread(&present)
	}
}

// Gather returns in dst the integers at the n places that are set, of count in all.
func (p *Packed) Gather(dst *[RunRows]int64, places *Bitmap, n, count int) []int64 {
	if 8*n < count {
		out := dst[:0]
		for i := range places.All {
			out = append(out, p.At(i))
		}
		return out
	}
	if p.Unpack(dst[:count]); n == count {
		return dst[:n]
	}
	return Keep(dst[:], dst[:], places)
}

// Extremes returns the least and greatest number of a run that has some.
func (c *Ints) Extremes(run int) (least, greatest value.Value) {
	span := c.Span(run)
	if !span.Mixed {
		return value.Decimal(span.Min, span.Exp), value.Decimal(span.Max, span.Exp)
	}
	widen := func(mant int64, exp int) {
		v := value.Decimal(mant, exp)
		if least.Kind() == value.None || value.Holds(value.Lt, v, least) {
			least = v
		}
		if greatest.Kind() == value.None || value.Holds(value.Gt, v, greatest) {
			greatest = v
		}
	}
	var r Run
	c.Load(run, &r)
	// Numbers of one exponent compare as integers, so few need the exact comparison.
	var seen [64]struct {
		exp       int
		low, high int64
		used      bool
	}
	for i := range r.Count {
		mant, exp := r.Values.At(i), int(r.Exps.At(i))
		switch s := &seen[exp&63]; {
		case !s.used || s.exp != exp:
			s.exp, s.low, s.high, s.used = exp, mant, mant, true
		case mant < s.low || mant > s.high:
			s.low, s.high = min(s.low, mant), max(s.high, mant)
		default:
			continue
		}
		widen(mant, exp)
	}
	return least, greatest
}

package aggregate

import (
	"math"
	"slices"
	"strconv"

	"github.com/daybook/daybook/internal/value"
)

const (
	// exactLimit is how many numbers a sketch keeps as they are.
	exactLimit = 1024
	// Cutting each doubling into 128 cells puts a cell's numbers within 0.8% of each other.
	cellBits  = 7
	cellShift = 52 - cellBits
)

// A sketch gives percentiles by nearest rank. Past exactLimit it counts numbers in
// cells, chosen by the top bits of their float64, and answers with the greatest
// number of a cell. So the answer occurred, and does not depend on the order of adding.
type sketch struct {
	// exact also keeps the numbers that are beyond a float64.
	exact   []value.Value
	octaves []*octave // from the first one on; not nil once there are cells
	first   int
}

type octave [1 << cellBits]cell

type cell struct {
	count    int64
	greatest uint64 // a rank
}

// rank maps floats to integers in the same order.
func rank(f float64) uint64 {
	b := math.Float64bits(f)
	return b ^ (uint64(int64(b)>>63) | 1<<63)
}

func fromRank(r uint64) value.Value {
	f := math.Float64frombits(r ^ (uint64(int64(^r)>>63) | 1<<63))
	v, _ := value.ParseNumber(strconv.AppendFloat(make([]byte, 0, 32), f, 'e', -1, 64))
	return v
}

// divisor returns what to divide a mantissa by, if a float64 holds that exactly.
func divisor(exp int) (float64, bool) { return math.Pow10(-exp), -22 <= exp && exp <= 0 }

func asFloat(v value.Value) (f float64, ok bool) {
	if mant, exp, ok := v.Decimal(); ok {
		if by, ok := divisor(exp); ok {
			return float64(mant) / by, true
		}
	}
	f, err := strconv.ParseFloat(v.Text(), 64)
	return f, err == nil && math.Abs(f) > 1e-300
}

func (s *sketch) add(v value.Value, times int64, m *meter) {
	if s.octaves == nil && int64(len(s.exact))+times > exactLimit {
		s.useCells(m)
	}
	if s.octaves != nil {
		if f, ok := asFloat(v); ok {
			s.count(rank(f), times, m)
			return
		}
	}
	for range times {
		s.exact = append(s.exact, v)
		m.charge(valueSize)
	}
}

func (s *sketch) useCells(m *meter) {
	exact := s.exact
	s.exact, s.octaves = nil, []*octave{}
	m.charge(-valueSize * len(exact))
	for _, v := range exact {
		s.add(v, 1, m)
	}
}

func (s *sketch) count(r uint64, times int64, m *meter) {
	index, size := int(r>>52), len(s.octaves)
	if size == 0 {
		s.first = index
	}
	if index < s.first {
		s.octaves, s.first = append(make([]*octave, s.first-index, s.first-index+size), s.octaves...), index
	}
	for index-s.first >= len(s.octaves) {
		s.octaves = append(s.octaves, nil)
	}
	if s.octaves[index-s.first] == nil {
		s.octaves[index-s.first] = new(octave)
		m.charge(16<<cellBits + 8*(len(s.octaves)-size))
	}
	s.octaves[index-s.first].count(r, times)
}

func (o *octave) count(r uint64, times int64) {
	c := &o[r>>cellShift%(1<<cellBits)]
	c.count += times
	c.greatest = max(c.greatest, r)
}

func addRanks(sketches []sketch, groups []int32, mants []int64, exp int, m *meter) {
	by, quick := divisor(exp)
	for i, g := range groups {
		s, r := &sketches[g], rank(float64(mants[i])/by)
		if index := uint(int(r>>52) - s.first); quick && index < uint(len(s.octaves)) && s.octaves[index] != nil {
			s.octaves[index].count(r, 1)
		} else {
			s.add(value.Decimal(mants[i], exp), 1, m)
		}
	}
}

func (s *sketch) cells(yield func(cell) bool) {
	for _, o := range s.octaves {
		for i := 0; o != nil && i < len(o); i++ {
			if o[i].count > 0 && !yield(o[i]) {
				return
			}
		}
	}
}

func (s *sketch) merge(other *sketch, m *meter) {
	if other.octaves != nil && s.octaves == nil {
		s.useCells(m)
	}
	for c := range other.cells {
		s.count(c.greatest, c.count, m)
	}
	for _, v := range other.exact {
		s.add(v, 1, m)
	}
}

func (s *sketch) percentile(percent int64) value.Value {
	slices.SortFunc(s.exact, value.Order)
	exact := s.exact
	n := int64(len(exact))
	for c := range s.cells {
		n += c.count
	}
	if n == 0 {
		return value.Value{}
	}
	left := (n*percent + 99) / 100
	for c := range s.cells {
		for ; len(exact) > 0 && value.Order(exact[0], fromRank(c.greatest)) < 0; exact = exact[1:] {
			if left--; left == 0 {
				return exact[0]
			}
		}
		if left -= c.count; left <= 0 {
			return fromRank(c.greatest)
		}
	}
	return exact[left-1]
}

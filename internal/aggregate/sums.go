package aggregate

// A subtotal is the sum of up to a billion mantissas, each cut in two so that neither part overflows.
type subtotal struct{ billions, ones, numbers int64 }

func (s subtotal) plus(mant int64) subtotal {
	billions := mant / 1e9
	return subtotal{s.billions + billions, s.ones + (mant - billions*1e9), s.numbers + 1}
}

func (t *total) add(s subtotal, exp int) {
	if s.billions != 0 {
		t.sum.AddDecimal(s.billions, exp+9)
	}
	t.sum.AddDecimal(s.ones, exp)
	t.numbers += s.numbers
}

func (m *Measure) addSums(groups []int32, mants []int64, exp int) {
	if 4*len(m.totals) > len(groups) {
		for i, g := range groups {
			m.totals[g].sum.AddDecimal(mants[i], exp)
			m.totals[g].numbers++
		}
		return
	}
	if m.addSmall(groups, mants, exp) {
		return
	}
	subtotals := append(m.subtotals[:0], make([]subtotal, len(m.totals))...)
	for i, g := range groups {
		subtotals[g] = subtotals[g].plus(mants[i])
	}
	for g, s := range subtotals {
		if s.numbers > 0 {
			m.totals[g].add(s, exp)
		}
	}
	m.subtotals = subtotals
}

// A tally is a count in the low countBits, below a sum of mantissas of at most smallBits and a sign.
const countBits, smallBits = 13, 37

// addSmall counts and adds each number in one step. It does nothing, and reports false, if any is too large for that.
func (m *Measure) addSmall(groups []int32, mants []int64, exp int) bool {
	m.tallies = append(m.tallies[:0], make([]int64, len(m.totals))...)
	if len(groups) >= 1<<countBits || !tally(m.tallies, groups, mants) {
		return false
	}
	for g, both := range m.tallies {
		if both != 0 {
			m.totals[g].add(subtotal{ones: both >> countBits, numbers: both & (1<<countBits - 1)}, exp)
		}
	}
	return true
}

func tally(tallies []int64, groups []int32, mants []int64) (allSmall bool) {
	var reach int64
	for i, mant := range mants[:len(groups)] {
		tallies[groups[i]] += mant<<countBits + 1
		reach |= mant + 1<<smallBits
	}
	return reach>>(smallBits+1) == 0
}

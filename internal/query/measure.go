package query

import (
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/value"
)

// A measure feeds the argument of some aggregates to them from one block's columns.
type measure struct {
	*aggregate.Measure
	needs   aggregate.Needs
	isField bool // and so keeps its spelling
	sources []source
	// By source and code: the entry's value if the dictionary is small, and which of
	// the first 64 groups have had it if a repeat changes nothing.
	values  [][]value.Value
	given   [][]uint64
	entry   []byte
	batch   valueBatch
	waiting []int32 // the groups of the batch

	computed *computed // nil if the argument is a plain name
}

// A computed is an argument that must be evaluated row by row.
type computed struct {
	term     term
	operands []name // it has no value wherever one of them has none
	buckets  *aggregate.Buckets
	values   []value.Value
}

func (m *measure) addComputed(w *worker, run int, rows *column.Bitmap, to placement) {
	c, wanted := m.computed, *rows
	for _, operand := range c.operands {
		if operand.field {
			continue
		}
		var some, present column.Bitmap
		for _, s := range w.cursor.sources(w.block, operand) {
			presentIn(s.ints, run, &present)
			some.Or(&present)
		}
		wanted.And(&some)
	}
	next := 0
	for row := range rows.All {
		if next++; !wanted.Has(row) {
			continue
		}
		group := to.only
		if to.each != nil {
			group = int(to.each[next-1])
		}
		c.values = c.term.AppendValues(c.values[:0], w.point(run, row))
		for _, v := range c.values {
			if c.buckets != nil {
				v = c.buckets.Of(v)
			}
			m.Add(group, v, 1)
		}
	}
}

func (m *measure) enter(sources []source) {
	m.sources, m.values, m.given = sources, make([][]value.Value, len(sources)), make([][]uint64, len(sources))
	for i := range sources {
		s := &sources[i]
		if !s.hasEntries() {
			continue
		}
		size := s.text.Strings.Len()
		if s.text.Distinct && m.needs&^(aggregate.Distinct|aggregate.Extremes) == 0 {
			m.given[i] = make([]uint64, size)
			continue
		}
		for code := 0; code < size && size <= smallDictionary; code++ {
			v := s.entryValue(&m.entry, int64(code)).Clone()
			if number, ok := v.AsNumber(); ok && !m.isField {
				v = number
			}
			m.values[i] = append(m.values[i], v)
		}
	}
}

func (m *measure) add(space *space, run int, rows *column.Bitmap, n int, to placement) {
	var p pick
	for i := range m.sources {
		s := &m.sources[i]
		if !p.load(s.ints, run, rows, n) || to.each == nil && m.addWhole(s, &p, to.only, space) {
			continue
		}
		groups := to.each
		switch {
		case groups == nil:
			groups = space.kept[:p.n]
			for row := range groups {
				groups[row] = int32(to.only)
			}
		case p.n < n:
			groups = column.Keep(space.kept[:], groups, &p.rows)
		}
		m.addEach(i, &p, groups, space)
	}
}

// addWhole adds a pick that is all in one group, if there is a short way to.
func (m *measure) addWhole(s *source, p *pick, group int, space *space) bool {
	switch {
	case m.needs == aggregate.Count && s.kind != docs:
		m.Add(group, value.Int(0), int64(p.n))
	case s.hasEntries() || p.Mixed:
		return false
	case m.needs == aggregate.Extremes && p.n == p.Count:
		m.Add(group, s.number(p.Min, p.Exp), 1)
		m.Add(group, s.number(p.Max, p.Exp), 1)
	case s.kind == numbers:
		return m.AddToOne(group, p.gather(&space.mants, &p.Values), p.Exp)
	default:
		return false
	}
	return true
}

func (m *measure) addEach(source int, p *pick, groups []int32, space *space) {
	mants := p.gather(&space.mants, &p.Values)
	switch s := &m.sources[source]; {
	case m.needs == aggregate.Count && s.kind != docs, s.kind == numbers && !p.Mixed:
		m.AddDecimals(groups, mants, p.Exp)
	case s.kind == numbers:
		m.addMixed(groups, mants, p.gather(&space.exps, &p.Exps), int64(p.Exp), space)
	case s.kind == times && m.needs == aggregate.Extremes:
		m.AddExtremes(groups, mants, func(mant int64) value.Value { return s.number(mant, p.Exp) })
	case s.kind == times:
		for i, group := range groups {
			m.Add(int(group), s.number(mants[i], p.Exp), 1)
		}
	default:
		m.addEntries(source, groups, mants)
	}
}

func (m *measure) addEntries(source int, groups []int32, codes []int64) {
	values, given := m.values[source], m.given[source]
	for i, group := range groups {
		code := codes[i]
		if given != nil && group < 64 {
			if given[code]>>group&1 != 0 {
				continue
			}
			given[code] |= 1 << group
		}
		if values != nil {
			m.Add(int(group), values[code], 1)
			continue
		}
		m.batch.add(&m.sources[source], code)
		if m.waiting = append(m.waiting, group); len(m.waiting) == aggregate.BatchSize {
			m.addBatch()
		}
	}
	m.addBatch()
}

func (m *measure) addBatch() {
	if len(m.waiting) > 0 {
		m.AddAll(m.waiting, m.batch.values)
		m.batch.reset()
		m.waiting = m.waiting[:0]
	}
}

// addMixed sorts numbers by exponent, so that those of each are added as integers.
func (m *measure) addMixed(groups []int32, mants, exps []int64, least int64, space *space) {
	const usual = 32 // exponents from the least; the others share the last place
	var ends [usual + 2]int
	for _, exp := range exps {
		ends[min(exp-least, usual)+1]++
	}
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	for i, exp := range exps {
		if exp-least >= usual {
			m.Add(int(groups[i]), value.Decimal(mants[i], int(exp)), 1)
			continue
		}
		at := &ends[exp-least]
		space.sorted[*at], space.sortedGroups[*at] = mants[i], groups[i]
		*at++
	}
	start := 0
	for i, end := range ends[:usual] {
		if end > start {
			m.AddDecimals(space.sortedGroups[start:end], space.sorted[start:end], int(least)+i)
		}
		start = end
	}
}

package importer

import (
	"slices"
	"strings"
)

// A cellSurvey is what the survey has seen in one data column.
type cellSurvey struct {
	evidence evidence
	unsure   example // the first cell like 1,234
	// ruledOut holds the orders that one of its dates cannot have.
	ruledOut order
}

func (d *tableDecoder) surveyCells(cells [][]byte, at span) {
	for i := range d.t.data {
		column := &d.t.data[i]
		if column.index >= len(cells) {
			return
		}
		cell, seen := cells[column.index], &column.seen
		if len(cell) == 0 || !couldStartNumber(cell[0]) || d.isNull(cell) {
			continue
		}
		if d.opts.Decimal == "" {
			e := evidenceOf(cell)
			if seen.evidence |= e; e == unsureComma && seen.unsure.line == 0 {
				seen.unsure = example{string(cell), d.c.lineAt(at.start)}
			}
		}
		if !d.survey.times.sawOpen && d.clock.layout == nil {
			continue
		}
		if s := (stamp{}); s.parse(cell) && s.form.open() && (!s.form.shortYear || s.hasClock || s.form == d.survey.times.like.form) {
			seen.ruledOut |= anyOrder &^ s.orders
		}
	}
}

// decideDates keeps as text a column whose dates contradict the at column.
func (t *table) decideDates(j *job, c *dataColumn) {
	name, times := t.names[c.index], &j.survey.times
	orders := j.clock.orders & times.orders
	if c.noTimes = orders != anyOrder && orders&^c.seen.ruledOut == 0; c.noTimes {
		j.warnf("%s has its day and month in another order than the at column, so its dates are kept as text", name)
	}
}

// sharedMark is the decimal mark that the columns agree on, or 0. Where commas
// part the cells, one column's commas say nothing about another's.
func (t *table) sharedMark() byte {
	var all evidence
	for i := range t.data {
		if e := t.data[i].seen.evidence; !e.mixed() && t.separator != ',' {
			all |= e
		}
	}
	return all.mark()
}

// undecided reports whether a later cell could change how a number is read.
// Where commas part the cells, that takes a column that has shown one in a number.
func (t *table) undecided(s *survey) bool {
	if s.decimalTold || len(t.data) == 0 {
		return false
	}
	return t.separator != ',' || slices.ContainsFunc(t.data, func(c dataColumn) bool {
		return c.seen.evidence&(sureComma|unsureComma|millionCommas) != 0
	})
}

func (t *table) decide(j *job) error {
	shared := t.sharedMark()
	var withCommas []string
	for i := range t.data {
		c := &t.data[i]
		switch own := c.seen.evidence.mark(); {
		case j.opts.Decimal != "":
			c.style = numberStyle{mark: j.opts.Decimal[0], proven: true}
		case c.seen.evidence.mixed():
			if c.style.plainOnly = true; c.seen.evidence&commaList == 0 {
				j.warnf("%s has both decimal points and decimal commas, and the cells with commas are kept as text: %s", t.names[c.index], decimalAdvice)
			}
		case own != 0:
			c.style = numberStyle{mark: own, proven: true}
		case shared == ',':
			c.style.mark = shared
		case c.seen.unsure.line > 0 && t.separator != ',':
			return faultf(c.seen.unsure.line, "%s", t.twoNumbers(c, c.seen.unsure.text))
		}
		t.decideDates(j, c)
		if c.style.mark == ',' && c.seen.evidence&^(surePoint|millionCommas) != 0 {
			withCommas = append(withCommas, t.names[c.index])
		}
	}
	if len(withCommas) > 0 {
		j.warnf("numbers were read with a decimal comma in %s", strings.Join(withCommas, ", "))
	}
	return nil
}

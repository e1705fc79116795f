package query

import (
	"cmp"
	"slices"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/part"
)

// A junction is an and, which one never decides, or an or, which one always does.
type junction struct {
	members  []filter
	decisive verdict
}

func and(members ...filter) filter { return junction{members, never} }

func (j junction) prune(p *part.Part) verdict {
	result := -j.decisive
	for _, member := range j.members {
		switch member.prune(p) {
		case j.decisive:
			return j.decisive
		case maybe:
			result = maybe
		}
	}
	return result
}

func (j junction) bind(w *worker) test {
	var tests []test
	for _, member := range j.members {
		// A member that the sidecars settle need not be read, even where the others must.
		if v := member.prune(w.part); v != maybe {
			tests = append(tests, v)
		} else {
			tests = append(tests, member.bind(w))
		}
	}
	return join(tests, j.decisive)
}

// join returns the and or the or of tests.
func join(tests []test, decisive verdict) test {
	tests = slices.DeleteFunc(tests, func(t test) bool { return t == -decisive })
	switch {
	case slices.Contains(tests, test(decisive)):
		return decisive
	case len(tests) == 0:
		return -decisive
	case len(tests) == 1:
		return tests[0]
	}
	j := &junctionTest{decisive: decisive, members: make([]member, len(tests))}
	for i, t := range tests {
		j.members[i] = member{test: t, cost: costOf(t), given: 2, settled: 1}
		j.cost += j.members[i].cost
	}
	j.reorder()
	return j
}

// costOf is roughly the time that a test takes for a row, against a comparison of packed integers.
func costOf(t test) float64 {
	switch t := t.(type) {
	case *junctionTest:
		return t.cost
	case *negationTest:
		return costOf(t.test)
	case meteredTest:
		return costOf(t.test)
	case *movesTest:
		return 2 * costOf(t.each)
	case *entryTest:
		return 20
	case *rowTest:
		return 400
	case *rowList, *rowRange, presenceTest:
		return 0.1
	}
	return 1
}

type junctionTest struct {
	members  []member
	decisive verdict
	cost     float64
	runs     int
	scratch  *[2]column.Bitmap
}

type member struct {
	test
	open           bool // the last run judged is left to narrow
	cost           float64
	given, settled float64 // rows
}

// reorder puts first the members that settle the most rows for their cost.
func (j *junctionTest) reorder() {
	slices.SortStableFunc(j.members, func(a, b member) int {
		return cmp.Compare(a.cost*a.given/a.settled, b.cost*b.given/b.settled)
	})
}

func (j *junctionTest) judge(run int) verdict {
	result := -j.decisive
	for i := range j.members {
		m := &j.members[i]
		v := m.judge(run)
		if v == j.decisive {
			return v
		}
		if m.open = v == maybe; m.open {
			result = maybe
		}
	}
	return result
}

func (j *junctionTest) narrow(run int, rows *column.Bitmap) {
	unsettled := rows
	if j.decisive == always {
		if j.scratch == nil {
			j.scratch = new([2]column.Bitmap)
		}
		j.scratch[0], unsettled = *rows, &j.scratch[0]
	}
	left := rows.Count()
	for i := 0; i < len(j.members) && left > 0; i++ {
		m := &j.members[i]
		if !m.open {
			continue
		}
		if j.decisive == never {
			m.narrow(run, unsettled)
		} else {
			exclude(m.test, run, unsettled, &j.scratch[1])
		}
		before := left
		left = unsettled.Count()
		m.given, m.settled = m.given+float64(before), m.settled+float64(before-left)
	}
	if j.decisive == always {
		rows.AndNot(unsettled)
	}
	if j.runs++; j.runs&(j.runs-1) == 0 {
		j.reorder()
	}
}

// exclude clears the rows that pass a test.
func exclude(t test, run int, rows, scratch *column.Bitmap) {
	*scratch = *rows
	t.narrow(run, scratch)
	rows.AndNot(scratch)
}

// A negation may turn verdicts round because they are certain. A sidecar's "no"
// becomes "always" here, and so never prunes.
type negation struct{ filter }

func (n negation) prune(p *part.Part) verdict { return -n.filter.prune(p) }
func (n negation) bind(w *worker) test        { return &negationTest{test: n.filter.bind(w)} }

type negationTest struct {
	test
	scratch column.Bitmap
}

func (n *negationTest) judge(run int) verdict { return -n.test.judge(run) }

func (n *negationTest) narrow(run int, rows *column.Bitmap) { exclude(n.test, run, rows, &n.scratch) }

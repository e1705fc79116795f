package aggregate

import "github.com/daybook/daybook/internal/value"

// A Range is the least and greatest of some values: of the numbers or, if there
// are none, of the times, the texts or the booleans.
type Range struct{ Min, Max value.Value }

// Add widens the range, and returns by how many bytes its text grew.
func (r *Range) Add(v value.Value) (grown int) { return r.add(canonical(v)) }

func (r *Range) add(v value.Value) (grown int) {
	preference := [...]int{value.Bool: 1, value.Text: 2, value.Time: 3, value.Number: 4}
	before := textSize(r.Min) + textSize(r.Max)
	switch has, gets := preference[r.Min.Kind()], preference[v.Kind()]; {
	case gets < has || gets == 0:
	case gets > has:
		r.Min = v.Clone()
		r.Max = r.Min
	case compare(v, r.Max) > 0:
		r.Max = v.Clone()
	case compare(v, r.Min) < 0:
		r.Min = v.Clone()
	}
	return textSize(r.Min) + textSize(r.Max) - before
}

func textSize(v value.Value) int {
	if v.Kind() != value.Text {
		return 0
	}
	return len(v.Text())
}

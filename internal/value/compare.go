package value

import (
	"cmp"
	"strings"
)

// Op is a comparison.
type Op uint8

// The comparisons.
const (
	Eq Op = iota
	Ne
	Lt
	Le
	Gt
	Ge
	Contains
	StartsWith
)

// String returns the operator as a filter spells it.
func (op Op) String() string {
	return [...]string{"==", "!=", "<", "<=", ">", ">=", "contains", "startswith"}[op]
}

// Mirror returns the operator that gives the same answer with its sides
// swapped. Contains and StartsWith have none.
func (op Op) Mirror() (Op, bool) {
	if op > Ge {
		return op, false
	}
	return [...]Op{Eq, Ne, Gt, Ge, Lt, Le}[op], true
}

// Accepts reports whether op holds between two ordered values, given the sign
// of their difference.
func (op Op) Accepts(order int) bool {
	switch op {
	case Eq:
		return order == 0
	case Ne:
		return order != 0
	case Lt:
		return order < 0
	case Le:
		return order <= 0
	case Gt:
		return order > 0
	case Ge:
		return order >= 0
	default:
		return false
	}
}

// Holds is the comparison of two single values. Nothing holds of None. Ne holds
// when both sides have a value and Eq does not hold; note that over paths with
// several values, != is "no pair is equal" and not "some pair is Ne". A Time
// compares only with a Time.
func Holds(op Op, a, b Value) bool {
	switch {
	case a.kind == Number && b.kind == Number:
		return op.Accepts(compareNumbers(a, b))
	case op == Eq:
		return equal(a, b)
	case op == Ne:
		return a.kind != None && b.kind != None && !equal(a, b)
	case op == Contains:
		return a.kind == Text && b.kind == Text && strings.Contains(a.text, b.text)
	case op == StartsWith:
		return a.kind == Text && b.kind == Text && strings.HasPrefix(a.text, b.text)
	}
	if x, ok := a.AsNumber(); ok {
		if y, ok := b.AsNumber(); ok {
			return op.Accepts(compareNumbers(x, y))
		}
	}
	return a.kind == b.kind && (a.kind == Text || a.kind == Time) && op.Accepts(comparePlain(a, b))
}

func equal(a, b Value) bool {
	if a.kind == b.kind {
		return a.kind != None && a.kind != Object && a == b
	}
	x, xOK := a.AsNumber()
	y, yOK := b.AsNumber()
	return xOK && yOK && x == y
}

// comparePlain orders two values of one kind that are not numbers.
func comparePlain(a, b Value) int {
	if a.kind == Text {
		return strings.Compare(a.text, b.text)
	}
	return cmp.Compare(a.mant, b.mant)
}

func compareNumbers(a, b Value) int {
	switch {
	case a.text != "" || b.text != "":
		return a.scientific().compare(b.scientific())
	case a.exp == b.exp:
		return cmp.Compare(a.mant, b.mant)
	case a.exp > b.exp:
		return compareScaled(a.mant, int(a.exp)-int(b.exp), b.mant)
	}
	return -compareScaled(b.mant, int(b.exp)-int(a.exp), a.mant)
}

// compareScaled orders a × 10^places and b.
func compareScaled(a int64, places int, b int64) int {
	if whole, ok := scaleUp(a, places); ok {
		return cmp.Compare(whole, b)
	}
	return cmp.Compare(a, 0) // it is beyond every int64
}

// Order is a total order for sorting and grouping: booleans, numbers together
// with text that looks like one, times, other text, objects, and None last.
func Order(a, b Value) int {
	if x, ok := a.AsNumber(); ok {
		a = x
	}
	if y, ok := b.AsNumber(); ok {
		b = y
	}
	switch {
	case a.kind != b.kind:
		rank := [...]int{Bool: 0, Number: 1, Time: 2, Text: 3, Object: 4, None: 5}
		return cmp.Compare(rank[a.kind], rank[b.kind])
	case a.kind == Number:
		return compareNumbers(a, b)
	}
	return comparePlain(a, b)
}

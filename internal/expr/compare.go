package expr

import (
	"slices"
	"time"

	"github.com/daybook/daybook/internal/value"
)

func (c *Compiler[R]) compare(op value.Op, leftNode, rightNode *Node, left, right Term[R]) (func(R) bool, error) {
	if left.IsTime || right.IsTime {
		if op == value.Contains || op == value.StartsWith {
			return nil, leftNode.Errorf("%s takes text: compare a time with >= and <", op)
		}
		var err error
		if left, err = c.timed(leftNode, left); err != nil {
			return nil, err
		}
		if right, err = c.timed(rightNode, right); err != nil {
			return nil, err
		}
	}
	zone := c.Zone
	if left.Many == nil && right.Many == nil {
		a, b := left.Single(), right.Single()
		return func(row R) bool { return holds(op, a(row), b(row), zone) }, nil
	}
	if left.Many != nil && right.Many != nil {
		return func(row R) bool { return HoldsForAny(op, left.Many(row), right.Many(row), zone) }, nil
	}
	if many := left.Many; many != nil {
		b := right.Single()
		return func(row R) bool { return HoldsForAny(op, many(row), []value.Value{b(row)}, zone) }, nil
	}
	a, many := left.Single(), right.Many
	return func(row R) bool {
		values := many(row)
		if len(values) == 1 {
			return holds(op, a(row), values[0], zone)
		}
		return HoldsForAny(op, []value.Value{a(row)}, values, zone)
	}, nil
}

// timed reads a term as a time, if it is a constant.
func (c *Compiler[R]) timed(n *Node, t Term[R]) (Term[R], error) {
	if !n.IsConstant() {
		return t, nil
	}
	nanos, err := n.TimeLiteral(c.Zone, c.Now)
	return constant[R](value.Instant(nanos)), err
}

// holds is value.Holds, with text read as a time where it meets one.
func holds(op value.Op, a, b value.Value, zone *time.Location) bool {
	if (a.Kind() == value.Time) != (b.Kind() == value.Time) {
		x, xOK := AsTime(a, zone)
		y, yOK := AsTime(b, zone)
		if xOK && yOK {
			a, b = value.Instant(x), value.Instant(y)
		}
	}
	return value.Holds(op, a, b)
}

// fewValues is how many values are compared in turn; more earn an index.
const fewValues = 8

// HoldsForAny compares the values of two sides: it holds if it does for any
// pair, except that Ne holds when both sides have a value and no pair is equal.
func HoldsForAny(op value.Op, left, right []value.Value, zone *time.Location) bool {
	switch {
	case len(left) == 1 && len(right) == 1:
		return holds(op, left[0], right[0], zone)
	case op == value.Ne:
		return hasValue(left) && hasValue(right) && !HoldsForAny(value.Eq, left, right, zone)
	case len(left) <= fewValues || len(right) <= fewValues:
	case op == value.Eq:
		return slices.ContainsFunc(left, newSet(right).has)
	case op != value.Contains && op != value.StartsWith:
		left, right = extremes(left), extremes(right)
	}
	for _, a := range left {
		for _, b := range right {
			if holds(op, a, b, zone) {
				return true
			}
		}
	}
	return false
}

func hasValue(values []value.Value) bool { return len(values) > 0 && values[0].Kind() != value.None }

// extremes keeps the values that can decide an ordering: the least and greatest
// as numbers, and by bytes among numeric and among other texts.
func extremes(values []value.Value) []value.Value {
	const numbers, numericTexts, otherTexts = 0, 2, 4
	kept := make([]value.Value, 6)
	keep := func(class int, v value.Value, less func(a, b value.Value) bool) {
		if kept[class].Kind() == value.None || less(v, kept[class]) {
			kept[class] = v
		}
		if kept[class+1].Kind() == value.None || less(kept[class+1], v) {
			kept[class+1] = v
		}
	}
	asNumbers := func(a, b value.Value) bool { return value.Holds(value.Lt, a, b) }
	byBytes := func(a, b value.Value) bool { return a.Text() < b.Text() }
	for _, v := range values {
		class := otherTexts
		if _, numeric := v.AsNumber(); numeric {
			keep(numbers, v, asNumbers)
			class = numericTexts
		}
		if v.Kind() == value.Text {
			keep(class, v, byBytes)
		}
	}
	return kept
}

// set answers whether any of its values equals a given one.
type set map[uint64][]value.Value

func newSet(values []value.Value) set {
	s := make(set, len(values))
	for _, v := range values {
		if hash := value.Hash(v); !slices.Contains(s[hash], v) {
			s[hash] = append(s[hash], v)
		}
	}
	return s
}

func (s set) has(v value.Value) bool {
	return slices.ContainsFunc(s[value.Hash(v)], func(member value.Value) bool { return value.Holds(value.Eq, v, member) })
}

func (c *Compiler[R]) in(nodes []*Node, terms []Term[R]) (func(R) bool, error) {
	left := terms[0]
	var tests []func(R) bool
	var members []value.Value
	for i := 1; i < len(terms); i++ {
		v := terms[i].constant
		if _, isTime := AsTime(v, c.Zone); len(terms) > fewValues && v.Kind() != value.None && !isTime && !left.IsTime {
			members = append(members, v)
			continue
		}
		test, err := c.compare(value.Eq, nodes[0], nodes[i], left, terms[i])
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	if members != nil {
		tests = append(tests, memberOf(left, newSet(members)))
	}
	return logic(Or, tests), nil
}

func memberOf[R any](t Term[R], s set) func(R) bool {
	if many := t.Many; many != nil {
		return func(row R) bool { return slices.ContainsFunc(many(row), s.has) }
	}
	one := t.Single()
	return func(row R) bool { return s.has(one(row)) }
}

package expr

import "github.com/daybook/daybook/internal/value"

// Term is a compiled expression over rows of type R. Exactly one of its
// functions is set. The evaluator keeps no state, so a Term is safe for
// concurrent use if its leaves are.
type Term[R any] struct {
	// Test gives a condition.
	Test func(R) bool
	// One gives at most one value, and None when there is none.
	One func(R) value.Value
	// Many gives any number of values, none of them None. The slice must stay
	// valid while the row's other leaves are evaluated.
	Many func(R) []value.Value
	// IsTime says that One gives only instants, so that text literals compared
	// with it are read as times, and checked, when they are compiled.
	IsTime bool

	constant value.Value // not None for a literal
}

func constant[R any](v value.Value) Term[R] {
	return Term[R]{One: func(R) value.Value { return v }, constant: v}
}

// Single returns a function that gives the term's value, or None unless it has
// exactly one.
func (t Term[R]) Single() func(R) value.Value {
	test, many := t.Test, t.Many
	switch {
	case test != nil:
		return func(row R) value.Value { return value.Boolean(test(row)) }
	case many != nil:
		return func(row R) value.Value {
			if values := many(row); len(values) == 1 {
				return values[0]
			}
			return value.Value{}
		}
	}
	return t.One
}

// AppendValues appends the term's values in a row.
func (t Term[R]) AppendValues(dst []value.Value, row R) []value.Value {
	switch {
	case t.Many != nil:
		return append(dst, t.Many(row)...)
	case t.Test != nil:
		return append(dst, value.Boolean(t.Test(row)))
	}
	if v := t.One(row); v.Kind() != value.None {
		return append(dst, v)
	}
	return dst
}

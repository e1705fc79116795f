package expr

import (
	"time"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/value"
)

// Compiler turns nodes into closures over rows of type R.
type Compiler[R any] struct {
	// Leaf compiles a Path, Field or Call. It may call back into the Compiler
	// for a call's arguments, and reports faults with Node.Errorf.
	Leaf func(*Node) (Term[R], error)
	// Zone reads times that have none.
	Zone *time.Location
	// Now is what time literals such as "-2h" count from.
	Now int64
	// TimeArithmetic makes one time less another a number of seconds, and a time
	// plus or less a duration a time. Text that holds a time counts as one.
	TimeArithmetic bool
}

// Condition compiles a node that must be true or false.
func (c *Compiler[R]) Condition(n *Node) (func(R) bool, error) {
	if n.Kind == Literal && n.Value.Kind() == value.Bool {
		truth := n.Value.Bool()
		return func(R) bool { return truth }, nil
	}
	term, err := c.Term(n)
	switch {
	case err != nil:
		return nil, err
	case term.Test != nil:
		return term.Test, nil
	case n.Kind == Path:
		return nil, n.Errorf("expected a condition, such as %[1]s == true or has(%[1]s)", QuotePath(n.Name))
	}
	return nil, n.Errorf("expected a condition: compare this value with another")
}

// Term compiles any node.
func (c *Compiler[R]) Term(n *Node) (Term[R], error) {
	switch n.Kind {
	case Literal, Duration:
		return constant[R](n.Value), nil
	case Path, Field, Call:
		return c.Leaf(n)
	case Not, And, Or:
		tests, err := compileAll(n.Args, c.Condition)
		if err != nil {
			return Term[R]{}, err
		}
		return Term[R]{Test: logic(n.Kind, tests)}, nil
	default:
	}
	args, err := compileAll(n.Args, c.Term)
	if err != nil {
		return Term[R]{}, err
	}
	var test func(R) bool
	switch n.Kind {
	case Has:
		test = has(args[0])
	case Compare:
		test, err = c.compare(n.Op, n.Args[0], n.Args[1], args[0], args[1])
	case In:
		test, err = c.in(n.Args, args)
	default:
		return c.arithmetic(n, args[0], args[1]), nil
	}
	return Term[R]{Test: test}, err
}

func compileAll[T any](nodes []*Node, compile func(*Node) (T, error)) ([]T, error) {
	compiled := make([]T, len(nodes))
	for i, n := range nodes {
		var err error
		if compiled[i], err = compile(n); err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

func logic[R any](kind Kind, tests []func(R) bool) func(R) bool {
	first := tests[0]
	if kind == Not {
		return func(row R) bool { return !first(row) }
	}
	decisive := kind == Or
	return func(row R) bool {
		for _, test := range tests {
			if test(row) == decisive {
				return decisive
			}
		}
		return !decisive
	}
}

func has[R any](t Term[R]) func(R) bool {
	if many := t.Many; many != nil {
		return func(row R) bool { return len(many(row)) > 0 }
	}
	one := t.Single()
	return func(row R) bool { return one(row).Kind() != value.None }
}

func (c *Compiler[R]) arithmetic(n *Node, left, right Term[R]) Term[R] {
	a, b, zone := left.Single(), right.Single(), c.Zone
	switch {
	case n.Kind == Mul:
		return Term[R]{One: func(row R) value.Value { return value.Mul(a(row), b(row)) }}
	case c.TimeArithmetic && n.Args[1].Kind == Duration:
		return c.shifted(n, left)
	case n.Kind == Add:
		return Term[R]{One: func(row R) value.Value { return value.Add(a(row), b(row)) }}
	case !c.TimeArithmetic:
		return Term[R]{One: func(row R) value.Value { return value.Sub(a(row), b(row)) }}
	}
	return Term[R]{One: func(row R) value.Value {
		x, y := a(row), b(row)
		if to, ok := AsTime(x, zone); ok {
			if from, ok := AsTime(y, zone); ok {
				return value.Sub(value.Decimal(to, -9), value.Decimal(from, -9))
			}
		}
		return value.Sub(x, y)
	}}
}

// shifted adds a duration to a time or to a number of seconds, or takes it away.
func (c *Compiler[R]) shifted(n *Node, left Term[R]) Term[R] {
	base, zone, d := left.Single(), c.Zone, n.Args[1].Duration
	if n.Kind == Sub {
		d = d.Negate()
	}
	seconds := value.Decimal(int64(d.Nominal()), -9)
	return Term[R]{IsTime: left.IsTime, One: func(row R) value.Value {
		v := base(row)
		if nanos, ok := AsTime(v, zone); ok {
			return value.Instant(d.AddTo(nanos, zone))
		}
		return value.Add(v, seconds)
	}}
}

// AsTime returns the instant of a Time, or of text that holds a time or a date.
func AsTime(v value.Value, zone *time.Location) (nanos int64, ok bool) {
	if v.Kind() == value.Text {
		return calendar.ParseInstant(v.Text(), zone)
	}
	return v.Nanos(), v.Kind() == value.Time
}

// TimeLiteral reads a constant that is compared with a time.
func (n *Node) TimeLiteral(zone *time.Location, now int64) (int64, error) {
	if n.Value.Kind() != value.Text {
		return 0, n.Errorf(`a time compares only with a time: write one in quotes, like "2026-03-01"`)
	}
	nanos, err := calendar.ParseTime(n.Value.Text(), zone, now)
	if err != nil {
		return 0, n.Errorf("%v", err)
	}
	return nanos, nil
}

package fold

import (
	"cmp"

	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/value"
)

// An operand is a side of a comparison whose value is often a whole number that
// can be read straight from a State.
type operand struct {
	kind     operandKind
	index    int // of its sum, fact or type
	constant int64
}

type operandKind uint8

const (
	aConstant operandKind = iota
	aSum
	aFact
	aCount
)

// quicken gives a compiled comparison a short way for whole numbers, if it can have one.
func (c *compiler) quicken(n *expr.Node, general func(*State) bool) func(*State) bool {
	if n.Kind != expr.Compare || n.Op > value.Ge {
		return general
	}
	left, leftOK := c.operand(n.Args[0])
	right, rightOK := c.operand(n.Args[1])
	if !leftOK || !rightOK {
		return general
	}
	accepts := [3]bool{n.Op.Accepts(-1), n.Op.Accepts(0), n.Op.Accepts(1)}
	return func(s *State) bool {
		if x, ok := left.whole(s); ok {
			if y, ok := right.whole(s); ok {
				return accepts[cmp.Compare(x, y)+1]
			}
		}
		return general(s)
	}
}

// operand takes a node that has been compiled.
func (c *compiler) operand(n *expr.Node) (o operand, ok bool) {
	switch {
	case n.Kind == expr.Literal:
		o.constant, ok = wholeOf(&n.Value)
		return o, ok
	case n.Kind == expr.Path:
		return operand{kind: aFact, index: c.path(n.Name).index}, true
	case n.Kind == expr.Call && n.Name == "sum":
		return operand{kind: aSum, index: c.sum(n).index}, true
	case n.Kind == expr.Call && n.Name == "net":
		return operand{kind: aSum, index: c.net(textArg(n, 0), textArg(n, 1)).index}, true
	case n.Kind == expr.Call && n.Name == "count" && len(n.Args) == 1:
		return operand{kind: aCount, index: int(c.typeID(textArg(n, 0)))}, true
	}
	return o, false
}

func (o *operand) whole(s *State) (n int64, ok bool) {
	switch o.kind {
	case aSum:
		return s.sums[o.index].Whole()
	case aFact:
		if values := s.facts[o.index].values; len(values) == 1 {
			return wholeOf(&values[0])
		}
		return 0, false
	case aCount:
		return s.types[o.index].count, true
	default:
		return o.constant, true
	}
}

func wholeOf(v *value.Value) (n int64, ok bool) {
	mant, exp, ok := v.Decimal()
	return mant, ok && exp == 0
}

// Package expr is the one grammar for filters, guards, select lists, groups and
// sort keys, with an evaluator that takes one row at a time.
//
// The grammar knows no functions but has(): what a name or a call means is up
// to the caller.
package expr

import (
	"iter"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/value"
)

// Kind says what a Node is, and so which of its fields are set.
type Kind uint8

// The kinds of Node.
const (
	Literal  Kind = iota // Value: a number, text or boolean
	Duration             // Duration, and Value: its nominal length in seconds
	Path                 // Name: a dotted path into data, less any "data." prefix
	Field                // Name: id, subject, type, at, actor, key, moves or moves.*
	Call                 // Name, in lower case, and Args
	Has                  // Args[0] has a value
	Compare              // Args[0] Op Args[1]
	In                   // Args[0] equals one of Args[1:]
	Not                  // Args[0]
	And                  // two or more Args
	Or                   // two or more Args
	Add                  // Args[0] + Args[1]
	Sub                  // Args[0] - Args[1]; -x is 0 - x
	Mul                  // Args[0] * Args[1]
)

// Node is one node of a parsed expression.
type Node struct {
	Kind     Kind
	Op       value.Op
	Name     string
	Value    value.Value
	Duration calendar.Duration
	Args     []*Node

	Source     string // the whole text that was parsed
	Start, End int    // this node's bytes in Source, with its parentheses
}

// SortKey is one key of a sort order.
type SortKey struct {
	Node       *Node
	Descending bool
}

// Text returns the node as it was written.
func (n *Node) Text() string { return n.Source[n.Start:n.End] }

// IsConstant reports whether n is a literal or a duration, so that Value is set.
func (n *Node) IsConstant() bool { return n.Kind == Literal || n.Kind == Duration }

// All yields n and every node under it, parents first.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	if !yield(n) {
		return false
	}
	for _, arg := range n.Args {
		if !arg.walk(yield) {
			return false
		}
	}
	return true
}

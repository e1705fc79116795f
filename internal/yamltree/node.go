package yamltree

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/daybook/daybook/internal/value"
)

// maxFaults is as many as anyone reads.
const maxFaults = 100

type kind uint8

const (
	absent kind = iota
	scalar
	list
	mapping
)

// Node is a value in a Document. Reading one as the wrong kind records a fault
// and gives a zero value; an absent or null node gives one without a fault.
type Node struct {
	doc          *Document
	line, column int
	kind         kind
	text         string
	quoted       bool
	children     []Node // for a mapping, keys and values in turn
	size         int
}

func (n *Node) adopt(child Node) {
	n.children = append(n.children, child)
	n.size += child.size + 1
}

func (n *Node) setScalar(text string, quoted bool) {
	n.kind, n.text, n.quoted, n.size = scalar, text, quoted, len(text)
}

// Failf records a fault at the node.
func (n Node) Failf(format string, args ...any) {
	if len(n.doc.Faults) < maxFaults {
		n.doc.Faults = append(n.doc.Faults, n.Faultf(format, args...))
	}
}

// Faultf returns a fault at the node without recording it.
func (n Node) Faultf(format string, args ...any) Fault {
	return Fault{n.line, n.column, fmt.Sprintf(format, args...)}
}

// Line returns the line on which the node starts.
func (n Node) Line() int { return n.line }

// IsAbsent reports whether the node is null or was left out.
func (n Node) IsAbsent() bool { return n.kind == absent }

// IsMapping reports whether the node has keys.
func (n Node) IsMapping() bool { return n.kind == mapping }

// Text returns a single value as it was written, less quotes and escapes.
func (n Node) Text() string {
	if n.kind > scalar {
		n.Failf("expected a single value here, not a list or a mapping")
	}
	return n.text
}

// Bool reads true or false.
func (n Node) Bool() bool {
	truth := strings.EqualFold(n.Text(), "true")
	if n.kind == scalar && !truth && !strings.EqualFold(n.text, "false") {
		n.Failf("expected true or false, not %.40q", n.text)
	}
	return truth
}

// List returns a list's items. Anything else is a list of one.
func (n Node) List() []Node {
	if n.kind == absent || n.kind == list {
		return n.children
	}
	return []Node{n}
}

// Pairs yields a mapping's keys and values, in order.
func (n Node) Pairs(yield func(key, value Node) bool) {
	if n.kind != mapping {
		if n.kind != absent {
			n.Failf("expected a mapping here, with lines like key: value")
		}
		return
	}
	for pair := range slices.Chunk(n.children, 2) {
		if !yield(pair[0], pair[1]) {
			return
		}
	}
}

// Fields returns a node for each known key of a mapping, and records a fault
// for any other key.
func (n Node) Fields(known ...string) map[string]Node {
	fields := make(map[string]Node, len(known))
	for _, key := range known {
		fields[key] = Node{doc: n.doc, line: n.line, column: n.column}
	}
	for key, child := range n.Pairs {
		if _, ok := fields[key.Text()]; ok {
			fields[key.text] = child
		} else {
			key.Failf("unknown key %.40q: the keys here are %s", key.text, strings.Join(known, ", "))
		}
	}
	return fields
}

// AppendJSON appends the node as JSON. A number keeps every digit, and what
// JSON would not read as one, such as 007, is text.
func (n Node) AppendJSON(dst []byte) []byte {
	switch n.kind {
	case absent:
		return append(dst, "null"...)
	case list:
		dst = append(dst, '[')
		for _, item := range n.children {
			dst = append(item.AppendJSON(dst), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), ']')
	case mapping:
		dst = append(dst, '{')
		for key, child := range n.Pairs {
			dst = append(value.String(key.Text()).AppendJSON(dst), ':')
			dst = append(child.AppendJSON(dst), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), '}')
	default:
	}
	text := value.String(n.text)
	if number, ok := text.AsNumber(); ok && !n.quoted {
		return number.AppendJSON(dst)
	}
	if truth, err := strconv.ParseBool(n.text); err == nil && len(n.text) > 1 && !n.quoted {
		return strconv.AppendBool(dst, truth)
	}
	return text.AppendJSON(dst)
}

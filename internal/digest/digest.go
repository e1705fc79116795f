// Package digest sums up events by the node that minted them. The sums add and
// subtract, so two replicas can compare all that they have in common at a cost
// that follows what they do not.
package digest

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
)

// A Sum stands for a set of events.
type Sum struct {
	Events uint64 `json:"events"`
	// Lasting covers what survives an erasure, and Erasable the rest.
	Lasting  uint64 `json:"lasting"`
	Erasable uint64 `json:"erasable"`
}

// Plus returns the sum of two sets that share no event.
func (s Sum) Plus(t Sum) Sum {
	return Sum{Events: s.Events + t.Events, Lasting: s.Lasting + t.Lasting, Erasable: s.Erasable + t.Erasable}
}

// Minus returns the sum without some of its events.
func (s Sum) Minus(t Sum) Sum {
	return Sum{Events: s.Events - t.Events, Lasting: s.Lasting - t.Lasting, Erasable: s.Erasable - t.Erasable}
}

// Of returns the sum of one event.
func Of(f *row.Fields) Sum {
	lasting := uint64(f.ID)*0x9e3779b97f4a7c15 + uint64(f.At)
	for _, text := range [...][]byte{f.Subject, f.Type, f.Key, f.Moves} {
		lasting = xxh3.HashSeed(text, lasting)
	}
	s := Sum{Events: 1, Lasting: lasting}
	if f.Flags&row.Erased == 0 {
		s.Erasable = hashObject(f.Data, xxh3.HashSeed(f.Actor, lasting))
	}
	return s
}

// hashObject adds up its members, since a block may give them back in another order.
func hashObject(o doc.Object, seed uint64) uint64 {
	sum := seed
	for len(o) > 0 {
		key, v, rest := o.Next()
		if o = rest; v.Tag() == doc.Nested {
			sum += hashObject(v.Object(), xxh3.HashSeed(key, seed))
		} else {
			sum += xxh3.HashSeed(v, xxh3.HashSeed(key, seed))
		}
	}
	return sum
}

// A Node is what a block holds from one node.
type Node struct {
	Number int
	Sum
	// The integers of its last event's id, and of the last that has moves or else 0.
	Last, LastMove int64
}

// NodeOf returns the node that minted an id's integer.
func NodeOf(n int64) int { return id.ID{N: n}.Node() }

// Build returns the content of sync.idx: for each node, the six fields of a Node in 8 bytes each.
func Build(b *block.Block) []byte {
	nodes := map[int]*Node{}
	var reader block.Reader
	var f row.Fields
	for i := range b.Rows {
		reader.Fields(b, i, &f)
		n := nodes[NodeOf(f.ID)]
		if n == nil {
			n = &Node{Number: NodeOf(f.ID)}
			nodes[n.Number] = n
		}
		if n.Sum, n.Last = n.Plus(Of(&f)), f.ID; len(f.Moves) > 0 {
			n.LastMove = f.ID
		}
	}
	var out []byte
	for _, number := range slices.Sorted(maps.Keys(nodes)) {
		n := nodes[number]
		for _, field := range [...]uint64{uint64(number), n.Events, n.Lasting, n.Erasable, uint64(n.Last), uint64(n.LastMove)} {
			out = binary.LittleEndian.AppendUint64(out, field)
		}
	}
	return out
}

// Parse reads what Build made.
func Parse(content []byte) (nodes []Node) {
	for entry := range slices.Chunk(content, 6*8) {
		field := func(i int) uint64 { return binary.LittleEndian.Uint64(entry[8*i:]) }
		nodes = append(nodes, Node{
			Number: int(field(0)), Sum: Sum{Events: field(1), Lasting: field(2), Erasable: field(3)},
			Last: int64(field(4)), LastMove: int64(field(5)),
		})
	}
	return nodes
}

package row

import (
	"time"

	"github.com/zeebo/xxh3"
)

// A Batch is events that have been parsed and checked, and wait to be judged.
// It is filled outside any lock, and may be reused after Reset.
type Batch struct {
	// Rows holds the rows back to back. The committer writes into them the id,
	// and a subject or at that was left out.
	Rows  []byte
	Items []Item
	// Zone reads an at that has none. Nil is UTC. Reset keeps it.
	Zone *time.Location
	// DefaultKey, if set, appends the key for the i-th item if it is JSON that has none. Reset clears it.
	DefaultKey func(dst []byte, i int) []byte

	parser Parser
	key    []byte
}

// An Item is one event of a batch.
type Item struct {
	Start, End uint32 // the row's place in Rows
	KeyHash    uint64 // Hash of the key; unused without one
	// Extra is nil for a well-formed, unconditional event.
	Extra *Extra
}

// Extra is what few events have.
type Extra struct {
	// Malformed is why the event is refused. Such an item has no row.
	Malformed string
	Expect    *int64
	If        string
	// PriorID is the id that an imported row came with. If the book holds it,
	// with the same content, the row is a replay.
	PriorID string
}

// Row returns the i-th event's row.
func (b *Batch) Row(i int) Row {
	item := &b.Items[i]
	return Row(b.Rows[item.Start:item.End:item.End])
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	clear(b.Items)
	b.parser.forget()
	b.DefaultKey = nil
	b.Rows, b.Items = b.Rows[:0], b.Items[:0]
}

// Hash is the hash of keys and subjects. Indexes store it, so it never changes.
func Hash(name []byte) uint64 { return xxh3.Hash(name) }

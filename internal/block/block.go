// Package block lays events out as columns in one immutable file, and reads them
// back. Every read needs a pages.Guard above it.
package block

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
)

// MaxRows is the most events that a block holds.
const MaxRows = 1 << 20

// A Block is events in id order. It is safe for concurrent use.
type Block struct {
	Rows int

	At      column.Ints // Unix nanoseconds; a run's Exp is 0, 3, 6 or 9
	Subject column.Text // always Distinct, so a code is a subject
	Type    column.Text // always Distinct
	Actor   column.Text
	Key     column.Text
	Flags   column.Ints // row.Flags
	Moves   Moves
	// Columns holds the data.
	Columns []Column

	file                   *pages.File
	guide, table           int // offsets
	guideRequested, listed atomic.Bool

	positions column.Ints
	// Ids mostly count up, so a row names a stretch, and its id is the stretch's base plus the row.
	stretches column.Ints
	bases     column.Ints
	// A shape lists a row's Columns, as uvarints in the writer's order.
	shapes column.Text
	// An echo repeats the values of a row's echoed Columns, as doc.Items in its shape's order.
	echoes    column.Text
	hasEchoes bool
	unechoed  []*Column // set only if it has

	shapeColumns  column.Table[[]*Column]
	types, actors column.Table[string]
	byPosition    atomic.Pointer[[]uint32]
}

// Moves is a table of its own, with a row for each move.
type Moves struct {
	Count           int
	From, To, Asset column.Text
	Amount          column.Ints
	// Ends gives, for each event, the number of moves up to and including its own.
	Ends column.Ints
}

// Of returns the range of an event's moves.
func (m *Moves) Of(row int) (from, to int) {
	if m.Count == 0 {
		return 0, 0
	}
	if row > 0 {
		from = int(m.Ends.Int(row - 1))
	}
	return from, int(m.Ends.Int(row))
}

// A Kind is what a data column holds. A path with several kinds has several columns.
type Kind byte

// The kinds of data column.
const (
	Numbers Kind = iota // decimals, in Codes; there are no Strings
	Texts               // text
	Docs                // any other doc.Value: booleans, null, arrays, {} and big numbers
	Rest                // a doc.Value that is an object: those members at Path that have no column
	kinds
)

// A Column holds the values of one kind at one place in the data.
type Column struct {
	column.Text
	Kind Kind
	// Path is the keys that lead here, joined by dots. Two columns can share it,
	// since a key may hold a dot.
	Path string
	// Top marks the Rest of the data itself, which no key leads to.
	Top bool

	index   int
	echoed  bool
	members column.Table[string] // each value as JSON, after its label and before a comma
	parent  *object              // nil at the top
	key     []byte
	label   []byte // the key as JSON, with its colon
}

// An object is a place in the data that has columns below it.
type object struct {
	parent *object
	depth  int
	path   string
	key    []byte
	label  []byte
}

func (o *object) level() int {
	if o == nil {
		return 0
	}
	return o.depth
}

func (o *object) join(key []byte) string {
	if o == nil {
		return string(key)
	}
	return o.path + "." + string(key)
}

// Below returns what is left of a dotted path under this column, if the
// column's values can hold it.
func (c *Column) Below(path string) (rest string, ok bool) {
	if c.Top {
		return path, true
	}
	if c.Kind != Docs && c.Kind != Rest {
		return "", false
	}
	return below(path, c.Path)
}

// Inside reports whether a row that has this column has an object at the path.
func (c *Column) Inside(path string) bool {
	for o := c.parent; o != nil; o = o.parent {
		if o.path == path {
			return true
		}
	}
	return false
}

// Objects yields the path of each object that a row with this column has, innermost first.
func (c *Column) Objects(yield func(path string) bool) {
	for o := c.parent; o != nil && yield(o.path); o = o.parent {
	}
}

func below(path, prefix string) (string, bool) {
	rest, ok := strings.CutPrefix(path, prefix)
	if !ok {
		return "", false
	}
	return strings.CutPrefix(rest, ".")
}

// Open reads a block's table of contents.
func Open(file *pages.File) (*Block, error) {
	b := &Block{file: file}
	if err := pages.Guard(b.readContents); err != nil {
		return nil, err
	}
	return b, nil
}

// File is the block's bytes.
func (b *Block) File() *pages.File { return b.file }

// ID returns the integer of a row's id.
func (b *Block) ID(row int) int64 { return b.bases.Int(int(b.stretches.Int(row))) + int64(row) }

// Search returns the first row whose id is at least n, or Rows.
func (b *Block) Search(n int64) int {
	return sort.Search(b.Rows, func(row int) bool { return b.ID(row) >= n })
}

// Position returns a row's place in the store's order of arrival.
func (b *Block) Position(row int) uint64 { return uint64(b.positions.Int(row)) }

// RowAt returns the row that has a position, if any has.
func (b *Block) RowAt(position uint64) (int, bool) {
	// Rows arrive in id order, unless a replica brought them.
	if row := position - b.Position(0); row < uint64(b.Rows) && b.Position(int(row)) == position {
		return int(row), true
	}
	rows := b.rowsByPosition()
	i, ok := slices.BinarySearchFunc(rows, position, func(row uint32, want uint64) int {
		return cmp.Compare(b.Position(int(row)), want)
	})
	if !ok {
		return 0, false
	}
	return int(rows[i]), true
}

// rowsByPosition is no sync.OnceValue, which would repeat a read's failure for ever.
func (b *Block) rowsByPosition() []uint32 {
	if rows := b.byPosition.Load(); rows != nil {
		return *rows
	}
	rows, positions := make([]uint32, b.Rows), make([]uint64, b.Rows)
	for row := range rows {
		rows[row], positions[row] = uint32(row), b.Position(row)
	}
	slices.SortFunc(rows, func(x, y uint32) int { return cmp.Compare(positions[x], positions[y]) })
	b.byPosition.Store(&rows)
	return rows
}

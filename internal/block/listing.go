package block

import (
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/row"
)

// An Entry is a row on its way to being listed. Set its place, then pass it to Prepare and Read.
type Entry struct {
	Block *Block
	Row   int

	columns []*Column
	far     bool
}

const (
	// Rows this near mostly share their cache lines.
	nearRows = 32
	// A block this small stays in the processor's caches while it is read.
	cachedBytes = 4 << 20
)

// Prepare finds each entry's columns, and starts loading what reading it will
// need. A row lies in some thirty places, and each step finds its addresses in
// what the one before loaded. So taking all rows through each step in turn makes
// their waits overlap. Entries without a Block are passed over.
func (r *Reader) Prepare(entries []Entry, withSubject bool) {
	var last Entry
	scattered := false
	for i := range entries {
		e := &entries[i]
		e.far = e.Block != nil && e.Block.file.Size() > cachedBytes && (e.Block != last.Block || max(e.Row-last.Row, last.Row-e.Row) > nearRows)
		scattered = scattered || e.far
		last.Block, last.Row = e.Block, e.Row
	}
	h := &r.hints
	step := func(load func(b *Block, i int, columns []*Column)) {
		for i := 0; scattered && i < len(entries); i++ {
			if e := &entries[i]; e.far {
				load(e.Block, e.Row, e.columns)
			}
		}
		h.Flush()
	}
	step(func(b *Block, i int, _ []*Column) {
		for _, c := range b.fieldColumns() {
			c.HintEntry(h, i)
		}
	})
	step(func(b *Block, i int, _ []*Column) {
		for _, c := range b.fieldColumns() {
			if withSubject || c != &b.Subject.Codes {
				c.Hint(h, i)
			}
		}
	})
	step(func(b *Block, i int, _ []*Column) {
		b.shapes.HintString(h, i)
		if b.Key.HintString(h, i); withSubject {
			b.Subject.HintString(h, i)
		}
	})
	r.columns = r.columns[:0]
	for i := range entries {
		if e := &entries[i]; e.Block != nil {
			e.columns = r.columnsOf(e.Block, e.Row)
		}
	}
	step(func(_ *Block, i int, columns []*Column) {
		for _, c := range columns {
			c.Codes.HintEntry(h, i)
		}
	})
	step(func(_ *Block, i int, columns []*Column) {
		for _, c := range columns {
			c.Codes.Hint(h, i)
		}
	})
	step(func(_ *Block, i int, columns []*Column) {
		for _, c := range columns {
			if c.Kind == Numbers {
				c.Codes.HintValue(h, i)
			} else {
				c.HintString(h, i)
			}
		}
	})
}

func (b *Block) fieldColumns() [7]*column.Ints {
	return [...]*column.Ints{&b.shapes.Codes, &b.Subject.Codes, &b.Type.Codes, &b.Actor.Codes, &b.Key.Codes, &b.At, &b.stretches}
}

// A Listing is an event as a list shows it. Its text lies in a buffer, one field
// after another, and Ends has where subject, type, actor, key and data end.
type Listing struct {
	ID, At int64
	Ends   [5]int
	// Type and Actor are set instead of being in the buffer if the block keeps them.
	Type, Actor string
	Moves       row.Moves // valid until the Reader's next use
}

// Read appends a prepared entry's text, with its data as JSON.
func (r *Reader) Read(buf []byte, e *Entry, withSubject bool, l *Listing) []byte {
	b, i := e.Block, e.Row
	if withSubject {
		buf = r.subject.Append(buf, &b.Subject, i)
	}
	l.Ends[0] = len(buf)
	buf, l.Type = appendName(buf, &r.kind, &b.Type, &b.types, i)
	l.Ends[1] = len(buf)
	buf, l.Actor = appendName(buf, &r.actor, &b.Actor, &b.actors, i)
	l.Ends[2] = len(buf)
	buf = r.key.Append(buf, &b.Key, i)
	l.Ends[3] = len(buf)
	if len(e.columns) > 0 || row.Flags(r.flags.Int(&b.Flags, i))&row.HasData != 0 {
		buf = r.appendJSON(buf, e.columns, i)
	}
	l.Ends[4] = len(buf)
	l.ID, l.At, l.Moves = r.ID(b, i), r.at.Int(&b.At, i), r.Moves(b, i)
	return buf
}

func appendName(buf []byte, c *column.Cursor, text *column.Text, table *column.Table[string], i int) (_ []byte, kept string) {
	names := table.Of(text, func(name []byte) string { return string(name) })
	if names == nil {
		return c.Append(buf, text, i), ""
	}
	if code, _, ok := c.Decimal(&text.Codes, i); ok {
		kept = names[code]
	}
	return buf, kept
}

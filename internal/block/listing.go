package block

import (
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/row"
)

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
		buf = r.appendJSON(buf, b, e.columns, i)
	}
	l.Ends[4] = len(buf)
	l.ID, l.At, l.Moves = r.ID(b, i), r.at.Int(&b.At, i), r.Moves(b, i)
	return buf
}

func appendName(buf []byte, c *column.Cursor, text *column.Text, table *column.Table[string], i int) (_ []byte, kept string) {
	code, _, ok := c.Decimal(&text.Codes, i)
	if !ok {
		return buf, ""
	}
	if names := table.Made(); code < int64(len(names)) {
		return buf, names[code]
	}
	table.Miss(text, func(name []byte) string { return string(name) })
	return c.AppendString(buf, &text.Strings, int(code)), ""
}

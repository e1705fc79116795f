package block

import (
	"encoding/binary"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
)

// A Reader puts rows together again. The zero value is ready, and one Reader
// serves any block, on one goroutine. It is quickest on rows that lie close.
type Reader struct {
	stretch, at, flags, subject, kind, actor, key, shape column.Cursor
	base, echoes                                         column.Cursor
	data                                                 []*dataCursor // by column
	from, to, asset, amount                              column.Cursor

	text, fields, echo []byte
	columns            []*Column
	moves              row.Moves
	far                []*Entry
	starts             []int
	hints              pages.Hints
}

// A dataCursor also keeps the last member that it spelled.
type dataCursor struct {
	column.Cursor
	column *Column
	code   int64
	member []byte
}

// appendShape appends the columns that a shape lists.
func (b *Block) appendShape(dst []*Column, shape []byte) []*Column {
	for len(shape) > 0 {
		index, w := binary.Uvarint(shape)
		if w <= 0 {
			b.file.Fail("a shape is wrong")
		}
		dst, shape = append(dst, &b.Columns[index]), shape[w:]
	}
	return dst
}

func (b *Block) shapeTable() [][]*Column {
	return b.shapeColumns.Of(&b.shapes, func(shape []byte) []*Column { return b.appendShape(nil, shape) })
}

// columnsOf lists the columns that a row has a value in. The list must not be
// changed. Unless the block keeps it, it is added to the Reader's own.
func (r *Reader) columnsOf(b *Block, i int) []*Column {
	if table := b.shapeTable(); table != nil {
		return table[r.shape.Int(&b.shapes.Codes, i)]
	}
	start := len(r.columns)
	r.text = r.shape.Append(r.text[:0], &b.shapes, i)
	r.columns = b.appendShape(r.columns, r.text)
	return r.columns[start:]
}

func (r *Reader) cursor(c *Column) *dataCursor {
	if c.index >= len(r.data) || r.data[c.index] == nil {
		r.addCursor(c.index)
	}
	return r.data[c.index]
}

// addCursor makes only the cursors that are used, since a block may have thousands of columns.
func (r *Reader) addCursor(index int) {
	r.data = append(r.data, make([]*dataCursor, max(index+1-len(r.data), 0))...)
	r.data[index] = new(dataCursor)
}

// ID is Block.ID.
func (r *Reader) ID(b *Block, i int) int64 {
	return r.base.Int(&b.bases, int(r.stretch.Int(&b.stretches, i))) + int64(i)
}

// Fields reads a whole event into f, whose slices are valid until the Reader's next use.
func (r *Reader) Fields(b *Block, i int, f *row.Fields) {
	buf := r.subject.Append(r.fields[:0], &b.Subject, i)
	subject := len(buf)
	buf = r.kind.Append(buf, &b.Type, i)
	kind := len(buf)
	buf = r.actor.Append(buf, &b.Actor, i)
	actor := len(buf)
	buf = r.key.Append(buf, &b.Key, i)
	key := len(buf)
	buf = r.AppendData(buf, b, i)
	r.fields = buf
	*f = row.Fields{
		ID: r.ID(b, i), At: r.at.Int(&b.At, i), Flags: row.Flags(r.flags.Int(&b.Flags, i)),
		Subject: buf[:subject], Type: buf[subject:kind], Actor: buf[kind:actor], Key: buf[actor:key],
		Moves: r.Moves(b, i), Data: buf[key:],
	}
}

// AppendRow appends a whole event as a row.Row.
func (r *Reader) AppendRow(dst []byte, b *Block, i int) []byte {
	var f row.Fields
	r.Fields(b, i, &f)
	return f.Append(dst)
}

// Moves returns an event's moves, valid until the next call.
func (r *Reader) Moves(b *Block, i int) row.Moves {
	r.moves = r.moves[:0]
	for at, end := b.Moves.Of(i); at < end; at++ {
		text := r.from.Append(r.text[:0], &b.Moves.From, at)
		from := len(text)
		text = r.to.Append(text, &b.Moves.To, at)
		to := len(text)
		r.text = r.asset.Append(text, &b.Moves.Asset, at)
		r.moves = r.moves.Append(row.Move{
			From: r.text[:from], To: r.text[from:to], Asset: r.text[to:], Amount: r.amount.Int(&b.Moves.Amount, at),
		})
	}
	return r.moves
}

// AppendData appends an event's data as a doc.Object.
func (r *Reader) AppendData(dst []byte, b *Block, i int) []byte {
	r.columns = r.columns[:0]
	return r.appendColumns(dst, r.columnsOf(b, i), i)
}

// An object's members are adjacent in a shape, so the objects to close and open
// follow from each column's parent and the one before.
func (r *Reader) appendColumns(dst []byte, columns []*Column, i int) []byte {
	var open *object
	r.starts = r.starts[:0]
	for _, c := range columns {
		if c.parent != open {
			dst, open = r.enter(dst, open, c.parent), c.parent
		}
		switch c.Kind {
		case Numbers:
			mant, exp, _ := r.cursor(c).Decimal(&c.Codes, i)
			dst = doc.AppendDecimal(doc.AppendSized(dst, c.key), mant, exp)
		case Texts:
			r.text = r.cursor(c).Append(r.text[:0], &c.Text, i)
			dst = doc.AppendText(doc.AppendSized(dst, c.key), r.text)
		case Docs:
			dst = r.cursor(c).Append(doc.AppendSized(dst, c.key), &c.Text, i)
		case Rest:
			r.text = r.cursor(c).Append(r.text[:0], &c.Text, i)
			dst = append(dst, doc.Value(r.text).Object()...)
		}
	}
	return r.enter(dst, open, nil)
}

func (r *Reader) enter(dst []byte, from, to *object) []byte {
	if from == to {
		return dst
	}
	if from.level() >= to.level() {
		last := len(r.starts) - 1
		doc.Close(dst, r.starts[last])
		r.starts = r.starts[:last]
		return r.enter(dst, from.parent, to)
	}
	dst, start := doc.Open(doc.AppendSized(r.enter(dst, from, to.parent), to.key), doc.Nested)
	r.starts = append(r.starts, start)
	return dst
}

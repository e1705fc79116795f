package block

import (
	"encoding/binary"

	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/value"
)

// A Reader puts rows together again. It holds only scratch space, so the zero
// value is ready and one Reader serves any block, on one goroutine.
type Reader struct {
	shape, text, fields []byte
	columns             []*Column
	moves               row.Moves
	starts              []int
}

// columnsOf lists the columns that a row has a value in.
func (r *Reader) columnsOf(b *Block, i int) []*Column {
	r.shape = b.shapes.Append(r.shape[:0], i)
	r.columns = r.columns[:0]
	for shape := r.shape; len(shape) > 0; {
		index, w := binary.Uvarint(shape)
		if w <= 0 {
			b.file.Fail("a shape is wrong")
		}
		r.columns, shape = append(r.columns, &b.Columns[index]), shape[w:]
	}
	return r.columns
}

// Fields reads a whole event into f, whose slices are valid until the Reader's next use.
func (r *Reader) Fields(b *Block, i int, f *row.Fields) {
	buf := b.Subject.Append(r.fields[:0], i)
	subject := len(buf)
	buf = b.Type.Append(buf, i)
	kind := len(buf)
	buf = b.Actor.Append(buf, i)
	actor := len(buf)
	buf = b.Key.Append(buf, i)
	key := len(buf)
	buf = r.AppendData(buf, b, i)
	r.fields = buf
	*f = row.Fields{
		ID: b.ID(i), At: b.At.Int(i), Flags: row.Flags(b.Flags.Int(i)),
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
		text := b.Moves.From.Append(r.text[:0], at)
		from := len(text)
		text = b.Moves.To.Append(text, at)
		to := len(text)
		r.text = b.Moves.Asset.Append(text, at)
		r.moves = r.moves.Append(row.Move{
			From: r.text[:from], To: r.text[from:to], Asset: r.text[to:], Amount: b.Moves.Amount.Int(at),
		})
	}
	return r.moves
}

// AppendData appends an event's data as a doc.Object.
func (r *Reader) AppendData(dst []byte, b *Block, i int) []byte {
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
			mant, exp, _ := c.Codes.Decimal(i)
			dst = doc.AppendDecimal(doc.AppendSized(dst, c.key), mant, exp)
		case Texts:
			r.text = c.Append(r.text[:0], i)
			dst = doc.AppendText(doc.AppendSized(dst, c.key), r.text)
		case Docs:
			dst = c.Append(doc.AppendSized(dst, c.key), i)
		case Rest:
			r.text = c.Append(r.text[:0], i)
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

// AppendDataJSON appends an event's data as a JSON object. Lists spend most of
// their time here, so it does not go by way of a doc.Object.
func (r *Reader) AppendDataJSON(dst []byte, b *Block, i int) []byte {
	var open *object
	dst = append(dst, '{')
	for _, c := range r.columnsOf(b, i) {
		if c.parent != open {
			dst, open = enterJSON(dst, open, c.parent), c.parent
		}
		if dst = separate(dst); c.Kind == Numbers {
			mant, exp, _ := c.Codes.Decimal(i)
			dst = value.AppendDecimal(append(dst, c.label...), mant, exp)
			continue
		}
		switch r.text = c.Append(r.text[:0], i); c.Kind {
		case Texts:
			dst = value.AppendQuoted(append(dst, c.label...), r.text)
		case Docs:
			dst = doc.Value(r.text).AppendJSON(append(dst, c.label...))
		default:
			dst = doc.Value(r.text).Object().AppendMembersJSON(dst)
		}
	}
	return append(enterJSON(dst, open, nil), '}')
}

func enterJSON(dst []byte, from, to *object) []byte {
	if from == to {
		return dst
	}
	if from.level() >= to.level() {
		return enterJSON(append(dst, '}'), from.parent, to)
	}
	return append(append(separate(enterJSON(dst, from, to.parent)), to.label...), '{')
}

func separate(dst []byte) []byte {
	if dst[len(dst)-1] == '{' {
		return dst
	}
	return append(dst, ',')
}

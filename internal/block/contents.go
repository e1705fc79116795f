package block

import (
	"encoding/binary"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/value"
)

// A column is two or four pieces. The small ones, which are mostly directories and
// short dictionaries, lie together in the guide, so one read brings all that leads to any row.
const (
	smallPiece = 16 << 10
	// maxGuide is the most of it that is read in one go.
	maxGuide = 256 << 10
)

// An arranger lays out a block's pieces, and writes the table of contents that readContents reads.
type arranger struct {
	bulk, guide         [][]byte
	bulkSize, guideSize int
	table               []byte
}

func (a *arranger) ints(values ...int) {
	for _, v := range values {
		a.table = binary.AppendUvarint(a.table, uint64(v))
	}
}

// piece notes twice the piece's offset, plus one if that is in the guide.
func (a *arranger) piece(piece []byte, oftenRead bool) {
	if oftenRead && len(piece) <= smallPiece {
		a.ints(2*a.guideSize + 1)
		a.guide, a.guideSize = append(a.guide, piece), a.guideSize+len(piece)
	} else {
		a.ints(2 * a.bulkSize)
		a.bulk, a.bulkSize = append(a.bulk, piece), a.bulkSize+len(piece)
	}
}

func (a *arranger) column(w columnWriter, rows int, oftenRead bool) {
	for _, piece := range w.Finish(rows) {
		a.piece(piece, oftenRead)
	}
	if text, ok := w.(*column.TextWriter); ok {
		l := text.Layout()
		if a.ints(l.Strings, 0); l.Distinct {
			a.table[len(a.table)-1] = 1
		}
	}
}

// content joins the bulk, the guide, the table and the offsets of the last two (4 each), in buf if that is large enough.
func (a *arranger) content(buf []byte) []byte {
	size := a.bulkSize + a.guideSize + len(a.table) + 8
	if need := size + pages.Overhead(size); cap(buf) < need {
		buf = make([]byte, 0, need+min(need/8, cap(buf))) // memory that is used again should suit the next block too
	}
	out := buf[:0]
	for _, piece := range append(a.bulk, a.guide...) {
		out = append(out, piece...)
	}
	out = binary.LittleEndian.AppendUint32(append(out, a.table...), uint32(a.bulkSize))
	return binary.LittleEndian.AppendUint32(out, uint32(a.bulkSize+a.guideSize))
}

func (b *Builder) finish(buf []byte, rows int) []byte {
	var a arranger
	a.ints(rows, b.moves, len(b.data.objects), len(b.data.columns))
	var bases column.IntsWriter
	for i, base := range b.bases {
		bases.AddInt(i, base)
	}
	a.ints(len(b.bases))
	a.column(&bases, len(b.bases), true)
	for _, w := range b.eventColumns() {
		a.column(w, rows, true)
	}
	for _, w := range b.moveColumns() {
		a.column(w, b.moves, true)
	}
	for _, o := range b.data.objects {
		a.ints(o.parent.object)
		a.table = doc.AppendSized(a.table, o.key)
	}
	var echoed []int
	for _, c := range b.data.columns {
		a.ints(int(c.kind), c.parent.object)
		a.table = doc.AppendSized(a.table, c.key)
		if a.column(c.writer(), rows, !c.echoed); c.echoed {
			echoed = append(echoed, c.index)
		}
	}
	if a.ints(len(echoed)); len(echoed) > 0 {
		a.ints(echoed...)
		a.column(&b.echoes, rows, true)
	}
	return a.content(buf)
}

// contents is what is left to read of a table of contents.
type contents struct {
	file  *pages.File
	rest  []byte
	guide int
}

func (c *contents) uint() uint64 {
	n, w := binary.Uvarint(c.rest)
	c.rest = c.rest[w:]
	return n
}

func (c *contents) int() int { return int(uint32(c.uint())) }

func (c *contents) offset() int {
	n := c.uint()
	return int(uint32(n/2)) + int(n%2)*c.guide
}

func (c *contents) ints(rows int) column.Ints {
	return column.OpenInts(c.file, [...]int{c.offset(), c.offset()}, rows)
}

func (c *contents) text(rows int) column.Text {
	offsets := [...]int{c.offset(), c.offset(), c.offset(), c.offset()}
	return column.OpenText(c.file, offsets, rows, column.Layout{Strings: c.int(), Distinct: c.int() == 1})
}

func (c *contents) key() (key, label []byte) {
	key, c.rest = doc.Sized(c.rest)
	return key, append(value.AppendQuoted(make([]byte, 0, len(key)+3), key), ':')
}

func (b *Block) readContents() {
	f, end := b.file, b.file.Size()-8
	offsets := f.Bytes(end, 8)
	b.guide, b.table = int(binary.LittleEndian.Uint32(offsets)), int(binary.LittleEndian.Uint32(offsets[4:]))
	c := contents{file: f, rest: f.Bytes(b.table, end-b.table), guide: b.guide}
	b.Rows, b.Moves.Count = c.int(), c.int()
	objectCount, columnCount := c.int(), c.int()
	if b.Rows == 0 || b.Rows > MaxRows || objectCount+columnCount > len(c.rest) || b.guide > b.table {
		f.Fail("its table of contents is wrong")
	}

	b.bases = c.ints(c.int())
	for _, ints := range []*column.Ints{&b.stretches, &b.positions, &b.At, &b.Flags, &b.Moves.Ends} {
		*ints = c.ints(b.Rows)
	}
	for _, text := range []*column.Text{&b.Subject, &b.Type, &b.Actor, &b.Key, &b.shapes} {
		*text = c.text(b.Rows)
	}
	for _, text := range []*column.Text{&b.Moves.From, &b.Moves.To, &b.Moves.Asset} {
		*text = c.text(b.Moves.Count)
	}
	b.Moves.Amount = c.ints(b.Moves.Count)

	objects := c.objects(objectCount)
	b.Columns = make([]Column, columnCount)
	for i := range b.Columns {
		b.Columns[i].index = i
		c.column(&b.Columns[i], objects, b.Rows)
	}
	for range min(c.int(), columnCount) {
		b.Columns[c.int()].echoed, b.hasEchoes = true, true
	}
	if b.hasEchoes {
		b.echoes = c.text(b.Rows)
		for i := range b.Columns {
			if !b.Columns[i].echoed {
				b.unechoed = append(b.unechoed, &b.Columns[i])
			}
		}
	}
}

// objects has nil, for the top, before them.
func (c *contents) objects(count int) []*object {
	objects := make([]*object, 1, 1+count)
	for range count {
		o := &object{parent: objects[c.int()]}
		o.key, o.label = c.key()
		o.depth, o.path = o.parent.level()+1, o.parent.join(o.key)
		if o.depth > doc.MaxDepth {
			c.file.Fail("its objects nest too deep")
		}
		objects = append(objects, o)
	}
	return objects
}

func (c *contents) column(col *Column, objects []*object, rows int) {
	col.Kind, col.parent = Kind(c.int()), objects[c.int()]
	col.key, col.label = c.key()
	switch {
	case col.Kind != Rest:
		col.Path = col.parent.join(col.key)
	case col.parent != nil:
		col.Path = col.parent.path
	default:
		col.Top = true
	}
	if col.Kind == Numbers {
		col.Codes = c.ints(rows)
	} else {
		col.Text = c.text(rows)
	}
}

// RequestGuide has the disk start on all that leads to any row, once.
func (b *Block) RequestGuide() {
	if !b.guideRequested.Load() {
		b.guideRequested.Store(true)
		b.file.RequestAll(b.guide, min(b.table-b.guide, maxGuide))
	}
}

// ExpectRows has the disk start on all of the block, once, if so many scattered rows would touch most of it.
func (b *Block) ExpectRows(rows int) {
	const bytesPerRow, step = 1 << 10, 1 << 20 // the system cuts a longer request short
	if size := b.file.Size(); rows*bytesPerRow > size && b.firstListing() {
		for at := 0; at < size; at += step {
			b.file.RequestAll(at, min(step, size-at))
		}
	}
}

package exporter

import (
	"slices"
	"unsafe"

	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/flat"
	"github.com/daybook/daybook/internal/value"
)

// The columns of a sheet. The paths follow the fields, and then comes any whole data.
const (
	idColumn = iota
	subjectColumn
	typeColumn
	atColumn
	actorColumn
	keyColumn
	firstPath
)

// A cell is one event's value in one column. Null stands for no value.
type cell struct {
	// A decimal's mantissa and exponent, a time, or the start and length of a text in the sheet.
	number    int64
	size      int32
	kind      flat.Kind
	isDecimal bool
}

const cellSize = int(unsafe.Sizeof(cell{}))

// A sheet is a stretch, laid out as cells. It has none for the moves.
type sheet struct {
	*layout
	reader
	brand  id.Brand
	rows   block.Reader
	height int
	cells  []cell // a column after another
	texts  []byte
	data   doc.Object
}

func (t *sheet) width() int {
	if t.wholeData {
		return firstPath + len(t.paths) + 1
	}
	return firstPath + len(t.paths)
}

func (t *sheet) cell(c, slot int) *cell { return &t.cells[c*t.height+slot] }

func (t *sheet) text(c *cell) []byte { return t.texts[c.number:][:c.size] }

func (t *sheet) number(c *cell) value.Value {
	if c.isDecimal {
		return value.Decimal(c.number, int(c.size))
	}
	number, _ := value.ParseNumber(t.text(c)) // the survey has read it
	return number
}

// keep takes the sheet's texts with one more appended, and returns its cell.
func (t *sheet) keep(kind flat.Kind, texts []byte) cell {
	start := len(t.texts)
	t.texts = texts
	return cell{number: int64(start), size: int32(len(texts) - start), kind: kind}
}

func (t *sheet) fill(s *stretch) error {
	t.height, t.texts = len(s.rows), t.texts[:0]
	t.cells = slices.Grow(t.cells[:0], t.width()*t.height)[:t.width()*t.height]
	clear(t.cells)
	t.fillFields(s)
	for i := range s.block.Columns {
		if err := t.fillData(s, &s.block.Columns[i]); err != nil {
			return err
		}
	}
	return nil
}

func (t *sheet) fillFields(s *stretch) {
	b := s.block
	first := b.ID(s.row(0))
	// Ids rise with the rows, so they have no gaps if the last is no further on than it must be.
	countsUp := s.whole && b.ID(s.row(t.height-1))-first == int64(t.height-1)
	for slot := range s.rows {
		n := first + int64(slot)
		if !countsUp {
			n = b.ID(s.row(slot))
		}
		texts, _ := id.ID{Brand: t.brand, N: n}.AppendText(t.texts) // a stored id is valid
		*t.cell(idColumn, slot) = t.keep(flat.Text, texts)
	}
	for _, e := range t.entries(s, &b.At) {
		*t.cell(atColumn, int(e.slot)) = cell{number: e.number * column.Pow10[e.exp], kind: flat.Number}
	}
	for c, text := range [...]*column.Text{subjectColumn: &b.Subject, typeColumn: &b.Type, actorColumn: &b.Actor, keyColumn: &b.Key} {
		if text == nil {
			continue
		}
		texts := textReader{strings: &text.Strings}
		for _, e := range t.entries(s, &text.Codes) {
			*t.cell(c, int(e.slot)) = texts.read(t, e.number)
		}
	}
}

// A textReader gives the cells of one column's texts, and reads a recent one only once.
type textReader struct {
	strings *column.Strings
	recent  [128]struct {
		code int64
		cell cell
	}
}

func (r *textReader) read(t *sheet, code int64) cell {
	known := &r.recent[uint64(code)%uint64(len(r.recent))]
	if known.code != code || known.cell.kind == flat.Null {
		known.code, known.cell = code, t.keep(flat.Text, r.strings.Append(t.texts, int(code)))
	}
	return known.cell
}

func (t *sheet) fillData(s *stretch, c *block.Column) error {
	entries := t.entries(s, &c.Codes)
	if len(entries) == 0 {
		return nil
	}
	switch to := t.byPath[c.Path]; c.Kind {
	case block.Numbers:
		for _, e := range entries {
			t.put(s, to, e.slot, cell{number: e.number, size: e.exp, kind: flat.Number, isDecimal: true})
		}
	case block.Texts:
		texts := textReader{strings: &c.Strings}
		for _, e := range entries {
			t.put(s, to, e.slot, texts.read(t, e.number))
		}
	default:
		for _, e := range entries {
			err := t.leaves(c, e, func(path []byte, kind flat.Kind, text []byte) {
				t.put(s, t.byPath[string(path)], e.slot, t.keep(kind, append(t.texts, text...)))
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// put gives a value its cell or, if there is none free, has the event's whole data written.
func (t *sheet) put(s *stretch, to *pathColumn, slot int32, c cell) {
	if to != nil {
		if place := t.cell(firstPath+to.index, int(slot)); place.kind == flat.Null {
			*place = c
			return
		}
	}
	if whole := t.cell(firstPath+len(t.paths), int(slot)); whole.kind == flat.Null {
		t.data = t.rows.AppendData(t.data[:0], s.block, s.row(int(slot)))
		*whole = t.keep(flat.Nested, t.data.AppendJSON(t.texts))
	}
}

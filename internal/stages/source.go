package stages

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/part"
)

// A dataMask has a bit for each of a source's direct columns in which a row has a value.
type dataMask uint32

const (
	maxDirect = 31
	// projected marks a row that has data in other columns too.
	projected dataMask = 1 << maxDirect
)

// A source is a part with the columns that one program reads, checked and ready
// to be read at any row. Nothing is unpacked, so it takes next to no memory.
type source struct {
	*part.Part
	block *block.Block
	// visible counts the rows whose ids the lens keeps.
	visible int
	// The rows of the subject with a code are rows[starts[code]:starts[code+1]].
	starts, rows column.Packed
	subjects     int
	// slot is the number of its first subject, counting those of all earlier sources.
	slot int

	at, kind []denseRun
	types    []fold.TypeID // by code
	// Data is read straight from the direct columns, but for the rows that are
	// marked in others, which are left to a block.Projection.
	direct  []directColumn
	others  []uint64
	numbers dataMask // the direct columns that give a fold.Number
}

// A denseRun is a run in which every row has an integer.
type denseRun struct {
	column.Packed
	unit int64
}

type directColumn struct {
	*block.Column
	keys    [][]byte
	isValue bool // otherwise the keys lead to an object, whose members do not matter
	keyID   fold.KeyID
	runs    []column.Run
	present []presence
}

// presence tells which of 64 rows have a value, and how many of their run's did before.
type presence struct {
	rows   uint64
	before int
}

func (s *source) open(l *lens, program *fold.Program) (err error) {
	if s.block, err = s.Block(); err != nil {
		return err
	}
	if s.starts, s.rows, err = s.BySubject(); err != nil {
		return err
	}
	b := s.block
	s.subjects, s.visible = b.Subject.Strings.Len(), b.Rows
	if s.MaxID >= l.below {
		s.visible = b.Search(l.below)
	}
	s.at, s.kind = loadDense(&b.At), loadDense(&b.Type.Codes)
	s.types = make([]fold.TypeID, b.Type.Strings.Len())
	b.Type.Strings.Each(0, len(s.types), func(code int, name []byte) bool {
		s.types[code] = program.Type(name)
		return true
	})
	if paths := program.Needs.Paths; len(paths) > 0 {
		s.openData(b.Project(paths), program)
	}
	return nil
}

func loadDense(c *column.Ints) []denseRun {
	runs := make([]denseRun, column.Runs(c.Rows()))
	var run column.Run
	for i := range runs {
		c.Load(i, &run)
		runs[i] = denseRun{Packed: run.Values, unit: column.Pow10[run.Exp]}
	}
	return runs
}

func (s *source) openData(projection *block.Projection, program *fold.Program) {
	for i := range s.block.Columns {
		c := &s.block.Columns[i]
		keys, isValue, isRead := projection.Route(c)
		if !isRead {
			continue
		}
		// A key with a dot lets one row spell a path twice, and then the order of its members shows.
		hasDot := slices.ContainsFunc(keys, func(key []byte) bool { return bytes.IndexByte(key, '.') >= 0 })
		if c.Kind == block.Rest || hasDot || len(s.direct) == maxDirect {
			s.markOthers(c)
			continue
		}
		d := directColumn{Column: c, keys: keys, isValue: isValue}
		if keyID, ok := program.NumberKey(keys[0]); ok && len(keys) == 1 && isValue && c.Kind == block.Numbers {
			d.keyID = keyID
			s.numbers |= 1 << len(s.direct)
		}
		d.load()
		s.direct = append(s.direct, d)
	}
}

const runWords = column.RunRows / 64

func (d *directColumn) load() {
	d.runs = make([]column.Run, column.Runs(d.Codes.Rows()))
	d.present = make([]presence, 0, len(d.runs)*runWords)
	var rows column.Bitmap
	for i := range d.runs {
		d.Codes.Load(i, &d.runs[i])
		d.runs[i].Present(&rows)
		before := 0
		for _, word := range &rows {
			d.present = append(d.present, presence{rows: word, before: before})
			before += bits.OnesCount64(word)
		}
	}
}

func (s *source) markOthers(c *block.Column) {
	runs := column.Runs(s.Rows)
	if s.others == nil {
		s.others = make([]uint64, runs*runWords)
	}
	var run column.Run
	var rows column.Bitmap
	for i := range runs {
		c.Codes.Load(i, &run)
		run.Present(&rows)
		for w, word := range &rows {
			s.others[i*runWords+w] |= word
		}
	}
}

func (s *source) typeCode(row uint32) int64 {
	return s.kind[row/column.RunRows].At(int(row % column.RunRows))
}

func (s *source) atOf(row uint32) int64 {
	run := &s.at[row/column.RunRows]
	return run.At(int(row%column.RunRows)) * run.unit
}

// read fills in cells of this source. It takes a column at a time and does not
// branch on what it reads, so that the waits for memory overlap.
func (s *source) read(cells []cell) {
	for i := range cells {
		cells[i].at = s.atOf(cells[i].row)
	}
	for i := range cells {
		c := &cells[i]
		c.kind = s.types[s.typeCode(c.row)]
	}
	for d := range s.direct {
		present := s.direct[d].present
		for i := range cells {
			c := &cells[i]
			c.data |= dataMask(present[c.row/64].rows>>(c.row%64)&1) << (d % 32)
		}
	}
	if s.others == nil {
		return
	}
	for i := range cells {
		if c := &cells[i]; s.others[c.row/64]>>(c.row%64)&1 != 0 {
			c.data = projected
		}
	}
}

// locate finds the value of a row that has one.
func (d *directColumn) locate(row uint32) (run *column.Run, i int) {
	p := &d.present[row/64]
	return &d.runs[row/column.RunRows], p.before + bits.OnesCount64(p.rows&(1<<(row%64)-1))
}

func (d *directColumn) number(row uint32) fold.Number {
	run, i := d.locate(row)
	n := fold.Number{Mant: run.Values.At(i), Exp: int32(run.Exp), Key: d.keyID}
	if run.Mixed {
		n.Exp = int32(run.Exps.At(i))
	}
	return n
}

// appendMember appends a row's value under the keys from a depth on. Two columns
// may so give one key twice, which merges just as one object with both members does.
func (d *directColumn) appendMember(dst []byte, row uint32, depth int, scratch *[]byte) []byte {
	dst = doc.AppendSized(dst, d.keys[depth])
	if isLast := depth == len(d.keys)-1; !isLast || !d.isValue {
		dst, start := doc.Open(dst, doc.Nested)
		if !isLast {
			dst = d.appendMember(dst, row, depth+1, scratch)
		}
		doc.Close(dst, start)
		return dst
	}
	run, i := d.locate(row)
	switch stored := run.Values.At(i); d.Kind {
	case block.Numbers:
		return doc.AppendDecimal(dst, stored, int(run.Exps.At(i)))
	case block.Texts:
		*scratch = d.Strings.Append((*scratch)[:0], int(stored))
		return doc.AppendText(dst, *scratch)
	default:
		return d.Strings.Append(dst, int(stored))
	}
}

package stages

import (
	"math/bits"
	"strings"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/part"
)

// maxDirect bounds the columns that are tried for every row.
const maxDirect = 16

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
	// direct holds the columns of top-level keys. A row marked in nested has data
	// in others too, and is left to a block.Projection.
	direct []directColumn
	nested []uint64
}

// A denseRun is a run in which every row has an integer.
type denseRun struct {
	column.Packed
	unit int64
}

type directColumn struct {
	*block.Column
	key     []byte // as a doc.Object has it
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
		s.openData(b.Project(paths))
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

func (s *source) openData(projection *block.Projection) {
	for i := range s.block.Columns {
		switch c := &s.block.Columns[i]; {
		case !projection.Reads(c):
		case c.Kind != block.Rest && !strings.Contains(c.Path, ".") && len(s.direct) < maxDirect:
			s.direct = append(s.direct, openDirect(c))
		default:
			s.markNested(c)
		}
	}
}

const runWords = column.RunRows / 64

func openDirect(c *block.Column) directColumn {
	runs := column.Runs(c.Codes.Rows())
	d := directColumn{Column: c, key: doc.AppendSized(nil, c.Path), runs: make([]column.Run, runs)}
	d.present = make([]presence, 0, runs*runWords)
	var rows column.Bitmap
	for i := range d.runs {
		c.Codes.Load(i, &d.runs[i])
		d.runs[i].Present(&rows)
		before := 0
		for _, word := range &rows {
			d.present = append(d.present, presence{rows: word, before: before})
			before += bits.OnesCount64(word)
		}
	}
	return d
}

func (s *source) markNested(c *block.Column) {
	runs := column.Runs(s.Rows)
	if s.nested == nil {
		s.nested = make([]uint64, runs*runWords)
	}
	var run column.Run
	var rows column.Bitmap
	for i := range runs {
		c.Codes.Load(i, &run)
		run.Present(&rows)
		for w, word := range &rows {
			s.nested[i*runWords+w] |= word
		}
	}
}

func (s *source) typeCode(row uint32) int64 {
	return s.kind[row/column.RunRows].At(int(row % column.RunRows))
}

func (s *source) isNested(row uint32) bool {
	return s.nested != nil && s.nested[row/64]>>(row%64)&1 != 0
}

func (d *directColumn) has(row uint32) bool { return d.present[row/64].rows>>(row%64)&1 != 0 }

// appendMember appends the key and value of a row that has one.
func (d *directColumn) appendMember(dst []byte, row uint32, scratch *[]byte) []byte {
	p, run := d.present[row/64], &d.runs[row/column.RunRows]
	i := p.before + bits.OnesCount64(p.rows&(1<<(row%64)-1))
	stored := run.Values.At(i)
	dst = append(dst, d.key...)
	switch d.Kind {
	case block.Numbers:
		return doc.AppendDecimal(dst, stored, int(run.Exps.At(i)))
	case block.Texts:
		*scratch = d.Strings.Append((*scratch)[:0], int(stored))
		return doc.AppendText(dst, *scratch)
	default:
		return d.Strings.Append(dst, int(stored))
	}
}

package stages

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"sort"
	"sync/atomic"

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

	runs     []run
	firstRun int           // among the census's
	types    []fold.TypeID // by code
	// Data is read straight from the direct columns, but for the rows that are
	// marked in others, which are left to a block.Projection.
	direct  []directColumn
	others  []column.Bitmap // by run
	numbers dataMask        // the direct columns that give a fold.Number

	held dataMask // those of them that a cell can hold

	layout  atomic.Pointer[layout]
	summary *summary
}

type directColumn struct {
	*block.Column
	keys    [][]byte
	isValue bool // otherwise the keys lead to an object, whose members do not matter
	keyID   fold.KeyID
}

// A run is all that it takes to read an event in one run of a source.
type run struct {
	at, kind column.Packed
	unit     int64 // of at
	types    []fold.TypeID
	present  []presence // for each 64 rows, of each direct column
	values   []values   // of each direct column
	others   *column.Bitmap
	held     dataMask
	source   *source
}

type values struct {
	keyID fold.KeyID
	column.Run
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
	b := s.block
	if s.subjects, s.visible = b.Subject.Strings.Len(), b.Rows; program == nil {
		return nil
	}
	if s.starts, s.rows, err = s.BySubject(); err != nil {
		return err
	}
	if s.MaxID >= l.below {
		s.visible = b.Search(l.below)
	}
	s.types = make([]fold.TypeID, b.Type.Strings.Len())
	b.Type.Strings.Each(0, len(s.types), func(code int, name []byte) bool {
		s.types[code] = program.Type(name)
		return true
	})
	if paths := program.Needs.Paths; len(paths) > 0 {
		s.openData(b.Project(paths), program)
	}
	s.loadRuns()
	return nil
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
			if keyID < math.MaxUint8 {
				s.held |= 1 << len(s.direct)
			}
		}
		s.direct = append(s.direct, d)
	}
}

const runWords = column.RunRows / 64

func (s *source) markOthers(c *block.Column) {
	if s.others == nil {
		s.others = make([]column.Bitmap, len(s.runs))
	}
	var stored column.Run
	var rows column.Bitmap
	for i := range s.others {
		c.Codes.Load(i, &stored)
		stored.Present(&rows)
		s.others[i].Or(&rows)
	}
}

func (s *source) loadRuns() {
	width := len(s.direct)
	present, all := make([]presence, len(s.runs)*runWords*width), make([]values, len(s.runs)*width)
	var at, kind column.Run
	for i := range s.runs {
		s.block.At.Load(i, &at)
		s.block.Type.Codes.Load(i, &kind)
		r := &s.runs[i]
		*r = run{
			at: at.Values, kind: kind.Values, unit: column.Pow10[at.Exp], types: s.types, held: s.held, source: s,
			present: present[i*runWords*width:][:runWords*width], values: all[i*width:][:width],
		}
		if s.others != nil {
			r.others = &s.others[i]
		}
		for d := range s.direct {
			r.values[d].keyID = s.direct[d].keyID
			s.direct[d].Codes.Load(i, &r.values[d].Run)
			r.notePresence(d)
		}
	}
}

func (r *run) notePresence(d int) {
	var rows column.Bitmap
	r.values[d].Present(&rows)
	before := 0
	for i, word := range &rows {
		r.present[i*len(r.values)+d] = presence{rows: word, before: before}
		before += bits.OnesCount64(word)
	}
}

func (r *run) atOf(place int) int64 { return r.at.At(place) * r.unit }

// dataOf tells where the row at a place has data.
func (r *run) dataOf(place uint16) (data dataMask) {
	if r.others != nil && r.others.Has(int(place)) {
		return projected
	}
	for d := len(r.values) - 1; d >= 0; d-- {
		data = data<<1 | dataMask(r.present[int(place/64)*len(r.values)+d].rows>>(place%64)&1)
	}
	return data
}

// rank finds a row's value in a direct column that has one.
func (r *run) rank(d int, place uint16) int {
	p := &r.present[int(place/64)*len(r.values)+d]
	return p.before + bits.OnesCount64(p.rows&(1<<(place%64)-1))
}

func (v *values) exponent(i int) int {
	if v.Mixed {
		return int(v.Exps.At(i))
	}
	return v.Exp
}

func (v *values) number(i int) fold.Number {
	return fold.Number{Mant: v.Values.At(i), Exp: int32(v.exponent(i)), Key: v.keyID}
}

// codeAfter returns the end of the codes from one on that have about so many rows.
func (s *source) codeAfter(from int, rows int64) int {
	end := s.starts.At(from) + rows
	return from + sort.Search(s.subjects-from, func(n int) bool { return s.starts.At(from+n) >= end })
}

// appendMember appends the i-th of some values under the keys from a depth on. Two columns
// may so give one key twice, which merges just as one object with both members does.
func (d *directColumn) appendMember(dst []byte, v *values, i, depth int, scratch *[]byte) []byte {
	dst = doc.AppendSized(dst, d.keys[depth])
	if isLast := depth == len(d.keys)-1; !isLast || !d.isValue {
		dst, start := doc.Open(dst, doc.Nested)
		if !isLast {
			dst = d.appendMember(dst, v, i, depth+1, scratch)
		}
		doc.Close(dst, start)
		return dst
	}
	switch stored := v.Values.At(i); d.Kind {
	case block.Numbers:
		return doc.AppendDecimal(dst, stored, int(v.Exps.At(i)))
	case block.Texts:
		*scratch = d.Strings.Append((*scratch)[:0], int(stored))
		return doc.AppendText(dst, *scratch)
	default:
		return d.Strings.Append(dst, int(stored))
	}
}

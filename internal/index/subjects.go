package index

import (
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
)

// BuildSubjects returns the content of subjects.idx: a table from a subject's
// hash to its code, then the Starts and Rows of a Subjects.
func BuildSubjects(b *block.Block) []byte {
	subjects := b.Subject.Strings.Len()
	t := newTable(subjects, 75, 3*(subjects+b.Rows))
	b.Subject.Strings.Each(0, subjects, func(code int, name []byte) bool {
		block.GiveWay(code)
		t.add(row.Hash(name), code)
		return true
	})

	codes, starts := make([]uint32, 0, b.Rows), make([]uint32, subjects+2)
	var run column.Run
	for r := range column.Runs(b.Rows) {
		b.Subject.Codes.Load(r, &run)
		for i := range run.Rows {
			code := run.Values.At(i)
			codes = append(codes, uint32(code))
			starts[code+2]++
		}
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	rows := make([]uint32, b.Rows)
	for i, code := range codes {
		rows[starts[code+1]] = uint32(i)
		starts[code+1]++
	}
	return column.AppendArray(column.AppendArray(t, starts[:subjects+1]), rows)
}

// Subjects lists a block's rows by subject. Those of the subject with a code in
// the block's Subject column are Rows[Starts[code]:Starts[code+1]], in id order.
type Subjects struct {
	Starts, Rows column.Array
	table        table
}

// OpenSubjects reads what BuildSubjects made.
func OpenSubjects(file *pages.File) Subjects {
	s := Subjects{table: openTable(file)}
	var end int
	s.Starts, end = column.OpenArray(file, s.table.size())
	s.Rows, _ = column.OpenArray(file, end)
	return s
}

// FindSubject appends the codes that may be those of the subject with a hash.
func FindSubject(dst []int, file *pages.File, hash uint64) []int {
	return openTable(file).find(dst, hash)
}

// HintSubject notes what FindSubject will read.
func HintSubject(h *pages.Hints, file *pages.File, hash uint64) {
	at := 4 + 4*home(hash, openTable(file).slots)
	h.Add(file, at)
	h.Add(file, at+24) // a search often runs on into the next cache line
}

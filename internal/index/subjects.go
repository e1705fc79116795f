package index

import (
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
)

// subjectsPercent is how full the table is. Few searches fail, since group.idx comes first.
// Another value needs a new version of the file, since a part keeps the table's size across a rebuild.
const subjectsPercent = 85

// BuildSubjects returns the content of subjects.idx: a table from a subject's
// hash to its code, then the Starts and Rows of a Subjects.
func BuildSubjects(b *block.Block) []byte {
	subjects := b.Subject.Strings.Len()
	t := newTable(subjects, subjectsPercent, 3*(subjects+b.Rows))
	eachHashes(&b.Subject.Strings, func(first int, hashes []uint64) {
		for i, hash := range hashes {
			t.add(hash, first+i)
		}
	})

	room, release := zeros(b.Rows + subjects + 2)
	defer release()
	rows, starts := room[:b.Rows], room[b.Rows:]
	eachRun(&b.Subject.Codes, func(_ int, codes []int64) {
		for _, code := range codes {
			starts[code+2]++
		}
	})
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	eachRun(&b.Subject.Codes, func(first int, codes []int64) {
		for i, code := range codes {
			rows[starts[code+1]] = uint32(first + i)
			starts[code+1]++
		}
	})
	return column.AppendArray(column.AppendArray(t, starts[:subjects+1]), rows)
}

// eachHashes visits the hashes of a list's strings in batches, so that the cache misses of placing them overlap.
func eachHashes(list *column.Strings, visit func(first int, hashes []uint64)) {
	hashes := make([]uint64, 0, column.BatchRows)
	list.Each(0, list.Len(), func(code int, text []byte) bool {
		block.GiveWay(code)
		if hashes = append(hashes, row.Hash(text)); len(hashes) == cap(hashes) || code == list.Len()-1 {
			visit(code+1-len(hashes), hashes)
			hashes = hashes[:0]
		}
		return true
	})
}

// eachRun visits the values of a column that has one for every row.
func eachRun(c *column.Ints, visit func(first int, values []int64)) {
	var run column.Run
	values := make([]int64, min(c.Rows(), column.RunRows))
	for r := range column.Runs(c.Rows()) {
		c.Load(r, &run)
		run.Values.Unpack(values[:run.Rows])
		visit(r*column.RunRows, values[:run.Rows])
	}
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

// A SubjectTable is the start of subjects.idx, which leads from a subject's hash to its code.
type SubjectTable struct{ table }

// SubjectSlots reads the size of a file's SubjectTable.
func SubjectSlots(file *pages.File) int { return openTable(file).slots }

// OpenSubjectTable reads nothing.
func OpenSubjectTable(file *pages.File, slots int) SubjectTable {
	return SubjectTable{table{file: file, slots: slots}}
}

// Find appends the codes that may be those of the subject with a hash.
func (t SubjectTable) Find(dst []int, hash uint64) []int { return t.find(dst, hash) }

// Hint notes what Find will read.
func (t SubjectTable) Hint(h *pages.Hints, hash uint64) {
	at := 4 + 4*home(hash, t.slots)
	h.Add(t.file, at)
	h.Add(t.file, at+32) // a search often runs on into the next cache line
}

// HintStart notes where the rows of a code start. That takes no read, since a block's rows fix the width.
func (t SubjectTable) HintStart(h *pages.Hints, code, rows int) {
	h.Add(t.file, t.size())
	h.Add(t.file, column.ArrayPlace(t.size(), t.slots*subjectsPercent/100, uint64(rows))) // the next array's header
	h.Add(t.file, column.ArrayPlace(t.size(), code, uint64(rows)))
}

package part

import (
	"bytes"
	"slices"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/index"
	"github.com/daybook/daybook/internal/pages"
)

// KeyCandidates appends the rows that may have the key with a row.Hash. It does not open the block.
func (p *Part) KeyCandidates(dst []int, hash uint64) (rows []int, err error) {
	if rows = dst; p.HasKeys {
		err = p.consult(keysFile, func(file *pages.File) { rows = index.FindKey(dst, file, hash) })
	}
	return rows, err
}

// HintSubject notes what SubjectCode will read, if the index is open. It needs a pages.Guard.
func (p *Part) HintSubject(h *pages.Hints, hash uint64) {
	if file := p.sidecars[subjectsFile].Load(); file != nil {
		index.HintSubject(h, file, hash)
	}
}

// LacksSubject reports true only if the index is open and rules the subject out.
// It is far cheaper than SubjectCode, and needs a pages.Guard.
func (p *Part) LacksSubject(hash uint64) bool {
	var room [4]int
	file := p.sidecars[subjectsFile].Load()
	return file != nil && len(index.FindSubject(room[:0], file, hash)) == 0
}

// SubjectCode returns a subject's code in the block's Subject column, or -1.
// The hash is its row.Hash. Without the subject, the block is seldom opened.
func (p *Part) SubjectCode(subject []byte, hash uint64) (code int, err error) {
	var room [4]int
	var codes []int
	err = p.consult(subjectsFile, func(file *pages.File) { codes = index.FindSubject(room[:0], file, hash) })
	if code = -1; err != nil || len(codes) == 0 {
		return code, err
	}
	err = p.Read(func(b *block.Block) {
		var name [64]byte
		for _, candidate := range codes {
			if bytes.Equal(b.Subject.Strings.Append(name[:0], candidate), subject) {
				code = candidate
			}
		}
	})
	return code, err
}

// SubjectRows appends the rows of the subject with a code, in id order, less the
// first skip of them. It also returns how many the subject has.
func (p *Part) SubjectRows(dst []int, code, skip int) (rows []int, total int, err error) {
	err = p.consult(subjectsFile, func(file *pages.File) {
		s := index.OpenSubjects(file)
		start, end := int(s.Starts.At(code)), int(s.Starts.At(code+1))
		total = end - start
		start += min(skip, total)
		rows = slices.Grow(dst, end-start)
		for i := start; i < end; i++ {
			rows = append(rows, int(s.Rows.At(i)))
		}
	})
	return rows, total, err
}

// BySubject returns all of an index.Subjects, checked.
func (p *Part) BySubject() (starts, rows column.Packed, err error) {
	err = p.consult(subjectsFile, func(file *pages.File) {
		s := index.OpenSubjects(file)
		starts, rows = s.Starts.All(), s.Rows.All()
	})
	return starts, rows, err
}

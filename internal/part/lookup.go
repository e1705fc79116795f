package part

import (
	"bytes"
	"slices"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/index"
	"github.com/daybook/daybook/internal/pages"
)

// ExpectSubjects opens the subject index if it is on the local disk, without waiting for that.
// It and the next three are the steps that make SubjectCode and SubjectRows quick. They need a pages.Guard.
func (p *Part) ExpectSubjects() {
	if p.sidecars[subjectsFile].Load() == nil && p.isLocal() {
		_, _ = p.replace(subjectsFile, nil) // SubjectCode will meet the same error
	}
}

func (p *Part) subjectTable(file *pages.File) index.SubjectTable {
	// Kept here, since the first bytes of all files compete for the same few cache lines.
	slots := int(p.subjectSlots.Load())
	if slots == 0 {
		slots = index.SubjectSlots(file)
		p.subjectSlots.Store(int32(slots))
	}
	return index.OpenSubjectTable(file, slots)
}

// HintSubject notes what GuessSubject will read.
func (p *Part) HintSubject(h *pages.Hints, hash uint64) {
	if file := p.sidecars[subjectsFile].Load(); file != nil {
		p.subjectTable(file).Hint(h, hash)
	}
}

// GuessSubject reports false only if the index is open and rules the subject out. Otherwise
// it returns the likely code, or -1, and notes what HintRows and SubjectCode will read.
func (p *Part) GuessSubject(h *pages.Hints, hash uint64) (code int, maybe bool) {
	file := p.sidecars[subjectsFile].Load()
	if file == nil {
		return -1, true
	}
	var room [4]int
	t := p.subjectTable(file)
	codes := t.Find(room[:0], hash)
	if len(codes) == 0 {
		return -1, false
	}
	t.HintStart(h, codes[0], p.Rows)
	if p.isLocal() || p.block.Load() != nil {
		if b, err := p.Block(); err == nil {
			b.RequestGuide()
			b.Subject.Strings.Hint(h, codes[0])
		}
	}
	return codes[0], true
}

// HintRows notes what SubjectRows will read.
func (p *Part) HintRows(h *pages.Hints, code int) {
	if code >= 0 {
		s := index.OpenSubjects(p.sidecars[subjectsFile].Load())
		s.Rows.Hint(h, int(s.Starts.At(code)))
	}
}

// SubjectCode returns a subject's code in the block's Subject column, or -1.
// The hash is its row.Hash. Without the subject, the block is seldom opened.
func (p *Part) SubjectCode(subject []byte, hash uint64) (code int, err error) {
	var room [4]int
	var codes []int
	err = p.consult(subjectsFile, func(file *pages.File) { codes = p.subjectTable(file).Find(room[:0], hash) })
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

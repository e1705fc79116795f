package query

import (
	"math"
	"slices"

	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/value"
)

// An idWindow passes the events whose id's integer is in an interval.
type idWindow interval

// idFilter returns nil for a comparison that is not an order or an equality.
func idFilter(brand id.Brand, op value.Op, probes []value.Value) filter {
	if op > value.Ge {
		return nil
	}
	var windows []filter
	for _, probe := range probes {
		if in, ok := solve(op, probe, 0, func(n int64) value.Value { return value.String(id.ID{Brand: brand, N: n}.String()) }); ok {
			windows = append(windows, idWindow(in))
		}
	}
	return junction{windows, always}
}

func (f idWindow) prune(p *part.Part) verdict {
	if f.low > f.high {
		return never
	}
	return judgeBounds([]interval{interval(f)}, p.MinID, p.MaxID)
}

func (f idWindow) bind(w *worker) test {
	if f.high == math.MaxInt64 {
		return &rowRange{w.block.Search(f.low), w.block.Rows}
	}
	return &rowRange{w.block.Search(f.low), w.block.Search(f.high + 1)}
}

// A timeWindow passes the events whose at is in an interval.
type timeWindow interval

func (f timeWindow) prune(p *part.Part) verdict {
	return judgeBounds([]interval{interval(f)}, p.MinAt, p.MaxAt)
}

func (f timeWindow) bind(w *worker) test { return newNumberTest(&w.block.At, f) }

// at gives the window in units of 10^exp nanoseconds.
func (f timeWindow) at(exp int) []interval {
	unit := column.Pow10[exp]
	in := interval{f.low / unit, f.high / unit}
	if f.low%unit > 0 {
		in.low++
	}
	if f.high%unit < 0 {
		in.high--
	}
	if in.low > in.high {
		return nil
	}
	return []interval{in}
}

func (timeWindow) several() bool { return false }

// A rowRange passes the block's rows in [from, to).
type rowRange struct{ from, to int }

func (t *rowRange) judge(run int) verdict {
	switch first := run * column.RunRows; {
	case t.to <= first || t.from >= first+column.RunRows:
		return never
	case t.from <= first && t.to >= first+column.RunRows:
		return always
	}
	return maybe
}

func (t *rowRange) narrow(run int, rows *column.Bitmap) {
	var kept column.Bitmap
	first := run * column.RunRows
	kept.SetRange(max(t.from-first, 0), min(t.to-first, column.RunRows))
	rows.And(&kept)
}

// An indexed is an equality on subject or key, which sealed parts have an index
// for. If that cannot be read, the scan meets the same damage, and reports it.
type indexed struct{ *match }

// candidates returns the rows that may match, if the index can tell and they are few.
func (f indexed) candidates(p *part.Part, enough int) (rows []int, ok bool) {
	if !p.Sealed() {
		return nil, false
	}
	for _, text := range f.exact {
		var err error
		if f.name.is("key") {
			rows, err = p.KeyRows(rows, text, row.Hash(text))
		} else {
			rows, ok, err = subjectRows(rows, p, text, enough)
			if !ok {
				return nil, false
			}
		}
		if err != nil || len(rows) > enough {
			return nil, false
		}
	}
	return rows, true
}

func subjectRows(dst []int, p *part.Part, subject []byte, enough int) (rows []int, ok bool, err error) {
	code, err := p.SubjectCode(subject, row.Hash(subject))
	if code < 0 || enough == 0 {
		return dst, code < 0, err
	}
	if _, total, err := p.SubjectRows(nil, code, math.MaxInt); err != nil || total > enough {
		return nil, false, err
	}
	rows, _, err = p.SubjectRows(dst, code, 0)
	return rows, true, err
}

func (f indexed) prune(p *part.Part) verdict {
	if _, none := f.candidates(p, 0); none {
		return never
	}
	return f.match.prune(p)
}

func (f indexed) bind(w *worker) test {
	rows, ok := f.candidates(w.part, w.block.Rows/64+len(f.exact))
	if !ok {
		return f.match.bind(w)
	}
	slices.Sort(rows)
	if f.name.is("key") { // its index holds only hashes
		return join([]test{&rowList{rows: rows}, f.match.bind(w)}, never)
	}
	return &rowList{rows: rows}
}

// A rowList passes the block's rows that it lists, in order.
type rowList struct {
	rows []int
	next int // the first of the run last judged
}

func (t *rowList) judge(run int) verdict {
	t.next, _ = slices.BinarySearch(t.rows, run*column.RunRows)
	if t.next == len(t.rows) || t.rows[t.next]/column.RunRows != run {
		return never
	}
	return maybe
}

func (t *rowList) narrow(run int, rows *column.Bitmap) {
	var kept column.Bitmap
	for _, row := range t.rows[t.next:] {
		if row/column.RunRows != run {
			break
		}
		kept.Set(row % column.RunRows)
	}
	rows.And(&kept)
}

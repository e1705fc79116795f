package block

import (
	"slices"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
)

// An Entry is a row on its way to being listed. Set its place, then pass it to Prepare and Read.
type Entry struct {
	Block *Block
	Row   int

	columns []*Column
}

const (
	// Rows this near mostly share their cache lines, or the processor follows them by itself.
	nearRows = 128
	// A block this small stays in the processor's caches while it is read.
	cachedBytes = 4 << 20
)

// Prepare finds each entry's columns, and starts loading what reading it will
// need, from memory or from the disk. A row lies in some thirty places, and each
// step finds its addresses in what the one before loaded. So taking all rows through
// each step in turn makes their waits overlap. Entries without a Block are passed over.
func (r *Reader) Prepare(entries []Entry, withSubject bool) {
	if r.chooseFar(entries); len(r.far) == 0 {
		r.findColumns(entries)
		return
	}
	h := &r.hints
	// A block with echoes has few other columns, so those need not wait for the row's shape.
	for _, e := range r.far {
		e.Block.RequestGuide()
		e.columns = e.Block.unechoed
	}
	r.step(func(e *Entry) { e.eachField(withSubject, func(c *column.Ints) { c.HintEntry(h, e.Row) }) }, hintEntry)
	r.step(func(e *Entry) { e.eachField(withSubject, func(c *column.Ints) { c.Hint(h, e.Row) }) }, hintPlace)
	r.step(func(e *Entry) {
		e.eachLongText(withSubject, func(c *column.Text) { c.HintString(h, e.Row) })
		e.Block.bases.Hint(h, int(e.Block.stretches.Int(e.Row)))
	}, hintContent)
	for _, e := range r.far {
		e.eachLongText(withSubject, func(c *column.Text) { c.HintRemainder(h, e.Row) })
	}
	h.Flush()

	r.findColumns(entries)
	r.far = slices.DeleteFunc(r.far, func(e *Entry) bool { return e.Block.hasEchoes })
	for _, hint := range [...]columnHint{hintEntry, hintPlace, hintContent} {
		r.step(func(*Entry) {}, hint)
	}
	clear(r.far)
}

func (r *Reader) findColumns(entries []Entry) {
	r.columns = r.columns[:0]
	for i := range entries {
		if e := &entries[i]; e.Block != nil {
			e.columns = r.columnsOf(e.Block, e.Row)
		}
	}
}

// A columnHint is one step towards a row's value.
type columnHint func(h *pages.Hints, c *Column, row int)

func hintEntry(h *pages.Hints, c *Column, row int) { c.Codes.HintEntry(h, row) }
func hintPlace(h *pages.Hints, c *Column, row int) { c.Codes.Hint(h, row) }

func hintContent(h *pages.Hints, c *Column, row int) {
	if c.Kind == Numbers {
		c.Codes.HintValue(h, row)
	} else {
		c.HintString(h, row)
	}
}

// chooseFar lists the entries that are unlikely to be at hand. At the first list of a block, that is all of them.
func (r *Reader) chooseFar(entries []Entry) {
	r.far = r.far[:0]
	var last *Entry
	first := false
	for i := range entries {
		e := &entries[i]
		if e.Block == nil {
			continue
		}
		near := last != nil && e.Block == last.Block && max(e.Row-last.Row, last.Row-e.Row) <= nearRows
		if last == nil || e.Block != last.Block {
			first = e.Block.file.OnDisk() && e.Block.firstListing()
		}
		if last = e; first || !near && e.Block.file.Size() > cachedBytes {
			r.far = append(r.far, e)
		}
	}
}

// firstListing reports true once. The load spares later lists a write to a shared line.
func (b *Block) firstListing() bool { return !b.listed.Load() && !b.listed.Swap(true) }

// step takes each far entry's fields and columns through one step.
func (r *Reader) step(fields func(*Entry), hint columnHint) {
	for _, e := range r.far {
		fields(e)
		for _, c := range e.columns {
			hint(&r.hints, c, e.Row)
		}
	}
	r.hints.Flush()
}

func (e *Entry) eachField(withSubject bool, visit func(*column.Ints)) {
	visit(&e.Block.At)
	visit(&e.Block.stretches)
	visit(&e.Block.Type.Codes)
	visit(&e.Block.Actor.Codes)
	e.eachLongText(withSubject, func(c *column.Text) { visit(&c.Codes) })
}

// eachLongText visits the fields that often have too many strings to keep at hand.
func (e *Entry) eachLongText(withSubject bool, visit func(*column.Text)) {
	visit(&e.Block.shapes)
	visit(&e.Block.Key)
	if withSubject {
		visit(&e.Block.Subject)
	}
	if e.Block.hasEchoes {
		visit(&e.Block.echoes)
	}
}

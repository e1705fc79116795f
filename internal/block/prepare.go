package block

import "github.com/daybook/daybook/internal/column"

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
	r.chooseFar(entries)
	h := &r.hints
	for _, e := range r.far {
		e.Block.RequestGuide()
		e.Block.hintEntries(r, e.Row, withSubject)
	}
	h.Flush()
	for _, e := range r.far {
		e.Block.hintFields(r, e.Row, withSubject)
	}
	h.Flush()
	ownShapes := false
	for _, e := range r.far {
		ownShapes = ownShapes || !e.Block.shapes.IsSmall()
		e.Block.eachLongText(withSubject, func(c *column.Text) { c.HintString(h, e.Row) })
		e.Block.bases.Hint(h, int(e.Block.stretches.Int(e.Row)))
	}
	if ownShapes {
		r.hintRemainders(withSubject)
	}
	r.columns = r.columns[:0]
	for i := range entries {
		if e := &entries[i]; e.Block != nil {
			e.columns = r.columnsOf(e.Block, e.Row)
		}
	}
	r.step(func(c *Column, i int) { c.Codes.HintEntry(h, i) })
	r.step(func(c *Column, i int) { c.Codes.Hint(h, i) })
	r.step(func(c *Column, i int) {
		if c.Kind == Numbers {
			c.Codes.HintValue(h, i)
		} else {
			c.HintString(h, i)
		}
	})
	if !ownShapes {
		r.hintRemainders(withSubject)
	}
	clear(r.far)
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
			first = e.Block.file.OnDisk() && !e.Block.listed.Load() && !e.Block.listed.Swap(true)
		}
		if last = e; first || !near && e.Block.file.Size() > cachedBytes {
			r.far = append(r.far, e)
		}
	}
}

// step takes each far entry's data through one step, except what its echo holds.
func (r *Reader) step(hint func(c *Column, row int)) {
	for _, e := range r.far {
		for _, c := range e.columns {
			if !c.echoed {
				hint(c, e.Row)
			}
		}
	}
	r.hints.Flush()
}

func (r *Reader) hintRemainders(withSubject bool) {
	r.hints.Flush()
	for _, e := range r.far {
		e.Block.eachLongText(withSubject, func(c *column.Text) { c.HintRemainder(&r.hints, e.Row) })
	}
	r.hints.Flush()
}

func (b *Block) hintEntries(r *Reader, row int, withSubject bool) {
	b.At.HintEntry(&r.hints, row)
	b.stretches.HintEntry(&r.hints, row)
	b.Type.Codes.HintEntry(&r.hints, row)
	b.Actor.Codes.HintEntry(&r.hints, row)
	b.eachLongText(withSubject, func(c *column.Text) { c.Codes.HintEntry(&r.hints, row) })
}

func (b *Block) hintFields(r *Reader, row int, withSubject bool) {
	b.At.Hint(&r.hints, row)
	b.stretches.Hint(&r.hints, row)
	b.Type.Codes.Hint(&r.hints, row)
	b.Actor.Codes.Hint(&r.hints, row)
	b.eachLongText(withSubject, func(c *column.Text) { c.Codes.Hint(&r.hints, row) })
}

// eachLongText visits the fields that often have too many strings to keep at hand.
func (b *Block) eachLongText(withSubject bool, visit func(*column.Text)) {
	visit(&b.shapes)
	visit(&b.Key)
	if withSubject {
		visit(&b.Subject)
	}
	if b.hasEchoes {
		visit(&b.echoes)
	}
}

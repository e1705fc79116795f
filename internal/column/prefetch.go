package column

import "github.com/daybook/daybook/internal/pages"

// HintEntry notes what Hint will read.
func (c *Ints) HintEntry(h *pages.Hints, row int) { h.Add(c.file, c.dir+row/RunRows*entrySize) }

// Hint notes where a row's value is or, in a sparse run, what tells that.
func (c *Ints) Hint(h *pages.Hints, row int) {
	e, rows := c.entry(row / RunRows)
	i, at, count := row%RunRows, c.data+e.offset(), e.count()
	if count != rows {
		// All of it, since a list is searched. The value's place is a guess.
		size := presenceSize(count, rows)
		if size == bitmapSize {
			h.Add(c.file, at)
			h.Add(c.file, at+ranksSize+i/8)
		} else {
			for line := 0; line < size; line += 64 {
				h.Add(c.file, at+line)
			}
		}
		i, at = i*count/rows, at+size
	}
	if width := int(e.width()); width > 0 {
		h.Add(c.file, at+i*width/8)
	}
}

// HintValue notes the exact place of a row's number, once Hint's places have loaded.
func (c *Ints) HintValue(h *pages.Hints, row int) {
	e, rows := c.entry(row / RunRows)
	i, at, count := row%RunRows, c.data+e.offset(), e.count()
	if count == rows && e.expWidth() == 0 {
		return
	}
	if size := presenceSize(count, rows); count != rows {
		i, _ = rank(c.file.Bytes(at, size), i)
		at += size
		h.Add(c.file, at+i*int(e.width())/8)
	}
	if width := int(e.expWidth()); width > 0 {
		h.Add(c.file, at+packedSize(count, e.width())+i*width/8)
	}
}

// HintString notes where a row's string is, unless the list is short enough to be at hand.
func (c *Text) HintString(h *pages.Hints, row int) {
	if c.Strings.n <= tableEntries {
		return
	}
	if code, ok := c.Code(row); ok {
		var g group
		c.Strings.load(code/GroupSize, &g)
		h.Add(c.Strings.file, g.formAt)
		h.Add(c.Strings.file, g.data+code%GroupSize*int(g.width)/8)
	}
}

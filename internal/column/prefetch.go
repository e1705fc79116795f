package column

// PrefetchEntry starts loading what Prefetch needs.
func (c *Ints) PrefetchEntry(row int) { c.file.Prefetch(c.dir + row/RunRows*entrySize) }

// Prefetch starts loading a row's value. In a sparse run it guesses the place.
func (c *Ints) Prefetch(row int) {
	e, rows := c.entry(row / RunRows)
	i, at, count := row%RunRows, c.data+e.offset(), e.count()
	if count != rows {
		size := presenceSize(count, rows)
		c.file.Prefetch(at)
		c.file.Prefetch(at + i*size/rows)
		i, at = i*count/rows, at+size
	}
	if width := int(e.width()); width > 0 {
		c.file.Prefetch(at + i*width/8)
	}
}

// PrefetchString starts loading a row's string, unless the list is short enough to be at hand.
func (c *Text) PrefetchString(row int) {
	if c.Strings.n <= tableEntries {
		return
	}
	if code, ok := c.Code(row); ok {
		var g group
		c.Strings.load(code/GroupSize, &g)
		c.Strings.file.Prefetch(g.formAt)
		c.Strings.file.Prefetch(g.data + code%GroupSize*int(g.width)/8)
	}
}

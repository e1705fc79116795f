package column

import "github.com/daybook/daybook/internal/pages"

// Hint notes where the i-th integer is.
func (a *Array) Hint(h *pages.Hints, i int) { h.Add(a.file, a.offset+i*int(a.width)/8) }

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
			h.Add(c.file, at+ranksSize+i/512*64)
			h.Add(c.file, at+ranksSize+i/512*64+63)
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
	if e.expWidth() == 0 {
		return // Hint's guess is close enough
	}
	i, at, count := row%RunRows, c.data+e.offset(), e.count()
	if size := presenceSize(count, rows); count != rows {
		i, _ = rank(c.file.Bytes(at, size), i)
		at += size
	}
	h.Add(c.file, at+packedSize(count, e.width())+i*int(e.expWidth())/8)
}

// isSmall reports whether the column has so few strings that they stay at hand.
func (c *Text) isSmall() bool { return c.Strings.n <= tableEntries }

// HintString notes where a row's string is, unless the list is short enough to be at hand.
func (c *Text) HintString(h *pages.Hints, row int) {
	if c.isSmall() {
		return
	}
	if code, ok := c.Code(row); ok {
		c.Strings.Hint(h, code)
	}
}

// Hint notes where the i-th string is or, if it is plain, what tells that.
func (s *Strings) Hint(h *pages.Hints, i int) {
	e := s.entry(i / GroupSize)
	at := s.data + e.dataOffset() + i%GroupSize*int(e.width())/8
	h.Add(s.file, s.forms+e.formOffset())
	if h.Add(s.file, at); e.width() > 64 {
		h.Add(s.file, at+int(e.width())/8)
	}
	if e.kind() == plain && s.n > GroupSize {
		s.guessRemainder(h, e, i)
	}
}

// guessRemainder takes a neighbouring group's size for this one's. That mostly finds the page, and so saves a wait for the disk.
func (s *Strings) guessRemainder(h *pages.Hints, e *groupEntry, i int) {
	later := max(i/GroupSize, 1)
	size := s.entry(later).dataOffset() - s.entry(later-1).dataOffset() - packedSize(GroupSize+1, e.width())
	offsets := packedSize(min(GroupSize, s.n-i/GroupSize*GroupSize)+1, e.width())
	h.Add(s.file, s.data+e.dataOffset()+offsets+i%GroupSize*size/GroupSize)
}

// HintRemainder notes where a row's plain string is, once HintString's places have loaded.
func (c *Text) HintRemainder(h *pages.Hints, row int) {
	s := &c.Strings
	if c.isSmall() || s.entry(0).kind() != plain { // the groups are nearly always alike
		return
	}
	code, ok := c.Code(row)
	var g group
	if s.load(code/GroupSize, &g); !ok || g.kind != plain {
		return
	}
	const enough = 512 // past this, the processor follows by itself
	at, size := s.remainderAt(&g, code%GroupSize)
	for line := 0; line < min(size, enough)+63; line += 64 {
		h.Add(s.file, at+min(line, size))
	}
}

// Address is where the i-th integer lies, for pages.Prefetch.
func (p *Packed) Address(i int) uintptr { return pages.AddressIn(p.data, int(uint(i)*p.width/8)) }

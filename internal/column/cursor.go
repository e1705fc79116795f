package column

import "github.com/daybook/daybook/internal/pages"

// A Cursor reads single rows, and remembers the run and the group of strings
// that it last met, since the next row is often in them. The zero value is ready.
// It can serve any column, on one goroutine.
type Cursor struct {
	runCursor
	strings *Strings
	index   int
	group   group
}

type runCursor struct {
	ints   *Ints
	number int
	// The run's entry, and where its values and exponents start in the file.
	file            *pages.File
	presence        []byte // nil if every row has a value
	values, exps    int
	base, step      int64
	width, expWidth uint
	mask            uint64
	exp             int
}

func (c *runCursor) moveTo(ints *Ints, number int) {
	c.ints = nil // in case the run is damaged
	e, rows := ints.entry(number)
	c.file, c.presence, c.values = ints.file, nil, ints.data+e.offset()
	if count := e.count(); count != rows {
		c.presence = c.file.Bytes(c.values, presenceSize(count, rows))
		c.values += len(c.presence)
	}
	c.base, c.step, c.width, c.exp, c.expWidth = e.min(), e.step(), e.width(), e.exp(), e.expWidth()
	c.mask, c.exps = lowBits(c.width), c.values+packedSize(e.count(), c.width)
	c.ints, c.number = ints, number
}

// Decimal returns one row's value as mant × 10^exp, if it has one. It checks only the pages that it needs.
func (c *runCursor) Decimal(ints *Ints, row int) (mant int64, exp int, ok bool) {
	if number := int(uint(row) / RunRows); c.ints != ints || c.number != number {
		c.moveTo(ints, number)
	}
	i := int(uint(row) % RunRows)
	if c.presence != nil {
		if i, ok = rank(c.presence, i); !ok {
			return 0, 0, false
		}
	}
	if exp = c.exp; c.expWidth > 0 {
		exp += int(readBits(c.file, c.exps, uint(i)*c.expWidth, c.expWidth))
	}
	if c.width == 0 {
		return c.base + c.step*int64(i), exp, true
	}
	bit := uint(i) * c.width
	if word, atHand := c.file.Word(c.values + int(bit/8)); atHand {
		return c.base + int64(word>>(bit%8)&c.mask), exp, true
	}
	return c.base + int64(readBits(c.file, c.values, bit, c.width)), exp, true
}

// Int is Ints.Int.
func (c *Cursor) Int(ints *Ints, row int) int64 {
	mant, exp, _ := c.Decimal(ints, row)
	return mant * Pow10[exp]
}

// Append is Text.Append.
func (c *Cursor) Append(dst []byte, text *Text, row int) []byte {
	code, _, ok := c.Decimal(&text.Codes, row)
	if !ok {
		return dst
	}
	return c.AppendString(dst, &text.Strings, int(code))
}

// AppendString is Strings.Append.
func (c *Cursor) AppendString(dst []byte, s *Strings, code int) []byte {
	if index := int(uint(code) / GroupSize); c.strings != s || c.index != index {
		c.strings = nil
		s.load(index, &c.group)
		c.strings, c.index = s, index
	}
	return s.appendFrom(dst, &c.group, int(uint(code)%GroupSize))
}

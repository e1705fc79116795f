package column

import "sync/atomic"

// A Cursor reads single rows, and remembers the run and the group of strings
// that it last met, since the next row is often in them. The zero value is ready.
// It can serve any column, on one goroutine.
type Cursor struct {
	ints   *Ints
	number int
	reads  int // of that run; it is loaded at the loadAfter-th
	run    Run

	strings *Strings
	index   int
	group   group
}

// loadAfter is how many reads of one run show that it is worth loading.
const loadAfter = 32

// Decimal is Ints.Decimal.
func (c *Cursor) Decimal(ints *Ints, row int) (mant int64, exp int, ok bool) {
	if number := int(uint(row) / RunRows); c.ints != ints || c.number != number {
		c.ints, c.number, c.reads = ints, number, 0
	}
	if c.reads < loadAfter {
		if c.reads == loadAfter-1 {
			ints.Load(c.number, &c.run)
		}
		c.reads++
		return ints.Decimal(row)
	}
	i, ok := c.run.Index(int(uint(row) % RunRows))
	if !ok {
		return 0, 0, false
	}
	if exp = c.run.Exp; c.run.Mixed {
		exp = int(c.run.Exps.At(i))
	}
	return c.run.Values.At(i), exp, true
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
	s := &text.Strings
	if index := int(uint(code) / GroupSize); c.strings != s || c.index != index {
		c.strings = nil
		s.load(index, &c.group)
		c.strings, c.index = s, index
	}
	return s.appendFrom(dst, &c.group, int(uint(code)%GroupSize))
}

// The most that a Table holds, so that making one is quick and keeping one is cheap.
const (
	tableEntries = 512
	tableBytes   = 16 << 10
)

// A Table keeps something made from each string of a column that has only a few.
// The zero value is ready, and it is safe for concurrent use.
type Table[T any] struct{ entries atomic.Pointer[[]T] }

// Of returns the entries by code, making them on first use. It returns nil if the column has too many.
func (t *Table[T]) Of(text *Text, convert func([]byte) T) []T {
	if entries := t.entries.Load(); entries != nil {
		return *entries
	}
	return t.make(text, convert)
}

func (t *Table[T]) make(text *Text, convert func([]byte) T) []T {
	var entries []T
	if n, size := text.Strings.Len(), 0; n <= tableEntries {
		entries = make([]T, n)
		text.Strings.Each(0, n, func(i int, text []byte) bool {
			if size += len(text); size > tableBytes {
				entries = nil
				return false
			}
			entries[i] = convert(text)
			return true
		})
	}
	t.entries.Store(&entries)
	return entries
}

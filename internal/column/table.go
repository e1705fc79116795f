package column

import "sync/atomic"

// The most that a Table holds, so that making one is quick and keeping one is cheap.
const (
	tableEntries = 512
	tableBytes   = 16 << 10
)

// A Table keeps something made from each string of a column that has only a few.
// The zero value is ready, and it is safe for concurrent use.
type Table[T any] struct {
	entries atomic.Pointer[[]T]
	misses  atomic.Int32
}

// Made returns the entries by code, or nil if they have not been made.
func (t *Table[T]) Made() []T {
	if entries := t.entries.Load(); entries != nil {
		return *entries
	}
	return nil
}

// Miss notes a string that was read without the entries, and makes them once those show
// that they will pay. So a command that reads a few events makes none.
func (t *Table[T]) Miss(text *Text, convert func([]byte) T) {
	if t.entries.Load() == nil && int(t.misses.Add(1)) > min(text.Strings.Len(), tableEntries)/8 {
		t.make(text, convert)
	}
}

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

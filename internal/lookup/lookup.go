// Package lookup keeps hash indexes, in memory alone, of the columns that are
// often searched for one value. An index is built once scanning has cost as much
// as building would, so no pattern of queries pays more than about double. All
// the indexes of a process share one budget, and one that is in use keeps its place.
package lookup

import (
	"cmp"
	"slices"
	"sync/atomic"
)

const (
	// MaxEntries is the most that one index holds.
	MaxEntries = 4 << 20
	// maxColumns bounds what is remembered of the names that queries make up.
	maxColumns = 64
)

// A Set is the indexes of one block. The zero value is ready, and it is safe for concurrent use.
type Set struct{ columns atomic.Pointer[[]*Column] }

// A Column is the account of one column: what its scans have cost, or its index.
type Column struct {
	key   uint64
	name  string
	table atomic.Pointer[Table]
	spent atomic.Int64
	used  atomic.Int64 // the registry's clock at the last use
	began atomic.Int64 // and at the first of the scans that spent counts
}

// Find returns a column's account, or nil. The key is any hash that tells apart columns with one name.
func (s *Set) Find(key uint64, name string) *Column {
	if columns := s.columns.Load(); columns != nil {
		for _, c := range *columns {
			if c.key == key && c.name == name {
				return c
			}
		}
	}
	return nil
}

// Open is Find that starts an account if there is none.
func (s *Set) Open(key uint64, name string) *Column {
	for {
		old := s.columns.Load()
		if c := s.Find(key, name); c != nil {
			return c
		}
		var columns []*Column
		if old != nil {
			columns = slices.Clone(*old)
		}
		if len(columns) == maxColumns {
			idle := slices.MinFunc(columns, byUse)
			columns = slices.DeleteFunc(columns, func(c *Column) bool { return c == idle })
		}
		columns = append(columns, &Column{key: key, name: name})
		s.columns.CompareAndSwap(old, &columns)
	}
}

func byUse(a, b *Column) int { return cmp.Compare(a.used.Load(), b.used.Load()) }

// Table returns the column's index, or nil. The Column may be nil.
func (c *Column) Table() *Table {
	if c == nil {
		return nil
	}
	t := c.table.Load()
	if now := shared.clock.Load(); t != nil && c.used.Load() != now {
		c.used.Store(now)
	}
	return t
}

// Spend notes the cost of a scan that an index would have saved.
func (c *Column) Spend(cost int) {
	if cost > 0 && c.spent.Add(int64(cost)) == int64(cost) {
		c.began.Store(shared.clock.Add(1))
	}
}

// Spent returns the cost since the last Claim.
func (c *Column) Spent() int { return int(c.spent.Load()) }

// Claim reports, to one caller, that the price of an index has been spent, and that
// one of so many entries would find room. If it would not, the price must be spent again.
func (c *Column) Claim(price, entries int) bool {
	spent := c.spent.Load()
	return spent >= int64(price) && c.spent.CompareAndSwap(spent, 0) && shared.hasRoom(c, tableSize(entries), budget())
}

// Build gives the column an index, if there is room. It keeps none of the entries.
func (c *Column) Build(entries []Entry, columns []int) {
	t := newTable(entries)
	t.Columns = columns
	shared.admit(c, t, budget())
}

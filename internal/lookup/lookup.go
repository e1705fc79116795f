// Package lookup keeps hash indexes, in memory alone, of the columns that are
// often searched for one value. An index is built once scanning has cost as much
// as building would, so no pattern of queries pays more than about double. All
// the indexes of a process share one budget.
package lookup

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"weak"
)

const (
	budget = 256 << 20 // bytes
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
func (c *Column) Spend(cost int) { c.spent.Add(int64(cost)) }

// Spent returns the cost since the last Claim.
func (c *Column) Spent() int { return int(c.spent.Load()) }

// Claim reports, to one caller, that the price of an index has been spent.
func (c *Column) Claim(price int) bool {
	spent := c.spent.Load()
	return spent >= int64(price) && c.spent.CompareAndSwap(spent, 0)
}

// Build gives the column an index. It keeps none of the entries.
func (c *Column) Build(entries []Entry, columns []int) {
	t := newTable(entries)
	t.Columns = columns
	shared.admit(c, t, budget)
}

// A registry knows the indexes, but lets each go with its block.
type registry struct {
	mu    sync.Mutex
	built []weak.Pointer[Column]
	clock atomic.Int64 // counts builds
}

var shared registry

// admit drops the indexes that have been idle longest until the new one fits.
func (r *registry) admit(c *Column, t *Table, room int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	live := []*Column{c}
	c.table.Store(t)
	c.used.Store(r.clock.Add(1))
	for _, pointer := range r.built {
		if other := pointer.Value(); other != nil && other != c {
			live = append(live, other)
		}
	}
	slices.SortStableFunc(live[1:], func(a, b *Column) int { return byUse(b, a) })
	r.built = r.built[:0]
	for _, c := range live {
		if room -= tableSize(len(c.table.Load().rows)); room >= 0 {
			r.built = append(r.built, weak.Make(c))
		} else {
			c.table.Store(nil)
		}
	}
	r.clock.Add(1)
}

package lookup

import (
	"math"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// budget is the bytes that all indexes may take: a sixteenth of the memory that
// the machine, the container and GOMEMLIMIT all allow.
var budget = sync.OnceValue(func() int {
	memory, err := memlimit.FromSystem()
	if err != nil {
		memory = 4 << 30
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		memory = min(memory, limit)
	}
	return int(min(min(memory, uint64(debug.SetMemoryLimit(-1)))/16, math.MaxInt))
})

// A registry knows the indexes, but lets each go with its block.
type registry struct {
	mu    sync.Mutex
	built []weak.Pointer[Column]
	clock atomic.Int64 // counts the columns that began to earn an index
}

var shared registry

// displaced returns the indexes, the idlest first, that must go for a column to have one of a size.
// Only those that lay idle all the while it was being earned may. Otherwise searches over
// more blocks than fit would each drop the very index that the next one needs.
func (r *registry) displaced(c *Column, size, room int) (idle []*Column, fits bool) {
	r.built = slices.DeleteFunc(r.built, func(pointer weak.Pointer[Column]) bool {
		other := pointer.Value()
		if other == nil || other.table.Load() == nil {
			return true
		}
		if room -= other.size(); other.used.Load() < c.began.Load() {
			idle = append(idle, other)
		}
		return false
	})
	slices.SortFunc(idle, byUse)
	n := 0
	for ; room < size && n < len(idle); n++ {
		room += idle[n].size()
	}
	return idle[:n], room >= size
}

func (c *Column) size() int { return tableSize(len(c.table.Load().rows)) }

func (r *registry) hasRoom(c *Column, size, room int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, fits := r.displaced(c, size, room)
	return fits
}

func (r *registry) admit(c *Column, t *Table, room int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	idle, fits := r.displaced(c, tableSize(len(t.rows)), room)
	if !fits || c.table.Load() != nil {
		return
	}
	for _, other := range idle {
		other.table.Store(nil)
	}
	c.table.Store(t)
	c.used.Store(r.clock.Load())
	r.built = append(r.built, weak.Make(c))
}

package query

import (
	"cmp"
	"slices"

	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/value"
)

// A grid finds the groups of one block's rows by indexing. Each key's values are
// numbered along an axis, and each combination of numbers is a cell.
type grid struct {
	groups *aggregate.Groups
	axes   []*axis // the first has stride 1
	key    []value.Value
	limit  int // of cells

	fits   bool    // there are no more cells than the limit
	counts []int32 // of each cell's rows that the groups have not been told of
	known  []int32 // each cell's group plus one, or 0
}

// A placement gives the group of each chosen row of a run, or the only one.
type placement struct {
	each []int32
	only int
}

func (g *grid) enter(sources [][]source, rows int) {
	g.limit = 2*rows + 16*column.RunRows
	for _, a := range g.axes {
		a.enter(sources[a.position])
	}
	// Buckets are often the same for a whole run, which leaves the other key's numbers as the cells.
	slices.SortStableFunc(g.axes, func(a, b *axis) int { return cmp.Compare(b.null, a.null) })
	g.resize()
}

func (g *grid) resize() {
	cells := 1
	for _, a := range g.axes {
		a.size = a.capacity()
		cells = min(cells*a.size, g.limit+1)
	}
	if g.fits = cells <= g.limit; !g.fits {
		cells = 0
	}
	g.counts = append(g.counts[:0], make([]int32, cells)...)
	g.known = append(g.known[:0], make([]int32, cells)...)
}

// grow lays the grid out again, given the first axis that has outgrown it.
func (g *grid) grow(a *axis) {
	// More values along the last axis move no cell.
	if cells := len(g.counts) / a.size * a.capacity(); g.fits && a == g.axes[len(g.axes)-1] && cells <= g.limit {
		more := cells - len(g.counts)
		a.size, g.counts, g.known = a.capacity(), append(g.counts, make([]int32, more)...), append(g.known, make([]int32, more)...)
		return
	}
	g.flush()
	g.resize()
}

// flush tells the groups of the rows that were counted in cells.
func (g *grid) flush() {
	filled := 0
	for _, n := range g.counts {
		filled += int(min(n, 1))
	}
	g.groups.Expect(filled)
	for cell, n := range g.counts {
		if n > 0 {
			g.groups.AddRows(g.group(cell), int64(n))
			g.counts[cell] = 0
		}
	}
}

func (g *grid) group(cell int) int {
	if g.known[cell] == 0 {
		rest := cell
		for _, a := range g.axes {
			g.key[a.position], rest = a.value(int64(rest%a.size)), rest/a.size
		}
		g.known[cell] = int32(g.groups.Group(g.key)) + 1
	}
	return int(g.known[cell]) - 1
}

// place counts the n chosen rows of a run in their groups, and returns those if they are wanted.
func (g *grid) place(s *space, run int, rows *column.Bitmap, n int, wanted bool) placement {
	for _, a := range g.axes {
		a.number(s, run, rows, n)
	}
	if grown := slices.IndexFunc(g.axes, func(a *axis) bool { return a.capacity() != a.size }); grown >= 0 {
		g.grow(g.axes[grown])
	}
	if !g.fits {
		return g.placeEach(s.groupOf[:n])
	}
	base, cells := g.cells(s, n)
	if cells == nil {
		g.counts[base] += int32(n)
		return placement{only: g.group(base)}
	}
	counts, known, groups := g.counts[base:], g.known[base:], s.groupOf[:len(cells)]
	if !wanted {
		countCells(counts, cells)
		return placement{}
	}
	for i, cell := range cells {
		counts[cell]++
		if groups[i] = known[cell] - 1; groups[i] < 0 {
			groups[i] = int32(g.group(base + int(cell)))
		}
	}
	return placement{each: groups}
}

func countCells(counts []int32, cells []int64) {
	for _, cell := range cells {
		counts[cell]++
	}
}

// cells returns each row's cell as an offset from base, or nil if all are at base.
func (g *grid) cells(s *space, n int) (base int, cells []int64) {
	stride := 1
	for _, a := range g.axes {
		switch {
		case a.ids == nil:
			base += int(a.only) * stride
		case stride == 1:
			cells = a.ids
		case cells == nil:
			cells = s.slots[:n]
			for i, id := range a.ids[:len(cells)] {
				cells[i] = id * int64(stride)
			}
		default:
			for i, id := range a.ids[:len(cells)] {
				cells[i] += id * int64(stride)
			}
		}
		stride *= a.size
	}
	return base, cells
}

// placeEach is for keys with too many combinations to index.
func (g *grid) placeEach(groups []int32) placement {
	for i := range groups {
		for _, a := range g.axes {
			if a.ids == nil {
				g.key[a.position] = a.value(a.only)
			} else {
				g.key[a.position] = a.value(a.ids[i])
			}
		}
		group := g.groups.Group(g.key)
		g.groups.AddRows(group, 1)
		groups[i] = int32(group)
	}
	return placement{each: groups}
}

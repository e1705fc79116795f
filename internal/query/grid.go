package query

import (
	"cmp"
	"slices"

	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/column"
)

// A grid finds the groups of one block's rows by indexing. Each key's values are
// numbered along an axis, and each combination of numbers is a cell.
type grid struct {
	groups *aggregate.Groups
	axes   []*axis // the first has stride 1
	key    []int32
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

// redirect has the cells, if they were only counted, go straight to other groups and not by way of a merge.
func (g *grid) redirect(groups *aggregate.Groups) {
	if slices.ContainsFunc(g.axes, (*axis).isLarge) {
		return // its own groups already have codes that wait for their cells
	}
	g.groups = groups
	clear(g.known)
	for _, a := range g.axes {
		a.groups = groups
		clear(a.codes)
	}
}

func (g *grid) group(cell int) int {
	if g.known[cell] == 0 {
		rest := uint32(cell)
		for _, a := range g.axes {
			g.key[a.position], rest = a.code(int64(rest%uint32(a.size))), rest/uint32(a.size)
		}
		g.known[cell] = int32(g.groups.Group(g.key)) + 1
	}
	return int(g.known[cell]) - 1
}

// nullGroup is that of the rows with no value for any key.
func (g *grid) nullGroup() int {
	for _, a := range g.axes {
		g.key[a.position] = a.code(a.null)
	}
	return g.groups.Group(g.key)
}

// place counts the n chosen rows of a run in their groups, and returns those if they are wanted.
func (g *grid) place(s *space, run int, rows *column.Bitmap, n int, wanted bool) placement {
	for _, a := range g.axes {
		a.number(s, run, rows, n)
		a.encodeEntries()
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
	if !lookUpCells(counts, known, cells, groups) {
		for i, cell := range cells {
			groups[i] = int32(g.group(base + int(cell)))
		}
	}
	return placement{each: groups}
}

// lookUpCells is countCells that also sets the groups, and reports whether all of them were known.
func lookUpCells(counts, known []int32, cells []int64, groups []int32) bool {
	var signs int32
	known, groups = known[:len(counts)], groups[:len(cells)]
	for i, cell := range cells {
		counts[cell]++
		groups[i] = known[cell] - 1
		signs |= groups[i]
	}
	return signs >= 0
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
				g.key[a.position] = a.code(a.only)
			} else {
				g.key[a.position] = a.code(a.ids[i])
			}
		}
		group := g.groups.Group(g.key)
		g.groups.AddRows(group, 1)
		groups[i] = int32(group)
	}
	return placement{each: groups}
}

package stages

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
)

// maxReach is how many sources ahead of the walk may be laid out. Tests lower it; below 0, none is.
var maxReach = 4

// maxLaidRows is 256 MiB of cells. Layouts are taken back in order, so without it, while one
// worker is held up by a huge subject, the others would lay out the whole book. Tests lower it.
var maxLaidRows = 8 << 20

// A layout is all the cells of a source, in the order of its index of rows by
// subject. Making one reads each column straight through, which costs a fraction
// of reading the cells one by one. It is large, so only a few exist at a time.
type layout struct {
	cells  []cell
	starts []int64 // by code, and then the end
}

// A task is a chunk to walk or, if the chunk is empty, its source to lay out.
type task struct {
	chunk
	closes bool // no later task reads its source
	done   bool
}

// An agenda is the tasks of a walk, to be begun in order.
type agenda struct {
	*census
	mu       sync.Mutex
	tasks    []task
	finished int // all tasks before this one are done
	laidRows int // of the layouts that have not been taken back
}

// newAgenda lays out each source a little before the walk needs it, if most of its
// subjects start near enough. Nothing waits for a layout: the columns serve meanwhile.
func (c *census) newAgenda(withLayouts bool) *agenda {
	a, slots := &agenda{census: c}, 0
	heads := make([]int, len(c.sources)+1) // of the sources before each
	for i := range c.sources {
		s := &c.sources[i]
		slots, heads[i+1] = slots+s.subjects, heads[i]+s.subjects
		for _, word := range c.followers[s.slot/64:][:(s.subjects+63)/64] {
			heads[i+1] -= bits.OnesCount64(word)
		}
	}
	subjects := max(heads[len(c.sources)], 1)
	reach, ahead := min(maxReach, (slots+subjects-1)/subjects), 0
	// A subject brings along its rows in later sources.
	rows := int64(min(max(c.events/32, minChunk), maxChunk))*int64(subjects)/int64(max(slots, 1)) + 1
	for i := range c.sources {
		for ; withLayouts && reach >= 0 && ahead <= min(i+reach, len(c.sources)-1); ahead++ {
			if near := heads[ahead+1] - heads[max(ahead-reach, 0)]; 2*near >= c.sources[ahead].subjects {
				a.tasks = append(a.tasks, task{chunk: chunk{source: ahead}})
			}
		}
		for from := 0; from < c.sources[i].subjects; {
			to := c.sources[i].codeAfter(from, rows)
			a.tasks = append(a.tasks, task{chunk: chunk{i, from, to}, closes: to == c.sources[i].subjects})
			from = to
		}
	}
	return a
}

// claim reports whether there is room for a source's layout, and if so takes it.
func (a *agenda) claim(s *source) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.laidRows+s.Rows > maxLaidRows {
		return false
	}
	a.laidRows += s.Rows
	return true
}

// finish notes that a task is done, and takes back the layouts that nothing will read again.
func (a *agenda) finish(number int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tasks[number].done = true
	for ; a.finished < len(a.tasks) && a.tasks[a.finished].done; a.finished++ {
		if t := &a.tasks[a.finished]; t.closes {
			if l := a.sources[t.source].layout.Swap(nil); l != nil {
				a.laidRows -= len(l.cells)
				spareLayouts.Put(l)
			}
		}
	}
}

var spareLayouts = sync.Pool{New: func() any { return new(layout) }}

func emptyLayout(rows int) *layout {
	l := spareLayouts.Get().(*layout)
	if cap(l.cells) < rows {
		l.cells = make([]cell, rows, rows+rows/16)
	}
	l.cells = l.cells[:rows]
	return l
}

// A layer is the scratch space for laying out sources.
type layer struct {
	places, at, other []int64 // by row of a run
	ahead             []uintptr
}

func (y *layer) layOut(s *source, l *layout) {
	// Each subject's cells are filled from its start, which leaves there the start of the next.
	l.starts = slices.Grow(l.starts[:0], s.subjects+1)[:s.subjects+1]
	l.starts[0] = 0
	s.starts.Unpack(l.starts[1:])
	var subjects column.Run
	for i := range s.runs {
		s.block.Subject.Codes.Load(i, &subjects)
		r := &s.runs[i]
		y.places = unpack(y.places, &subjects.Values, subjects.Rows)
		y.at, y.other = unpack(y.at, &r.at, subjects.Rows), unpack(y.other, &r.kind, subjects.Rows)
		y.assign(l)
		y.scatter(l.cells, r, uint32(s.firstRun+i))
		for d := range r.values {
			y.addColumn(l.cells, r, d)
		}
		if r.others != nil {
			for row := range r.others.All {
				c := &l.cells[y.places[row]]
				c.data, c.key = projected, 0
			}
		}
	}
	s.layout.Store(l)
}

func unpack(dst []int64, from *column.Packed, n int) []int64 {
	dst = slices.Grow(dst[:0], n)[:n]
	from.Unpack(dst)
	return dst
}

// assign turns the subjects' codes into the places of their cells, and calls for those.
func (y *layer) assign(l *layout) {
	cells, next, places := l.cells, l.starts[1:], y.places
	y.ahead = slices.Grow(y.ahead[:0], len(places))
	ahead := y.ahead[:len(places)]
	for i, code := range places {
		place := next[code]
		next[code], places[i], ahead[i] = place+1, place, pages.AddressIn(cells, int(place))
	}
	pages.Prefetch(ahead)
}

func (y *layer) scatter(cells []cell, r *run, number uint32) {
	places, unit, types := y.places, r.unit, r.types
	at, kinds := y.at[:len(places)], y.other[:len(places)]
	for i, place := range places {
		c := &cells[place]
		c.at, c.kind, c.run, c.place, c.data, c.key = at[i]*unit, types[kinds[i]], number, uint16(i), 0, 0
	}
}

func (y *layer) addColumn(cells []cell, r *run, d int) {
	v, bit := &r.values[d], dataMask(1)<<d
	var present column.Bitmap
	v.Present(&present)
	places := column.Keep(y.at, y.places, &present)
	if r.held&bit == 0 {
		for _, place := range places {
			cells[place].data |= bit
		}
		return
	}
	mants := unpack(y.other, &v.Values, len(places))
	for i, place := range places {
		if c := &cells[place]; c.key != 0 || !c.hold(v, mants[i], v.exponent(i)) {
			c.data |= bit
		}
	}
}

package stages

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"sort"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/snapshot"
)

// A worker takes about this many events at a time, or fewer to share out a small book.
const minChunk, maxChunk = 2048, 131072

// A chunk is a range of one source's subject codes.
type chunk struct{ source, from, to int }

// walk visits every subject that the lens leaves an event of, on all cores. Each
// worker calls start, one at a time, for a visitor of its own. Visitors run under
// a pages.Guard.
func (l *lens) walk(ctx context.Context, program *fold.Program, start func() func(*walker) error) error {
	return l.share(ctx, program, func(w *walker) func(chunk) error { return w.visiting(start()) })
}

// share hands out the chunks to a walker on each core.
func (l *lens) share(ctx context.Context, program *fold.Program, start func(*walker) func(chunk) error) error {
	c, err := takeCensus(ctx, l, program)
	if err != nil {
		return err
	}
	var chunks []chunk
	if err := pages.Guard(func() { chunks = c.chunks() }); err != nil {
		return err
	}
	return inParallel(ctx, len(chunks), func() func(int) error {
		take := start(&walker{census: c, folder: newFolder(l, program)})
		return func(i int) error { return take(chunks[i]) }
	})
}

func (c *census) chunks() (chunks []chunk) {
	events, subjects := 0, 0
	for i := range c.sources {
		events += c.sources[i].Rows
	}
	for _, follows := range c.follows {
		if !follows {
			subjects++
		}
	}
	// A subject brings along its rows in later sources.
	rows := int64(min(max(events/32, minChunk), maxChunk))*int64(subjects)/int64(max(len(c.follows), 1)) + 1
	for i := range c.sources {
		s := &c.sources[i]
		for from := 0; from < s.subjects; {
			end := s.starts.At(from) + rows
			to := from + sort.Search(s.subjects-from, func(n int) bool { return s.starts.At(from+n) >= end })
			chunks = append(chunks, chunk{source: i, from: from, to: to})
			from = to
		}
	}
	return chunks
}

// batchCells is about how many events are read before any is folded.
const batchCells = 512

// A cell is an event of the bulk fold.
type cell struct {
	at          int64
	source, row uint32
	kind        fold.TypeID
	data        dataMask
	// Its numbers are those of the batch in [from, to).
	from, to uint32
}

// A walker is at one subject of the bulk fold.
type walker struct {
	*census
	folder
	cells  []cell // in fold order
	oldest cell   // has the smallest id

	batch, strays []cell
	ends          []int // of each subject's cells in the batch
	withNumbers   []uint32
	numbers       []fold.Number
	later         []follower
	warmed        byte // keeps the loads of warm from being optimised away
}

func (w *walker) visiting(visit func(*walker) error) func(chunk) error {
	return func(c chunk) error { return w.walkChunk(c, visit) }
}

func (w *walker) walkChunk(c chunk, visit func(*walker) error) error {
	w.warm(c)
	for code := c.from; code < c.to; {
		w.warmFollowers(c.source, code, min(c.to, code+len(w.ends)))
		code = w.gather(c.source, code, c.to)
		w.readBatch()
		start := 0
		for _, end := range w.ends {
			if w.arrange(w.batch[start:end]); len(w.cells) > 0 {
				if err := visit(w); err != nil {
					return err
				}
			}
			start = end
		}
	}
	return nil
}

// warm brings into the cache the columns that a chunk is likely to read: those of
// some rows from its first subject's on, since a subject's events lie near each other.
func (w *walker) warm(c chunk) {
	const ahead = 4 * maxChunk / column.RunRows
	s := &w.sources[c.source]
	run := int(s.rows.At(int(s.starts.At(c.from)))) / column.RunRows
	left := min(ahead, 4*int(s.starts.At(c.to)-s.starts.At(c.from))/column.RunRows)
	for i := c.source; i < len(w.sources) && left > 0; i, run = i+1, 0 {
		for s = &w.sources[i]; run < len(s.at) && left > 0; run, left = run+1, left-1 {
			w.warmed += s.at[run].Warm() + s.kind[run].Warm()
			for d := range s.direct {
				w.warmed += s.direct[d].runs[run].Values.Warm()
			}
		}
	}
}

// warmFollowers loads where some subjects go on in later sources. Those places are
// scattered, so it takes each step for all of them, and the waits overlap.
func (w *walker) warmFollowers(home, from, to int) {
	first := w.sources[home].slot
	later := w.later[:0]
	for _, slot := range w.next[first+from : first+to] {
		if slot != 0 {
			s := &w.sources[w.sourceOf(slot)]
			later = append(later, follower{s, int(slot) - s.slot})
		}
	}
	for i := range later {
		later[i].place = int(later[i].starts.At(later[i].place))
	}
	var sum int64
	for _, f := range later {
		sum += f.rows.At(f.place)
	}
	w.later, w.warmed = later, w.warmed+byte(sum)
}

// A follower is a subject's code in a source, and then the place of its first row.
type follower struct {
	*source
	place int
}

// gather lists the rows of the next subjects that start in a source, and returns the code after them.
func (w *walker) gather(home, code, end int) int {
	s, batch := &w.sources[home], w.batch[:0]
	for w.ends = w.ends[:0]; code < end && len(batch) < batchCells; code++ {
		if w.follows[s.slot+code] {
			continue
		}
		// Neighbours that are all in this source are listed in one loop.
		from, offset := code, len(batch)-int(s.starts.At(code))
		for s.visible == s.Rows && code+1 < end && w.next[s.slot+code] == 0 && !w.follows[s.slot+code+1] {
			cells := offset + int(s.starts.At(code+1))
			if cells >= batchCells {
				break
			}
			w.ends, code = append(w.ends, cells), code+1
		}
		batch = s.appendRows(batch, home, from, code+1)
		for slot := w.next[s.slot+code]; slot != 0; slot = w.next[slot] {
			i := w.sourceOf(slot)
			there := int(slot) - w.sources[i].slot
			batch = w.sources[i].appendRows(batch, i, there, there+1)
		}
		w.ends = append(w.ends, len(batch))
	}
	w.batch = batch
	return code
}

// appendRows takes a range of codes, which must be just one if any row is hidden.
func (s *source) appendRows(dst []cell, number, from, to int) []cell {
	start, end := int(s.starts.At(from)), int(s.starts.At(to))
	for start < end && s.visible < s.Rows && int(s.rows.At(end-1)) >= s.visible {
		end--
	}
	dst = slices.Grow(dst, end-start)[:len(dst)+end-start]
	added, rows := dst[len(dst)-(end-start):], s.rows
	for i := range added {
		added[i] = cell{source: uint32(number), row: uint32(rows.At(start + i))}
	}
	return dst
}

func (w *walker) readBatch() {
	w.numbers = w.numbers[:0]
	for cells := w.batch; len(cells) > 0; {
		n := 1
		for n < min(len(cells), 2*batchCells) && cells[n].source == cells[0].source {
			n++
		}
		s := &w.sources[cells[0].source]
		if s.read(cells[:n]); s.numbers != 0 {
			w.readNumbers(s, cells[:n])
		}
		cells = cells[n:]
	}
}

func (w *walker) readNumbers(s *source, cells []cell) {
	chosen, n := slices.Grow(w.withNumbers[:0], len(cells))[:len(cells)], 0
	for i := range cells {
		if chosen[n] = uint32(i); cells[i].data&s.numbers != 0 {
			n++
		}
	}
	numbers := w.numbers
	for _, i := range chosen[:n] {
		c := &cells[i]
		c.from = uint32(len(numbers))
		for rest := c.data & s.numbers; rest != 0; rest &= rest - 1 {
			numbers = append(numbers, s.direct[bits.TrailingZeros32(uint32(rest))].number(c.row))
		}
		c.to, c.data = uint32(len(numbers)), c.data&^s.numbers
	}
	w.withNumbers, w.numbers = chosen, numbers
}

// arrange goes to the subject with these cells, which are in id order within each source.
func (w *walker) arrange(cells []cell) {
	if w.asOf != never {
		cells = slices.DeleteFunc(cells, func(c cell) bool { return c.at > w.asOf })
	}
	if w.cells = cells; len(cells) == 0 {
		return
	}
	w.oldest = cells[0]
	inOrder := true
	for i := 1; i < len(cells); i++ {
		previous, c := &cells[i-1], &cells[i]
		if c.source != previous.source {
			if w.compareIDs(*c, w.oldest) < 0 {
				w.oldest = *c
			}
			inOrder = inOrder && w.compare(*previous, *c) < 0
		} else if c.at < previous.at {
			inOrder = false
		}
	}
	if !inOrder {
		w.sort()
	}
}

func (c *census) compare(a, b cell) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return c.compareIDs(a, b)
}

func (c *census) compareIDs(a, b cell) int {
	switch first, second := &c.sources[a.source], &c.sources[b.source]; {
	case first == second:
		return cmp.Compare(a.row, b.row)
	case first.MinID > second.MaxID:
		return 1
	case first.MaxID < second.MinID:
		return -1
	default:
		return cmp.Compare(first.block.ID(int(a.row)), second.block.ID(int(b.row)))
	}
}

// sort takes out the events that came late, and merges them back. That is close
// to linear when most events are in order.
func (w *walker) sort() {
	cells, strays, kept := w.cells, w.strays[:0], 0
	for _, c := range cells {
		if kept > 0 && w.compare(c, cells[kept-1]) < 0 {
			// Either may be the odd one out, so both go.
			kept--
			strays = append(strays, c, cells[kept])
			continue
		}
		cells[kept] = c
		kept++
	}
	slices.SortFunc(strays, w.compare)
	for w.strays = strays; len(strays) > 0; {
		last := kept + len(strays) - 1
		if stray := strays[len(strays)-1]; kept == 0 || w.compare(cells[kept-1], stray) < 0 {
			cells[last], strays = stray, strays[:len(strays)-1]
		} else {
			kept--
			cells[last] = cells[kept]
		}
	}
}

func (c *census) refOf(event cell) snapshot.Ref {
	return snapshot.Ref{Block: c.sources[event.source].block, Row: int(event.row)}
}

func (w *walker) first() snapshot.Ref { return w.refOf(w.oldest) }

func (w *walker) fold() *fold.State { return w.foldCells(w.cells, w.now) }

func (w *walker) foldCells(cells []cell, now int64) *fold.State {
	state, e := w.state, &w.event
	state.Reset(now)
	if w.needsName {
		w.name(w.first())
	}
	for i := range cells {
		c := &cells[i]
		e.At, e.Type, e.Numbers, e.Data = c.at, c.kind, w.numbers[c.from:c.to], nil
		if c.data != 0 {
			e.Data = w.readData(c)
		}
		if w.needsFields {
			w.readFields(w.sources[c.source].block, int(c.row))
		}
		state.Apply(e)
	}
	state.Finish()
	return state
}

func (w *walker) readData(c *cell) []byte {
	s := &w.sources[c.source]
	if c.data == projected {
		w.project(s.block, int(c.row))
		return w.data
	}
	w.data = w.data[:0]
	for rest := c.data; rest != 0; rest &= rest - 1 {
		w.data = s.direct[bits.TrailingZeros32(uint32(rest))].appendMember(w.data, c.row, 0, &w.text)
	}
	return w.data
}

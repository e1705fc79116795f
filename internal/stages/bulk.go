package stages

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/snapshot"
)

// chunkRows is about how many of a source's rows a worker takes at a time.
const chunkRows = 32768

// A chunk is a range of one source's subject codes.
type chunk struct{ source, from, to int }

// walk visits every subject that the lens leaves an event of, on all cores. Each
// worker calls start, one at a time, for a visitor of its own. Visitors run under
// a pages.Guard.
func (l *lens) walk(ctx context.Context, program *fold.Program, start func() func(*walker) error) error {
	c, err := takeCensus(ctx, l, program)
	if err != nil {
		return err
	}
	var chunks []chunk
	if err := guarded(func() error { chunks = c.chunks(); return nil }); err != nil {
		return err
	}
	return inParallel(ctx, len(chunks), func() func(int) error {
		w, visit := &walker{census: c, folder: newFolder(l, program)}, start()
		return func(i int) error { return w.walkChunk(chunks[i], visit) }
	})
}

func (c *census) chunks() (chunks []chunk) {
	for i := range c.sources {
		s := &c.sources[i]
		// The subjects of an early source may go on through all the later ones.
		rows := int64(max(chunkRows/(len(c.sources)-i), min(s.Rows, column.RunRows)))
		for from, to := 0, 0; from < s.subjects; from = to {
			end := s.starts.At(from) + rows
			to = from + sort.Search(s.subjects-from, func(n int) bool { return s.starts.At(from+n) >= end })
			chunks = append(chunks, chunk{source: i, from: from, to: to})
		}
	}
	return chunks
}

// A cell is an event of the bulk fold.
type cell struct {
	at          int64
	source, row uint32
}

// A walker is at one subject of the bulk fold.
type walker struct {
	*census
	folder
	cells  []cell // in fold order
	strays []cell
	oldest cell // has the smallest id
}

func (w *walker) walkChunk(c chunk, visit func(*walker) error) error {
	base := w.sources[c.source].slot
	for code := c.from; code < c.to; code++ {
		if w.follows[base+code] {
			continue
		}
		w.cells = w.cells[:0]
		inOrder := w.gather(c.source, code)
		for slot := w.next[base+code]; slot != 0; slot = w.next[slot] {
			i := w.sourceOf(slot)
			inOrder = w.gather(i, int(slot)-w.sources[i].slot) && inOrder
		}
		if len(w.cells) == 0 {
			continue
		}
		if !inOrder {
			w.sort()
		}
		if err := visit(w); err != nil {
			return err
		}
	}
	return nil
}

// gather adds the subject's events in one source, and reports whether they kept the fold's order.
func (w *walker) gather(number, code int) (inOrder bool) {
	s, cells, before := &w.sources[number], w.cells, len(w.cells)
	inOrder = true
	latest, asOf := int64(-never), w.asOf
	for i, end := int(s.starts.At(code)), int(s.starts.At(code+1)); i < end; i++ {
		row := uint32(s.rows.At(i))
		run := &s.at[row/column.RunRows]
		if at := run.At(int(row%column.RunRows)) * run.unit; at <= asOf && int(row) < s.visible {
			inOrder, latest = inOrder && at >= latest, at
			cells = append(cells, cell{at: at, source: uint32(number), row: row})
		}
	}
	if w.cells = cells; len(cells) == before {
		return true
	}
	if before == 0 || w.compareIDs(cells[before], w.oldest) < 0 {
		w.oldest = cells[before]
	}
	return inOrder && (before == 0 || w.compare(cells[before-1], cells[before]) < 0)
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
	for _, c := range cells {
		s := &w.sources[c.source]
		e.At, e.Type, w.data = c.at, s.types[s.typeCode(c.row)], w.data[:0]
		if s.isNested(c.row) {
			w.project(s.block, int(c.row))
		} else {
			for i := range s.direct {
				if d := &s.direct[i]; d.has(c.row) {
					w.data = d.appendMember(w.data, c.row, &w.text)
				}
			}
		}
		if e.Data = w.data; w.needsFields {
			w.readFields(s.block, int(c.row))
		}
		state.Apply(e)
	}
	state.Finish()
	return state
}

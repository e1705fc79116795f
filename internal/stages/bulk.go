package stages

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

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
	return l.eachCensus(ctx, program, func(c *census) error {
		return l.share(ctx, c, program, true, func(w *walker) func(chunk) error { return w.visiting(start()) })
	})
}

// share hands out the chunks to a walker on each core.
func (l *lens) share(ctx context.Context, c *census, program *fold.Program, withLayouts bool, start func(*walker) func(chunk) error) error {
	var a *agenda
	if err := pages.Guard(func() { a = c.newAgenda(withLayouts) }); err != nil {
		return err
	}
	return inParallel(ctx, len(a.tasks), func() func(int) error {
		var y layer
		take := start(&walker{batch: batch{census: c}, folder: newFolder(l, program)})
		return func(i int) error {
			defer a.finish(i)
			next := a.tasks[i].chunk
			if next.from < next.to {
				return take(next)
			}
			if s := &c.sources[next.source]; a.claim(s) {
				y.layOut(s, emptyLayout(s.Rows))
			}
			return nil
		}
	})
}

// A walker is at one subject of the bulk fold.
type walker struct {
	batch
	folder
	cells  []cell // in fold order
	oldest cell   // has the smallest id

	strays  []cell
	numbers []fold.Number
}

func (w *walker) visiting(visit func(*walker) error) func(chunk) error {
	return func(c chunk) error {
		for code := c.from; code < c.to; code += batchSubjects {
			if err := w.visitAll(chunk{c.source, code, min(c.to, code+batchSubjects)}, visit); err != nil {
				return err
			}
		}
		return nil
	}
}

func (w *walker) visitAll(c chunk, visit func(*walker) error) error {
	// A history that lies whole in a layout is folded right there.
	s := &w.sources[c.source]
	l := s.layout.Load()
	inPlace := l != nil && s.visible == s.Rows
	w.trace(c.source, c.from, c.to, inPlace)
	var loaded [][]cell
	traced := 0
	for code := c.from; code < c.to; code++ {
		var cells []cell
		switch {
		case w.follows(s.slot + code):
			continue
		case inPlace && w.next[s.slot+code] == 0:
			cells = l.cells[l.starts[code]:l.starts[code+1]]
		default:
			if len(loaded) == 0 {
				traced = w.load(traced)
				loaded = w.histories
			}
			cells, loaded = loaded[0], loaded[1:]
		}
		if w.arrange(cells); len(w.cells) > 0 {
			if err := visit(w); err != nil {
				return err
			}
		}
	}
	return nil
}

// arrange goes to the subject with these cells, which are in id order within each source.
func (w *walker) arrange(cells []cell) {
	if w.asOf != never {
		cells = slices.DeleteFunc(cells, func(c cell) bool { return c.at > w.asOf })
	}
	if w.cells = cells; len(cells) == 0 {
		return
	}
	if w.oldest = cells[0]; !w.idsRise {
		w.oldest = slices.MinFunc(cells, w.compareIDs)
	}
	for i := 1; i < len(cells); i++ {
		if cells[i].at <= cells[i-1].at && w.compare(cells[i-1], cells[i]) > 0 {
			w.sort()
			return
		}
	}
}

func (c *census) compare(a, b cell) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return c.compareIDs(a, b)
}

func (c *census) compareIDs(a, b cell) int {
	switch first, second := c.sourceOf(a), c.sourceOf(b); {
	case first == second:
		return cmp.Or(cmp.Compare(a.run, b.run), cmp.Compare(a.place, b.place))
	case first.MinID > second.MaxID:
		return 1
	case first.MaxID < second.MinID:
		return -1
	default:
		return cmp.Compare(c.refOf(a).ID(), c.refOf(b).ID())
	}
}

func (c *census) sourceOf(event cell) *source { return c.runs[event.run].source }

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
	s := c.sourceOf(event)
	return snapshot.Ref{Block: s.block, Row: (int(event.run)-s.firstRun)*column.RunRows + int(event.place)}
}

func (w *walker) first() snapshot.Ref { return w.refOf(w.oldest) }

func (w *walker) fold() *fold.State { return w.foldCells(w.cells, w.now) }

func (w *walker) foldCells(cells []cell, now int64) *fold.State {
	state := w.state
	state.Reset(now)
	if w.needsName {
		w.name(w.first())
	}
	for i := range cells {
		c := &cells[i]
		switch {
		case c.data != 0 || w.needsFields:
			w.readRest(c)
			state.Step(c.at, c.kind, w.numbers, &w.event)
		case c.key != 0:
			state.Step(c.at, c.kind, []fold.Number{c.number()}, nil)
		default:
			state.Step(c.at, c.kind, nil, nil)
		}
	}
	state.Finish()
	return state
}

// readRest sets w.numbers and w.event for an event that is more than its cell.
func (w *walker) readRest(c *cell) {
	r, ref := &w.runs[c.run], w.refOf(*c)
	if w.numbers, w.data = w.numbers[:0], w.data[:0]; c.key != 0 {
		w.numbers = append(w.numbers, c.number())
	}
	if c.data == projected {
		w.project(ref.Block, ref.Row)
	}
	for rest := c.data &^ projected; rest != 0; rest &= rest - 1 {
		d := bits.TrailingZeros32(uint32(rest))
		if v, rank := &r.values[d], r.rank(d, c.place); r.source.numbers>>d&1 != 0 {
			w.numbers = append(w.numbers, v.number(rank))
		} else {
			w.data = r.source.direct[d].appendMember(w.data, v, rank, 0, &w.text)
		}
	}
	if w.event.Type, w.event.Data = c.kind, w.data; w.needsFields {
		w.readFields(ref.Block, ref.Row)
	}
}

// Package query answers questions about a snapshot's events. It rules out parts
// by their sidecars and runs by their bounds, and tests what is left a column at
// a time on all cores.
//
// Nothing that it returns points into the snapshot, and no goroutine outlives a
// call. In every function, now is the wall clock in Unix nanoseconds.
package query

import (
	"context"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/snapshot"
)

// A scan applies a filter to parts.
type scan struct {
	ctx     context.Context
	program *program
	filter  filter
	parts   []*part.Part
	workers []*worker
}

// A worker is one goroutine's state in a scan.
type worker struct {
	index            int
	cursor           *cursor
	tests            map[*part.Part]test
	part             *part.Part
	block            *block.Block
	rows             column.Bitmap
	scanned, matched int64
}

// point moves the worker's cursor to a row of a run.
func (w *worker) point(run, row int) *cursor {
	w.cursor.block, w.cursor.row = w.block, run*column.RunRows+row
	return w.cursor
}

// newScan must come after everything has been compiled.
func (p *program) newScan(ctx context.Context, f filter, parts []*part.Part) *scan {
	return &scan{ctx: ctx, program: p, filter: f, parts: parts, workers: make([]*worker, cores())}
}

// A segment is the runs [from, to) of a part.
type segment struct {
	part     *part.Part
	from, to int
}

func whole(p *part.Part) segment { return segment{p, 0, column.Runs(p.Rows)} }

// unpruned returns the parts that may hold a match.
func (s *scan) unpruned() (segments []segment) {
	for _, p := range s.parts {
		if s.filter.prune(p) != never {
			segments = append(segments, whole(p))
		}
	}
	return segments
}

// A queue hands out runs in ever smaller stretches: long ones keep a worker in
// one block, and short ones let all finish together.
type queue struct {
	mu       sync.Mutex
	segments []segment
	runs     int
	shares   int
}

func (q *queue) take() (next segment, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.segments) == 0 {
		return segment{}, false
	}
	first := &q.segments[0]
	next = segment{first.part, first.from, min(first.to, first.from+q.runs/q.shares+1)}
	q.runs -= next.to - next.from
	if first.from = next.to; first.from == first.to {
		q.segments = q.segments[1:]
	}
	return next, true
}

// each calls visit for the runs of the segments that have a match, with those in
// the worker's rows. The calls are concurrent, in no order, and under a pages.Guard.
func (s *scan) each(segments []segment, visit func(w *worker, run int) error) error {
	q := queue{segments: segments, shares: 2 * len(s.workers)}
	for _, segment := range segments {
		q.runs += segment.to - segment.from
	}
	var c crew
	return c.run(s.ctx, min(len(s.workers), q.runs), func(member int) error {
		for next, ok := q.take(); ok; next, ok = q.take() {
			w := s.worker(member)
			t, err := w.enter(next.part, s.filter)
			if err != nil {
				return err
			}
			for run := next.from; run < next.to && t != never; run++ {
				v := t.judge(run)
				if v == never {
					continue
				}
				if !c.proceed(member) {
					return nil
				}
				if w.apply(t, v, run) {
					if err := visit(w, run); err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
}

func (s *scan) worker(member int) *worker {
	if s.workers[member] == nil {
		s.workers[member] = &worker{index: member, cursor: s.program.newCursor(), tests: map[*part.Part]test{}}
	}
	return s.workers[member]
}

// keptTests bounds what a worker remembers of the parts that it has left.
const keptTests = 32

func (w *worker) enter(p *part.Part, f filter) (t test, err error) {
	w.part = p
	if w.block, err = p.Block(); err != nil {
		return nil, err
	}
	if t = w.tests[p]; t == nil {
		if len(w.tests) == keptTests {
			clear(w.tests)
		}
		t = f.bind(w)
		w.tests[p] = t
	}
	return t, nil
}

// apply leaves a run's matches in the worker's rows, and reports whether there are any.
func (w *worker) apply(t test, v verdict, run int) bool {
	rows := min(column.RunRows, w.block.Rows-run*column.RunRows)
	w.scanned += int64(rows)
	w.rows = column.Bitmap{}
	if w.rows.SetRange(0, rows); v == always {
		return true
	}
	t.narrow(run, &w.rows)
	return !w.rows.Empty()
}

// Count counts the events that match, up to the query's limit. A part whose rows
// all match, or none, is counted without being opened.
func Count(ctx context.Context, s *snapshot.Snapshot, q api.Query, now int64) (api.Count, error) {
	p := newProgram(s, now)
	f, err := p.queryFilter(q)
	if err != nil {
		return api.Count{}, err
	}
	if _, err := p.sorter(q.List); err != nil {
		return api.Count{}, err
	}
	sc := p.newScan(ctx, f, s.Parts())
	result := api.Count{Blocks: len(sc.parts)}
	var segments []segment
	for _, part := range sc.parts {
		switch f.prune(part) {
		case always:
			result.Count += int64(part.Rows)
		case maybe:
			segments = append(segments, whole(part))
		case never:
		}
	}
	result.BlocksOpened = len(segments)
	err = sc.each(segments, func(w *worker, _ int) error {
		w.matched += int64(w.rows.Count())
		return nil
	})
	if err != nil {
		return api.Count{}, err
	}
	for _, w := range sc.workers {
		if w != nil {
			result.Count += w.matched
			result.RowsScanned += w.scanned
		}
	}
	if q.Limit > 0 {
		result.Count = min(result.Count, int64(q.Limit))
	}
	return result, nil
}

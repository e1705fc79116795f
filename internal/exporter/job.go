package exporter

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/query"
	"github.com/daybook/daybook/internal/snapshot"
)

const (
	// maxWorkers bounds the memory of an export. More would only wait for the writer.
	maxWorkers = 8
	// stretchBytes is about how much a worker reads at a time.
	stretchBytes = 512 << 10
)

// A job is the events to export.
type job struct {
	ctx context.Context
	*snapshot.Snapshot
	query api.Query
	now   int64
}

// A stretch is events that follow each other in the export, and lie in one run of a block.
type stretch struct {
	block *block.Block
	run   int
	rows  []uint16 // in the run; an event's place here is its slot
	first int64    // how many events come before
	whole bool     // each row follows the one before
}

func (s *stretch) row(slot int) int { return s.run*column.RunRows + int(s.rows[slot]) }

// A worker does one task after another. A task is some stretches.
type worker interface {
	// add runs under a pages.Guard.
	add(*stretch) error
	// finish follows a task's last stretch.
	finish() error
	// deliver follows finish, and the delivery of all earlier tasks.
	deliver() error
}

// A taskSize is the most events in a task, and about the most bytes.
type taskSize struct{ rows, bytes int }

// A pass shares out the events, and keeps the deliveries in order.
type pass struct {
	ctx                   context.Context
	stretchRows, taskRows int

	feeding sync.Mutex
	feed    query.Feed
	refs    []snapshot.Ref
	taken   int64

	mu        sync.Mutex
	turn      sync.Cond
	delivered int64
	err       error
}

// run takes the events through workers on all cores, and returns how many were
// delivered. The width is the number of a table's columns.
func (j job) run(size taskSize, width int, newWorker func() worker) (int64, error) {
	feed, err := query.Find(j.ctx, j.Snapshot, j.query, j.now)
	if err != nil {
		return 0, err
	}
	eventBytes := 1
	for _, p := range j.Parts() {
		eventBytes = max(eventBytes, p.RowBytes/p.Rows)
	}
	p := pass{
		ctx: j.ctx, feed: feed,
		stretchRows: stretchBytes/(eventBytes+cellSize*width) + 1, taskRows: min(size.rows, max(size.bytes/(eventBytes+width), 1)),
	}
	p.turn.L = &p.mu
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, maxWorkers-1, int(j.Events()/int64(p.taskRows))) {
		w := newWorker()
		helpers.Go(func() { p.serve(w) })
	}
	p.serve(newWorker())
	helpers.Wait()
	return p.delivered, p.err
}

type task struct {
	stretches []stretch
	rows      []uint16
}

func (p *pass) serve(w worker) {
	t := task{rows: make([]uint16, 0, p.taskRows)}
	for {
		first, err := p.take(&t)
		if err == nil && len(t.rows) == 0 {
			return
		}
		for i := 0; i < len(t.stretches) && err == nil; i++ {
			damage := pages.Guard(func() { err = w.add(&t.stretches[i]) })
			err = cmp.Or(damage, err, p.ctx.Err())
		}
		if err == nil {
			err = w.finish()
		}
		if !p.deliver(w, first, len(t.rows), err) {
			return
		}
	}
}

// take fills a task, and returns how many events come before it.
func (p *pass) take(t *task) (first int64, err error) {
	p.feeding.Lock()
	defer p.feeding.Unlock()
	t.stretches, t.rows, first = t.stretches[:0], t.rows[:0], p.taken
	var last *stretch
	for len(t.rows) < p.taskRows {
		if p.refs, err = p.feed(p.refs[:0], min(512, p.taskRows-len(t.rows))); err != nil || len(p.refs) == 0 {
			break
		}
		for i := range p.refs {
			b, row := p.refs[i].Block, p.refs[i].Row
			if run := row / column.RunRows; last == nil || last.block != b || last.run != run || len(last.rows) == p.stretchRows {
				t.stretches = append(t.stretches, stretch{b, run, t.rows[len(t.rows):], first + int64(len(t.rows)), true})
				last = &t.stretches[len(t.stretches)-1]
			}
			t.rows = append(t.rows, uint16(row%column.RunRows))
			last.rows = last.rows[:len(last.rows)+1]
			last.whole = last.whole && row == last.row(0)+len(last.rows)-1
		}
	}
	p.taken += int64(len(t.rows))
	return first, err
}

// deliver waits for a task's turn, unless it or another has failed, and reports whether to go on.
func (p *pass) deliver(w worker, first int64, events int, err error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.turn.Broadcast()
	for err == nil && p.err == nil && p.delivered < first {
		p.turn.Wait()
	}
	if p.err = cmp.Or(p.err, err); p.err == nil {
		p.err = w.deliver()
		p.delivered += int64(events)
	}
	return p.err == nil
}

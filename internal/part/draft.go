package part

import (
	"sync"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/spare"
)

const (
	// stepRows is how many events a lane takes at a time: few enough to be in the cache for the other.
	stepRows = 2048
	// maxLag is how many events a writer in a hurry may be ahead of a draft.
	maxLag = 1 << 17
)

// A Draft is a block that is being built, perhaps while its events still arrive.
// It has two lanes, one for the events' data and one for their other fields.
// Its methods are for one goroutine at a time.
type Draft struct {
	shelf   *Shelf
	builder *block.Builder
	last    bool
	// These two belong to the lane of fields.
	description description
	keys        *[]uint64 // hashes

	mu      sync.Mutex
	moved   sync.Cond
	source  block.Source
	rows    int // of the source
	workers int
	lanes   [2]lane
}

type lane struct {
	add  func(source block.Source, from, to int)
	done int
	busy bool
}

var (
	keyHashes  spare.Slot[[]uint64]
	blockFiles spare.Slot[[]byte]
)

// Draft starts a large block. It returns nil while a seal is about to free memory that it could use.
func (s *Shelf) Draft() *Draft {
	if s.finishing.Load() > 0 {
		return nil
	}
	return s.newDraft(true)
}

func (s *Shelf) newDraft(large bool) *Draft {
	d := &Draft{shelf: s, builder: block.NewBuilder(large), description: newDescription(), keys: keyHashes.Take()}
	*d.keys, d.moved.L = (*d.keys)[:0], &d.mu
	d.lanes[0].add = func(source block.Source, from, to int) { block.Walk(source, from, to, d.addFields) }
	d.lanes[1].add = func(source block.Source, _, to int) { d.builder.AddData(source, to) }
	return d
}

func (d *Draft) addFields(events []row.Fields, positions []uint64) {
	d.builder.AddFields(events, positions)
	d.description.add(events, positions)
	keys := *d.keys
	if cap(keys)-len(keys) < len(events) {
		keys = append(make([]uint64, 0, 4*len(keys)+len(events)), keys...) // unlike append's, this room is not touched
	}
	for i := range events {
		if key := events[i].Key; len(key) > 0 {
			keys = append(keys, row.Hash(key))
		}
	}
	*d.keys = keys
}

// Len is how many events the draft has been given.
func (d *Draft) Len() int { return d.rows }

// Extend gives the draft a source that starts with the events it has. It passes its
// work to start, and waits for it only if the shelf is in a Hurry and the work is far behind.
func (d *Draft) Extend(source block.Source, start func(work func())) {
	d.mu.Lock()
	d.source, d.rows = source, source.Len()
	more := max(min(d.shelf.cores(), len(d.lanes))-d.workers, 0)
	d.workers += more
	d.mu.Unlock()
	for range more {
		start(d.work)
	}
	d.await(func() bool { return !d.shelf.Hurried() || d.rows-min(d.lanes[0].done, d.lanes[1].done) <= maxLag })
}

func (d *Draft) await(ready func() bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for !ready() {
		d.moved.Wait()
	}
}

// work goes on while a lane is behind that no other worker has.
func (d *Draft) work() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for l := d.hindmost(); l != nil; l = d.hindmost() {
		source, to := d.source, min(l.done+stepRows, d.rows)
		l.busy = true
		d.mu.Unlock()
		l.add(source, l.done, to)
		d.mu.Lock()
		l.busy, l.done = false, to
		d.moved.Broadcast()
	}
	d.workers--
	d.moved.Broadcast()
}

func (d *Draft) hindmost() (found *lane) {
	for i := range d.lanes {
		if l := &d.lanes[i]; !l.busy && l.done < d.rows && (found == nil || l.done < found.done) {
			found = l
		}
	}
	return found
}

// Last tells that the draft is about to be sealed, so that the next may wait for its memory.
func (d *Draft) Last() {
	if !d.last {
		d.last = true
		d.shelf.finishing.Add(1)
	}
}

// Seal is [Shelf.Seal] for a source that starts with the draft's events. It ends the draft.
func (d *Draft) Seal(source block.Source) (*Part, error) {
	buf := blockFiles.Take()
	defer blockFiles.Keep(buf)
	d.Last()
	d.complete(source)
	info := d.description.Info
	if d.description.unsorted {
		d.builder.Release()
		keyHashes.Keep(d.keys)
		source, d = sortByID(source), d.shelf.newDraft(source.Len() >= block.LargeRows)
		d.complete(source)
	}
	defer keyHashes.Keep(d.keys)
	*buf = d.builder.Finish(*buf, source)
	d.builder.Release()
	d.shelf.finishing.Add(-1)

	b, err := parseBlock("a new block", *buf)
	if err != nil {
		return nil, err
	}
	info.Sum = b.File().Sum()
	return d.shelf.put(info, b, *d.keys)
}

func (d *Draft) complete(source block.Source) {
	d.Extend(source, func(work func()) { go work() })
	d.await(func() bool { return d.workers == 0 })
}

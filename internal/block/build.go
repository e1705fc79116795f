package block

import (
	"runtime"
	"sync"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/spare"
)

// A Source is between 1 and MaxRows events, in id order. It is read concurrently.
type Source interface {
	Len() int
	At(i int) (r row.Row, position uint64)
}

// A List is a Source of rows that lie apart.
type List []Listed

// Listed is one row of a List.
type Listed struct {
	Row      row.Row
	Position uint64
}

// Len implements Source.
func (l List) Len() int { return len(l) }

// At implements Source.
func (l List) At(i int) (row.Row, uint64) { return l[i].Row, l[i].Position }

// A Builder makes a block. AddFields and AddData must each be given all its
// events, in order, and may run beside each other.
type Builder struct {
	stretches, positions, at, flags, ends column.IntsWriter
	subject, kind, actor, key             column.TextWriter
	from, to, asset                       column.TextWriter
	amount                                column.IntsWriter
	bases                                 []int64
	rows, moves                           int
	waiting                               moveBatch
	large                                 bool

	_              [128]byte // keeps the two goroutines off each other's cache lines
	shapes, echoes column.TextWriter
	data           shredder
	planned        bool
	shredded       int // events
}

var builders spare.Slot[Builder]

// LargeRows is the size from which a block is worth building in another's memory.
const LargeRows = 1 << 16

// NewBuilder starts a block, which is expected to be large or not.
func NewBuilder(large bool) *Builder {
	var b *Builder
	if large {
		b = builders.Take()
	} else {
		b = new(Builder)
	}
	b.large = large
	b.at.Times = true
	b.subject.Sharing, b.kind.Sharing, b.key.Sharing = column.Always, column.Always, column.Never
	return b
}

// Build returns the file of a block. The same events give the same bytes, however they are given to a Builder.
func Build(source Source) []byte {
	b := NewBuilder(source.Len() >= LargeRows)
	defer b.Release()
	Walk(source, 0, source.Len(), b.AddFields)
	b.AddData(source, source.Len())
	return b.Finish(nil, source)
}

func (b *Builder) eventColumns() []columnWriter {
	return []columnWriter{&b.stretches, &b.positions, &b.at, &b.flags, &b.ends, &b.subject, &b.kind, &b.actor, &b.key, &b.shapes}
}

func (b *Builder) moveColumns() []columnWriter {
	return []columnWriter{&b.from, &b.to, &b.asset, &b.amount}
}

// Release ends the builder's use.
func (b *Builder) Release() {
	if !b.large {
		return
	}
	for _, w := range append(b.eventColumns(), b.moveColumns()...) {
		w.Reset()
	}
	b.bases, b.rows, b.moves = b.bases[:0], 0, 0
	b.resetData()
	builders.Keep(b)
}

// openingRows is how many of a block's first events its data's columns are planned from.
const openingRows = 8192

// AddData takes the data of a source's events before a number. It may put that off until it has seen more.
func (b *Builder) AddData(source Source, to int) {
	if !b.planned {
		if to < openingRows {
			return
		}
		b.data.plan(source, openingRows)
		b.planned = true
	}
	if b.data.room > 0 { // otherwise Finish will start again
		b.shred(source, to)
	}
}

func (b *Builder) shred(source Source, to int) {
	b.echoes.Sharing = column.Never
	for i := b.shredded; i < to; i++ {
		GiveWay(i)
		r, _ := source.At(i)
		if b.shapes.Add(i, b.data.add(i, r.Data())); b.data.sampled > 0 {
			b.echoes.Add(i, b.data.echo)
		}
	}
	b.shredded = to
}

func (b *Builder) resetData() {
	b.shapes.Reset()
	b.echoes.Reset()
	b.data.reset()
	b.shredded, b.planned = 0, false
}

// Finish returns the block's file, in the memory of buf if that is large enough. The source is all its events.
func (b *Builder) Finish(buf []byte, source Source) []byte {
	if !b.planned || !b.data.suits(source) {
		b.resetData()
		b.data.plan(source, b.rows)
		b.shred(source, b.rows)
	}
	content := b.finish(buf, b.rows)
	return pages.Seal(content, pages.Sum(content))
}

// GiveWay is for each row of a long job. An append that comes back from its sync
// would otherwise wait 10 ms for the scheduler to take a core from the job.
func GiveWay(row int) {
	if row%512 == 511 {
		runtime.Gosched()
	}
}

// Walk visits a source's events in [from, to), up to column.BatchRows at a time.
func Walk(source Source, from, to int, visit func(events []row.Fields, positions []uint64)) {
	w := walks.Get().(*walk)
	defer walks.Put(w)
	defer clear(w.events[:])
	for ; from < to; from += column.BatchRows {
		n := min(column.BatchRows, to-from)
		for i := range n {
			GiveWay(from + i)
			var r row.Row
			r, w.positions[i] = source.At(from + i)
			r.Split(&w.events[i])
		}
		visit(w.events[:n], w.positions[:n])
	}
}

type walk struct {
	events    [column.BatchRows]row.Fields
	positions [column.BatchRows]uint64
}

var walks = sync.Pool{New: func() any { return new(walk) }}

// AddFields takes all but the data of the next events, as Walk gives them. It fills a column at a time.
func (b *Builder) AddFields(events []row.Fields, positions []uint64) {
	var stretches, places, times, flags, ends [column.BatchRows]int64
	var subjects, kinds, actors, keys [column.BatchRows][]byte
	first, n := b.rows, len(events)
	for i := range events {
		f := &events[i]
		if base := f.ID - int64(first+i); len(b.bases) == 0 || base != b.bases[len(b.bases)-1] {
			b.bases = append(b.bases, base)
		}
		if len(f.Moves) > 0 {
			b.addMoves(f.Moves)
		}
		stretches[i], places[i], times[i], flags[i], ends[i] = int64(len(b.bases)-1), int64(positions[i]), f.At, int64(f.Flags), int64(b.moves)
		subjects[i], kinds[i], actors[i], keys[i] = f.Subject, f.Type, f.Actor, f.Key
	}
	b.stretches.AddInts(first, stretches[:n])
	b.positions.AddInts(first, places[:n])
	b.at.AddInts(first, times[:n])
	b.flags.AddInts(first, flags[:n])
	b.ends.AddInts(first, ends[:n])
	b.subject.AddAll(first, subjects[:n])
	b.kind.AddAll(first, kinds[:n])
	b.actor.AddGiven(first, actors[:n])
	b.key.AddGiven(first, keys[:n])
	if b.rows += n; b.waiting.n > 0 {
		b.flushMoves()
	}
}

func (b *Builder) addMoves(moves row.Moves) {
	for len(moves) > 0 {
		var m row.Move
		m, moves = moves.Next()
		w := &b.waiting
		w.from[w.n], w.to[w.n], w.asset[w.n], w.amount[w.n] = m.From, m.To, m.Asset, m.Amount
		if b.moves, w.n = b.moves+1, w.n+1; w.n == column.BatchRows {
			b.flushMoves()
		}
	}
}

// A moveBatch is moves that wait to be added together.
type moveBatch struct {
	from, to, asset [column.BatchRows][]byte
	amount          [column.BatchRows]int64
	n               int
}

func (b *Builder) flushMoves() {
	w := &b.waiting
	first := b.moves - w.n
	b.from.AddAll(first, w.from[:w.n])
	b.to.AddAll(first, w.to[:w.n])
	b.asset.AddAll(first, w.asset[:w.n])
	b.amount.AddInts(first, w.amount[:w.n])
	*w = moveBatch{}
}

type columnWriter interface {
	Finish(rows int) (pieces [][]byte)
	Reset()
}

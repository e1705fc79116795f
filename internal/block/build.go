package block

import (
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
)

// A Source is between 1 and MaxRows events, in id order. It is read concurrently.
type Source interface {
	Len() int
	At(i int) (r row.Row, position uint64)
}

type builder struct {
	stretches, positions, at, flags, ends column.IntsWriter
	subject, kind, actor, key             column.TextWriter
	from, to, asset                       column.TextWriter
	amount                                column.IntsWriter
	bases                                 []int64
	rows, moves                           int
	subjects                              [][]byte // waiting to be added together

	_              [128]byte // keeps the two goroutines off each other's cache lines
	shapes, echoes column.TextWriter
	data           shredder
}

// spare is the last large block's builder: fresh memory costs as much as encoding
// does. A sync.Pool would keep one for each core.
var spare atomic.Pointer[builder]

const largeRows = 1 << 16

// Build returns the file of a block. The same events give the same bytes.
func Build(source Source) []byte { return BuildInto(nil, source, false) }

// BuildInto is Build in the memory of buf, if that is large enough. In a hurry it takes two cores.
func BuildInto(buf []byte, source Source, hurry bool) []byte {
	if source.Len() < largeRows {
		return new(builder).build(buf, source, hurry)
	}
	b := spare.Swap(nil)
	if b == nil {
		b = new(builder)
	}
	defer spare.Store(b)
	defer b.reset()
	return b.build(buf, source, hurry)
}

func (b *builder) eventColumns() []columnWriter {
	return []columnWriter{&b.stretches, &b.positions, &b.at, &b.flags, &b.ends, &b.subject, &b.kind, &b.actor, &b.key, &b.shapes}
}

func (b *builder) moveColumns() []columnWriter {
	return []columnWriter{&b.from, &b.to, &b.asset, &b.amount}
}

func (b *builder) reset() {
	for _, w := range append(b.eventColumns(), b.moveColumns()...) {
		w.Reset()
	}
	b.echoes.Reset()
	b.bases, b.moves = b.bases[:0], 0
	b.data.reset()
}

func (b *builder) build(buf []byte, source Source, hurry bool) []byte {
	b.at.Times = true
	b.subject.Sharing, b.kind.Sharing, b.key.Sharing = column.Always, column.Always, column.Never
	b.echoes.Sharing = column.Never
	addData := func(i int, f *row.Fields, _ uint64) {
		if b.shapes.Add(i, b.data.add(i, f.Data)); b.data.sampled > 0 {
			b.echoes.Add(i, b.data.echo)
		}
	}
	b.data.plan(source)
	b.rows, b.subjects = source.Len(), make([][]byte, 0, column.BatchRows)
	if hurry { // data takes about as long as the other fields
		var lane sync.WaitGroup
		lane.Go(func() { Walk(source, addData) })
		Walk(source, b.add)
		lane.Wait()
	} else {
		Walk(source, func(i int, f *row.Fields, position uint64) {
			b.add(i, f, position)
			addData(i, f, position)
		})
	}
	b.subjects = nil
	content := b.finish(buf, source.Len())
	return pages.Seal(content, pages.Sum(content))
}

// GiveWay is for each row of a long job. An append that comes back from its sync
// would otherwise wait 10 ms for the scheduler to take a core from the job.
func GiveWay(row int) {
	if row%512 == 511 {
		runtime.Gosched()
	}
}

// Walk visits a source's events in turn.
func Walk(source Source, visit func(i int, f *row.Fields, position uint64)) {
	const stride = 32
	var rows [stride]row.Row
	var positions [stride]uint64
	var f row.Fields
	for first, end := 0, source.Len(); first < end; first += stride {
		// The rows have left the caches by now. Loaded together, their misses overlap.
		batch, touched := rows[:min(stride, end-first)], byte(0)
		for i := range batch {
			batch[i], positions[i] = source.At(first + i)
		}
		for _, r := range batch {
			touched += r[0] + r[len(r)/2]
		}
		runtime.KeepAlive(touched)
		for i, r := range batch {
			GiveWay(first + i)
			r.Split(&f)
			visit(first+i, &f, positions[i])
		}
	}
}

func (b *builder) add(i int, f *row.Fields, position uint64) {
	if base := f.ID - int64(i); i == 0 || base != b.bases[len(b.bases)-1] {
		b.bases = append(b.bases, base)
	}
	b.stretches.AddInt(i, int64(len(b.bases)-1))
	b.positions.AddInt(i, int64(position))
	b.at.AddInt(i, f.At)
	b.flags.AddInt(i, int64(f.Flags))
	if b.subjects = append(b.subjects, f.Subject); len(b.subjects) == column.BatchRows || i == b.rows-1 {
		b.subject.AddAll(i+1-len(b.subjects), b.subjects)
		b.subjects = b.subjects[:0]
	}
	b.kind.Add(i, f.Type)
	if len(f.Actor) > 0 {
		b.actor.Add(i, f.Actor)
	}
	if len(f.Key) > 0 {
		b.key.Add(i, f.Key)
	}
	for moves := f.Moves; len(moves) > 0; b.moves++ {
		var m row.Move
		m, moves = moves.Next()
		b.from.Add(b.moves, m.From)
		b.to.Add(b.moves, m.To)
		b.asset.Add(b.moves, m.Asset)
		b.amount.AddInt(b.moves, m.Amount)
	}
	b.ends.AddInt(i, int64(b.moves))
}

type columnWriter interface {
	Finish(rows int) (size int)
	Append(dst []byte) []byte
	Reset()
}

// finish writes the columns and the table of contents, in the order that readContents reads.
func (b *builder) finish(buf []byte, rows int) []byte {
	bases := column.AppendArray(nil, b.bases)

	table := appendInts(nil, rows, b.moves, len(b.data.objects), len(b.data.columns), 0)
	offset := len(bases)
	var order []columnWriter
	place := func(w columnWriter, rows int) {
		table = appendInts(table, offset)
		offset += w.Finish(rows)
		order = append(order, w)
		if text, ok := w.(*column.TextWriter); ok {
			l := text.Layout()
			if table = append(appendInts(table, l.CodesSize, l.Strings), 0); l.Distinct {
				table[len(table)-1] = 1
			}
		}
	}
	for _, w := range b.eventColumns() {
		place(w, rows)
	}
	for _, w := range b.moveColumns() {
		place(w, b.moves)
	}
	for _, o := range b.data.objects {
		table = doc.AppendSized(appendInts(table, o.parent.object), o.key)
	}
	var echoed []int
	for _, c := range b.data.columns {
		table = doc.AppendSized(appendInts(table, int(c.kind), c.parent.object), c.key)
		if place(c.writer(), rows); c.echoed {
			echoed = append(echoed, c.index)
		}
	}
	if len(echoed) > 0 {
		place(&b.echoes, rows)
		table = appendInts(appendInts(table, len(echoed)), echoed...)
	}

	size := offset + len(table) + 4
	out := append(slices.Grow(buf[:0], size+pages.Overhead(size)), bases...)
	for _, w := range order {
		out = w.Append(out)
	}
	return binary.LittleEndian.AppendUint32(append(out, table...), uint32(offset))
}

func appendInts(dst []byte, values ...int) []byte {
	for _, v := range values {
		dst = binary.AppendUvarint(dst, uint64(v))
	}
	return dst
}

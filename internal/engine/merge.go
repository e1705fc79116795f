package engine

import (
	"cmp"
	"context"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
)

// fanIn is the fewest blocks worth merging unasked.
const fanIn = 4

// mergeSmall merges the newest blocks while each is no larger than those after
// it together, so an event is rewritten only a few times on its way to a full block.
func (b *Book) mergeSmall() {
	if !b.merging.TryLock() {
		return
	}
	defer b.merging.Unlock()
	s, err := b.Snapshot()
	if err != nil {
		return
	}
	defer s.Release()
	parts := s.Blocks.Parts
	from, rows, bytes := len(parts), 0, 0
	for ; from > 0; from-- {
		p := parts[from-1]
		if !b.fits(rows+p.Rows, bytes+p.RowBytes) || rows > 0 && p.Rows > rows+rows/2 {
			break
		}
		rows, bytes = rows+p.Rows, bytes+p.RowBytes
	}
	if len(parts)-from >= fanIn {
		_ = b.merge(parts[from:]) // a failed write stops the book, and reads report a damaged block
	}
}

func (b *Book) fits(rows, bytes int) bool {
	return rows <= b.opts.BlockRows && bytes <= b.opts.BlockBytes
}

// Compact seals the head, and merges all neighbouring blocks that fit in one.
func (b *Book) Compact(ctx context.Context) error {
	b.merging.Lock()
	defer b.merging.Unlock()
	b.committing.Lock()
	err := b.writable()
	if err == nil && b.backlog > 0 {
		err = b.startSeal()
	}
	sealing := b.sealing
	b.committing.Unlock()
	if err != nil {
		return err
	}
	if sealing != nil {
		<-sealing
	}
	s, err := b.Snapshot()
	if err != nil {
		return err
	}
	defer s.Release()
	for parts := s.Blocks.Parts; len(parts) > 0; {
		n, rows, bytes := 1, parts[0].Rows, parts[0].RowBytes
		for ; n < len(parts) && b.fits(rows+parts[n].Rows, bytes+parts[n].RowBytes); n++ {
			rows, bytes = rows+parts[n].Rows, bytes+parts[n].RowBytes
		}
		if err = cmp.Or(ctx.Err(), b.writable()); err == nil && n > 1 {
			err = b.merge(parts[:n])
		}
		if err != nil {
			return err
		}
		parts = parts[n:]
	}
	return b.writable()
}

// merge replaces neighbouring blocks with one. The caller holds merging.
func (b *Book) merge(parts []*part.Part) error {
	var rows rowList
	size := 0
	for _, p := range parts {
		size += p.RowBytes
	}
	rows.bytes = make([]byte, 0, size)
	for _, p := range parts {
		if err := p.Read(rows.addBlock); err != nil {
			return err
		}
	}
	merged, err := b.shelf.Seal(&rows)
	if err == nil {
		err = b.install([]*part.Part{merged}, parts, nil)
	}
	if err != nil {
		return b.fail(err)
	}
	return nil
}

// A rowList is events read back from blocks.
type rowList struct {
	bytes   []byte
	entries []rowEntry
}

type rowEntry struct {
	start, end uint32
	position   uint64
}

func (l *rowList) addBlock(b *block.Block) {
	var reader block.Reader
	for i := range b.Rows {
		start := len(l.bytes)
		l.bytes = reader.AppendRow(l.bytes, b, i)
		l.entries = append(l.entries, rowEntry{start: uint32(start), end: uint32(len(l.bytes)), position: b.Position(i)})
	}
}

func (l *rowList) Len() int { return len(l.entries) }

func (l *rowList) At(i int) (row.Row, uint64) {
	e := l.entries[i]
	return l.bytes[e.start:e.end], e.position
}

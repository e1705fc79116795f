package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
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
	defer b.indexGroups()
	s, err := b.current()
	if err != nil {
		return
	}
	defer s.Release()
	parts := s.Blocks.Parts
	from, rows := len(parts), 0
	for ; from > 0 && b.fit(s, parts[from-1:]) && (rows == 0 || parts[from-1].Rows <= rows+rows/2); from-- {
		rows += parts[from-1].Rows
	}
	if len(parts)-from >= fanIn {
		_ = b.merge(parts[from:]) // a failed write stops the book, and reads report a damaged block
	}
}

// groupBlocks is how many full blocks share an index of subjects.
const groupBlocks = 16

// indexGroups is for after the blocks have changed. The caller holds merging.
func (b *Book) indexGroups() {
	s, err := b.current()
	if err != nil {
		return
	}
	defer s.Release()
	for i := range s.Blocks.Groups {
		_ = s.Blocks.Groups[i].Index() // reads do without it, and meet any damage themselves
	}
}

// fit reports whether one block may hold the parts.
func (b *Book) fit(s *snapshot.Snapshot, parts []*part.Part) bool {
	rows, bytes, first, last := 0, 0, parts[0].MinID, parts[0].MaxID
	for _, p := range parts {
		rows, bytes, first, last = rows+p.Rows, bytes+p.RowBytes, min(first, p.MinID), max(last, p.MaxID)
	}
	return rows <= b.opts.BlockRows && bytes <= b.opts.BlockBytes && !tooWide(s.Retain, first, last)
}

// Compact seals the head, drops what retention lets go, and merges all neighbouring blocks that fit in one.
func (b *Book) Compact(ctx context.Context) error {
	if err := b.Sync(0); err != nil {
		return err
	}
	if b.shared != nil {
		// Writers would wait for as long as the seal waits for a bucket that is down.
		if err := b.shared.checkBucket(); err != nil {
			return err
		}
	}
	defer b.shelf.Hurry()()
	b.merging.Lock()
	defer b.merging.Unlock()
	defer b.indexGroups()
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
	if err := b.expire(); err != nil {
		return err
	}
	s, err := b.current()
	if err != nil {
		return err
	}
	defer s.Release()
	for parts := s.Blocks.Parts; len(parts) > 0; {
		n := 1
		for n < len(parts) && b.fit(s, parts[:n+1]) {
			n++
		}
		if err = cmp.Or(ctx.Err(), b.writable()); err == nil && n > 1 {
			err = b.merge(parts[:n])
		}
		if err != nil && !errors.Is(err, errOvertaken) {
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
		if err := p.Read(func(b *block.Block) { rows.addBlock(b, nil) }); err != nil {
			return err
		}
	}
	merged, err := b.shelf.Seal(&rows)
	if err == nil {
		err = b.install([]*part.Part{merged}, parts, nil, nil)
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

func (l *rowList) add(f *row.Fields, position uint64) {
	start := len(l.bytes)
	l.bytes = f.Append(l.bytes)
	l.entries = append(l.entries, rowEntry{start: uint32(start), end: uint32(len(l.bytes)), position: position})
}

// addBlock adds a block's events, or just those that keep returns true for, as it leaves them.
func (l *rowList) addBlock(b *block.Block, keep func(f *row.Fields, position uint64) bool) {
	var reader block.Reader
	var f row.Fields
	for i := range b.Rows {
		reader.Fields(b, i, &f)
		if position := b.Position(i); keep == nil || keep(&f, position) {
			l.add(&f, position)
		}
	}
}

func (l *rowList) Len() int { return len(l.entries) }

func (l *rowList) At(i int) (row.Row, uint64) {
	e := l.entries[i]
	return l.bytes[e.start:e.end], e.position
}

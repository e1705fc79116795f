package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
)

// gatherBytes is about how much of a sorted list is copied at a time.
const gatherBytes = 64 << 20

// scatteredFeed is feedOf for rows of blocks in no order. If some blocks are not
// mapped, each event could cost a download. Then it copies a stretch of the list at a
// time into a block of its own, reading the others in their order.
func scatteredFeed(ctx context.Context, refs []snapshot.Ref, parts []*part.Part) feed {
	if !slices.ContainsFunc(refs, func(ref snapshot.Ref) bool { return !ref.Block.File().Mapped() }) {
		return feedOf(refs)
	}
	rowBytes := 1
	for _, p := range parts {
		rowBytes = max(rowBytes, p.RowBytes/p.Rows)
	}
	stretch, ready := min(gatherBytes/rowBytes+1, block.MaxRows), 0
	return func(dst []snapshot.Ref, n int) ([]snapshot.Ref, error) {
		for n = min(n, len(refs)); ready < n; {
			next := refs[ready:min(ready+stretch, len(refs))]
			if err := guard(func() error { return gather(ctx, next) }); err != nil {
				return dst, err
			}
			ready += len(next)
		}
		dst = append(dst, refs[:n]...)
		clear(refs[:n])
		refs, ready = refs[n:], ready-n
		return dst, nil
	}
}

// gathered is a block.Source.
type gathered []gatheredRow

type gatheredRow struct {
	ref      *snapshot.Ref
	row      row.Row
	position uint64
}

func (g gathered) Len() int                   { return len(g) }
func (g gathered) At(i int) (row.Row, uint64) { return g[i].row, g[i].position }

// gather points the refs at a new block with just their events.
func gather(ctx context.Context, refs []snapshot.Ref) error {
	rows := make(gathered, len(refs))
	for i := range refs {
		rows[i].ref = &refs[i]
	}
	slices.SortFunc(rows, func(a, b gatheredRow) int {
		return cmp.Or(cmp.Compare(a.ref.Block.File().Sum(), b.ref.Block.File().Sum()), cmp.Compare(a.ref.Row, b.ref.Row))
	})
	var reader snapshot.Reader
	for i := 0; i < len(rows) && ctx.Err() == nil; i++ {
		rows[i].row, rows[i].position = reader.Row(*rows[i].ref), rows[i].ref.Position()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	slices.SortFunc(rows, func(a, b gatheredRow) int { return cmp.Compare(a.row.ID(), b.row.ID()) })
	b, err := part.InMemory(rows).Block()
	for i := 0; i < len(rows) && err == nil; i++ {
		*rows[i].ref = snapshot.Ref{Block: b, Row: i}
	}
	return err
}

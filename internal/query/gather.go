package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/part"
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
			if err := pages.Try(func() error { return gather(ctx, next) }); err != nil {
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

// gather points the refs at a new block with just their events.
func gather(ctx context.Context, refs []snapshot.Ref) error {
	order := make([]int, len(refs))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		return cmp.Or(cmp.Compare(refs[i].Block.File().Sum(), refs[j].Block.File().Sum()), cmp.Compare(refs[i].Row, refs[j].Row))
	})
	var reader snapshot.Reader
	rows := make(block.List, len(refs))
	for _, i := range order {
		if err := ctx.Err(); err != nil {
			return err
		}
		rows[i] = block.Listed{Row: reader.Row(refs[i]), Position: refs[i].Position()}
	}
	b, err := part.InMemory(rows).Block()
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(rows[i].Row.ID(), rows[j].Row.ID()) })
	for place, i := range order {
		refs[i] = snapshot.Ref{Block: b, Row: place}
	}
	return err
}

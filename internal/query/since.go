package query

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/head"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/snapshot"
)

// An Arrival is an event with its place in the store's order of arrival.
type Arrival struct {
	Position uint64
	Event    api.Event
}

// Since lists the events from a position on that match a filter, in order of
// arrival. After the last of them, all before the snapshot's End have been seen.
func Since(ctx context.Context, s *snapshot.Snapshot, from uint64, where string, now int64) iter.Seq2[Arrival, error] {
	return func(yield func(Arrival, error) bool) {
		p := newProgram(s, now)
		f, holds, err := p.where(where)
		if err != nil {
			yield(Arrival{}, err)
			return
		}
		a := arrivals{scan: p.newScan(ctx, f, s.Blocks.Parts), holds: holds, cursor: p.newCursor(), heads: s.Heads, from: from}
		deliver(ctx, a.feed, 0, func() maker[Arrival] { return arrivalMaker(s) }, yield)
	}
}

// arrivals scans sealed parts, but tests the head row by row, since laying it out
// as columns would cost more than the few new events do.
type arrivals struct {
	*scan
	holds  func(*cursor) bool // nil for no filter
	cursor *cursor
	heads  []head.View
	from   uint64
	block  *block.Block
	rows   []int
}

func (a *arrivals) feed(dst []snapshot.Ref, n int) ([]snapshot.Ref, error) {
	err := pages.Try(func() (err error) {
		for want := len(dst) + n; len(dst) < want && err == nil; {
			switch {
			case len(a.rows) > 0:
				dst, a.rows = append(dst, snapshot.Ref{Block: a.block, Row: a.rows[0]}), a.rows[1:]
			case len(a.parts) > 0:
				err, a.parts = a.enter(a.parts[0]), a.parts[1:]
			case len(a.heads) == 0:
				return nil
			case a.from >= a.heads[0].End():
				a.heads = a.heads[1:]
			case a.from < a.heads[0].First:
				a.from = a.heads[0].First
			default:
				dst, err = a.nextRaw(dst), a.ctx.Err()
			}
		}
		return err
	})
	return dst, err
}

func (a *arrivals) enter(p *part.Part) (err error) {
	if p.MaxPosition < a.from {
		return nil
	}
	if a.rows, err = a.matchesIn(p); err != nil || len(a.rows) == 0 {
		return err
	}
	if a.block, err = p.Block(); err != nil {
		return err
	}
	a.rows = slices.DeleteFunc(a.rows, func(row int) bool { return a.block.Position(row) < a.from })
	slices.SortFunc(a.rows, func(x, y int) int { return cmp.Compare(a.block.Position(x), a.block.Position(y)) })
	return nil
}

// nextRaw keeps the position in Row, which a row of the head has no other use for.
func (a *arrivals) nextRaw(dst []snapshot.Ref) []snapshot.Ref {
	raw, position := a.heads[0].At(int(a.from - a.heads[0].First))
	a.from++
	ref := snapshot.Ref{Raw: raw, Row: int(position)}
	if a.cursor.moveTo(ref); a.holds != nil && !a.holds(a.cursor) {
		return dst
	}
	return append(dst, ref)
}

func arrivalMaker(s *snapshot.Snapshot) maker[Arrival] {
	read := eventMaker(s, "")()
	var events []api.Event
	return func(dst []Arrival, refs []snapshot.Ref) []Arrival {
		events = read(events[:0], refs)
		for i, ref := range refs {
			position := uint64(ref.Row)
			if ref.Block != nil {
				position = ref.Block.Position(ref.Row)
			}
			dst = append(dst, Arrival{position, events[i]})
		}
		return dst
	}
}

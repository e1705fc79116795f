package query

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/recent"
	"github.com/daybook/daybook/internal/snapshot"
)

// isShort reports whether finding all of a subject's events costs less than a scan that stops early.
func isShort(s *snapshot.Snapshot, subject string) bool {
	n, err := s.CountSubject([]byte(subject))
	return err == nil && n <= column.RunRows
}

// historyDesk outlives the collections that empty a pool. On a quiet server, most reads would otherwise build a desk.
var historyDesk atomic.Pointer[desk]

// History lists one subject's events. It is the most frequent read, so it goes
// straight to the index and allocates only what it returns.
func History(ctx context.Context, s *snapshot.Snapshot, subject string, newest bool, limit int, yield func(api.Event, error) bool) {
	d := historyDesk.Swap(nil)
	if d == nil {
		d = desks.Get().(*desk)
	}
	defer func() {
		if d.tidy(); !d.IsLight() || !historyDesk.CompareAndSwap(nil, d) {
			desks.Put(d)
		}
	}()
	err := ctx.Err()
	if err == nil {
		err = d.readHistory(s, subject, newest, limit)
	}
	switch {
	case err != nil:
		yield(api.Event{}, err)
	case len(d.events) == 0 && len(d.refs) > 0:
		deliver(ctx, feedOf(d.refs), 0, historyMaker(s, subject), yield)
	default:
		for i := 0; i < len(d.events) && yield(d.events[i], nil); i++ {
		}
	}
}

// readHistory leaves the list in events or, if it is long, only its refs.
func (d *desk) readHistory(s *snapshot.Snapshot, subject string, newest bool, limit int) (err error) {
	d.subject = append(d.subject[:0], subject...)
	d.unsealed, _ = s.Unsealed(d.unsealed, d.subject, 0)
	again := len(s.Blocks.Parts) > 0 && len(d.unsealed) <= chunkSize && s.InOrder() && d.recent.Aim(s, subject, recent.Span{})
	kept := false
	if again {
		d.events, kept = d.recent.Get(d.events, s.Brand, subject)
	}
	if !kept {
		if d.refs, _, err = s.Blocks.Subject(d.refs, d.subject, 0); err != nil {
			return err
		}
	}
	return pages.Guard(func() {
		if !again || len(d.refs) > chunkSize {
			d.refs = append(d.refs, d.unsealed...)
			if d.arrange(s, newest, limit); len(d.refs) <= chunkSize {
				d.events = d.AppendEvents(d.events, s.Brand, d.refs, subject)
			}
			return
		}
		if !kept {
			d.events = d.AppendEvents(d.events, s.Brand, d.refs, subject)
			d.recent.Put(d.events)
		}
		d.events = firstOf(d.AppendEvents(d.events, s.Brand, d.unsealed, subject), newest, limit)
	})
}

// historyMaker is eventMaker for a long history, whose chunks are kept one by one.
func historyMaker(s *snapshot.Snapshot, subject string) func() maker[api.Event] {
	if !s.InOrder() { // then events of the head may lie between sealed ones
		return eventMaker(s, subject)
	}
	read := func(dst []api.Event, refs []snapshot.Ref) []api.Event {
		d := desks.Get().(*desk)
		defer desks.Put(d)
		first, last := refs[0], refs[len(refs)-1]
		again := first.Block != nil && last.Block != nil && d.recent.Aim(s, subject, recent.Span{First: first.ID(), Last: last.ID()})
		if again {
			if events, kept := d.recent.Get(dst, s.Brand, subject); kept {
				return events
			}
		}
		events := d.AppendEvents(dst, s.Brand, refs, subject)
		if again {
			d.recent.Put(events[len(dst):])
		}
		return events
	}
	return func() maker[api.Event] { return read }
}

// arrange turns refs in order of arrival into those of a list.
func (d *desk) arrange(s *snapshot.Snapshot, newest bool, limit int) {
	if !s.InOrder() {
		slices.SortFunc(d.refs, func(a, b snapshot.Ref) int { return cmp.Compare(a.ID(), b.ID()) })
	}
	d.refs = firstOf(d.refs, newest, limit)
}

// firstOf applies a list's order and limit to items in id order.
func firstOf[T any](items []T, newest bool, limit int) []T {
	if newest {
		slices.Reverse(items)
	}
	if limit > 0 && limit < len(items) {
		return slices.Delete(items, limit, len(items))
	}
	return items
}

package query

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/snapshot"
)

// Events lists the events that match, in id order unless the query sorts. An error is the last item.
func Events(ctx context.Context, s *snapshot.Snapshot, q api.Query, now int64) iter.Seq2[api.Event, error] {
	subject, newest, limit := q.Subject, q.Newest, q.Limit
	if subject != "" && q == (api.Query{Subject: subject, List: api.List{Newest: newest, Limit: limit}}) &&
		(limit == 0 || limit > 0 && isShort(s, subject)) {
		return func(yield func(api.Event, error) bool) { history(ctx, s, subject, newest, limit, yield) }
	}
	return listEvents(ctx, s, q, now)
}

// isShort reports whether finding all of a subject's events costs less than a scan that stops early.
func isShort(s *snapshot.Snapshot, subject string) bool {
	n, err := s.CountSubject([]byte(subject))
	return err == nil && n <= column.RunRows
}

func listEvents(ctx context.Context, s *snapshot.Snapshot, q api.Query, now int64) iter.Seq2[api.Event, error] {
	return func(yield func(api.Event, error) bool) {
		if seek(ctx, s, q, yield) {
			return
		}
		refs, err := newProgram(s, now).list(ctx, q)
		if err != nil {
			yield(api.Event{}, err)
			return
		}
		deliver(ctx, refs, q.Limit, eventMaker(s, q.Subject), yield)
	}
}

// list compiles a query, last of all that the program needs, and returns its events in order.
func (p *program) list(ctx context.Context, q api.Query) (feed, error) {
	f, err := p.queryFilter(q)
	if err != nil {
		return nil, err
	}
	sorter, err := p.sorter(q.List)
	if err != nil {
		return nil, err
	}
	sc := p.newScan(ctx, f, p.snapshot.Parts())
	if len(sorter.order) == 0 {
		return sc.inOrder(sorter.newest, q.Limit > 0).feed, nil
	}
	refs, err := sorter.sort(sc)
	return scatteredFeed(ctx, refs, sc.parts), err
}

// A Feed appends the places of up to n more events of a list, and fewer only at
// its end. Each is a row of a block. It is for one goroutine at a time.
type Feed = feed

// Find is Events for a caller that reads the events itself.
func Find(ctx context.Context, s *snapshot.Snapshot, q api.Query, now int64) (Feed, error) {
	all, err := newProgram(s, now).list(ctx, q)
	left := cmp.Or(q.Limit, math.MaxInt)
	return func(dst []snapshot.Ref, n int) ([]snapshot.Ref, error) {
		n = min(n, left)
		left -= n
		return all(dst, n)
	}, err
}

// A desk is the scratch space for putting events together.
type desk struct {
	snapshot.Reader
	subject []byte
	refs    []snapshot.Ref
	events  []api.Event
	seeker
}

var desks = sync.Pool{New: func() any { return new(desk) }}

func eventMaker(s *snapshot.Snapshot, subject string) func() maker[api.Event] {
	read := func(dst []api.Event, refs []snapshot.Ref) []api.Event {
		d := desks.Get().(*desk)
		defer desks.Put(d)
		return d.AppendEvents(slices.Grow(dst, len(refs)), s.Brand, refs, subject)
	}
	return func() maker[api.Event] { return read }
}

// history lists one subject's events. It is the most frequent read, so it goes
// straight to the index and allocates only what it returns.
func history(ctx context.Context, s *snapshot.Snapshot, subject string, newest bool, limit int, yield func(api.Event, error) bool) {
	d := desks.Get().(*desk)
	defer d.release()
	err := ctx.Err()
	if err == nil {
		d.subject = append(d.subject[:0], subject...)
		d.refs, _, err = s.Subject(d.refs, d.subject, 0)
	}
	if err == nil {
		err = pages.Guard(func() {
			if d.arrange(s, newest, limit); len(d.refs) <= chunkSize {
				d.events = d.AppendEvents(d.events, s.Brand, d.refs, subject)
			}
		})
	}
	switch {
	case err != nil:
		yield(api.Event{}, err)
	case len(d.refs) > chunkSize:
		deliver(ctx, feedOf(d.refs), 0, eventMaker(s, subject), yield)
	default:
		for i := 0; i < len(d.events) && yield(d.events[i], nil); i++ {
		}
	}
}

// arrange turns refs in order of arrival into those of a list.
func (d *desk) arrange(s *snapshot.Snapshot, newest bool, limit int) {
	if !s.InOrder() {
		slices.SortFunc(d.refs, func(a, b snapshot.Ref) int { return cmp.Compare(a.ID(), b.ID()) })
	}
	if newest {
		slices.Reverse(d.refs)
	}
	if limit > 0 && limit < len(d.refs) {
		d.refs = slices.Delete(d.refs, limit, len(d.refs))
	}
}

func (d *desk) release() {
	if len(d.refs) > chunkSize {
		d.refs = nil
	}
	clear(d.refs)
	clear(d.events)
	d.refs, d.events = d.refs[:0], d.events[:0]
	desks.Put(d)
}

package query

import (
	"cmp"
	"context"
	"iter"
	"math"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/recent"
	"github.com/daybook/daybook/internal/snapshot"
)

// Events lists the events that match, in id order unless the query sorts. An error is the last item.
func Events(ctx context.Context, s *snapshot.Snapshot, q api.Query, now int64) iter.Seq2[api.Event, error] {
	subject, newest, limit := q.Subject, q.Newest, q.Limit
	if subject != "" && q == (api.Query{Subject: subject, List: api.List{Newest: newest, Limit: limit}}) &&
		(limit == 0 || limit > 0 && isShort(s, subject)) {
		return func(yield func(api.Event, error) bool) { History(ctx, s, subject, newest, limit, yield) }
	}
	return listEvents(ctx, s, q, now)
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
	subject        []byte
	refs, unsealed []snapshot.Ref
	recent         recent.Entry
	events         []api.Event
	seeker
}

var desks = sync.Pool{New: func() any { return new(desk) }}

func eventMaker(s *snapshot.Snapshot, subject string) func() maker[api.Event] {
	read := func(dst []api.Event, refs []snapshot.Ref) []api.Event {
		d := desks.Get().(*desk)
		defer desks.Put(d)
		return d.AppendEvents(dst, s.Brand, refs, subject)
	}
	return func() maker[api.Event] { return read }
}

func (d *desk) tidy() {
	clear(d.events)
	d.refs, d.unsealed, d.events = emptied(d.refs), emptied(d.unsealed), d.events[:0]
}

// emptied keeps a list's memory unless that is huge, but not what it points to.
func emptied(refs []snapshot.Ref) []snapshot.Ref {
	if len(refs) > 1<<16 {
		return nil
	}
	clear(refs)
	return refs[:0]
}

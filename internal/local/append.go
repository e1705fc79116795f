package local

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/row"
)

// A workspace is the memory of one call, which later calls use again.
type workspace struct {
	batch   row.Batch
	results []api.Result
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (b *Book) Append(ctx context.Context, events ...api.Event) ([]api.Result, error) {
	return b.appendEvents(ctx, engine.Atomic, events)
}

func (b *Book) AppendEach(ctx context.Context, events ...api.Event) ([]api.Result, error) {
	return b.appendEvents(ctx, engine.Each, events)
}

func (b *Book) appendEvents(ctx context.Context, mode engine.Mode, events []api.Event) ([]api.Result, error) {
	var results []api.Result
	err := b.AppendLending(ctx, mode, func(batch *row.Batch) error { return batch.AddEvents(events) }, func(lent []api.Result) {
		results = append(make([]api.Result, 0, len(lent)), lent...)
		for i := range results {
			if r := &results[i]; r.Verdict.OK() && events[i].Subject != "" {
				r.Subject = events[i].Subject
			} else {
				r.Subject = strings.Clone(r.Subject)
			}
		}
	})
	return results, err
}

func (b *Book) AppendJSON(ctx context.Context, events []byte, options api.AppendOptions) ([]api.Result, error) {
	mode := engine.Atomic
	if options.Each {
		mode = engine.Each
	}
	return b.AppendBatch(ctx, mode, func(batch *row.Batch) error { return batch.AddCall(events) })
}

// AppendBatch appends what fill puts into an empty batch.
func (b *Book) AppendBatch(ctx context.Context, mode engine.Mode, fill func(*row.Batch) error) (results []api.Result, err error) {
	err = b.AppendLending(ctx, mode, fill, func(lent []api.Result) { results = KeepResults(lent) })
	return results, err
}

// AppendLending is AppendBatch for a caller that needs the results only until use
// returns. Use is called if the events were judged, which they were for an [api.Refusal].
func (b *Book) AppendLending(ctx context.Context, mode engine.Mode, fill func(*row.Batch) error, use func([]api.Result)) error {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.batch.Reset()
	w.batch.Zone = b.Engine.Zone()
	if err := fill(&w.batch); err != nil {
		return err
	}
	w.results = slices.Grow(w.results[:0], len(w.batch.Items))[:len(w.batch.Items)]
	if err := b.Engine.Append(ctx, &w.batch, mode, w.results); err != nil {
		return err
	}
	use(w.results)
	if mode == engine.Atomic {
		return apierr.FirstRefusal(w.results)
	}
	return nil
}

// KeepResults copies results that were lent.
func KeepResults(lent []api.Result) []api.Result {
	size := 0
	for i := range lent {
		size += len(lent[i].Subject)
	}
	var all strings.Builder
	all.Grow(size)
	results := append(make([]api.Result, 0, len(lent)), lent...)
	for i := range results {
		start := all.Len()
		all.WriteString(results[i].Subject)
		results[i].Subject = all.String()[start:]
	}
	return results
}

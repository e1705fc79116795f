package local

import (
	"context"
	"strings"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/row"
)

var batches = sync.Pool{New: func() any { return new(row.Batch) }}

func (b *Book) Append(ctx context.Context, events ...api.Event) ([]api.Result, error) {
	return b.appendEvents(ctx, engine.Atomic, events)
}

func (b *Book) AppendEach(ctx context.Context, events ...api.Event) ([]api.Result, error) {
	return b.appendEvents(ctx, engine.Each, events)
}

func (b *Book) appendEvents(ctx context.Context, mode engine.Mode, events []api.Event) ([]api.Result, error) {
	return b.AppendBatch(ctx, mode, func(batch *row.Batch) error { return batch.AddEvents(events) })
}

func (b *Book) AppendJSON(ctx context.Context, events []byte, options api.AppendOptions) ([]api.Result, error) {
	mode := engine.Atomic
	if options.Each {
		mode = engine.Each
	}
	return b.AppendBatch(ctx, mode, func(batch *row.Batch) error { return batch.AddCall(events) })
}

// AppendBatch appends what fill puts into an empty batch.
func (b *Book) AppendBatch(ctx context.Context, mode engine.Mode, fill func(*row.Batch) error) ([]api.Result, error) {
	batch := batches.Get().(*row.Batch)
	defer batches.Put(batch)
	batch.Reset()
	batch.Zone = b.Engine.Zone()
	if err := fill(batch); err != nil {
		return nil, err
	}
	results := make([]api.Result, len(batch.Items))
	if err := b.Engine.Append(ctx, batch, mode, results); err != nil {
		return nil, err
	}
	copySubjects(results)
	if mode == engine.Atomic {
		return results, apierr.FirstRefusal(results)
	}
	return results, nil
}

// copySubjects parts the results from the batch, which is used again.
func copySubjects(results []api.Result) {
	size := 0
	for i := range results {
		size += len(results[i].Subject)
	}
	var all strings.Builder
	all.Grow(size)
	for i := range results {
		start := all.Len()
		all.WriteString(results[i].Subject)
		results[i].Subject = all.String()[start:]
	}
}

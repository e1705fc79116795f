package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/wire"
)

var checkers = sync.Pool{New: func() any { return new(row.Batch) }}

// Append implements [api.Book].
func (b *Book) Append(ctx context.Context, events ...api.Event) ([]api.Result, error) {
	return b.appendEvents(ctx, events, api.AppendOptions{})
}

// AppendEach implements [api.Book].
func (b *Book) AppendEach(ctx context.Context, events ...api.Event) ([]api.Result, error) {
	return b.appendEvents(ctx, events, api.AppendOptions{Each: true})
}

func (b *Book) appendEvents(ctx context.Context, events []api.Event, options api.AppendOptions) ([]api.Result, error) {
	body, malformed, err := encodeEvents(events)
	if err != nil {
		return nil, err
	}
	results, err := b.AppendJSON(ctx, body, options)
	if results == nil {
		return nil, err
	}
	if len(results) != len(events) {
		return nil, b.store.garbled(fmt.Errorf("%d results for %d events", len(results), len(events)))
	}
	for i, detail := range malformed {
		results[i].Detail = detail
	}
	if err != nil {
		err = api.FirstRefusal(results)
	}
	return results, err
}

// encodeEvents returns JSON Lines. JSON cannot carry every bad event as it is, and
// bad data could pass for more fields, so events are checked here. A malformed
// one is sent as an empty object, and its detail returned by its index.
func encodeEvents(events []api.Event) (body []byte, malformed map[int]string, err error) {
	checker := checkers.Get().(*row.Batch)
	defer checkers.Put(checker)
	size := 0
	for i := range events {
		e := &events[i]
		size += 112 + len(e.Subject) + len(e.Type) + len(e.Actor) + len(e.Key) + len(e.Data) + 96*len(e.Moves)
	}
	body = make([]byte, 0, min(size, row.MaxCallBytes))
	for i, event := range events {
		checker.Reset()
		checker.AddEvent(&event)
		if problem := checker.Items[0].Malformed(); problem != "" {
			if malformed == nil {
				malformed = map[int]string{}
			}
			malformed[i], body = problem, append(body, "{}"...)
		} else {
			if checker.Row(0).Flags()&row.HasData == 0 {
				event.Data = nil
			}
			start := len(body)
			body = row.AppendEventJSON(body, &event)
			joinLines(body[start:])
		}
		body = append(body, '\n')
		if err := row.CheckCall(len(events), len(body)); err != nil {
			return nil, nil, err
		}
	}
	return body, malformed, nil
}

// joinLines puts valid JSON on one line.
func joinLines(json []byte) {
	for i := bytes.IndexByte(json, '\n'); i >= 0; i = bytes.IndexByte(json, '\n') {
		json[i], json = ' ', json[i:]
	}
}

// AppendJSON implements [api.Book].
func (b *Book) AppendJSON(ctx context.Context, events []byte, options api.AppendOptions) ([]api.Result, error) {
	if err := row.CheckCall(0, len(events)); err != nil {
		return nil, err
	}
	answer, err := b.store.fetch(ctx, request{
		method: http.MethodPost, path: b.path + "/events" + wire.EncodeQuery(wire.AppendParams{Each: options.Each}),
		body: events, mediaType: wire.JSONLines, keyed: sync.OnceValue(func() bool { return allKeyed(events) }),
	})
	if problem, ok := errors.AsType[*wire.Problem](err); ok {
		if refusal := api.FirstRefusal(problem.Results); refusal != nil {
			return problem.Results, refusal
		}
	}
	if err != nil {
		return nil, err
	}
	results, err := wire.ParseResults(answer)
	if err != nil {
		return nil, b.store.garbled(err)
	}
	return results, nil
}

// allKeyed reports whether a call can store nothing twice.
func allKeyed(events []byte) bool {
	var batch row.Batch
	if batch.AddCall(events) != nil {
		return false
	}
	var f row.Fields
	for i := range batch.Items {
		if batch.Items[i].Malformed() != "" {
			return false // in the book's zone it may be well formed
		}
		if batch.Row(i).Split(&f); len(f.Key) == 0 {
			return false
		}
	}
	return true
}

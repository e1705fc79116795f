package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/wire"
)

var checkers = sync.Pool{New: func() any { return new(row.Batch) }}

// buffers holds those of appends and their answers: fresh memory costs more than filling it does.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func keepBuffer(buffer *[]byte) {
	if cap(*buffer) <= 4<<20 {
		buffers.Put(buffer)
	}
}

// Append implements [api.Book].
func (b *Book) Append(ctx context.Context, events ...api.Event) ([]api.Result, error) {
	return b.appendEvents(ctx, events, api.AppendOptions{})
}

// AppendEach implements [api.Book].
func (b *Book) AppendEach(ctx context.Context, events ...api.Event) ([]api.Result, error) {
	return b.appendEvents(ctx, events, api.AppendOptions{Each: true})
}

func (b *Book) appendEvents(ctx context.Context, events []api.Event, options api.AppendOptions) ([]api.Result, error) {
	buffer := buffers.Get().(*[]byte)
	defer keepBuffer(buffer)
	body, err := encodeEvents((*buffer)[:0], events)
	if err != nil {
		return nil, err
	}
	*buffer = body
	results, err := b.post(ctx, body, events, options)
	if results == nil {
		return nil, err
	}
	if len(results) != len(events) {
		return nil, b.store.garbled(fmt.Errorf("%d results for %d events", len(results), len(events)))
	}
	for i := range results {
		if r := &results[i]; r.Verdict == api.Malformed {
			r.Detail = cmp.Or(problemWith(&events[i]), r.Detail) // the server speaks of lines that the caller never saw
		}
	}
	if err != nil {
		err = apierr.FirstRefusal(results)
	}
	return results, err
}

// problemWith returns what is malformed in an event, or "".
func problemWith(e *api.Event) string {
	checker := checkers.Get().(*row.Batch)
	defer checkers.Put(checker)
	checker.Reset()
	checker.AddEvent(e)
	return checker.Items[0].Malformed()
}

// encodeEvents returns JSON Lines. A malformed event that JSON would change, or
// whose data could pass for more fields, is sent as an empty object.
func encodeEvents(body []byte, events []api.Event) ([]byte, error) {
	size := 0
	for i := range events {
		e := &events[i]
		size += 100 + len(e.Subject) + len(e.Type) + len(e.Actor) + len(e.Key) + len(e.Data) + 96*len(e.Moves)
	}
	body = slices.Grow(body, min(size, row.MaxCallBytes))
	for i := range events {
		row.WarmEvents(events, i)
		switch e := &events[i]; {
		case isPlain(e):
			body = row.AppendEventJSON(body, e)
		case problemWith(e) != "":
			body = append(body, "{}"...)
		default: // valid JSON has line breaks only where any space will do
			body = append(body, bytes.ReplaceAll(row.AppendEventJSON(nil, e), []byte("\n"), []byte(" "))...)
		}
		body = append(body, '\n')
		if err := row.CheckCall(len(events), len(body)); err != nil {
			return nil, err
		}
	}
	return body, nil
}

// isPlain reports whether an event stays what it is, good or bad, as one line of JSON.
func isPlain(e *api.Event) bool {
	if !validText(e.Subject, e.Type, e.Actor, e.Key, e.If) || !e.ID.IsZero() {
		return false
	}
	for _, m := range e.Moves {
		if !validText(m.From, m.To, m.Asset) {
			return false
		}
	}
	return len(e.Data) == 0 || e.Data[0] == '{' && doc.Extent(e.Data) == len(e.Data) && bytes.IndexByte(e.Data, '\n') < 0
}

func validText(texts ...string) bool {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return false
		}
	}
	return true
}

// AppendJSON implements [api.Book].
func (b *Book) AppendJSON(ctx context.Context, events []byte, options api.AppendOptions) ([]api.Result, error) {
	if err := row.CheckCall(0, len(events)); err != nil {
		return nil, err
	}
	return b.post(ctx, events, nil, options)
}

// post sends events as JSON. Sent is what that was made from, or nil.
func (b *Book) post(ctx context.Context, events []byte, sent []api.Event, options api.AppendOptions) ([]api.Result, error) {
	body := &loan{content: events}
	defer body.end()
	room := buffers.Get().(*[]byte)
	defer keepBuffer(room)
	answer, err := b.store.fetch(ctx, request{
		method: http.MethodPost, path: b.path + "/events" + wire.EncodeQuery(wire.AppendParams{Each: options.Each}),
		loan: body, room: *room, mediaType: wire.JSONLines, keyed: sync.OnceValue(func() bool { return allKeyed(events) }),
	})
	if problem, ok := errors.AsType[*wire.Problem](err); ok {
		if refusal := apierr.FirstRefusal(problem.Results); refusal != nil {
			return problem.Results, refusal
		}
	}
	if err != nil {
		return nil, err
	}
	*room = answer
	results, err := wire.ParseResults(answer, sent)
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

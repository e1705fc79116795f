package client

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/wire"
)

// A Book is an [api.Book] on a server. A list is streamed, and holds a connection until its loop ends.
type Book struct {
	store *Store
	path  string
}

// Info implements [api.Book].
func (b *Book) Info(ctx context.Context) (api.BookInfo, error) {
	return call[api.BookInfo](ctx, b.store, get(b.path))
}

// Alter implements [api.Book].
func (b *Book) Alter(ctx context.Context, settings api.Settings) error {
	_, err := callWith[api.BookInfo](ctx, b.store, http.MethodPatch, b.path, settings)
	return err
}

// Compact implements [api.Book].
func (b *Book) Compact(ctx context.Context) error {
	_, err := b.store.fetch(ctx, request{method: http.MethodPost, path: b.path + "/compact"})
	return err
}

// Verify implements [api.Book].
func (b *Book) Verify(ctx context.Context) (api.Verification, error) {
	return call[api.Verification](ctx, b.store, request{method: http.MethodPost, path: b.path + "/verify"})
}

// Events implements [api.Book].
func (b *Book) Events(ctx context.Context, query api.Query) iter.Seq2[api.Event, error] {
	return list(ctx, b.store, b.events(eventParams(query)), wire.ParseEvent)
}

// Count implements [api.Book].
func (b *Book) Count(ctx context.Context, query api.Query) (api.Count, error) {
	params := eventParams(query)
	params.Count = true
	return call[api.Count](ctx, b.store, b.events(params))
}

// Select implements [api.Book].
func (b *Book) Select(ctx context.Context, expressions string, query api.Query) iter.Seq2[api.Row, error] {
	params := eventParams(query)
	params.Select = selection(expressions)
	return rows(ctx, b.store, b.events(params))
}

// Stats implements [api.Book].
func (b *Book) Stats(ctx context.Context, q api.StatsQuery) (api.Table, error) {
	params := wire.StatsParams{Select: q.Select, By: q.By, Where: q.Where, Sort: q.Sort, Limit: q.Limit, Subjects: q.Subjects, ClockParams: clockParams(q.Clocks)}
	return call[api.Table](ctx, b.store, b.folding("/stats"+wire.EncodeQuery(params), q.Clocks))
}

// Fields implements [api.Book].
func (b *Book) Fields(ctx context.Context) (api.Fields, error) {
	return call[api.Fields](ctx, b.store, get(b.path+"/fields"))
}

// Warnings implements [api.Book].
func (b *Book) Warnings(ctx context.Context, draft api.Draft) ([]string, error) {
	answer, err := callWith[wire.Warnings](ctx, b.store, http.MethodPost, b.path+"/warnings", draft)
	return answer.Warnings, err
}

// SetProcess implements [api.Book].
func (b *Book) SetProcess(ctx context.Context, definition string) (api.ProcessVersion, error) {
	return call[api.ProcessVersion](ctx, b.store, request{method: http.MethodPut, path: b.path + "/process", body: []byte(definition), mediaType: wire.YAML})
}

// Process implements [api.Book].
func (b *Book) Process(ctx context.Context, knownAt api.Bound) (api.ProcessVersion, error) {
	return call[api.ProcessVersion](ctx, b.store, get(b.path+"/process"+wire.EncodeQuery(wire.KnownAtParams{KnownAt: boundText(knownAt)})))
}

// DraftProcess implements [api.Book].
func (b *Book) DraftProcess(ctx context.Context) (string, error) {
	answer, err := call[wire.Definition](ctx, b.store, get(b.path+"/process/draft"))
	return answer.Definition, err
}

// Board implements [api.Book].
func (b *Book) Board(ctx context.Context, clocks api.Clocks) (api.Board, error) {
	return call[api.Board](ctx, b.store, b.folding("/board"+wire.EncodeQuery(clockParams(clocks)), clocks))
}

// Subjects implements [api.Book].
func (b *Book) Subjects(ctx context.Context, query api.SubjectQuery) iter.Seq2[api.Subject, error] {
	return list(ctx, b.store, b.subjects(query, listParams(query.List)), wire.ParseSubject)
}

// CountSubjects implements [api.Book].
func (b *Book) CountSubjects(ctx context.Context, query api.SubjectQuery) (int64, error) {
	params := listParams(query.List)
	params.Count = true
	answer, err := call[wire.SubjectCount](ctx, b.store, b.subjects(query, params))
	return answer.Count, err
}

// SelectSubjects implements [api.Book].
func (b *Book) SelectSubjects(ctx context.Context, expressions string, query api.SubjectQuery) iter.Seq2[api.Row, error] {
	params := listParams(query.List)
	params.Select = selection(expressions)
	return rows(ctx, b.store, b.subjects(query, params))
}

// Show implements [api.Book].
func (b *Book) Show(ctx context.Context, subject string, clocks api.Clocks) (api.Story, error) {
	params := wire.ShowParams{Subject: subject, ClockParams: clockParams(clocks)}
	return call[api.Story](ctx, b.store, b.folding("/show"+wire.EncodeQuery(params), clocks))
}

// Balances implements [api.Book].
func (b *Book) Balances(ctx context.Context, prefix string, clocks api.Clocks) (balances []api.Balance, _ error) {
	params := wire.BalanceParams{Prefix: prefix, CutParams: clockParams(clocks).CutParams}
	for balance, err := range list(ctx, b.store, get(b.path+"/balances"+wire.EncodeQuery(params)), parse[api.Balance]) {
		if err != nil {
			return nil, err
		}
		balances = append(balances, balance)
	}
	return balances, nil
}

// Statement implements [api.Book].
func (b *Book) Statement(ctx context.Context, account string) iter.Seq2[api.Entry, error] {
	return list(ctx, b.store, get(b.path+"/statement"+wire.EncodeQuery(wire.StatementParams{Account: account})), parse[api.Entry])
}

func (b *Book) events(params wire.EventParams) request {
	return get(b.path + "/events" + wire.EncodeQuery(params))
}

func (b *Book) subjects(q api.SubjectQuery, list wire.ListParams) request {
	params := wire.SubjectParams{Stage: q.Stage, Where: q.Where, ListParams: list, ClockParams: clockParams(q.Clocks)}
	return b.folding("/subjects"+wire.EncodeQuery(params), q.Clocks)
}

// folding returns a read that carries the clocks' process, if they have one.
func (b *Book) folding(path string, clocks api.Clocks) request {
	if clocks.Process == "" {
		return get(b.path + path)
	}
	return request{method: http.MethodPost, path: b.path + path, body: []byte(clocks.Process), mediaType: wire.YAML}
}

// selection keeps an empty list of expressions from meaning "no select", so that it is refused.
func selection(expressions string) string { return cmp.Or(expressions, " ") }

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return string(calendar.AppendRFC3339(nil, calendar.Nanos(t)))
}

func boundText(b api.Bound) string {
	if !b.ID.IsZero() {
		return b.ID.String()
	}
	return timeText(b.Time)
}

func clockParams(c api.Clocks) (p wire.ClockParams) {
	p.Now, p.AsOf, p.KnownAt = timeText(c.Now), timeText(c.AsOf), boundText(c.KnownAt)
	return p
}

func listParams(l api.List) (p wire.ListParams) {
	p.FromID, p.ToID, p.Newest, p.Sort, p.Limit = boundText(l.FromID), boundText(l.ToID), l.Newest, l.Sort, l.Limit
	return p
}

func eventParams(q api.Query) (p wire.EventParams) {
	p.Where, p.Subject, p.Since, p.Until, p.ListParams = q.Where, q.Subject, timeText(q.Since), timeText(q.Until), listParams(q.List)
	return p
}

func parse[T any](line []byte) (item T, err error) {
	err = wire.Unmarshal(line, &item)
	return item, err
}

// list streams a list, an item to a line.
func list[T any](ctx context.Context, s *Store, r request, parse func([]byte) (T, error)) iter.Seq2[T, error] {
	r.accept = wire.JSONLines
	return func(yield func(T, error) bool) {
		for line, err := range s.lines(ctx, r) {
			var item T
			if err == nil {
				item, err = parse(line)
				err = s.garbled(err)
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}

// rows streams selected rows, which come after a line with their columns.
func rows(ctx context.Context, s *Store, r request) iter.Seq2[api.Row, error] {
	return func(yield func(api.Row, error) bool) {
		var header wire.Columns
		for row, err := range list(ctx, s, r, func(line []byte) (row api.Row, err error) {
			if bytes.HasPrefix(line, []byte("{")) {
				return row, wire.Unmarshal(line, &header)
			}
			row.Columns = header.Columns
			err = wire.Unmarshal(line, &row.Values)
			return row, err
		}) {
			if (err != nil || row.Values != nil) && !yield(row, err) {
				return
			}
		}
	}
}

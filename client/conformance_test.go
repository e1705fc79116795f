package client_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
)

// Each story runs on the library and on the client. It checks what it must, and
// notes every answer; the two sets of notes must then be the same.
var stories = map[string]func(*run){
	"books": books, "appends": appends, "bad events": badEvents, "reads": reads, "odd names": oddNames,
	"faults": faults, "imports": imports, "early ends": earlyEnds,
}

var today = time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC)

// openStore stops the clock, so that two stores mint the same ids.
func openStore(t testing.TB) *local.Store {
	return storetest.Open(t, t.TempDir(), engine.Options{Now: func() time.Time { return today }, BlockRows: 1024, Inline: true})
}

func TestTheClientAndTheLibraryAgree(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			library := &run{T: t, ctx: t.Context(), store: openStore(t)}
			story(library)
			remote := &run{T: t, ctx: t.Context(), store: servertest.Start(t, openStore(t), server.Options{}).Client}
			story(remote)
			if len(library.notes) != len(remote.notes) {
				t.Fatalf("the library has %d notes, and the client %d", len(library.notes), len(remote.notes))
			}
			for i, want := range library.notes {
				if reflect.DeepEqual(want, remote.notes[i]) { // which is far quicker
					continue
				}
				if diff := cmp.Diff(want, remote.notes[i], cmpopts.EquateEmpty(), cmpopts.IgnoreFields(api.BookInfo{}, "Bytes"),
					cmpopts.EquateComparable(horizon.Horizon{})); diff != "" {
					t.Errorf("note %d, -library +client:\n%.3000s", i, diff)
				}
			}
		})
	}
}

type run struct {
	*testing.T
	ctx   context.Context
	store api.Store
	notes []any
}

// A failure is all that a caller can learn from an error.
type failure struct {
	Text       string
	Kind       string
	Refusal    *api.Refusal
	Syntax     *expr.Error
	Definition *fold.DefinitionError
}

func (r *run) ok(value any, err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%T: %v", r.store, err)
	}
	r.notes = append(r.notes, value)
}

// fails returns a function that takes a call's results. A nil kind stands for a refusal.
func (r *run) fails(kind error) func(any, error) {
	return func(value any, err error) {
		r.Helper()
		f := failure{Text: fmt.Sprint(err), Kind: fmt.Sprint(kind)}
		f.Refusal, _ = errors.AsType[*api.Refusal](err)
		f.Syntax, _ = errors.AsType[*expr.Error](err)
		f.Definition, _ = errors.AsType[*fold.DefinitionError](err)
		if kind == nil && f.Refusal == nil || kind != nil && !errors.Is(err, kind) {
			r.Errorf("%T: got %v, want %v", r.store, err, kind)
		}
		r.notes = append(r.notes, value, f)
	}
}

func (r *run) book(name string) api.Book {
	r.Helper()
	book, err := r.store.Create(r.ctx, name, api.Settings{Zone: "Europe/Rome"})
	r.ok(nil, err)
	return book
}

func (r *run) orders(events int) api.Book {
	r.Helper()
	book := r.book("orders")
	var file bytes.Buffer
	r.ok(nil, orders.Write(&file, events, 7))
	r.ok(r.store.Import(r.ctx, "orders", &file, api.ImportOptions{}))
	r.ok(book.SetProcess(r.ctx, orders.Process))
	return book
}

func all[T any](list iter.Seq2[T, error]) (items []T, _ error) {
	for item, err := range list {
		if err != nil {
			return items, err
		}
		items = append(items, item)
	}
	return items, nil
}

func books(r *run) {
	r.ok(r.store.Books(r.ctx))
	book := r.book("orders")
	r.fails(api.ErrExists)(r.store.Create(r.ctx, "orders", api.Settings{}))
	r.fails(api.ErrExists)(r.store.Create(r.ctx, "other", api.Settings{Brand: "ORD"}))
	r.fails(api.ErrNotFound)(r.store.Book(r.ctx, "tokens"))
	for _, name := range []string{"Orders", "..", ".", "a/b", "orders/events", "a?b", "%41"} {
		r.fails(api.ErrInvalid)(r.store.Create(r.ctx, name, api.Settings{}))
		r.fails(api.ErrInvalid)(r.store.Book(r.ctx, name))
		r.fails(api.ErrInvalid)(nil, r.store.Drop(r.ctx, name))
	}
	day, err := horizon.Outliving(24 * time.Hour)
	r.ok(nil, err)
	for _, settings := range []api.Settings{{Horizon: &day}, {Zone: "Asia/Tokyo"}, {Horizon: new(horizon.Never())}} {
		r.ok(nil, book.Alter(r.ctx, settings))
		r.ok(book.Info(r.ctx))
	}
	r.fails(api.ErrInvalid)(nil, book.Alter(r.ctx, api.Settings{Brand: "ABC"}))
	r.ok(r.store.Books(r.ctx))
	r.ok(nil, r.store.Drop(r.ctx, "orders"))
	r.fails(api.ErrNotFound)(nil, r.store.Drop(r.ctx, "orders"))
	r.ok(nil, r.store.Close())
	r.fails(api.ErrClosed)(r.store.Books(r.ctx))
}

func pay(key string, amount int64) api.Event {
	return api.Event{Subject: "o", Type: "paid", Key: key, Moves: []api.Move{{From: "world/card", To: "escrow/o", Asset: "EUR", Amount: amount}}}
}

func appends(r *run) {
	book := r.book("orders")
	data := json.RawMessage("{\n \"n\": 12345678901234567890123.5,\r\n \"a\": [null, {\"b.c\": \"<é>\\n\\u2028\"}], \"error\": {}\n}")
	first := api.Event{Subject: "o", Type: "placed", Key: "k", Actor: "ana", At: today.Add(-time.Nanosecond), Data: data}
	results, err := book.Append(r.ctx, first, api.Event{Type: "bare"}, api.Event{Type: "null", Data: []byte(" null")}, pay("p", 1<<63-1))
	r.ok(results, err)
	r.ok(book.Append(r.ctx, first))
	r.ok(book.Append(r.ctx))
	spend := pay("s", 5)
	spend.Moves[0].From = "empty"
	for _, bad := range []api.Event{{Type: "other", Key: "k"}, {Subject: "o", Type: "t", Expect: new(int64(0))}, {Subject: "o", Type: "t", If: "n < 0"}, spend} {
		r.fails(nil)(book.Append(r.ctx, api.Event{Type: "fine"}, bad))
		r.ok(book.AppendEach(r.ctx, bad, api.Event{Type: "fine"}))
	}
	r.ok(book.AppendJSON(r.ctx, []byte(`[{"type":"a","at":"2026-03-01"},{"type":"b"}]`), api.AppendOptions{}))
	r.ok(book.AppendJSON(r.ctx, []byte("{\"type\":\"a\"}\nnonsense\n"), api.AppendOptions{Each: true}))
	r.fails(api.ErrInvalid)(book.AppendJSON(r.ctx, []byte(`[{"type":"a"}`), api.AppendOptions{}))
	r.fails(api.ErrTooLarge)(book.Append(r.ctx, make([]api.Event, 100_001)...))
	r.ok(book.Append(r.ctx, api.Event{Type: "large", Data: fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("x", 300_000))}))
	r.ok(all(book.Events(r.ctx, api.Query{})))
	r.ok(all(book.Select(r.ctx, "error, n, n", api.Query{})))
	r.ok(r.store.Get(r.ctx, results[0].ID))
	r.fails(api.ErrNotFound)(r.store.Get(r.ctx, id.ID{Brand: results[0].ID.Brand, N: 5}))
	r.fails(api.ErrNotFound)(r.store.Get(r.ctx, id.ID{Brand: id.Brand{'A', 'B', 'C'}, N: 5}))
	r.ok(book.Balances(r.ctx, "", api.Clocks{}))
	r.ok(book.Balances(r.ctx, "escrow", api.Clocks{KnownAt: api.Bound{ID: results[3].ID}}))
	r.ok(all(book.Statement(r.ctx, "escrow/o")))
}

func badEvents(r *run) {
	book := r.book("orders")
	for _, bad := range []api.Event{
		{}, {Type: "\xff"}, {Type: "t", ID: id.ID{Brand: id.Brand{'O', 'R', 'D'}, N: 1}}, {Type: "t", At: time.Date(30000, 1, 1, 0, 0, 0, 0, time.UTC)},
		{Type: "t", Data: []byte(`{},"actor":"forged"`)}, {Type: "t", Data: []byte("{}}\n{\"type\":\"more\"")}, {Type: "t", Data: []byte(`[]`)},
		{Type: "t", Data: []byte(`{"a":[}]`)}, {Type: "t", Data: []byte(`{"a":1,"a":2}`)}, {Type: "t", Data: []byte("{\"a\":\"\xff\"}")}, {Type: "t", If: "a >"}, pay("", 1), pay("k", -1),
	} {
		r.fails(nil)(book.Append(r.ctx, api.Event{Type: "fine"}, bad, bad))
		r.ok(book.AppendEach(r.ctx, bad, api.Event{Type: "fine"}))
	}
	for depth := 60; depth < 68; depth++ {
		r.ok(book.AppendEach(r.ctx, api.Event{Type: "deep", Data: []byte(strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth))}))
	}
	r.ok(all(book.Events(r.ctx, api.Query{})))
}

func reads(r *run) {
	book := r.orders(3000)
	events, err := all(book.Events(r.ctx, api.Query{}))
	if r.ok(events, err); len(events) != 3000 {
		r.Fatalf("%T lists %d events", r.store, len(events))
	}
	middle, late := events[1500], api.Bound{ID: events[2500].ID}
	lists := []api.List{{Limit: 7}, {Newest: true, Limit: 150}, {FromID: api.Bound{ID: middle.ID}, ToID: late}, {Sort: "amount desc", Limit: 20},
		{ToID: api.Bound{Time: time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)}, FromID: api.Bound{Time: time.Date(1500, 1, 1, 0, 0, 0, 0, time.UTC)}, Limit: 3}}
	for _, list := range lists {
		for _, q := range []api.Query{{}, {Where: `amount > 100 and type != "a+b&c"`}, {Subject: middle.Subject}, {Since: middle.At, Until: middle.At.Add(72 * time.Hour)}} {
			q.List = list
			r.ok(all(book.Events(r.ctx, q)))
			r.ok(all(book.Select(r.ctx, "subject, amount * 2, day(at)", q)))
			r.ok(book.Count(r.ctx, q))
		}
	}
	draft := "name: d\nstages:\n  - name: paid\n    when: seen(\"paid\")\n"
	for _, clocks := range []api.Clocks{{}, {Now: middle.At}, {AsOf: middle.At.In(time.FixedZone("", 3600))}, {KnownAt: late, Process: draft}} {
		r.ok(book.Board(r.ctx, clocks))
		r.ok(book.Show(r.ctx, events[0].Subject, clocks))
		r.ok(book.Stats(r.ctx, api.StatsQuery{Subjects: true, By: "stage()", Clocks: clocks}))
		for _, list := range lists {
			q := api.SubjectQuery{Where: "amount > 50", List: list, Clocks: clocks}
			r.ok(all(book.Subjects(r.ctx, q)))
			r.ok(all(book.SelectSubjects(r.ctx, "subject, amount", q)))
			q.Stage = "paid"
			r.ok(book.CountSubjects(r.ctx, q))
		}
	}
	r.ok(book.Stats(r.ctx, api.StatsQuery{Select: "count(), sum(amount), avg(amount)", By: "country, month(at)", Where: "has(at)", Sort: "count() desc", Limit: 30}))
	r.ok(book.Fields(r.ctx))
	r.ok(book.Warnings(r.ctx, api.Draft{Expressions: []string{"amuont > 1"}, Process: draft}))
	r.ok(book.Process(r.ctx, api.Bound{}))
	r.fails(api.ErrNotFound)(book.Process(r.ctx, late))
	r.ok(book.DraftProcess(r.ctx))
	r.ok(nil, book.Compact(r.ctx))
	r.ok(book.Verify(r.ctx))
	r.ok(book.Append(r.ctx, api.Event{Subject: "ana", Type: "moved", Actor: "ana"}))
	r.ok(book.Erase(r.ctx, "ana"))
	r.fails(api.ErrNotFound)(book.Erase(r.ctx, "nobody"))
	if erasures, err := book.Erasures(r.ctx); err != nil || len(erasures) != 1 || erasures[0].Subject != "ana" || erasures[0].At.IsZero() {
		r.Errorf("%T lists the erasures %v, %v", r.store, erasures, err)
	}
	r.ok(nil, book.Promote(r.ctx))
}

func oddNames(r *run) {
	book := r.book("orders")
	r.ok(book.SetProcess(r.ctx, orders.Process))
	for _, name := range []string{".", "..", "/", "a/b", "a//b/", "../x", "a b+c%2F?d#e;f", `q"\`, "é\n\x00"} {
		r.ok(book.Append(r.ctx, api.Event{Subject: name, Type: name, Actor: name, Key: name}))
		story, err := book.Show(r.ctx, name, api.Clocks{})
		if r.ok(story, err); story.Subject.Subject != name {
			r.Errorf("%T shows %q for %q", r.store, story.Subject.Subject, name)
		}
		r.ok(all(book.Events(r.ctx, api.Query{Subject: name})))
	}
	r.ok(all(book.Subjects(r.ctx, api.SubjectQuery{})))
	r.fails(api.ErrNotFound)(book.Show(r.ctx, "a", api.Clocks{}))
}

func faults(r *run) {
	book := r.orders(50)
	invalid := r.fails(api.ErrInvalid)
	invalid(all(book.Events(r.ctx, api.Query{Where: `note == "é" and > 1`})))
	if f := r.notes[len(r.notes)-1].(failure); f.Syntax == nil || f.Syntax.Column() != 17 {
		r.Errorf("%T loses the place: %+v", r.store, f)
	}
	invalid(all(book.Events(r.ctx, api.Query{List: api.List{Limit: -1}})))
	invalid(all(book.Events(r.ctx, api.Query{List: api.List{FromID: api.Bound{ID: id.ID{Brand: id.Brand{'A', 'B', 'C'}, N: 1}}}})))
	invalid(all(book.Select(r.ctx, "a,,", api.Query{})))
	invalid(book.Stats(r.ctx, api.StatsQuery{Select: "sum("}))
	invalid(all(book.Subjects(r.ctx, api.SubjectQuery{Stage: "nowhere"})))
	invalid(book.SetProcess(r.ctx, "name: x\nstages:\n  - name: a\n    when: seen(\n"))
	invalid(book.Board(r.ctx, api.Clocks{Process: "stages: 5"}))
}

func imports(r *run) {
	table := "ticket;what;when;junk;note\n1;opened;01/02/2026;x;NA\n1;closed;soon;x;\n2;opened;03/02/2026;x;1,5\n"
	options := api.ImportOptions{
		Name: "t.csv", Subject: "ticket", Type: "what", At: "when", Omit: []string{"junk"}, Null: []string{"NA", ""},
		Zone: "Asia/Tokyo", TimeFormat: "%d/%m/%Y", Decimal: ",", Source: "s",
	}
	r.fails(api.ErrInvalid)(r.store.Import(r.ctx, "tickets", strings.NewReader(table), options))
	var judged int64
	options.Progress = func(rows int64) { judged = rows }
	options.Reject = func(rejection api.Rejection) error {
		r.notes = append(r.notes, rejection)
		return nil
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err := io.WriteString(zip, table)
	r.ok(nil, errors.Join(err, zip.Close()))
	summary, err := r.store.Import(r.ctx, "tickets", &packed, options)
	if r.ok(summary, err); summary.Applied+summary.Replayed != 2 || summary.Rejected != 1 || judged != 3 {
		r.Errorf("%T: %+v after %d rows", r.store, summary, judged)
	}
	options.DryRun = true
	r.ok(r.store.Import(r.ctx, "other", strings.NewReader(table), options))
	r.ok(r.store.Books(r.ctx))

	// The error must reach a client that still has much to send.
	long := strings.Repeat(`{"subject":"s","type":"t","at":"2026-01-01T00:00:00Z"}`+"\n", 200_000)
	r.fails(api.ErrInvalid)(r.store.Import(r.ctx, "early", strings.NewReader(long[:550]+"{bad\n"+long), api.ImportOptions{}))

	// A file that fails to be read is not a short file.
	broken := errors.New("the disk is gone")
	_, err = r.store.Import(r.ctx, "cut", io.MultiReader(strings.NewReader("case,activity,time,n\n1,a,2026-01-01,12"), iotest.ErrReader(broken)), api.ImportOptions{})
	if !errors.Is(err, broken) {
		r.Errorf("%T: got %v", r.store, err)
	}
	r.fails(api.ErrNotFound)(r.store.Book(r.ctx, "cut"))
}

func earlyEnds(r *run) {
	book := r.orders(3000)
	for range 40 { // more than there are slots for queries
		for _, err := range book.Events(r.ctx, api.Query{}) {
			r.ok(nil, err)
			break
		}
	}
	ctx, cancel := context.WithCancel(r.ctx)
	cancel()
	r.fails(context.Canceled)(book.Append(ctx, api.Event{Type: "t"}))
	r.ok(book.Count(r.ctx, api.Query{}))
}

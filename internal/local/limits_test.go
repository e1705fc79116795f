package local_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/storetest"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

func newBook(t *testing.T) *local.Book {
	return storetest.Book(t, storetest.Open(t, t.TempDir(), engine.Options{}), "orders", api.Settings{})
}

func text(n int) string { return strings.Repeat("x", n) }

func nested(open, inner, end string, depth int) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(end, depth)
}

func withMove(m api.Move) api.Event {
	m.Amount = 1
	return api.Event{Type: "t", Key: m.From[:min(len(m.From), 9)] + m.To[:1] + m.Asset[:1], Moves: []api.Move{m}}
}

// Each makes an event that is just within a limit for 0, and past it for 1.
var eventLimits = []struct {
	name, limit string
	make        func(past int) api.Event
}{
	{"subject", "1 KiB", func(past int) api.Event { return api.Event{Type: "t", Subject: text(kib + past)} }},
	{"type", "1 KiB", func(past int) api.Event { return api.Event{Type: text(kib + past)} }},
	{"actor", "1 KiB", func(past int) api.Event { return api.Event{Type: "t", Actor: text(kib + past)} }},
	{"key", "1 KiB", func(past int) api.Event { return api.Event{Type: "t", Key: text(kib + past)} }},
	{"from", "1 KiB", func(past int) api.Event {
		return withMove(api.Move{From: "world/" + text(kib-6+past), To: "a", Asset: "E"})
	}},
	{"to", "1 KiB", func(past int) api.Event { return withMove(api.Move{From: "world/a", To: text(kib + past), Asset: "E"}) }},
	{"asset", "1 KiB", func(past int) api.Event { return withMove(api.Move{From: "world/a", To: "a", Asset: text(kib + past)}) }},
	{"event", "1 MiB", func(past int) api.Event {
		return api.Event{Type: "t", Data: fmt.Appendf(nil, `{"a":%q}`, text(mib-64+64*past))}
	}},
	{"data", "64", func(past int) api.Event {
		return api.Event{Type: "t", Data: []byte(nested(`{"a":`, "1", "}", 64+past))}
	}},
	{"if", "64 KiB", func(past int) api.Event { return api.Event{Type: "t", If: `not seen("` + text(64*kib-12+past) + `")`} }},
	{"if", "64", func(past int) api.Event { return api.Event{Type: "t", If: nested("(", "true", ")", 64+past)} }},
	{"at", "1700", func(past int) api.Event {
		return api.Event{Type: "t", At: time.Date(1700, 1, 1, 0, 0, 0, -past, time.UTC)}
	}},
	{"at", "2200", func(past int) api.Event {
		return api.Event{Type: "t", At: time.Date(2201, 1, 1, 0, 0, 0, past-1, time.UTC)}
	}},
}

func TestTheLimitsOfAnEvent(t *testing.T) {
	for form, send := range map[string]func(*local.Book, api.Event) ([]api.Result, error){
		"struct": func(b *local.Book, e api.Event) ([]api.Result, error) { return b.AppendEach(t.Context(), e) },
		"JSON": func(b *local.Book, e api.Event) ([]api.Result, error) {
			body, _ := json.Marshal(e)
			return b.AppendJSON(t.Context(), body, api.AppendOptions{Each: true})
		},
	} {
		book := newBook(t)
		for _, c := range eventLimits {
			if got, err := send(book, c.make(0)); err != nil || got[0].Verdict != api.Applied {
				t.Fatalf("%s: %s at its limit of %s gave %.200v, %v", form, c.name, c.limit, got, err)
			}
			got, err := send(book, c.make(1))
			if err != nil || got[0].Verdict != api.Malformed || !strings.Contains(got[0].Detail, c.name) || !strings.Contains(got[0].Detail, c.limit) {
				t.Errorf("%s: %s past its limit of %s gave %.200v, %v", form, c.name, c.limit, got, err)
			}
		}
		if err := book.Compact(t.Context()); err != nil {
			t.Fatal(err)
		}
		for i, got := range storetest.Collect(t, book.Events(t.Context(), api.Query{})) {
			want := eventLimits[i].make(0)
			if got.Type != want.Type || got.Actor != want.Actor || got.Key != want.Key || !bytes.Equal(got.Data, want.Data) ||
				!slices.Equal(got.Moves, want.Moves) || !want.At.IsZero() && !got.At.Equal(want.At) {
				t.Errorf("%s: the event with the largest %s came back changed", form, eventLimits[i].name)
			}
		}
	}
}

func TestTheLimitsOfACall(t *testing.T) {
	ctx, book := t.Context(), newBook(t)
	const line = `{"type":"t"}` + "\n"
	many := slices.Repeat([]api.Event{{Type: "t"}}, 100_001)
	large := slices.Repeat([]api.Event{{Type: "t", Data: fmt.Appendf(nil, `{"a":%q}`, text(mib-64))}}, 65)
	refused := func(limit string) func([]api.Result, error) {
		return func(results []api.Result, err error) {
			t.Helper()
			if !errors.Is(err, api.ErrTooLarge) || !strings.Contains(err.Error(), limit) {
				t.Errorf("a call past %s gave %d results and %v", limit, len(results), err)
			}
		}
	}
	refused("100,000")(book.Append(ctx, many...))
	refused("100,000")(book.AppendEach(ctx, many...))
	refused("100,000")(book.AppendJSON(ctx, bytes.Repeat([]byte(line), len(many)), api.AppendOptions{}))
	refused("64 MiB")(book.Append(ctx, large...))
	refused("64 MiB")(book.AppendJSON(ctx, make([]byte, 64*mib+1), api.AppendOptions{}))
	for _, within := range [][]api.Event{many[1:], large[1:]} {
		if _, err := book.Append(ctx, within...); err != nil {
			t.Error(err)
		}
	}
	if count, err := book.Count(ctx, api.Query{}); err != nil || count.Count != 100_064 {
		t.Errorf("the book has %+v, %v", count, err)
	}
}

func TestTheLimitsOfAProcess(t *testing.T) {
	book := newBook(t)
	withStages := func(n int) string {
		definition := "name: p\nstages:\n"
		for i := range n {
			definition += fmt.Sprintf("  - name: s%d\n", i)
		}
		return definition
	}
	if _, err := book.SetProcess(t.Context(), withStages(256)); err != nil {
		t.Error(err)
	}
	for cause, definition := range map[string]string{
		"256": withStages(257), "1 MiB": withStages(1) + "#" + text(mib), "UTF-8": withStages(1) + "# \xff\n",
	} {
		if _, err := book.SetProcess(t.Context(), definition); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %.200v", cause, err)
		}
	}
}

func TestACancelledCallStoresNothing(t *testing.T) {
	book := newBook(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := book.Append(ctx, api.Event{Type: "t"}); !errors.Is(err, context.Canceled) {
		t.Errorf("the append gave %v", err)
	}
	if info, err := book.Info(t.Context()); err != nil || info.Events != 0 {
		t.Errorf("the book is %+v, %v", info, err)
	}
}

package notify_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/storetest"
)

func TestNothingIsSkippedAmongRacingWriters(t *testing.T) {
	const writers, each = 8, 150
	s := newShop(t, engine.Options{BlockRows: 64})
	var group sync.WaitGroup
	defer group.Wait()
	for w := range writers {
		group.Go(func() {
			for i := range each {
				if _, err := s.book.Append(t.Context(), api.Event{Subject: fmt.Sprint(w), Type: fmt.Sprint(i)}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	counts, cursor := map[string]int{}, api.FromStart
	for seen := 0; seen < writers*each; {
		next := subscribe(t, s.book, api.WatchQuery{After: cursor})
		for goal := min(seen+97, writers*each); seen < goal; {
			u, err := next()
			s.must(err)
			if cursor = u.Cursor; u.Event == nil {
				continue
			}
			if u.Event.Type != fmt.Sprint(counts[u.Event.Subject]) {
				t.Fatalf("got %+v after %d of its writer's", u.Event, counts[u.Event.Subject])
			}
			counts[u.Event.Subject]++
			seen++
		}
	}
}

func TestCursorPassesWhatTheFilterLeavesOut(t *testing.T) {
	s := newShop(t, engine.Options{})
	next := subscribe(t, s.book, api.WatchQuery{Where: `type == "shipped"`})
	first, _ := next()
	s.add("a", "paid", 0)
	moved, err := next()
	if err != nil || moved.Event != nil || moved.Cursor == first.Cursor {
		t.Fatalf("%+v, %v", moved, err)
	}
	s.add("b", "paid", 0)
	s.restart()
	if _, err := next(); !errors.Is(err, api.ErrClosed) {
		t.Errorf("the stream ended with %v", err)
	}
	rest := storetest.Collect(t, s.book.Watch(t.Context(), api.WatchQuery{After: moved.Cursor, Once: true}))
	if len(rest) != 2 || rest[1].Event.Subject != "b" {
		t.Errorf("resumed with %+v", rest)
	}
}

func TestSlowSubscriberHoldsNothing(t *testing.T) {
	s := newShop(t, engine.Options{BlockRows: 8, Inline: true})
	for range 20 {
		s.add("a", "noted", 0)
	}
	next := subscribe(t, s.book, api.WatchQuery{After: api.FromStart})
	_, _ = next()
	_, _ = next()
	s.add("a", "noted", 0)
	s.must(s.book.Compact(t.Context()))
	s.restart()
	for range 19 {
		if u, err := next(); err != nil || u.Event.Subject != "a" || string(u.Event.Data) != `{"card":"4242"}` {
			t.Fatalf("%+v, %v", u, err)
		}
	}
}

func TestStaleCursorsAreRefused(t *testing.T) {
	s, other := newShop(t, engine.Options{}), newShop(t, engine.Options{})
	now := func(s *shop) string {
		return storetest.Collect(t, s.book.Watch(t.Context(), api.WatchQuery{Once: true}))[0].Cursor
	}
	dropped := now(s)
	s.must(s.store.Drop(t.Context(), "orders"))
	s.restart()
	s.setProcess(process)
	s.expect()
	for want, q := range map[string]api.WatchQuery{
		"another store":    {After: now(other)},
		"a dropped one":    {After: dropped},
		"the other stream": {After: s.cursor},
		"past the end":     {After: now(s) + "1"},
		"is not a cursor":  {After: "e-1-2"},
		"where":            {Where: "a =="},
	} {
		if _, err := subscribe(t, s.book, q)(); !errors.Is(err, api.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

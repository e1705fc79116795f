package notify_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/storetest"
)

func TestDeadlineIsAnnouncedOnceAfterRestore(t *testing.T) {
	s := newShop(t, engine.Options{})
	s.expect()
	s.add("a", "paid", 0)
	s.expect("a entered paid 0")
	s.load("old", "paid", -1000)
	c := s.restored()
	s.setClock(hour(50))
	if _, err := subscribe(t, c.book, api.WatchQuery{Stages: true, After: s.cursor})(); !errors.Is(err, api.ErrInvalid) || !strings.Contains(err.Error(), "restore") {
		t.Errorf("a cursor from before: %v", err)
	}
	c.cursor = api.FromStart
	c.expect("a entered paid 0", "a entered late 48")
	c.restart()
	c.expect()
}

func TestOlderIDsFromAReplicaAreNotSkipped(t *testing.T) {
	s := newShop(t, engine.Options{})
	replica := s.restored()
	replica.add("offline", "paid", 0)
	s.setClock(hour(1))
	s.add("here", "paid", 1)
	s.expect()
	cursor := storetest.Collect(t, s.book.Watch(t.Context(), api.WatchQuery{Once: true}))[0].Cursor

	summary, err := s.book.Engine.Summary()
	s.must(err)
	parcel, err := replica.book.Engine.Parcel(summary.Holding, true)
	s.must(err)
	_, err = s.book.Engine.Receive(&parcel)
	s.must(err)
	s.must(s.book.Compact(t.Context()))
	got := storetest.Collect(t, s.book.Watch(t.Context(), api.WatchQuery{After: cursor, Once: true}))
	if len(got) < 2 || got[1].Event == nil || got[1].Event.Subject != "offline" {
		t.Errorf("resumed with %+v", got)
	}
	s.expect("offline entered paid 0")
}

func TestCursorsOutliveAnErasure(t *testing.T) {
	s := newShop(t, engine.Options{})
	s.add("a", "paid", 0)
	s.add("b", "paid", 0)
	s.expect()
	_, err := s.book.Engine.Erase("a")
	s.must(err)
	s.add("b", "shipped", 0)
	s.expect("b entered shipped 0")
}

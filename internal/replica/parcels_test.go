package replica_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/storetest"
)

func (s *site) reopen(options engine.Options) *site {
	must.Do(s.store.Close())
	s.store = storetest.Open(s.t, s.dir, options)
	return s
}

func (s *site) balances() string {
	return text(must.Get(s.book().Balances(s.t.Context(), "", api.Clocks{})))
}

// parcelFor returns the next parcel that a sync would send.
func (s *site) parcelFor(to *site) *engine.Parcel {
	return new(must.Get(s.book().Engine.Parcel(must.Get(to.book().Engine.Summary()).Holding, true)))
}

func TestReceivedMovesAreJudged(t *testing.T) {
	home := newSite(t)
	home.add(move("in", "world/card", "escrow"))
	other := home.clone()
	home.add(move("out", "escrow", "shop"))
	parcel := home.parcelFor(other)
	sound, _ := doc.Sized(parcel.Rows)
	var f row.Fields
	row.Row(sound).Split(&f)
	f.Moves = row.Moves(nil).Append(row.Move{From: []byte("escrow"), To: []byte("shop"), Asset: []byte("EUR"), Amount: 6})
	parcel.Rows = doc.AppendSized(nil, f.Append(nil))
	if _, err := other.book().Receive(parcel); !errors.Is(err, api.ErrInvalid) || !strings.Contains(err.Error(), `"escrow" with -1`) {
		t.Fatalf("an overdraft gave %v", err)
	}
	if home.sync(other, plain); other.balances() != home.balances() {
		t.Errorf("the replica has %s", other.balances())
	}
}

func TestANewHomeWhoseClockIsBehind(t *testing.T) {
	old := newSite(t)
	third := old.clone()
	old.add(move("in", "world/card", "escrow"))
	home := old.clone().reopen(engine.Options{Now: func() time.Time { return time.Now().Add(-time.Hour) }})
	must.Do(home.book().Promote(t.Context()))
	home.add(move("out", "escrow", "shop"))
	must.Do(home.book().Compact(t.Context()))
	if home.sync(third, plain); third.balances() != home.balances() {
		t.Errorf("the replica has %s", third.balances())
	}
}

func TestAParcelEndsWithAWholeCall(t *testing.T) {
	const call = 5000 // more than a millisecond has ids for
	now := time.Now()
	a := newSite(t)
	b := a.clone()
	a.reopen(engine.Options{Inline: true, BlockRows: 1000, Now: func() time.Time { return now }})
	for range 3 {
		now = now.Add(time.Second)
		a.add(strings.Repeat(`{"type":"t"} `, call))
	}
	for range 3 {
		if receipt := must.Get(b.book().Receive(a.parcelFor(b))); receipt.Events != call {
			t.Fatalf("a parcel had %d events, and a call has %d", receipt.Events, call)
		}
	}
}

func TestMovesOlderThanWhatRetentionDropped(t *testing.T) {
	now, uptime := time.Now(), time.Duration(0)
	home := newSite(t)
	dropper := home.clone().reopen(engine.Options{Inline: true, Now: func() time.Time { return now }, Elapsed: func() time.Duration { return uptime }})
	home.add(move("in", "world/card", "escrow"))
	book := dropper.book()
	must.Do(book.Alter(t.Context(), api.Settings{Horizon: new(must.Get(horizon.Outliving(time.Minute))), Retain: new(time.Hour)}))
	now = now.Add(time.Hour)
	dropper.add(`{"type":"dropped"}`)
	must.Do(book.Compact(t.Context()))
	now, uptime = now.Add(48*time.Hour), time.Hour
	if must.Do(book.Engine.Tick()); len(dropper.events()) != 0 {
		t.Fatal("nothing was dropped")
	}
	must.Do(book.Alter(t.Context(), api.Settings{Retain: new(time.Duration(0))}))
	for range 2 {
		if home.sync(dropper, plain); dropper.balances() != home.balances() {
			t.Fatalf("the replica has %s, and the home %s", dropper.balances(), home.balances())
		}
	}
}

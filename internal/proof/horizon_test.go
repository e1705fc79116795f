package proof

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/storetest"
)

func outliving(window time.Duration) *horizon.Horizon {
	return new(must.Get(horizon.Outliving(window)))
}

// inFakeTime runs a node with its own clocks and timers, in a bubble where sleeping takes no time.
func inFakeTime(t *testing.T, h *horizon.Horizon, test func(*testing.T, *node)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, startNode(t, node{settings: api.Settings{Horizon: h}, options: engine.Options{KeyProbes: 2}}))
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (n *node) put(t *testing.T, key string) {
	t.Helper()
	if r := must.Get(n.Append(t.Context(), api.Event{Type: "paid", Key: key}))[0]; r.Verdict != api.Applied {
		t.Fatalf("%s is %s", key, r.Verdict)
	}
}

// wantHeld resends keys under a false condition, which shows whether they are held and stores nothing.
func (n *node) wantHeld(t *testing.T, want bool, keys ...string) {
	t.Helper()
	for _, key := range keys {
		r := must.Get(n.AppendEach(t.Context(), api.Event{Type: "paid", Key: key, Expect: new(int64(9))}))[0]
		if r.Verdict != map[bool]api.Verdict{true: api.Replayed, false: api.Conflict}[want] {
			t.Errorf("%s is %s, but want held = %v", key, r.Verdict, want)
		}
	}
}

func (n *node) wantKeys(t *testing.T, held, forgotten int64) {
	t.Helper()
	if info := must.Get(n.Info(t.Context())); info.KeysHeld != held || info.KeysForgotten != forgotten {
		t.Errorf("%d keys are held and %d forgotten, want %d and %d", info.KeysHeld, info.KeysForgotten, held, forgotten)
	}
}

func TestKeysBesideARotationAreHeldForGuaranteedAndGoneAfterLength(t *testing.T) {
	h := outliving(time.Hour)
	for name, disturb := range map[string]func(*testing.T, *node){
		"undisturbed": func(*testing.T, *node) {},
		"restarts":    func(t *testing.T, n *node) { n.restart(t) },
		"compaction":  func(t *testing.T, n *node) { must.Pass(t, n.Compact(t.Context())) },
		"both":        func(t *testing.T, n *node) { must.Pass(t, n.Compact(t.Context())); n.restart(t) },
		"a year closed": func(t *testing.T, n *node) {
			must.Pass(t, n.store.Close())
			pass(365 * 24 * time.Hour)
			n.open(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, h, func(t *testing.T, n *node) {
				n.put(t, "first")
				pass(h.Interval() - 1)
				n.put(t, "before")
				pass(1)
				n.put(t, "after")
				for range 7 { // replays must not refresh them
					disturb(t, n)
					n.wantHeld(t, true, "before", "after")
					pass(h.Guaranteed()/7 - 1)
				}
				pass(6)
				n.wantHeld(t, true, "before", "after")
				pass(1)
				disturb(t, n)
				n.wantHeld(t, true, "after")
				pass(h.Interval() - 1)
				n.wantHeld(t, false, "first", "before")
				pass(1)
				n.wantHeld(t, false, "after")
				disturb(t, n)
				n.wantKeys(t, 0, 3)

				n.put(t, "after")
				disturb(t, n)
				n.wantHeld(t, true, "after")
				if events := storetest.Collect(t, n.Events(t.Context(), api.Query{})); len(events) != 4 {
					t.Errorf("forgetting left %d events", len(events))
				}
			})
		})
	}
}

func TestAChangedWindowKeepsTheGuaranteeThatAKeyWasStoredUnder(t *testing.T) {
	short, long, never := outliving(time.Minute), outliving(time.Hour), new(horizon.Never())
	const century = 100 * 365 * 24 * time.Hour
	for _, c := range []struct {
		from, to        *horizon.Horizon
		heldFor, goneAt time.Duration
	}{
		{long, short, long.Guaranteed(), long.Length()},
		{short, long, long.Guaranteed(), long.Length()},
		{never, short, century, 0},
		{short, never, century, 0},
	} {
		inFakeTime(t, c.from, func(t *testing.T, n *node) {
			n.put(t, "old")
			must.Pass(t, n.Alter(t.Context(), api.Settings{Horizon: c.to}))
			n.put(t, "new")
			n.restart(t)
			pass(c.heldFor - 1)
			n.wantHeld(t, true, "old")
			n.wantHeld(t, c.to != short, "new")
			if c.goneAt > 0 {
				pass(c.goneAt - c.heldFor + 1)
				n.wantHeld(t, false, "old", "new")
			}
		})
	}
}

func TestTheTimerForgetsByItself(t *testing.T) {
	h := outliving(time.Hour)
	inFakeTime(t, h, func(t *testing.T, n *node) {
		empty := must.Get(n.Info(t.Context())).KeyBytes
		n.put(t, "one")
		pass(h.Interval())
		n.put(t, "two")
		pass(h.Guaranteed())
		n.wantKeys(t, 1, 1)
		n.restart(t)
		pass(h.Interval())
		n.wantKeys(t, 0, 2)
		if info := must.Get(n.Info(t.Context())); info.KeyBytes != empty {
			t.Errorf("forgotten keys take %d bytes", info.KeyBytes-empty)
		}
	})
}

func TestABookThatIsOpenedLateForgetsAtOnce(t *testing.T) {
	h := outliving(time.Hour)
	inFakeTime(t, h, func(t *testing.T, n *node) {
		n.put(t, "one")
		must.Pass(t, n.Compact(t.Context()))
		must.Pass(t, n.store.Close())
		n.store = storetest.Open(t, n.dir, n.options)
		pass(h.Length())
		n.Book = must.Get(n.store.Open(bookName))
		pass(0)
		n.wantKeys(t, 0, 1)
	})
}

func TestNoJumpOfTheWallClockForgetsAKey(t *testing.T) {
	now := fixedClock()
	n := startNode(t, node{settings: api.Settings{Horizon: outliving(time.Hour)}, options: engine.Options{Inline: true, Now: func() time.Time { return now }}})
	n.put(t, "one")
	for _, years := range []int{30, -60, 300} {
		now = now.AddDate(years, 0, 0)
		must.Pass(t, n.Engine.Tick())
		n.wantHeld(t, true, "one")
		n.restart(t)
		n.wantHeld(t, true, "one")
	}
}

func TestTheKeysOfAnImportAreNeverForgotten(t *testing.T) {
	h := outliving(time.Minute)
	inFakeTime(t, h, func(t *testing.T, n *node) {
		const file = "case,activity,time\nord-1,placed,2026-01-01T10:00:00Z\nord-1,paid,2026-01-01T11:00:00Z\n"
		for round := range 4 {
			n.put(t, "a writer's")
			got := must.Get(n.store.Import(t.Context(), bookName, strings.NewReader(file), api.ImportOptions{}))
			if want := int64(min(round, 1) * 2); got.Replayed != want || got.Applied != 2-want {
				t.Errorf("import %d gave %+v", round, got)
			}
			pass(100 * h.Length())
			if round > 0 {
				must.Pass(t, n.Compact(t.Context()))
				n.restart(t)
			}
		}
		n.wantKeys(t, 2, 4)
	})
}

func TestAWeekOfTradingHoldsKeyMemoryFlat(t *testing.T) {
	const gap = 10 * time.Minute
	perCall := int64(scaled(100))
	h := outliving(3 * time.Hour)
	inFakeTime(t, h, func(t *testing.T, n *node) {
		var memory [7]int64
		events, sent := make([]api.Event, perCall), 0
		for day := range memory {
			for range 24 * time.Hour / gap {
				for i := range events {
					sent++
					events[i] = api.Event{Subject: "desk", Type: "traded", Key: fmt.Sprint(sent)}
				}
				must.Get(n.Append(t.Context(), events...))
				pass(gap)
			}
			info := must.Get(n.Info(t.Context()))
			memory[day] = info.KeyBytes
			if least, most := int64(h.Guaranteed()/gap)*perCall, int64(h.Length()/gap)*perCall; info.KeysHeld < least || info.KeysHeld > most || info.KeysHeld+info.KeysForgotten != int64(sent) {
				t.Errorf("day %d: %d keys are held and %d forgotten, of %d", day, info.KeysHeld, info.KeysForgotten, sent)
			}
			if memory[day] == 0 || memory[day] > memory[0]*11/10 {
				t.Errorf("key memory by day: %v", memory)
			}
			must.Pass(t, n.Compact(t.Context()))
		}
	})
}

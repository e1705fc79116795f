package notify_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/notify"
	"github.com/daybook/daybook/internal/stages"
	"github.com/daybook/daybook/internal/storetest"
)

func (s *shop) log() *local.Book {
	log, err := s.store.FindSystem(fmt.Sprintf("changes-%016x", s.book.Engine.Identity()))
	s.must(err)
	return log
}

func TestDeadlineIsAnnouncedOnceAcrossRestarts(t *testing.T) {
	s := newShop(t, engine.Options{})
	s.add("old", "paid", -100)
	s.expect()
	s.add("mark", "paid", 0)
	s.expect("mark entered paid 0")
	s.setClock(hour(48).Add(-time.Millisecond))
	s.expect()
	s.restart()
	s.setClock(hour(60))
	s.expect("mark entered late 48")
	s.restart()
	s.expect()

	s.add("mark", "shipped", 47)
	s.expect("mark entered shipped 47", "mark left late 60")
	s.cursor = api.FromStart
	s.expect("mark entered paid 0", "mark entered late 48", "mark entered shipped 47", "mark left late 60")
	for _, e := range storetest.Collect(t, s.log().Events(t.Context(), api.Query{})) {
		if bytes.Contains(e.Data, []byte("4242")) {
			t.Errorf("the log holds a subject's data: %s", e.Data)
		}
	}
}

const passing = `name: orders
stages:
  - {name: paid, when: 'count("paid") > count("refunded")'}
  - {name: remind, flag: true, when: 'elapsed(opened(), 24h) and not elapsed(opened(), 48h)'}
  - {name: late, flag: true, when: 'elapsed(entered("paid"), 48h) and not seen("shipped")'}
`

func TestDowntimeChangesNoAnnouncement(t *testing.T) {
	for name, watching := range map[string]bool{"up": true, "down": false} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, engine.Options{BlockRows: 3})
			s.setProcess(passing)
			s.add("a", "paid", 0)
			s.add("b", "paid", -100)
			s.add("b", "shipped", -99)
			s.expect()
			var got []string
			for now := range 70 {
				switch s.setClock(hour(now)); now {
				case 5, 7:
					s.add("b", "refunded", now)
				case 6:
					s.add("b", "paid", now)
				case 10:
					s.load("old", "noted", -1000)
					s.load("older", "noted", -25)
					s.load("recent", "noted", -2)
				case 60:
					s.add("a", "shipped", now)
				}
				if watching {
					got = append(got, s.news()...)
				}
			}
			s.restart()
			want := []string{
				"b left paid 5", "b entered paid 6", "b left paid 7", "recent entered remind 22", "older left remind 23", "a entered remind 24",
				"recent left remind 46", "a left remind 48", "a entered late 48", "a left late 60",
			}
			if !watching {
				want = slices.Delete(want, 4, 5) // it was in the stage only as imported history
			}
			if got = append(got, s.news()...); !slices.Equal(got, want) {
				t.Errorf("announced %q, want %q", got, want)
			}
			s.restart()
			s.expect()
		})
	}
}

func TestNewProcessTellsOnlyOfLaterSpells(t *testing.T) {
	s := newShop(t, engine.Options{})
	s.add("a", "noted", 0)
	s.expect()
	s.setClock(hour(50))
	s.add("b", "noted", 50)
	s.setProcess(passing)
	s.setClock(hour(100))
	s.expect("b entered remind 74", "b left remind 98")
}

func TestCorrectedClockRepeatsNothing(t *testing.T) {
	s := newShop(t, engine.Options{})
	s.add("a", "paid", 0)
	s.expect()
	s.setClock(hour(48))
	s.expect("a entered late 48")
	s.restart()
	s.setClock(hour(48).Add(-5 * time.Second))
	s.expect()
	s.setClock(hour(49))
	s.expect()
}

func TestImportedHistoryIsNoNews(t *testing.T) {
	for name, watching := range map[string]bool{"up": true, "down": false} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, engine.Options{BlockRows: 3})
			s.expect()
			s.add("told", "paid", -50)
			s.add("due", "paid", -47)
			s.expect("told entered paid -50", "due entered paid -47", "told entered late -2")

			var got []string
			for _, act := range []func(){
				func() { s.setClock(hour(2)); s.load("old", "paid", -1000) },
				func() { s.load("split", "paid", -1000) },
				func() { s.load("split", "shipped", -999) },
				func() { s.load("recent", "paid", -40) },
				func() { s.load("postdated", "paid", 500) },
				func() { s.load("due", "noted", 0) },
				func() { s.load("told", "shipped", -49) },
				func() { s.add("old", "shipped", 2) },
				func() { s.setClock(hour(9)) },
			} {
				if act(); watching {
					got = append(got, s.news()...)
				} else {
					s.restart()
				}
			}
			got = append(got, s.news()...)
			found := map[bool]string{true: "2", false: "9"}[watching]
			want := []string{"due entered late 1", "old entered shipped 2", "recent entered late 8", "told left late " + found}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("announced %q, want %q", got, want)
			}
		})
	}
}

func TestNewProcessIsNoNews(t *testing.T) {
	stricter := process + `  - {name: slow, flag: true, when: 'elapsed(entered("paid"), 24h) and not reached("shipped")'}` + "\n"
	for name, watching := range map[string]bool{"up": true, "down": false} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, engine.Options{})
			s.add("a", "paid", -10)
			s.add("b", "paid", -40)
			s.expect()
			s.setClock(hour(20))
			s.add("c", "paid", 19)
			s.setProcess(stricter)
			if watching {
				s.expect("b entered late 8", "c entered paid 19")
			}
			s.restart()
			s.setClock(hour(44))
			want := []string{"b entered late 8", "c entered paid 19", "a entered late 38", "c entered slow 43"}
			if watching {
				want = want[2:]
			}
			s.expect(want...)
		})
	}
}

// However the book is written and restarted, the announcements add up to its stages.
func TestAnnouncementsAddUp(t *testing.T) {
	flickering := strings.Replace(process, "sticky: true, ", "", 1)
	for seed := range uint64(9) {
		random, now := rand.New(rand.NewPCG(seed, 1)), 0
		s := newShop(t, engine.Options{BlockRows: 16})
		s.setProcess([]string{process, flickering, passing}[seed%3])
		s.expect()
		reached := map[string]bool{}
		for range 150 {
			switch random.IntN(12) {
			case 0:
				s.restart()
			case 1, 2:
				now += random.IntN(30)
				s.setClock(hour(now))
			case 3, 4, 5:
				for _, line := range s.news() {
					words := strings.Fields(line)
					if place := words[0] + " " + words[2]; reached[place] == (words[1] == "entered") {
						t.Fatalf("seed %d: %q is a repeat", seed, line)
					} else {
						reached[place] = !reached[place]
					}
				}
				var want, got []string
				for _, subject := range storetest.Collect(t, s.book.Subjects(t.Context(), api.SubjectQuery{Clocks: api.Clocks{Now: hour(now)}})) {
					for _, stage := range subject.Reached {
						want = append(want, subject.Subject+" "+stage)
					}
				}
				for place, is := range reached {
					if is {
						got = append(got, place)
					}
				}
				if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
					t.Fatalf("seed %d: announced %q, but the book has %q", seed, got, want)
				}
			default:
				s.add(fmt.Sprint("o", random.IntN(25)), []string{"paid", "shipped", "refunded"}[random.IntN(3)], now+10-random.IntN(80))
			}
		}
	}
}

// Recorders that know nothing of each other, as on several servers, and that
// stop part of the way through a mass of deadlines.
func TestRacingRecordersAnnounceOnce(t *testing.T) {
	const subjects = 25_000
	s := newShop(t, engine.Options{})
	events := make([]api.Event, subjects)
	for i := range events {
		events[i] = api.Event{Subject: fmt.Sprint("o", i), Type: "paid", At: epoch}
	}
	_, err := s.book.Append(t.Context(), events...)
	s.must(err)
	s.expect()
	s.setClock(hour(50))

	log := s.log().Engine
	rival := func() *notify.Recorder {
		return notify.NewRecorder(s.book.Engine, stages.NewIndex(s.book.Engine.Files()), 0, func() (*engine.Book, error) { return log, nil })
	}
	if _, err := rival().Stream(&endsWhen{Context: t.Context(), ended: log.Changed()}, true, ""); err == nil {
		t.Fatal("the first recorder was to be stopped")
	}
	if info, _ := log.Info(); info.Events < 1000 || info.Events > subjects {
		t.Fatalf("it recorded %d, which is not a part", info.Events)
	}
	s.add("o0", "shipped", 1)
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			if _, err := rival().Stream(t.Context(), true, ""); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	got := slices.Sorted(slices.Values(s.news()))
	if len(got) != subjects+2 || len(slices.Compact(got)) != subjects+2 || !slices.Contains(got, "o0 left late 50") {
		t.Errorf("%d announcements for %d deadlines", len(got), subjects)
	}
}

func TestQuietBooksWriteNothing(t *testing.T) {
	s := newShop(t, engine.Options{})
	next := subscribe(t, s.book, api.WatchQuery{Stages: true})
	_, err := next()
	s.must(err)
	before, _ := s.log().Info(t.Context())
	for i := range 20 {
		s.add("a", "noted", 0)
		s.setClock(hour(i))
		time.Sleep(5 * time.Millisecond)
	}
	s.add("a", "paid", 19)
	if u, err := next(); err != nil || u.Change == nil || u.Change.Stage != "paid" {
		t.Fatalf("%+v, %v", u, err)
	}
	if after, _ := s.log().Info(t.Context()); after.Events != before.Events+2 {
		t.Errorf("the log went from %d to %d events for one change and its mark", before.Events, after.Events)
	}
}

func TestDeadlineWakesTheStream(t *testing.T) {
	book := storetest.Book(t, storetest.Open(t, t.TempDir(), engine.Options{}), "orders", api.Settings{})
	if _, err := subscribe(t, book, api.WatchQuery{Stages: true})(); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("with no process: %v", err)
	}
	if _, err := book.SetProcess(t.Context(), strings.Replace(process, "48h", "100ms", 1)); err != nil {
		t.Fatal(err)
	}
	next := subscribe(t, book, api.WatchQuery{Stages: true, Where: `stage == "late" and change == "entered"`})
	u, err := next()
	paid := time.Now()
	if _, err := book.Append(t.Context(), api.Event{Subject: "a", Type: "paid", At: paid}); err != nil {
		t.Fatal(err)
	}
	for err == nil && u.Change == nil {
		u, err = next()
	}
	if due := paid.Add(100 * time.Millisecond); err != nil || !u.Change.At.Equal(due) || time.Now().Before(due) {
		t.Fatalf("%+v, %v", u.Change, err)
	}
}

func TestDropTakesTheChangesAlong(t *testing.T) {
	s := newShop(t, engine.Options{})
	next := subscribe(t, s.book, api.WatchQuery{Stages: true})
	_, err := next()
	s.must(err)
	name := s.log().Engine.Name()
	s.must(s.store.Drop(t.Context(), "orders"))
	if _, err := next(); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("the stream ended with %v", err)
	}
	if _, err := s.store.FindSystem(name); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("the log is still there: %v", err)
	}
}

package notify_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/storetest"
)

const process = `name: orders
stages:
  - {name: paid, when: seen("paid")}
  - {name: shipped, after: [paid], when: seen("shipped")}
  - {name: late, flag: true, sticky: true, when: 'elapsed(entered("paid"), 48h) and not reached("shipped")'}
`

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func hour(n int) time.Time { return epoch.Add(time.Duration(n) * time.Hour) }

// A shop is a book of orders under a clock that the test moves, and one subscriber's cursor.
type shop struct {
	*testing.T
	dir     string
	options engine.Options
	clock   atomic.Int64
	store   *local.Store
	book    *local.Book
	cursor  string
}

func newShop(t *testing.T, options engine.Options) *shop {
	s := &shop{T: t, dir: t.TempDir(), options: options}
	s.options.Now = func() time.Time { return time.Unix(0, s.clock.Load()) }
	s.setClock(epoch)
	s.restart()
	s.setProcess(process)
	return s
}

func (s *shop) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *shop) setClock(now time.Time) { s.clock.Store(now.UnixNano()) }

func (s *shop) restart() {
	if s.store != nil {
		s.must(s.store.Close())
	}
	s.store = storetest.Open(s, s.dir, s.options)
	s.book = storetest.Book(s, s.store, "orders", api.Settings{})
}

func (s *shop) setProcess(definition string) {
	_, err := s.book.SetProcess(s.Context(), definition)
	s.must(err)
}

func (s *shop) add(subject, kind string, at int) {
	_, err := s.book.Append(s.Context(), api.Event{Subject: subject, Type: kind, At: hour(at), Data: []byte(`{"card":"4242"}`)})
	s.must(err)
}

// load imports one row, with a key of its own.
func (s *shop) load(subject, kind string, at int) {
	line := fmt.Sprintf(`{"subject":%q,"type":%q,"at":%q,"key":"%[1]s%[2]s"}`, subject, kind, hour(at).Format(time.RFC3339))
	_, err := s.store.Import(s.Context(), "orders", strings.NewReader(line), api.ImportOptions{})
	s.must(err)
}

// news returns the changes since the last call, with their times in hours.
func (s *shop) news() (lines []string) {
	s.Helper()
	for _, u := range storetest.Collect(s, s.book.Watch(s.Context(), api.WatchQuery{Stages: true, After: s.cursor, Once: true})) {
		if s.cursor = u.Cursor; u.Change != nil {
			lines = append(lines, fmt.Sprint(u.Change.Subject, " ", u.Change.Change, " ", u.Change.Stage, " ", u.Change.At.Sub(epoch).Hours()))
		}
	}
	return lines
}

func (s *shop) expect(want ...string) {
	s.Helper()
	if got := s.news(); !slices.Equal(got, want) {
		s.Fatalf("announced %q, want %q", got, want)
	}
}

// subscribe returns a function that waits for the next update.
func subscribe(t *testing.T, book api.Book, q api.WatchQuery) func() (api.Update, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	next, stop := iter.Pull2(book.Watch(ctx, q))
	t.Cleanup(cancel)
	t.Cleanup(stop)
	return func() (api.Update, error) {
		u, err, ok := next()
		if !ok {
			t.Fatal("the stream has ended")
		}
		return u, err
	}
}

// endsWhen is a context that ends at the very moment that a channel is closed.
type endsWhen struct {
	context.Context
	ended <-chan struct{}
}

func (c *endsWhen) Done() <-chan struct{} { return c.ended }

func (c *endsWhen) Err() error {
	select {
	case <-c.ended:
		return context.Canceled
	default:
		return nil
	}
}

// restored returns a shop that has been filled from a backup of this one.
func (s *shop) restored() *shop {
	image, err := s.store.Engine.Image(true)
	s.must(err)
	defer image.Release()
	c := &shop{T: s.T, dir: s.TempDir(), options: s.options}
	s.must(engine.Restore(s.Context(), c.dir, s.options, image.Catalog, 0, func(name string) ([]byte, error) {
		return image.Blocks[slices.IndexFunc(image.Blocks, func(b engine.ImageBlock) bool { return b.Name == name })].Bytes()
	}))
	c.restart()
	return c
}

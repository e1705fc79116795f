package stages_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/stages"
	"github.com/daybook/daybook/internal/vfs/crashfs"
)

// A book is a real one with its index, and a clock that the test sets.
type book struct {
	*engine.Book
	*stages.Index
	t       testing.TB
	dir     string
	options engine.Options
	store   *engine.Store
	now     time.Time
}

// newBook makes a book in memory.
func newBook(t testing.TB, zone string, blockRows int) *book {
	return openBook(t, "/store", zone, engine.Options{FS: crashfs.New(1), BlockRows: blockRows, Inline: true})
}

func openBook(t testing.TB, dir, zone string, options engine.Options) *book {
	b := &book{t: t, dir: dir, options: options, now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
	b.options.Create, b.options.Now = true, func() time.Time { return b.now }
	b.store = must.Get(engine.Open(t.Context(), dir, b.options))
	if len(must.Get(b.store.Names())) == 0 {
		must.Get(b.store.Create("test", api.Settings{Zone: zone}))
	}
	b.attach()
	t.Cleanup(func() { must.Do(b.store.Close()) })
	return b
}

func (b *book) attach() {
	b.Book = must.Get(b.store.Book("test"))
	b.Index = stages.NewIndex(b.Files())
}

func (b *book) restart() {
	b.Close()
	must.Do(b.store.Close())
	b.store = must.Get(engine.Open(b.t.Context(), b.dir, b.options))
	b.attach()
}

func (b *book) indexFile() string {
	_, dir := b.Files()
	return filepath.Join(dir, "stages.idx")
}

func (b *book) add(lines []byte) []api.Result {
	var batch row.Batch
	must.Do(batch.AddCall(lines))
	return b.addBatch(&batch)
}

func (b *book) addBatch(batch *row.Batch) []api.Result {
	results := make([]api.Result, len(batch.Items))
	must.Do(b.Append(b.t.Context(), batch, engine.Atomic, results))
	must.Do(apierr.FirstRefusal(results))
	return results
}

// read runs a question on a fresh snapshot.
func read[T any](b *book, ask func(s *snapshot.Snapshot, now int64) (T, error)) (T, error) {
	s := must.Get(b.Snapshot())
	defer s.Release()
	return ask(s, b.now.UnixNano())
}

func (b *book) board(clocks api.Clocks) api.Board {
	return must.Get(read(b, func(s *snapshot.Snapshot, now int64) (api.Board, error) {
		return b.Board(b.t.Context(), s, clocks, now)
	}))
}

func (b *book) subjects(q api.SubjectQuery) ([]api.Subject, error) {
	return read(b, func(s *snapshot.Snapshot, now int64) ([]api.Subject, error) {
		return lists.Collect(b.Subjects(b.t.Context(), s, q, now))
	})
}

func (b *book) verify() []string {
	return must.Get(read(b, func(s *snapshot.Snapshot, now int64) ([]string, error) {
		return b.Index.Verify(b.t.Context(), s, now)
	}))
}

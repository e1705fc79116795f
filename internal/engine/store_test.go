package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/storetest"
)

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// closedStore makes a store that has every kind of file.
func closedStore(t *testing.T) (dir string) {
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "new", "store")
	store := storetest.Open(t, dir, engine.Options{})
	book := storetest.Book(t, store, "orders", api.Settings{})
	succeed(t,
		errorOf(book.SetProcess(ctx, "{name: p, stages: [{name: s}]}")),
		errorOf(book.Append(ctx, api.Event{Type: "paid", Key: "k", Moves: []api.Move{{From: "world/x", To: "a", Asset: "EUR", Amount: 1}}})),
		book.Compact(ctx),
		errorOf(book.Append(ctx, api.Event{Type: "noted"})),
		errorOf(book.Board(ctx, api.Clocks{})),
		store.Close())
	return dir
}

// contents describes everything under a directory, by name.
func contents(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	succeed(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		info, statErr := os.Stat(name)
		if err != nil || statErr != nil {
			return errors.Join(err, statErr)
		}
		data, _ := os.ReadFile(name) // a directory has none
		all[name] = fmt.Sprintf("%v %v %x", info.Mode(), info.ModTime(), xxh3.Hash(data))
		return nil
	}))
	return all
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	for name, content := range contents(t, filepath.Dir(closedStore(t))) {
		if mode, _, _ := strings.Cut(content, " "); mode != "drwx------" && mode != "-rw-------" {
			t.Errorf("%s has the mode %s", name, mode)
		}
	}
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	for _, file := range []string{"store", "books/orders/manifest"} {
		dir := closedStore(t)
		const body = "daybook 2\nnot even JSON\n"
		succeed(t,
			os.WriteFile(filepath.Join(dir, file), fmt.Appendf(nil, "%016x\n%s", xxh3.HashString(body), body), 0o600),
			os.WriteFile(filepath.Join(dir, "books/orders/unknown.tmp"), nil, 0o600),
			os.Mkdir(filepath.Join(dir, "books/orders/blocks/unknown"), 0o700))
		before := contents(t, dir)
		store, err := local.Open(t.Context(), dir, engine.Options{Create: true})
		if err == nil {
			err = errors.Join(errorOf(store.Ensure("orders", api.Settings{})), store.Close())
		}
		if err == nil || errors.Is(err, api.ErrDamaged) || !strings.Contains(err.Error(), "upgrade") {
			t.Errorf("a newer %s gave %v", file, err)
		}
		if !maps.Equal(before, contents(t, dir)) {
			t.Errorf("a store with a newer %s was changed", file)
		}
	}
}

func TestReadersShareTheStoreAndChangeNothing(t *testing.T) {
	ctx, dir := t.Context(), closedStore(t)
	before := contents(t, dir)
	options := engine.Options{ReadOnly: true, Waiting: func() { t.Error("a reader had to wait") }}
	first, second := storetest.Open(t, dir, options), storetest.Open(t, dir, options)
	book := storetest.Book(t, second, "orders", api.Settings{})
	if events := storetest.Collect(t, book.Events(ctx, api.Query{})); len(events) != 2 {
		t.Errorf("a reader sees %v", events)
	}
	for i, err := range []error{
		errorOf(book.Append(ctx, api.Event{Type: "a"})), book.Alter(ctx, api.Settings{Zone: "Europe/Rome"}), book.Compact(ctx),
		errorOf(book.SetProcess(ctx, "{name: q, stages: [{name: s}]}")), errorOf(first.Create(ctx, "other", api.Settings{})), first.Drop(ctx, "orders"),
		errorOf(first.Import(ctx, "orders", strings.NewReader(`{"type":"a"}`), api.ImportOptions{})),
	} {
		if !errors.Is(err, api.ErrReadOnly) {
			t.Errorf("write %d gave %v", i, err)
		}
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	if _, err := local.Open(waiting, dir, engine.Options{Waiting: cancel}); !errors.Is(err, context.Canceled) {
		t.Errorf("a writer among readers got %v", err)
	}
	if succeed(t, first.Close(), second.Close()); !maps.Equal(before, contents(t, dir)) {
		t.Error("a reader changed the store")
	}
}

func TestAMistypedPathCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "missing")} {
		if _, err := local.Open(t.Context(), path, engine.Options{}); !errors.Is(err, api.ErrNotFound) || len(contents(t, dir)) != 1 {
			t.Errorf("%s gave %v, and left %v", path, err, contents(t, dir))
		}
	}
}

// A directory that happens to have a books/ of its own must lose nothing to the tidying of a new store.
func TestAForeignDirectoryIsLeftAlone(t *testing.T) {
	for _, name := range []string{"novel", "Draft.tmp"} {
		dir := t.TempDir()
		theirs := filepath.Join(dir, "books", name)
		succeed(t, os.MkdirAll(theirs, 0o700))
		store, err := local.Open(t.Context(), dir, engine.Options{Create: true})
		if err == nil {
			t.Errorf("a store was made over books/%s", name)
			succeed(t, store.Close())
		}
		succeed(t, errorOf(os.Stat(theirs)))
	}
}

func TestBooksAndBrands(t *testing.T) {
	ctx, dir := t.Context(), closedStore(t)
	store := storetest.Open(t, dir, engine.Options{})
	for _, c := range []struct {
		name     string
		settings api.Settings
		want     error
	}{
		{"orders", api.Settings{}, api.ErrExists},
		{"other", api.Settings{Brand: "ORD"}, api.ErrExists},
		{"other", api.Settings{Brand: "ord"}, api.ErrInvalid},
		{"other", api.Settings{Zone: "Mars/Olympus"}, api.ErrInvalid},
		{"../up", api.Settings{}, api.ErrInvalid},
		{"a/b", api.Settings{}, api.ErrInvalid},
		{"Orders", api.Settings{}, api.ErrInvalid},
		{"", api.Settings{}, api.ErrInvalid},
		{"ordeals", api.Settings{}, nil},
		{"7", api.Settings{}, nil},
	} {
		if _, err := store.Create(ctx, c.name, c.settings); !errors.Is(err, c.want) {
			t.Errorf("%q with %+v gave %v, want %v", c.name, c.settings, err, c.want)
		}
	}
	books, err := store.Books(ctx)
	if err != nil || len(books) != 3 || books[0].Brand+books[1].Brand+books[2].Brand != "XXXOREORD" {
		t.Errorf("the books are %+v, %v", books, err)
	}
	if err := storetest.Book(t, store, "orders", api.Settings{}).Alter(ctx, api.Settings{Brand: "NEW"}); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("changing a brand gave %v", err)
	}
}

func TestADroppedBookStaysApartFromItsSuccessor(t *testing.T) {
	ctx := t.Context()
	store := storetest.Open(t, closedStore(t), engine.Options{})
	old := storetest.Book(t, store, "orders", api.Settings{})
	succeed(t, store.Drop(ctx, "orders"))
	book := storetest.Book(t, store, "orders", api.Settings{})
	for _, err := range []error{errorOf(old.Append(ctx, api.Event{Type: "a"})), errorOf(old.Count(ctx, api.Query{})), old.Compact(ctx)} {
		if !errors.Is(err, api.ErrNotFound) {
			t.Errorf("the dropped book gave %v", err)
		}
	}
	if results, err := book.Append(ctx, api.Event{Type: "a", Key: "k"}); err != nil || results[0].Verdict != api.Applied {
		t.Errorf("the old key gave %v, %v", results, err)
	}
}

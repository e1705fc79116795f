package backup_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daybook/daybook"
	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/backup"
	"github.com/daybook/daybook/internal/bucket"
	"github.com/daybook/daybook/internal/bucket/buckettest"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/vfs/crashfs"
)

func newStore(t *testing.T, options engine.Options) (*local.Store, *local.Book) {
	store := storetest.Open(t, t.TempDir(), options)
	return store, storetest.Book(t, store, "orders", api.Settings{})
}

// pay appends two events that belong together.
func pay(ctx context.Context, book api.Book, n int64) error {
	_, err := book.Append(ctx,
		api.Event{Type: "paid", Key: fmt.Sprint("in-", n), Moves: []api.Move{{From: "world/card", To: "escrow", Asset: "EUR", Amount: 5}}},
		api.Event{Type: "settled", Key: fmt.Sprint("out-", n), Moves: []api.Move{{From: "escrow", To: "shop", Asset: "EUR", Amount: 5}}})
	return err
}

func restored(t *testing.T, archive api.Archive, number int) *local.Store {
	dir := t.TempDir()
	must.Get(daybook.Restore(t.Context(), archive, number, dir))
	return storetest.Open(t, dir, engine.Options{})
}

func TestWhileAServerTakesWrites(t *testing.T) {
	for name, open := range map[string]func(t *testing.T) api.Archive{
		"directory": func(t *testing.T) api.Archive { return daybook.Directory(t.TempDir()) },
		"s3": func(t *testing.T) api.Archive {
			return must.Get(bucket.Open(t.Context(), buckettest.Start(t).URL("shop")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			archive := open(t)
			store, book := newStore(t, engine.Options{BlockRows: 50})
			remote := servertest.Start(t, store, server.Options{}).Client
			var paid atomic.Int64
			var writer sync.WaitGroup
			writer.Go(func() {
				for ; paid.Load() < 200; paid.Add(1) {
					must.Do(pay(t.Context(), book, paid.Load()))
					time.Sleep(time.Millisecond)
				}
			})
			var least []int64
			for i := range 4 {
				if i == 3 {
					writer.Wait()
				}
				least = append(least, 2*paid.Load())
				must.Get(daybook.Backup(t.Context(), remote, archive, api.BackupOptions{}))
			}
			all := storetest.Collect(t, book.Events(t.Context(), api.Query{}))
			for i, want := range least {
				copied := must.Get(restored(t, archive, i+1).Open("orders"))
				events := append([]api.Event{}, storetest.Collect(t, copied.Events(t.Context(), api.Query{}))...)
				if n := len(events); int64(n) < want || n%2 != 0 || string(must.Get(json.Marshal(events))) != string(must.Get(json.Marshal(all[:n]))) {
					t.Errorf("backup %d has %d events, want the first %d or more, in whole calls", i+1, n, want)
				}
			}
			must.Do(book.Compact(t.Context()))
			must.Get(daybook.Backup(t.Context(), remote, archive, api.BackupOptions{}))
			if again := must.Get(daybook.Backup(t.Context(), store, archive, api.BackupOptions{})); again.Sent != 0 || again.Number != 6 {
				t.Errorf("with nothing new, a backup did %+v", again)
			}
		})
	}
}

func TestDamageIsRefusedAndThenRepaired(t *testing.T) {
	for name, harm := range map[string]func(path string, data []byte) error{
		"torn":    func(path string, data []byte) error { return os.WriteFile(path, data[:len(data)/2], 0o600) },
		"flipped": func(path string, data []byte) error { data[9] ^= 1; return os.WriteFile(path, data, 0o600) },
		"missing": func(path string, _ []byte) error { return os.Remove(path) },
	} {
		t.Run(name, func(t *testing.T) {
			store, book := newStore(t, engine.Options{})
			must.Do(pay(t.Context(), book, 1))
			path, dir := filepath.Join(t.TempDir(), "backups"), t.TempDir()
			archive := daybook.Directory(path)
			must.Get(daybook.Backup(t.Context(), store, archive, api.BackupOptions{}))
			files := must.Get(filepath.Glob(filepath.Join(path, "*"))) // the block, and then the catalog
			if a, b := must.Get(os.Stat(path)).Mode().Perm(), must.Get(os.Stat(files[0])).Mode().Perm(); a != 0o700 || b != 0o600 {
				t.Errorf("the modes are %o and %o", a, b)
			}
			must.Do(harm(files[0], must.Get(os.ReadFile(files[0]))))
			if _, err := daybook.Restore(t.Context(), archive, 0, dir); !errors.Is(err, api.ErrDamaged) {
				t.Fatalf("the restore gave %v", err)
			}
			if _, err := daybook.Open(t.Context(), dir, daybook.Options{Create: true}); err == nil || !strings.Contains(err.Error(), "did not finish") {
				t.Fatalf("half a store opens with %v", err)
			}
			if done := must.Get(daybook.Backup(t.Context(), store, archive, api.BackupOptions{})); done.Sent != 1 {
				t.Fatalf("the next backup did %+v", done)
			}
			must.Get(daybook.Restore(t.Context(), archive, 1, dir))
			must.Do(harm(files[1], must.Get(os.ReadFile(files[1]))))
			if _, err := daybook.Restore(t.Context(), archive, 1, t.TempDir()); err == nil {
				t.Error("a bad catalog was restored")
			}
		})
	}
}

func TestARestoreThatIsCutShortIsNoStore(t *testing.T) {
	store, book := newStore(t, engine.Options{BlockRows: 2})
	must.Do(errors.Join(pay(t.Context(), book, 1), pay(t.Context(), book, 2)))
	archive := daybook.Directory(t.TempDir())
	must.Get(daybook.Backup(t.Context(), store, archive, api.BackupOptions{}))
	for calls, finished := 1, false; !finished; calls++ {
		disk := crashfs.New(uint64(calls))
		disk.CrashAt(calls)
		_, err := backup.Restore(t.Context(), archive, 0, "new", engine.Options{FS: disk})
		options := engine.Options{FS: disk.PowerCut()}
		copied, openErr := local.Open(t.Context(), "new", options)
		if finished = err == nil; openErr != nil && !finished {
			must.Get(backup.Restore(t.Context(), archive, 0, "new", options))
			copied, openErr = local.Open(t.Context(), "new", options)
		}
		if v := must.Get(must.Get(must.Get(copied, openErr).Open("orders")).Verify(t.Context())); v.Events != 4 || len(v.Damaged) > 0 {
			t.Fatalf("after a crash at call %d: %+v", calls, v)
		}
		must.Do(copied.Close())
	}
}

func TestARestoredStoreGoesOnAnnouncingButHoldsItsHooks(t *testing.T) {
	ctx, now := t.Context(), time.Now().Add(-2*time.Hour)
	store, book := newStore(t, engine.Options{Inline: true, Now: func() time.Time { return now }})
	must.Get(book.SetProcess(ctx, `{name: p, stages: [{name: open}, {name: late, when: 'elapsed(opened(), 1h)'}]}`))
	must.Get(store.AddHook(ctx, api.HookSettings{Book: "orders", URL: "http://127.0.0.1/in", Stages: true}))
	must.Get(book.Append(ctx, api.Event{Subject: "s", Type: "t"}))
	changes := func(b *local.Book) (stages []string, cursor string) {
		for _, u := range storetest.Collect(t, b.Watch(ctx, api.WatchQuery{Stages: true, After: api.FromStart, Once: true})) {
			if cursor = u.Cursor; u.Change != nil {
				stages = append(stages, u.Change.Stage)
			}
		}
		return stages, cursor
	}
	_, cursor := changes(book)
	archive := daybook.Directory(t.TempDir())
	must.Get(daybook.Backup(ctx, store, archive, api.BackupOptions{}))

	copied := restored(t, archive, 0)
	book = must.Get(copied.Open("orders"))
	if stages, _ := changes(book); fmt.Sprint(stages) != "[open late]" {
		t.Errorf("the changes are %v", stages)
	}
	for _, err := range book.Watch(ctx, api.WatchQuery{Stages: true, After: cursor, Once: true}) {
		if !errors.Is(err, api.ErrInvalid) {
			t.Errorf("a cursor from before the restore gave %v", err)
		}
	}
	hook := &must.Get(copied.StoredHooks(ctx))[0]
	if _, err := copied.HookStream(ctx, hook); err == nil || store.Holds(hook) {
		t.Error("the hook is not held in the restored store alone")
	}
	must.Do(book.Promote(ctx))
	must.Get(copied.HookStream(ctx, hook))
}

package server_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daybook/daybook"
	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/carrier"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/wal"
)

func succeeds[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestKeepingNeedsAnAdmin(t *testing.T) {
	ctx := t.Context()
	store := storetest.Open(t, t.TempDir(), engine.Options{})
	succeeds(storetest.Book(t, store, "orders", api.Settings{}).Append(ctx, api.Event{Subject: "s", Type: "t"}))
	running := servertest.Start(t, store, server.Options{})
	admin := running.As(t, succeeds(running.Client.CreateToken(ctx, api.Grant{Right: api.Admin})).Secret)
	clone := succeeds(daybook.Clone(ctx, admin, t.TempDir()))
	for _, grant := range []api.Grant{{Right: api.Read}, {Right: api.Write}, {Right: api.Admin, Books: []string{"orders"}}, {Right: api.Admin, Actor: "ana"}} {
		limited := running.As(t, succeeds(admin.CreateToken(ctx, grant)).Secret)
		_, syncErr := daybook.Sync(ctx, clone, limited, api.SyncOptions{})
		_, cloneErr := daybook.Clone(ctx, limited, t.TempDir())
		_, backupErr := daybook.Backup(ctx, limited, daybook.Directory(t.TempDir()), api.BackupOptions{})
		book := succeeds(limited.Book(ctx, "orders"))
		_, eraseErr := book.Erase(ctx, "s")
		for i, err := range []error{syncErr, cloneErr, backupErr, eraseErr, book.Promote(ctx)} {
			if allowed := i >= 3 && grant.Right == api.Admin; allowed && err != nil || !allowed && !errors.Is(err, client.ErrForbidden) {
				t.Errorf("call %d with %+v gave %v", i, grant, err)
			}
		}
	}
	succeeds(succeeds(clone.Book(ctx, "orders")).Append(ctx, api.Event{Type: "t"}))
	other := servertest.Start(t, clone.(*local.Store), server.Options{})
	if r := succeeds(daybook.Sync(ctx, other.Client, admin, api.SyncOptions{})); len(r) != 1 || r[0].Sent != 1 || r[0].Erasures != 1 {
		t.Errorf("two servers synced with %+v", r)
	}
	if other.Guarded() {
		t.Error("the clone has tokens")
	}
	other.Stop()
	if err := clone.Close(); err != nil {
		t.Error(err)
	}
	if _, err := carrier.SendOf(admin)(ctx, "receive", []byte("[")); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("a malformed message gave %v", err)
	}
}

const (
	secretHex    = "5ec2e7a1b2c3d4e5f60718293a4b5c6d"
	secretNumber = 7_391_846_205_718_364
)

// traces lists the files under dir that hold a secret in any stored form, or a block that gives one back.
func traces(t *testing.T, dir string) (found []string) {
	forms := [][]byte{
		[]byte("SECRET"), []byte(secretHex), succeeds(hex.DecodeString(secretHex)), fmt.Append(nil, secretNumber),
		binary.AppendVarint(nil, secretNumber), binary.LittleEndian.AppendUint64(nil, secretNumber),
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data := succeeds(os.ReadFile(path))
		if entry.Name() == part.DataFile {
			b := succeeds(block.Open(succeeds(pages.Open(path, bytes.Clone(data)))))
			var reader block.Reader
			var f row.Fields
			for i := range b.Rows {
				reader.Fields(b, i, &f)
				data = f.Data.AppendJSON(f.Append(data))
			}
		}
		for _, form := range forms {
			if bytes.Contains(data, form) {
				found = append(found, path)
				break
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestAnErasureLeavesNoTrace(t *testing.T) {
	ctx, dir, cloneDir := t.Context(), t.TempDir(), t.TempDir()
	store := storetest.Open(t, dir, engine.Options{BlockRows: 8, Inline: true})
	held := storetest.Book(t, store, "orders", api.Settings{})
	remote := servertest.Start(t, store, server.Options{}).Client
	book := succeeds(remote.Book(ctx, "orders"))
	succeeds(book.SetProcess(ctx, `{name: p, stages: [{name: known, when: has(street)}], require: [count() < 1000]}`))
	event := func(subject, word string, n int) api.Event {
		data := fmt.Sprintf(`{"street":"%s Street","%s key":[{"deep":"%s"}]}`, word, word, word)
		if word == "SECRET" {
			data = fmt.Sprintf(`%s,"card":%q,"number":%d}`, data[:len(data)-1], secretHex, secretNumber)
		}
		return api.Event{Subject: subject, Type: "t", Actor: word, Key: fmt.Sprint(subject, n), Data: []byte(data)}
	}
	for n := range 21 { // some in blocks, and some only in the log
		succeeds(book.Append(ctx, event("ana", "SECRET", n), event("raj", "PUBLIC", n)))
		storetest.Collect(t, book.Watch(ctx, api.WatchQuery{Stages: true, Once: true}))
	}
	succeeds(book.Board(ctx, api.Clocks{}))
	clone := succeeds(daybook.Clone(ctx, remote, cloneDir))
	defer func() { _ = clone.Close() }()
	succeeds(succeeds(clone.Book(ctx, "orders")).Append(ctx, event("ana", "SECRET", 50)))
	for _, root := range []string{dir, cloneDir} {
		succeeds(0, os.WriteFile(filepath.Join(root, "books/orders/wal/0"+wal.TornSuffix), []byte("SECRET"), 0o600))
	}
	reader := succeeds(held.Engine.Snapshot())
	defer reader.Release()
	succeeds(0, book.Compact(ctx))
	succeeds(book.Append(ctx, event("ana", "SECRET", 21)))
	if before := strings.Join(traces(t, dir), " "); !strings.Contains(before, ".log") || !strings.Contains(before, part.DataFile) {
		t.Fatalf("the search finds only %s", before)
	}

	if events := succeeds(book.Erase(ctx, "ana")); events != 22 {
		t.Errorf("%d events were erased", events)
	}
	succeeds(book.Append(ctx, event("ana", "SECRET", 22)))
	succeeds(daybook.Sync(ctx, clone, remote, api.SyncOptions{}))
	if left := append(traces(t, dir), traces(t, cloneDir)...); len(left) > 0 {
		t.Errorf("the secret is still in %v", left)
	}
	if board := succeeds(book.Board(ctx, api.Clocks{})); board.Stages[0].Reached != 1 {
		t.Errorf("the board is %+v", board)
	}
	if count := succeeds(book.Count(ctx, api.Query{Where: `actor == "PUBLIC" and street == "PUBLIC Street"`})); count.Count != 21 {
		t.Errorf("the other subject has %d whole events", count.Count)
	}
}

// What the server keeps of a keyed request must not depend on what an erasure takes.
func TestARequestRecordCannotConfirmAGuess(t *testing.T) {
	const key, post = "Idempotency-Key: k", "POST " + eventsPath
	const first, guess = `[{"subject":"s","type":"a","data":{"pin":1}},{"type":"b"}]`, `[{"subject":"s","type":"a","data":{"pin":2}},{"type":"b"}]`
	s := newSite(t, server.Options{})
	s.do(post, first, key).is(200, "applied")
	s.do(post, guess, key).is(422, "key_reused")
	s.do(post, first, key).is(200, "replayed")
	s.do("POST "+ordersPath+"/erase", `{"subject":"s"}`).is(200)
	s.do(post, first, key).is(200, "replayed")
	s.do(post, guess, key).is(200, "replayed")
	s.holds(2)
}

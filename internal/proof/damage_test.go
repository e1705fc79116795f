package proof

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/vfs/crashfs"
)

// readTree returns the files under a directory, by name.
func readTree(disk vfs.FS, dir string) map[string][]byte {
	files := map[string][]byte{}
	for _, name := range must.Get(disk.List(dir)) {
		name = path.Join(dir, name)
		if data, err := disk.ReadFile(name); err == nil {
			files[name] = data
		} else {
			maps.Copy(files, readTree(disk, name))
		}
	}
	return files
}

func diskOf(t *testing.T, files map[string][]byte) vfs.FS {
	disk := crashfs.New(1)
	for name, data := range files {
		must.Pass(t, disk.MkdirAll(path.Dir(name)))
		if data != nil {
			must.Pass(t, vfs.WriteSynced(disk, name, data))
		}
	}
	return disk
}

func payment(i int) api.Event {
	return api.Event{
		Subject: fmt.Sprint("ord-", i%40), Type: []string{"placed", "paid", "shipped"}[i%3], Key: fmt.Sprint("pay-", i),
		Data:  fmt.Appendf(nil, `{"amount":%d,"note":"%x"}`, i, uint64(i)*0x9e3779b97f4a7c15),
		Moves: []api.Move{{From: "world/card", To: fmt.Sprint("escrow/ord-", i%40), Asset: "EUR", Amount: int64(i + 1)}},
	}
}

func fixedClock() time.Time { return time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC) }

// soundStore returns the files of a closed store that has two blocks, a log and a stage index.
func soundStore(t *testing.T) map[string][]byte {
	n := startNode(t, node{options: engine.Options{BlockRows: 300, Inline: true, Now: fixedClock}})
	must.Get(n.SetProcess(t.Context(), `{name: orders, stages: [{name: large, when: amount > 590}]}`))
	for i := range 620 {
		must.Get(n.Append(t.Context(), payment(i)))
	}
	must.Get(n.Board(t.Context(), api.Clocks{}))
	must.Pass(t, n.store.Close())
	return readTree(n.options.FS, storeDir)
}

// questions between them read every kind of file.
var questions = map[string]func(*testing.T, *local.Book) (any, error){
	"events": func(t *testing.T, b *local.Book) (any, error) {
		return lists.Collect(b.Events(t.Context(), api.Query{}))
	},
	"subject": func(t *testing.T, b *local.Book) (any, error) {
		return lists.Collect(b.Events(t.Context(), api.Query{Subject: "ord-7"}))
	},
	"range": func(t *testing.T, b *local.Book) (any, error) {
		return lists.Collect(b.Events(t.Context(), api.Query{Where: "amount >= 295 and amount < 305"}))
	},
	"equality": func(t *testing.T, b *local.Book) (any, error) {
		return lists.Collect(b.Events(t.Context(), api.Query{Where: `note == "9e3779b97f4a7c15"`}))
	},
	"stats": func(t *testing.T, b *local.Book) (any, error) {
		return b.Stats(t.Context(), api.StatsQuery{Select: "sum(amount)", By: "type"})
	},
	"balances": func(t *testing.T, b *local.Book) (any, error) { return b.Balances(t.Context(), "", api.Clocks{}) },
	"board":    func(t *testing.T, b *local.Book) (any, error) { return b.Board(t.Context(), api.Clocks{}) },
	"retries": func(t *testing.T, b *local.Book) (any, error) {
		return b.Append(t.Context(), payment(0), payment(150), payment(299), payment(450), payment(619))
	},
	"refusals": func(t *testing.T, b *local.Book) (any, error) {
		overdraft := api.Move{From: "escrow/ord-3", To: "world/card", Asset: "EUR", Amount: 1 << 40}
		return b.AppendEach(t.Context(),
			api.Event{Subject: "ord-3", Type: "refunded", Key: "refund", Moves: []api.Move{overdraft}},
			api.Event{Subject: "ord-4", Type: "noted", Expect: new(int64(0))},
			api.Event{Subject: "ord-5", Type: "noted", If: "sum(amount) < 0"})
	},
}

// withBook opens the store on a disk for the length of a function.
func withBook(t *testing.T, disk vfs.FS, use func(*local.Book)) error {
	store, err := local.Open(t.Context(), storeDir, engine.Options{FS: disk, Inline: true, Now: fixedClock})
	if err != nil {
		return err
	}
	book, err := store.Open(bookName)
	if err == nil {
		use(book)
	}
	return errors.Join(err, store.Close())
}

// harms returns what may become of a file's bytes. Nil is a deletion.
func harms(rng *rand.Rand, data []byte) map[string][]byte {
	used := len(bytes.TrimRight(data, "\x00")) // a log has zeros ahead of its records
	all := map[string][]byte{"deleted": nil, "emptied": {}, "cut by a byte": data[:used-1], "cut short": data[:rng.IntN(used)]}
	for _, at := range []int{0, used - 1, rng.IntN(used), rng.IntN(used)} {
		flipped := slices.Clone(data)
		flipped[at] ^= 1 << rng.IntN(8)
		all[fmt.Sprint("flipped at ", at)] = flipped
	}
	return all
}

func TestDamageGivesAnErrorOrARepairAndNeverOtherRows(t *testing.T) {
	sound, want := soundStore(t), map[string][]byte{}
	must.Pass(t, withBook(t, diskOf(t, sound), func(b *local.Book) {
		for name, ask := range questions {
			want[name] = reference.JSON(must.Get(ask(t, b)))
		}
	}))
	rng, kinds := rand.New(rand.NewPCG(*firstSeed, 0)), map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(sound)) {
		if kind := strings.TrimLeft(path.Base(name), "0123456789abcdef"); len(sound[name]) > 0 && (kinds[kind] == "" || rng.IntN(2) == 0) {
			kinds[kind] = name
		}
	}
	if len(kinds) < 11 {
		t.Fatalf("the store lacks some kind of file: %v", kinds)
	}
	cases := 0
	for _, name := range slices.Sorted(maps.Values(kinds)) {
		all := harms(rng, sound[name])
		for _, harm := range slices.Sorted(maps.Keys(all)) {
			if cases++; cases%(5/scaled(5)) > 0 {
				continue
			}
			t.Run(path.Base(name)+" "+harm, func(t *testing.T) {
				files := maps.Clone(sound)
				files[name] = all[harm]
				checkAnswers(t, diskOf(t, files), name, want)
				checkVerify(t, diskOf(t, files), name, sound[name])
			})
		}
	}
}

func isDerived(name string) bool { return path.Ext(name) == ".idx" }

func checkAnswers(t *testing.T, disk vfs.FS, harmed string, want map[string][]byte) {
	excused := func(err error) bool { return errors.Is(err, api.ErrDamaged) && !isDerived(harmed) }
	err := withBook(t, disk, func(b *local.Book) {
		for name, ask := range questions {
			if got, err := ask(t, b); !excused(err) && (err != nil || !reference.SameJSON(reference.JSON(got), want[name])) {
				t.Errorf("%s: got %.300s, %v; want %.300s", name, reference.JSON(got), err, want[name])
			}
		}
	})
	if err != nil && !excused(err) {
		t.Error(err)
	}
}

func checkVerify(t *testing.T, disk vfs.FS, harmed string, sound []byte) {
	names := func(text string) bool { return strings.Contains(strings.ReplaceAll(text, `\`, "/"), harmed) }
	_, err := disk.Size(harmed)
	optional := errors.Is(err, fs.ErrNotExist) && path.Base(harmed) == "stages.idx" // a read makes it when it is wanted
	var first, second api.Verification
	err = withBook(t, disk, func(b *local.Book) { first, second = must.Get(b.Verify(t.Context())), must.Get(b.Verify(t.Context())) })
	switch {
	case optional && err == nil && len(first.Damaged) == 0:
	case isDerived(harmed):
		mended, _ := disk.ReadFile(harmed)
		if err != nil || !slices.ContainsFunc(first.Rebuilt, names) || len(first.Damaged)+len(second.Rebuilt) > 0 || !bytes.Equal(mended, sound) {
			t.Errorf("Verify did not rebuild the file: %+v, then %+v; %v", first, second, err)
		}
	case err != nil && !names(err.Error()), err == nil && !slices.ContainsFunc(first.Damaged, names):
		t.Errorf("the file is not named: %+v, %v", first, err)
	}
}

func TestAMissingDirectoryIsDamage(t *testing.T) {
	sound := soundStore(t)
	for name := range sound {
		if dir := path.Dir(name); path.Base(name) == "synced" || path.Base(name) == "data" {
			for _, dir := range []string{dir, path.Join(storeDir, "books", bookName, "blocks")} {
				disk := diskOf(t, sound)
				must.Pass(t, disk.RemoveAll(dir))
				if err := withBook(t, disk, func(*local.Book) {}); !errors.Is(err, api.ErrDamaged) {
					t.Errorf("without %s: %v", dir, err)
				}
			}
		}
	}
}

// A server may have checked a file long before the disk spoils it.
func TestVerifyReadsTheDiskAgain(t *testing.T) {
	sound := soundStore(t)
	for name, data := range sound {
		if isDerived(name) || len(data) == 0 {
			continue
		}
		for _, deleted := range []bool{false, true} {
			disk := diskOf(t, sound)
			_ = withBook(t, disk, func(b *local.Book) { // closing may fail too
				must.Get(questions["events"](t, b))
				must.Pass(t, vfs.WriteSynced(disk, name, []byte{^data[0]}, data[1:]))
				if deleted {
					must.Pass(t, disk.Remove(name))
				}
				if v, err := b.Verify(t.Context()); err != nil || len(v.Damaged) == 0 {
					t.Errorf("%s, deleted %v: Verify gave %+v, %v", name, deleted, v, err)
				}
			})
		}
	}
}

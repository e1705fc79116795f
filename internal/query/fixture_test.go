package query_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/head"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/query"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/vfs"
)

// A fixture is a real book, and its events as the reference takes them.
type fixture struct {
	*local.Book
	store   *local.Store
	dir     string
	options engine.Options
	zone    *time.Location
	events  []reference.Event
}

func newFixture(t *testing.T, zone *time.Location, blockRows int, events []reference.Event) *fixture {
	t.Helper()
	f := &fixture{dir: t.TempDir(), options: engine.Options{BlockRows: blockRows, Inline: true}, zone: zone, events: slices.Clone(events)}
	f.open(t)
	for batch := range slices.Chunk(f.events, max(1, min(blockRows/2, 1500))) {
		results, err := f.AppendJSON(t.Context(), reference.JSONLines(batch), api.AppendOptions{})
		must.Pass(t, err)
		for i, result := range results {
			if batch[i].ID, batch[i].Subject = result.ID.String(), result.Subject; batch[i].At.IsZero() {
				batch[i].At = result.ID.Time()
			}
		}
	}
	return f
}

// bookOf holds an event for each of some data objects, with the subjects "0", "1" and so on.
func bookOf(t *testing.T, data ...string) *fixture {
	t.Helper()
	events := make([]reference.Event, len(data))
	for i := range data {
		events[i] = reference.Event{Subject: strconv.Itoa(i), Type: "noted", At: time.Date(2026, 3, 1+i, 0, 0, 0, 0, time.UTC)}
		must.Pass(t, json.Unmarshal([]byte(data[i]), &events[i].Data))
	}
	return newFixture(t, time.UTC, 1000, events)
}

func (f *fixture) open(t *testing.T) {
	f.store = storetest.Open(t, f.dir, f.options)
	f.Book = storetest.Book(t, f.store, "things", api.Settings{Zone: f.zone.String()})
}

// inEveryState checks the book as it is, then sealed, then without sidecars, then with damaged ones.
func (f *fixture) inEveryState(t *testing.T, check func(t *testing.T)) {
	t.Run("as written", check)
	must.Pass(t, f.Compact(t.Context()))
	t.Run("sealed", check)
	f.alterSidecars(t, os.Remove)
	t.Run("sidecars deleted", check)
	_, err := f.Verify(t.Context())
	must.Pass(t, err)
	f.alterSidecars(t, func(name string) error {
		data, err := os.ReadFile(name)
		must.Pass(t, err)
		for i := len(data) / 3; i < len(data)-24; i += 7 {
			data[i] ^= 0x55
		}
		return os.WriteFile(name, data, 0o600)
	})
	t.Run("sidecars damaged", check)
}

func (f *fixture) alterSidecars(t *testing.T, alter func(name string) error) {
	must.Pass(t, f.store.Close())
	names := f.files(t, "*.idx")
	for _, name := range names {
		must.Pass(t, alter(name))
	}
	f.open(t)
}

// files lists the files of the book's blocks that match a pattern.
func (f *fixture) files(t *testing.T, pattern string) (names []string) {
	must.Pass(t, filepath.WalkDir(f.dir, func(name string, _ os.DirEntry, err error) error {
		if ok, _ := filepath.Match(pattern, filepath.Base(name)); ok && filepath.Base(filepath.Dir(filepath.Dir(name))) == "blocks" {
			names = append(names, name)
		}
		return err
	}))
	if len(names) == 0 {
		t.Fatalf("no block has a file like %s", pattern)
	}
	return names
}

func (f *fixture) snapshot(t *testing.T) *snapshot.Snapshot {
	s, err := f.Engine.Snapshot()
	must.Pass(t, err)
	t.Cleanup(s.Release)
	return s
}

// shuffled lays the events out as if replicas had brought them: in three blocks
// and a head whose ids all overlap. It also returns their ids in order of arrival.
func (f *fixture) shuffled(t *testing.T, r *rand.Rand) (*snapshot.Snapshot, []string) {
	original := f.snapshot(t)
	var rows []row.Row
	var reader snapshot.Reader
	for _, p := range original.Parts() {
		b, err := p.Block()
		must.Pass(t, err)
		for i := range b.Rows {
			rows = append(rows, reader.Row(snapshot.Ref{Block: b, Row: i}))
		}
	}
	order := r.Perm(len(rows))
	var ids []string
	var parts []*part.Part
	var h *head.Head
	shelf := part.NewShelf(vfs.OS, t.TempDir())
	for chunk := range slices.Chunk(order, len(order)/4+1) {
		if h != nil {
			p, err := shelf.Seal(&h.View)
			must.Pass(t, err)
			parts = append(parts, p)
		}
		h = head.New(uint64(len(ids)))
		for _, i := range chunk {
			h.Begin(0, 1, len(rows[i]))
			h.Add(rows[i])
			ids = append(ids, f.events[i].ID)
		}
	}
	s := &snapshot.Snapshot{Brand: original.Brand, Zone: f.zone, Blocks: snapshot.NewBlocks(parts, func() {}), Heads: []head.View{h.View}}
	t.Cleanup(s.Release)
	return s, ids
}

// matching asks the reference for the ids that pass a filter.
func (f *fixture) matching(t *testing.T, where string) (ids []string) {
	t.Helper()
	places, err := reference.Select(where, f.events, f.zone)
	must.Pass(t, err)
	for _, i := range places {
		ids = append(ids, f.events[i].ID)
	}
	return ids
}

func listIDs(t *testing.T, s *snapshot.Snapshot, q api.Query) (ids []string) {
	t.Helper()
	for _, e := range storetest.Collect(t, query.Events(t.Context(), s, q, 0)) {
		ids = append(ids, e.ID.String())
	}
	return ids
}

func sameList(t *testing.T, what any, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("%+v: got %d items and want %d; from item %d got %q, want %q",
				what, len(got), len(want), i, got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
		}
	}
}

// regularEvents fill whole runs with the kinds of column that awkward data seldom makes.
func regularEvents(g *reference.Gen, n int) []reference.Event {
	events := make([]reference.Event, n)
	number := func(format string, v any) json.Number { return json.Number(fmt.Sprintf(format, v)) }
	for i := range events {
		data := reference.Object{
			"seq":   number("%d", i),
			"price": number("%.2f", math.Exp(2+g.NormFloat64())),
			"float": number("%v", g.NormFloat64()*math.Pow10(g.IntN(6)-3)),
			"token": fmt.Sprintf("t%d", g.IntN(40*n)),
			"city":  fmt.Sprintf("city %d", g.IntN(700)),
			"flag":  g.IntN(3) == 0,
		}
		if g.IntN(5) == 0 {
			data["country"], data["qty"] = []string{"DE", "FR", "US"}[g.IntN(3)], number("%d", g.IntN(9)-2)
		}
		if status := 200 + 101*(i/4500)*g.IntN(2); g.IntN(4) == 0 {
			data["status"] = strconv.Itoa(status)
		} else if g.IntN(50) > 0 {
			data["status"] = number("%d", status)
		}
		if g.IntN(100) == 0 {
			data["qty"], data["rare"] = []any{number("%d", 1), number("%d", g.IntN(3))}, number("%d", g.Int64())
		}
		events[i] = reference.Event{
			Subject: fmt.Sprintf("s%d", max(0, i/4-g.IntN(30))), Type: fmt.Sprintf("type%d", g.IntN(1+g.IntN(9))),
			At:    g.Start.Add(time.Duration(i-g.IntN(200)) * 20 * time.Second),
			Actor: fmt.Sprintf("svc-%d", g.IntN(40)), Key: fmt.Sprintf("%08x-%d", g.Uint32(), i%10), Data: data,
		}
	}
	return events
}

package replica_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/replica"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/vfs/crashfs"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the convergence test")
	seeds     = flag.Uint64("seeds", 10, "how many seeds it runs")
)

const process = `
name: v%d
stages:
  - {name: placed, when: seen("placed")}
  - {name: paid, after: [placed], when: sum(amount) >= %d}
  - {name: late, when: 'elapsed(opened(), 1d) and not reached("paid")', flag: true}
`

// A node is one of three replicas, on a disk and a clock of its own.
type node struct {
	disk  *crashfs.FS
	skew  time.Duration
	store *local.Store
	book  *local.Book
	// A subscriber follows it throughout.
	cursor string
	heard  map[id.ID]bool
}

type fleet struct {
	*rand.Rand
	t     *testing.T
	ctx   context.Context
	now   time.Time
	nodes [3]*node
	// acknowledged has each applied event as it was sent, and erased each acknowledged erasure.
	acknowledged map[id.ID]api.Event
	erased       map[string]bool
	// mayBeErased has the subjects of erasures that failed too.
	mayBeErased map[string]bool
	serial      int
	total       *api.Synced
}

func TestThreeReplicasConverge(t *testing.T) {
	var total api.Synced
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f := &fleet{
				Rand: rand.New(rand.NewPCG(seed, 8)), t: t, ctx: t.Context(), now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), total: &total,
				acknowledged: map[id.ID]api.Event{}, erased: map[string]bool{}, mayBeErased: map[string]bool{},
			}
			f.launch()
			for range 120 {
				f.step()
			}
			f.converge()
		})
	}
	if *seeds >= 10 && min(total.Duplicates, total.Erasures, int64(len(total.Clashes))) == 0 {
		t.Error("no run met a duplicate, an erasure or a clash")
	}
}

func pick[T any](f *fleet, choices ...T) T { return choices[f.IntN(len(choices))] }

func (f *fleet) options(n *node) engine.Options {
	return engine.Options{
		FS: n.disk, Create: true, Inline: true, Random: f.Uint64, Now: func() time.Time { return f.now.Add(n.skew) },
		BlockRows: pick(f, 2, 5, 40), KeyProbes: pick(f, 1, 0),
	}
}

func (f *fleet) launch() {
	for i := range f.nodes {
		n := &node{disk: crashfs.New(f.Uint64()), skew: pick(f, 0, -time.Hour, 72*time.Hour), cursor: api.FromStart, heard: map[id.ID]bool{}}
		if f.nodes[i] = n; i > 0 {
			must.Do(must.Get(replica.Clone(f.ctx, must.Get(replica.Of(f.nodes[i-1].store)), "store", f.options(n))).Close())
		}
		f.open(n)
		must.Do(f.append(n))
		must.Do(f.setProcess(n))
	}
}

func (f *fleet) open(n *node) {
	n.store = must.Get(local.Open(f.ctx, "store", f.options(n)))
	n.book = must.Get(n.store.Ensure(bookName, api.Settings{}))
}

func (f *fleet) step() {
	f.now = f.now.Add(pick(f, 0, time.Millisecond, time.Hour))
	order := f.Perm(3)
	n, other := f.nodes[order[0]], f.nodes[order[1]]
	var doomed *node
	if f.IntN(5) == 0 {
		doomed = pick(f, n, other)
		doomed.disk.CrashAt(1 + f.IntN(pick(f, 10, 60, 200)))
	}
	var err error
	synced := false
	switch chance := f.IntN(40); {
	case chance < 18:
		err = f.append(n)
	case chance < 32:
		_, err = f.sync(n, other, pick(f, 1000, 2+f.IntN(24)))
		synced = err == nil
	case chance < 33:
		err = f.erase(n)
	case chance < 34:
		err = f.setProcess(n)
	case chance < 35:
		err = n.book.Alter(f.ctx, api.Settings{Zone: pick(f, "Europe/Rome", "Asia/Tokyo", "UTC")})
	case chance < 37:
		err = n.book.Compact(f.ctx)
	}
	crashed := doomed != nil && doomed.disk.Crashed()
	if err != nil && (errors.Is(err, api.ErrInvalid) || errors.Is(err, api.ErrDamaged) || !crashed && !errors.Is(err, errCut)) {
		f.t.Fatal(err)
	}
	if doomed != nil {
		doomed.disk = pick(f, doomed.disk.Kill, doomed.disk.PowerCut)()
		f.open(doomed)
	}
	if synced {
		f.agree(n, other)
	}
	if f.IntN(3) == 0 {
		f.read(n)
	}
}

// append draws keys from a few, so that replicas often write the same event, or another under its key.
func (f *fleet) append(n *node) error {
	events := make([]api.Event, 1+f.IntN(4))
	for i := range events {
		e, kind := &events[i], f.IntN(40)
		e.Subject, e.Type, e.Actor = fmt.Sprint("ord-", kind%9), [...]string{"placed", "paid"}[kind%2], "clerk"
		e.Data = json.RawMessage(fmt.Sprintf(`{"amount":%d}`, kind+pick(f, 0, 0, 0, 1)))
		if kind%3 == 0 {
			e.At = time.Date(2026, 3, 1+kind, 0, 0, 0, 0, time.UTC) // most are postdated
		}
		switch f.serial++; f.IntN(6) {
		case 0:
		case 1:
			e.Key = fmt.Sprint("move-", f.serial)
			e.Moves = []api.Move{{From: pick(f, "world/card", "escrow"), To: pick(f, "escrow", "shop"), Asset: "EUR", Amount: 1 + f.Int64N(9)}}
		default:
			e.Key = fmt.Sprint("key-", kind)
		}
	}
	results, err := n.book.AppendEach(f.ctx, events...)
	for i, r := range results {
		if r.Verdict == api.Applied {
			if f.acknowledged[r.ID] = events[i]; len(events[i].Moves) > 0 && n != f.nodes[0] {
				f.t.Fatal("a replica took moves")
			}
		}
	}
	return err
}

func (f *fleet) setProcess(n *node) error {
	_, err := n.book.SetProcess(f.ctx, fmt.Sprintf(process, f.Uint32(), f.IntN(100)))
	return err
}

func (f *fleet) erase(n *node) error {
	subject := fmt.Sprint("ord-", f.IntN(5))
	_, err := n.book.Erase(f.ctx, subject)
	if errors.Is(err, api.ErrNotFound) {
		return nil
	}
	f.mayBeErased[subject], f.erased[subject] = true, f.erased[subject] || err == nil
	return err
}

func (f *fleet) sync(n, other *node, messages int) (api.Synced, error) {
	there := must.Get(replica.Of(newLine(other.store, messages)))
	reports, err := replica.Sync(f.ctx, must.Get(replica.Of(n.store)), there, api.SyncOptions{})
	if err != nil {
		return api.Synced{}, err
	}
	r := reports[0]
	f.total.Duplicates, f.total.Erasures, f.total.Clashes = f.total.Duplicates+r.Duplicates, f.total.Erasures+r.Erasures, append(f.total.Clashes, r.Clashes...)
	return r, nil
}

func (f *fleet) list(n *node, list api.List) []api.Event {
	return storetest.Collect(f.t, n.book.Events(f.ctx, api.Query{List: list}))
}

func (f *fleet) subjects(n *node, clocks api.Clocks) string {
	return text(storetest.Collect(f.t, n.book.Subjects(f.ctx, api.SubjectQuery{Clocks: clocks})))
}

func (f *fleet) state(n *node) string {
	return text(f.list(n, api.List{})) + f.subjects(n, api.Clocks{Now: f.now}) + n.book.Engine.Zone().String() +
		text(must.Get(n.book.Process(f.ctx, api.Bound{}))) + text(must.Get(n.book.Balances(f.ctx, "", api.Clocks{})))
}

func (f *fleet) agree(n, other *node) {
	if a, b := f.state(n), f.state(other); a != b {
		f.t.Fatalf("two that have synced hold\n%s\n%s", a, b)
	}
}

// read checks windows, pages, the stage index and the subscription against the plain list.
func (f *fleet) read(n *node) {
	all := f.list(n, api.List{})
	for i := 1; i < len(all); i++ {
		if all[i-1].ID.N >= all[i].ID.N {
			f.t.Fatalf("%s follows %s", all[i].ID, all[i-1].ID)
		}
	}
	if len(all) == 0 {
		return
	}
	to := f.IntN(len(all))
	from := f.IntN(to + 1)
	if got := f.list(n, api.List{FromID: api.Bound{ID: all[from].ID}, ToID: api.Bound{ID: all[to].ID}}); text(append([]api.Event{}, got...)) != text(all[from:to]) {
		f.t.Fatalf("the window [%d, %d) has %d events", from, to, len(got))
	}
	var paged []api.Event
	for list := (api.List{Newest: true, Limit: 5 + f.IntN(20)}); len(paged) < len(all); list.ToID.ID = paged[len(paged)-1].ID {
		page := f.list(n, list)
		if paged = append(paged, page...); len(page) == 0 {
			break
		}
	}
	if slices.Reverse(paged); text(paged) != text(all) {
		f.t.Fatalf("pages give %d events of %d, or others", len(paged), len(all))
	}
	if live, fresh := f.subjects(n, api.Clocks{}), f.subjects(n, api.Clocks{Now: n.store.Engine.Now()}); live != fresh {
		f.t.Fatalf("the stage index has\n%s, and a fresh fold\n%s", live, fresh)
	}
	for _, u := range storetest.Collect(f.t, n.book.Watch(f.ctx, api.WatchQuery{After: n.cursor, Once: true})) {
		if n.cursor = u.Cursor; u.Event != nil {
			if n.heard[u.Event.ID] {
				f.t.Fatalf("the subscriber got %s twice", u.Event.ID)
			}
			n.heard[u.Event.ID] = true
		}
	}
	if i := slices.IndexFunc(all, func(e api.Event) bool { return !n.heard[e.ID] }); i >= 0 {
		f.t.Fatalf("the subscriber missed %s", all[i].ID)
	}
}

func (f *fleet) converge() {
	// Three syncs along a line reach everyone. The fourth finds nothing to do.
	for i, pair := range [][2]int{{0, 1}, {1, 2}, {1, 0}, {2, 0}} {
		if r := must.Get(f.sync(f.nodes[pair[0]], f.nodes[pair[1]], 1<<20)); i == 3 && r.Sent+r.Received+r.Duplicates > 0 {
			f.t.Fatalf("the last sync did %+v", r)
		}
	}
	for _, n := range f.nodes {
		f.agree(n, f.nodes[0])
		f.read(n)
		if v := must.Get(n.book.Verify(f.ctx)); len(v.Damaged) > 0 {
			f.t.Fatal(v.Damaged)
		}
		for first, sent := range f.acknowledged {
			got := must.Get(n.store.Get(f.ctx, first))
			if f.mayBeErased[sent.Subject] && got.Data == nil {
				sent.Actor, sent.Data = "", nil
			}
			if sent.ID = got.ID; sent.At.IsZero() {
				sent.At = got.At
			}
			if text(got) != text(sent) || got.ID.N > first.N || got.ID != first && sent.Key == "" {
				f.t.Fatalf("%s resolves to %s, want %s", first, text(got), text(sent))
			}
		}
	}
	keyed := map[string]id.ID{}
	for _, e := range f.list(f.nodes[0], api.List{}) {
		if f.erased[e.Subject] && (e.Data != nil || e.Actor != "") {
			f.t.Fatalf("%s was not erased", text(e))
		}
		// An erasure makes the events of a clash alike, and they stay two.
		content := e.Key + string(e.Data)
		if first, twice := keyed[content]; twice && e.Key != "" && e.Data != nil {
			f.t.Fatalf("%s repeats %s", e.ID, first)
		}
		keyed[content] = e.ID
	}
}

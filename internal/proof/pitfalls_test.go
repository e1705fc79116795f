package proof

import (
	"fmt"
	"maps"
	"path"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/vfs/crashfs"
)

// These are faults that users of other event stores, ledgers and id generators have met.

func (n *node) want(t *testing.T, events string, verdicts ...api.Verdict) []api.Result {
	t.Helper()
	results, _ := n.AppendJSON(t.Context(), []byte(events), api.AppendOptions{})
	got := make([]api.Verdict, len(results))
	for i, r := range results {
		got[i] = r.Verdict
	}
	if fmt.Sprint(got) != fmt.Sprint(verdicts) {
		t.Fatalf("%s gave %v, want %v", events, results, verdicts)
	}
	return results
}

// cutPower ends the node's process, which need not be sound, and starts another.
func (n *node) cutPower(t *testing.T) {
	t.Helper()
	n.options.FS = n.options.FS.(*crashfs.FS).PowerCut()
	_ = n.store.Close() // it has lost its disk
	n.open(t)
}

// eachPlace runs a test with earlier events in the head, replayed from the log, and in a block.
func eachPlace(t *testing.T, test func(t *testing.T, n *node, move func())) {
	for _, place := range []string{"head", "log", "block"} {
		t.Run(place, func(t *testing.T) {
			n := startNode(t, node{})
			test(t, n, func() {
				if place == "block" {
					must.Pass(t, n.Compact(t.Context()))
				}
				if place != "head" {
					n.cutPower(t)
				}
			})
		})
	}
}

func TestIDsRiseAfterTheClockIsSetBack(t *testing.T) {
	eachPlace(t, func(t *testing.T, n *node, move func()) {
		first := n.want(t, `{"type":"a"}`, api.Applied)[0].ID
		move()
		past := time.Now().Add(-time.Hour)
		n.options.Now = func() time.Time { return past }
		n.restart(t)
		second := n.want(t, `{"type":"a"}`, api.Applied)[0].ID
		if at := must.Get(n.store.Get(t.Context(), second)).At; second.String() <= first.String() || !at.Equal(past) {
			t.Errorf("%s, at %v, follows %s", second, at, first)
		}
	})
}

func TestAKeyComparesContentAsJSONValues(t *testing.T) {
	eachPlace(t, func(t *testing.T, n *node, move func()) {
		n.want(t, `{"type":"paid","key":"k","at":"2026-01-01T12:00:00Z","data":{"amount":10,"by":{"a":[1,null],"b":{}},"big":12345678901234567890123}}`, api.Applied)
		move()
		for data, verdict := range map[string]api.Verdict{
			`{"amount":20,"by":{"a":[1,null],"b":{}},"big":12345678901234567890123}`:    api.KeyReused,
			`{"amount":"10","by":{"a":[1,null],"b":{}},"big":12345678901234567890123}`:  api.KeyReused,
			`{"amount":10,"by":{"a":[1,null],"b":{}},"big":12345678901234567890124}`:    api.KeyReused,
			`{"amount":10,"by":{"a":[1,null]},"big":12345678901234567890123}`:           api.KeyReused,
			`{"big":12345678901234567890123,"by":{"b":{},"a":[1,null]},"amount":10}`:    api.Replayed,
			`{"amount":1e1,"by":{"a":[1.0,null],"b":{}},"big":12345678901234567890123}`: api.Replayed,
		} {
			n.want(t, `{"data":`+data+`,"at":"2026-01-01T13:00:00+01:00","key":"k","type":"paid"}`, verdict)
		}
	})
}

func TestAReplayComesBeforeEveryCondition(t *testing.T) {
	eachPlace(t, func(t *testing.T, n *node, move func()) {
		n.want(t, `{"type":"funded","key":"f","moves":[{"from":"world/x","to":"a","asset":"EUR","amount":5}]}`, api.Applied)
		const event = `{"subject":"s","type":"paid","key":"k","expect":0,"if":"not seen('paid')","moves":[{"from":"a","to":"b","asset":"EUR","amount":5}]}`
		first := n.want(t, event, api.Applied)[0]
		must.Get(n.SetProcess(t.Context(), `{name: p, stages: [{name: s}], require: ['count("paid") == 0']}`))
		move()
		if again := n.want(t, event, api.Replayed)[0]; again.ID != first.ID || again.Subject != "s" {
			t.Errorf("the replay is %+v, and the first was %+v", again, first)
		}
	})
}

func TestOneKeyTwiceInOneCall(t *testing.T) {
	n := startNode(t, node{})
	if r := n.want(t, `[{"type":"a","key":"k"},{"type":"a","key":"k"}]`, api.Applied, api.Replayed); r[0].ID != r[1].ID || r[0].Subject != r[1].Subject {
		t.Errorf("the answers differ: %v", r)
	}
	n.want(t, `[{"type":"a","key":"j"},{"type":"b","key":"j"}]`, api.Aborted, api.KeyReused)
	n.want(t, `{"type":"b","key":"j"}`, api.Applied)
}

func TestAGuardForgetsTheEventsOfAnAbortedCall(t *testing.T) {
	const placed = `{"subject":"s","type":"placed"}` + "\n"
	const shipped = `{"subject":"s","type":"shipped","if":"seen('paid')"}` + "\n"
	n := startNode(t, node{})
	for range 10 { // enough for its fold to be cached
		n.want(t, placed, api.Applied)
	}
	n.want(t, `{"subject":"s","type":"paid"}`+"\n"+shipped+`{}`, api.Aborted, api.Aborted, api.Malformed)
	n.want(t, placed, api.Applied)
	n.want(t, shipped, api.Conflict)
}

func TestACrashAtAnyPointOfAnAppendLeavesOneEventAfterTheRetry(t *testing.T) {
	for calls, crashed := 1, true; crashed; calls++ {
		for seed := range uint64(8) {
			disk := crashfs.New(seed)
			n := startNode(t, node{dir: storeDir, options: engine.Options{FS: disk, Inline: true, BlockRows: 1}})
			must.Get(n.Append(t.Context(), payment(0)))
			disk.CrashAt(calls)
			first, err := n.Append(t.Context(), payment(1))
			crashed = disk.Crashed()
			n.cutPower(t)
			again := must.Get(n.Append(t.Context(), payment(1)))
			if err == nil && (again[0].Verdict != api.Replayed || again[0].ID != first[0].ID) || must.Get(n.Info(t.Context())).Events != 2 {
				t.Fatalf("a crash at call %d: got %v, %v, and then %v", calls, first, err, again)
			}
		}
	}
}

// A gate holds up the syncs of a log for as long as it is shut.
type gate struct {
	vfs.FS
	shut    sync.Mutex
	reached chan struct{}
}

type gatedFile struct {
	vfs.File
	gate *gate
}

func (g *gate) Create(name string) (vfs.File, error) {
	file, err := g.FS.Create(name)
	if err == nil && path.Ext(name) == ".log" {
		file = gatedFile{file, g}
	}
	return file, err
}

func (f gatedFile) Sync() error {
	f.gate.reached <- struct{}{}
	f.gate.shut.Lock()
	defer f.gate.shut.Unlock()
	return f.File.Sync()
}

func TestAResendWaitsForTheCallInFlight(t *testing.T) {
	disk := &gate{FS: crashfs.New(1), reached: make(chan struct{}, 2)}
	n := startNode(t, node{dir: storeDir, options: engine.Options{FS: disk}})
	answers := make(chan api.Result)
	send := func() { answers <- must.Get(n.Append(t.Context(), payment(1)))[0] }
	disk.shut.Lock()
	go send()
	<-disk.reached
	go send()
	select {
	case r := <-answers:
		t.Fatalf("%+v came before the sync", r)
	case <-time.After(20 * time.Millisecond):
	}
	if must.Get(n.Count(t.Context(), api.Query{})).Count > 0 || len(must.Get(n.Balances(t.Context(), "", api.Clocks{}))) > 0 {
		t.Error("a read saw the event before the sync")
	}
	disk.shut.Unlock()
	if a, b := <-answers, <-answers; a.ID != b.ID || a.Verdict == b.Verdict {
		t.Errorf("the answers are %+v and %+v", a, b)
	}
}

func TestOneOfFiftyWritersWins(t *testing.T) {
	for _, c := range []struct {
		event api.Event
		loser api.Verdict
	}{
		{api.Event{Type: "bought", Moves: []api.Move{{From: "escrow/ord-0", To: "buyer", Asset: "EUR", Amount: 1}}}, api.Insufficient},
		{api.Event{Subject: "ord-0", Type: "claimed", Expect: new(int64(1))}, api.Conflict},
		{api.Event{Subject: "ord-0", Type: "claimed", If: `not seen("claimed")`}, api.Conflict},
		{api.Event{Subject: "ord-0", Type: "shipped"}, api.Conflict},
	} {
		n := startNode(t, node{dir: t.TempDir()})
		must.Get(n.SetProcess(t.Context(), `{name: p, stages: [{name: s}], require: ['count("shipped") <= 1']}`))
		must.Get(n.Append(t.Context(), payment(0)))
		answers := make(chan api.Verdict)
		for i := range 50 {
			e := c.event
			e.Key = fmt.Sprint(i)
			go func() { answers <- must.Get(n.AppendEach(t.Context(), e))[0].Verdict }()
		}
		got := map[api.Verdict]int{}
		for range 50 {
			got[<-answers]++
		}
		if !maps.Equal(got, map[api.Verdict]int{api.Applied: 1, c.loser: 49}) {
			t.Errorf("%+v: %v", c.event, got)
		}
	}
}

func TestAFailedSyncStopsWritesAndShowsNothing(t *testing.T) {
	disk := crashfs.New(1)
	n := startNode(t, node{dir: storeDir, options: engine.Options{FS: disk}})
	must.Get(n.Append(t.Context(), payment(0)))
	disk.Fail(func(op crashfs.Op, _ string) error { return map[crashfs.Op]error{crashfs.Sync: syscall.EIO}[op] })
	for range 2 {
		if _, err := n.Append(t.Context(), payment(1)); err == nil || !strings.Contains(err.Error(), "reopened") {
			t.Fatalf("the append gave %v", err)
		}
		disk.Fail(nil)
	}
	if info, balances := must.Get(n.Info(t.Context())), must.Get(n.Balances(t.Context(), "", api.Clocks{})); info.Events != 1 || info.KeysHeld != 1 || len(balances) != 2 {
		t.Errorf("the failed call shows: %+v, %v", info, balances)
	}
	n.restart(t)
	if must.Get(n.Append(t.Context(), payment(1))); must.Get(n.Info(t.Context())).Events != 2 {
		t.Error("the retry did not leave one event")
	}
}

func TestABookWhoseCreationFailedAtAnyPointIsSafeToUse(t *testing.T) {
	for calls, failed := 1, true; failed; calls++ {
		for seed := range uint64(6) {
			disk := crashfs.New(seed)
			store := must.Get(local.Open(t.Context(), storeDir, engine.Options{FS: disk, Create: true}))
			left := calls
			disk.Fail(func(crashfs.Op, string) error { left--; return map[int]error{0: syscall.EIO}[left] })
			_, _ = store.Create(t.Context(), bookName, api.Settings{})
			failed = left <= 0
			disk.Fail(nil)
			n := &node{dir: storeDir, options: engine.Options{FS: disk}, store: store, Book: must.Get(store.Ensure(bookName, api.Settings{}))}
			must.Get(n.Append(t.Context(), payment(0)))
			if n.cutPower(t); must.Get(n.Info(t.Context())).Events != 1 {
				t.Fatalf("after a failure of call %d, an acknowledged event was lost", calls)
			}
		}
	}
}

// Large heads give their memory to later ones, so no cache, result or reader may still point into it.
func TestNothingPointsIntoASealedHead(t *testing.T) {
	ctx := t.Context()
	n := startNode(t, node{dir: t.TempDir()})
	must.Get(n.SetProcess(ctx, `{name: p, roles: {boss: [ana]}, stages: [{name: ok, when: 'by(owner, "boss") and owner == "first"'}]}`))
	large := func(subject, owner string) (events []api.Event) {
		for range 6 {
			data := fmt.Appendf(nil, `{"owner":%q,"padding":%q}`, owner, strings.Repeat(owner, 40_000))
			events = append(events, api.Event{Subject: subject, Type: "set", Actor: "ana", Data: data})
		}
		return events
	}
	results := must.Get(n.Append(ctx, large("kept", "first")...))
	read := must.Get(n.store.Get(ctx, results[0].ID))
	for range 4 {
		n.want(t, `{"subject":"kept","type":"seen","if":"reached('ok') and owner == 'first' and subject == 'kept'"}`, api.Applied)
		if got := must.Get(lists.Collect(n.Subjects(ctx, api.SubjectQuery{Stage: "ok"}))); len(got) != 1 || got[0].Subject != "kept" {
			t.Fatalf("the subjects are %v", got)
		}
		must.Pass(t, n.Compact(ctx))
		must.Get(n.Append(ctx, large("late", "other")...))
	}
	if results[0].Subject != "kept" || read.Subject != "kept" || strings.Contains(string(read.Data), "other") {
		t.Errorf("what was returned has changed: %v, %.80s", results[0], read.Data)
	}
}

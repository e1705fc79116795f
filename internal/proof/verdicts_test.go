package proof

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/vfs/crashfs"
	"github.com/daybook/daybook/internal/wal"
	"github.com/daybook/daybook/internal/wal/waltest"
)

// A node is a store with one book, which a test can restart.
type node struct {
	dir      string
	options  engine.Options
	settings api.Settings
	store    *local.Store
	*local.Book
}

// startNode opens a node, on a simulated disk unless it has a directory.
func startNode(t testing.TB, n node) *node {
	t.Helper()
	if n.dir == "" {
		n.dir, n.options.FS = storeDir, crashfs.New(1)
	}
	n.open(t)
	return &n
}

func (n *node) open(t testing.TB) {
	t.Helper()
	n.store = storetest.Open(t, n.dir, n.options)
	n.Book = storetest.Book(t, n.store, bookName, n.settings)
}

func (n *node) restart(t testing.TB) {
	t.Helper()
	must.Pass(t, n.store.Close())
	n.open(t)
}

// A keptLog ignores Trim, since a writer that is behind still needs the records.
type keptLog struct{ wal.Log }

func (keptLog) Trim(wal.Mark) error { return nil }

// startRivals opens nodes that write one book through one log, each with blocks of its own.
func startRivals(t testing.TB, count int, n node) (nodes []*node) {
	var shared wal.Log
	n.options.Random = func() uint64 { return 0x9e3779b97f4a7c15 }
	n.options.OpenLog = func(_ string, start wal.Mark) (wal.Log, error) {
		if shared == nil {
			shared = keptLog{waltest.NewMemory(start)}
		}
		return shared, nil
	}
	for range count {
		nodes = append(nodes, startNode(t, n))
	}
	return nodes
}

func TestVerdictsAndBalancesAgreeWithTheModel(t *testing.T) {
	agreeWithModel(t, func(t *testing.T, n node) []*node { return []*node{startNode(t, n)} })
}

// Whenever the turn passes to the other engine, it decides on stale state, loses the race, and must decide again.
func TestTwoEnginesOnOneLogAgreeWithTheModel(t *testing.T) {
	agreeWithModel(t, func(t *testing.T, n node) []*node { return startRivals(t, 2, n) })
}

func agreeWithModel(t *testing.T, start func(*testing.T, node) []*node) {
	verdicts, steps := map[api.Verdict]int{}, 50+scaled(70)
	for seed := *firstSeed; seed < *firstSeed+max(*seeds/6, 2); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			tr := newTraffic(seed)
			nodes := start(t, node{settings: api.Settings{Zone: tr.Zone.String()}, options: engine.Options{
				Now: func() time.Time { return tr.model.now }, Inline: tr.IntN(2) == 0,
				BlockRows: pick(tr.Rand, 7, 40, 0), KeyProbes: pick(tr.Rand, 1, 0),
			}})
			newProcess := tr.paymentProcess
			if seed%2 == 0 {
				newProcess = tr.followProcess
			}
			for step := range steps {
				if step%(steps/2) == 0 {
					tr.model.process, tr.sent = newProcess(), withoutGuards(tr.sent)
					_, err := pick(tr.Rand, nodes...).SetProcess(t.Context(), string(reference.JSON(tr.model.process)))
					must.Pass(t, err)
				}
				for _, r := range modelStep(t, tr, pick(tr.Rand, nodes...)) {
					verdicts[r.Verdict]++
				}
			}
			for _, n := range nodes {
				compareNode(t, tr, n)
				if v := must.Get(n.Verify(t.Context())); len(v.Damaged)+len(v.Rebuilt) > 0 {
					t.Errorf("Verify found %+v", v)
				}
			}
		})
	}
	if t.Log(verdicts); len(verdicts) != 7 {
		t.Error("some verdict never occurred")
	}
}

// withoutGuards drops the if guards of calls, since they may name the stages of an earlier process.
func withoutGuards(calls []call) []call {
	for _, c := range calls {
		for i := range c.events {
			c.events[i].If = ""
		}
	}
	return calls
}

func modelStep(t *testing.T, tr *traffic, n *node) []api.Result {
	switch tr.IntN(15) {
	case 0:
		n.restart(t)
	case 1:
		must.Pass(t, n.Compact(t.Context()))
	case 2, 3:
		compareNode(t, tr, n)
	}
	c := pick(tr.Rand, tr.call, tr.call, tr.call, tr.retry)()
	outcomes := tr.model.outcomes(c)
	results, err := tr.send(t.Context(), n.Book, c)
	must.Pass(t, cmp.Or(err, tr.model.accept(c, outcomes, results)))
	return results
}

func compareNode(t *testing.T, tr *traffic, n *node) {
	t.Helper()
	_, err := n.Append(t.Context()) // even an empty call catches up with a shared log
	must.Pass(t, err)
	must.Pass(t, tr.model.compare(t.Context(), n.Book, tr.Rand))
}

func TestAnEngineThatIsBehindStillSetsItsProcess(t *testing.T) {
	const first, second = "{name: first, stages: [{name: s}]}", "{name: second, stages: [{name: s}]}"
	nodes := startRivals(t, 2, node{})
	must.Get(nodes[0].SetProcess(t.Context(), first))
	replaced := must.Get(nodes[1].SetProcess(t.Context(), second))
	if latest := must.Get(nodes[0].SetProcess(t.Context(), first)); latest.ID.N <= replaced.ID.N {
		t.Errorf("%+v does not follow %+v", latest, replaced)
	}
}

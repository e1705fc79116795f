package stages_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/stages"
)

// Both processes read only numbers. The first needs its events in order, and the second does not.
var numericProcesses = []reference.Process{
	{Name: "ordered", Stages: []reference.Stage{
		{Name: "paid", When: `sum(paid) >= amount`},
		{Name: "late", When: `elapsed(entered("paid"), 48h) and not seen("shipped")`, Sticky: true, Flag: true},
		{Name: "busy", When: `count("paid") > 1 and 3 != sum(paid, "paid")`, After: []string{"paid"}},
	}},
	{Name: "totals", Stages: []reference.Stage{
		{Name: "idle", When: `not seen("shipped")`},
		{Name: "paid", When: `sum(paid) >= sum(amount)`},
		{Name: "busy", When: `sum(paid, "paid") > count("note")`, After: []string{"paid"}},
	}},
}

// Blocks here have several runs, and enough subjects for several workers to match them.
func TestLargeBoardsMatchTheReference(t *testing.T) {
	for seed := range max(*seeds, 4) - 1 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			stages.Strain(t, []uint64{0, 0, 3, 2, 1}[seed%5])
			g, b := reference.NewGen(seed), newBook(t, "", 5000)
			histories := map[string][]reference.Event{}
			for call := range 11 {
				events := numericEvents(g, call, seed%2 == 0)
				b.add(reference.JSONLines(events))
				for _, e := range events {
					histories[e.Subject] = append(histories[e.Subject], e)
				}
			}
			for _, process := range numericProcesses {
				now := g.Start.Add(time.Duration(335+g.IntN(20)) * time.Hour)
				board := b.board(api.Clocks{Now: now, Process: string(reference.JSON(process))})
				want := map[string]int64{}
				for _, history := range histories {
					for _, name := range must.Get(reference.Fold(process, history, now, time.UTC)).Reached {
						want[name]++
					}
				}
				differs := func(s api.StageCount) bool { return s.Reached != want[s.Name] || s.Reached == 0 }
				if board.Subjects != int64(len(histories)) || slices.ContainsFunc(board.Stages, differs) {
					t.Errorf("got %+v, want %d subjects and %v", board, len(histories), want)
				}
			}
		})
	}
}

// numericEvents makes the events of one call. Without cents, some calls have numbers that no short way can take.
func numericEvents(g *reference.Gen, call int, withCents bool) []reference.Event {
	events := make([]reference.Event, 1000)
	for i := range events {
		data := reference.Object{}
		for _, key := range []string{"amount", "paid"} {
			switch {
			case g.IntN(2) == 0, call == 4 && key == "amount":
			case call == 6 && !withCents:
				data[key] = []json.Number{"900000000000000001", "-461168601842738790"}[g.IntN(2)]
			case call == 10 && !withCents && g.IntN(20) == 0:
				data[key] = json.Number("1e130")
			case withCents && call > 3 && call < 8:
				data[key] = json.Number(fmt.Sprintf("%d.%02d", g.IntN(6), g.IntN(100)))
			default:
				data[key] = json.Number(fmt.Sprint(g.IntN(7) - 1))
			}
		}
		events[i] = reference.Event{
			Subject: fmt.Sprint("s", g.IntN(600+100*call)), Type: []string{"paid", "shipped", "note", "other"}[g.IntN(4)],
			At: g.Start.Add(time.Duration(30*call+g.IntN(60)) * time.Hour), Data: data,
		}
	}
	return events
}

func TestAStalledWorkerLeavesLayoutsBounded(t *testing.T) {
	const blockRows, limit = 100, 500
	b := newBook(t, "", blockRows)
	for call := range 20 {
		var lines []byte
		for i := range blockRows {
			lines = fmt.Appendf(lines, `{"subject":"s%d-%d","type":"t"}`+"\n", call, i/4)
		}
		b.add(lines)
	}
	s := must.Get(b.Snapshot())
	defer s.Release()
	if rows := stages.LaidDuringAStall(t, s, limit); rows == 0 || rows > limit {
		t.Errorf("%d rows were laid out at once, want up to %d", rows, limit)
	}
}

package stages_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/stages"
	"github.com/daybook/daybook/internal/vfs/crashfs"
)

const onlyTotals = `name: wear
stages:
  - {name: idle, when: not seen("cycle")}
  - {name: running, when: seen("cycle")}
  - {name: worn, after: [running], when: sum(wear) > 3 * count()}
  - {name: mended, when: 'reached("worn") and sum(wear, "service") >= count("cycle")', flag: true}
`

// A board of counts and sums takes events in no order. A list of subjects folds them step by step.
func TestTotalsAgreeWithTheFold(t *testing.T) {
	for choice := range uint64(3) {
		t.Run(fmt.Sprint(choice), func(t *testing.T) {
			stages.Strain(t, choice)
			checkTotals(t)
		})
	}
}

func checkTotals(t *testing.T) {
	ctx, r, start := t.Context(), rand.New(rand.NewPCG(1, 2)), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	store := must.Get(local.Open(ctx, "/store", engine.Options{Create: true, FS: crashfs.New(1), Inline: true, BlockRows: 300}))
	defer func() { must.Do(store.Close()) }()
	book := must.Get(store.Create(ctx, "machines", api.Settings{}))
	must.Get(book.SetProcess(ctx, onlyTotals))
	var last []api.Result
	for range 10 {
		var lines []byte
		for range 100 {
			data := []string{fmt.Sprintf(`{"wear":%d.%d}`, r.IntN(9), r.IntN(10)), `{"wear":4}`, `{}`}[r.IntN(3)]
			lines = fmt.Appendf(lines, `{"subject":"m%d","type":%q,"at":%q,"data":%s}`+"\n",
				r.IntN(200), []string{"cycle", "service", "other"}[r.IntN(3)], start.AddDate(0, 0, r.IntN(100)).Format(time.RFC3339), data)
		}
		if results := must.Get(book.AppendJSON(ctx, lines, api.AppendOptions{})); last == nil || r.IntN(2) == 0 {
			last = results
		}
	}
	for _, clocks := range []api.Clocks{
		{Now: start.AddDate(1, 0, 0)}, {Now: start.AddDate(0, 0, 90)}, {AsOf: start.AddDate(0, 0, 20)}, {KnownAt: api.Bound{ID: last[50].ID}},
	} {
		board, subjects := must.Get(book.Board(ctx, clocks)), must.Get(lists.Collect(book.Subjects(ctx, api.SubjectQuery{Clocks: clocks})))
		if board.Subjects != int64(len(subjects)) || (board.Postdated > 0) != clocks.Now.Equal(start.AddDate(0, 0, 90)) {
			t.Errorf("%+v: %d subjects, %d postdated; the list has %d", clocks, board.Subjects, board.Postdated, len(subjects))
		}
		for _, stage := range board.Stages {
			others := slices.DeleteFunc(slices.Clone(subjects), func(s api.Subject) bool { return slices.Contains(s.Reached, stage.Name) })
			if want := int64(len(subjects) - len(others)); stage.Reached != want || want == 0 {
				t.Errorf("%+v: %d reached %s, want %d", clocks, stage.Reached, stage.Name, want)
			}
		}
	}
}

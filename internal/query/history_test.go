package query_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/must"
)

// A history that is read again comes from memory. It must equal a scan, whatever happened in between.
func TestAHistoryReadAgainIsCurrent(t *testing.T) {
	f, r := newFixture(t, time.UTC, 50, nil), rand.New(rand.NewPCG(4, 4))
	for step := range 600 {
		subject := fmt.Sprint("s", r.IntN(3)*r.IntN(3))
		if step%200 == 199 {
			must.Get(f.Erase(t.Context(), subject))
		}
		e := api.Event{Subject: subject, Type: "paid"}
		if step%3 > 0 {
			e.Actor, e.Key, e.Data = "till", fmt.Sprint("k", step), fmt.Appendf(nil, `{"n":%d}`, step)
			e.Moves = []api.Move{{From: "world/card", To: subject, Asset: "EUR", Amount: int64(step)}}
		}
		must.Get(f.Append(t.Context(), e))

		list := api.List{Newest: r.IntN(2) == 0, Limit: 5 * r.IntN(3)}
		want := must.Get(lists.Collect(f.Events(t.Context(), api.Query{Where: fmt.Sprintf("subject == %q or type == \"none\"", subject), List: list})))
		for range 3 {
			got := must.Get(lists.Collect(f.Events(t.Context(), api.Query{Subject: subject, List: list})))
			if !cmp.Equal(got, want) {
				t.Fatalf("step %d, %+v: %s", step, list, cmp.Diff(want, got))
			}
			for _, e := range got {
				clear(e.Data) // the events are the caller's own
			}
		}
	}
}

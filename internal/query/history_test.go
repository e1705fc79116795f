package query_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/row"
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

// Readers keep the cache and the groups' indexes busy while blocks are sealed and replaced under them.
func TestNoReaderSeesWhatWasErased(t *testing.T) {
	const subjects, each = 4, 70
	events := make([]reference.Event, subjects*each)
	for i := range events {
		events[i] = reference.Event{Subject: fmt.Sprint("s", i%subjects), Type: "noted", Actor: "till"}
	}
	f := newFixture(t, time.UTC, 16, events)
	var erased atomic.Int32
	var readers sync.WaitGroup
	defer readers.Wait()
	defer erased.Store(subjects)
	for range 2 {
		readers.Go(func() {
			for i := int32(0); erased.Load() < subjects; i = (i + 1) % subjects {
				gone := i < erased.Load()
				got, err := lists.Collect(f.Events(t.Context(), api.Query{Subject: fmt.Sprint("s", i)}))
				if err != nil || len(got) != each || gone && slices.ContainsFunc(got, func(e api.Event) bool { return e.Actor != "" }) {
					t.Errorf("s%d, erased: %v, has %+v: %v", i, gone, got, err)
					return
				}
				runtime.Gosched()
			}
		})
	}
	for i := range subjects {
		must.Get(f.Append(t.Context(), api.Event{Subject: "other", Type: "noted"}))
		must.Get(f.Erase(t.Context(), fmt.Sprint("s", i)))
		erased.Add(1)
	}
}

func TestGroupsOfBlocksHideNoSubject(t *testing.T) {
	const subjects = 300
	r := rand.New(rand.NewPCG(5, 5))
	events := make([]reference.Event, 900)
	for i := range events {
		events[i] = reference.Event{Subject: fmt.Sprint("s", r.IntN(subjects)), Type: "noted"}
	}
	f := newFixture(t, time.UTC, 20, events)
	check := func(t *testing.T) {
		want := map[string][]string{}
		for _, e := range f.events {
			want[e.Subject] = append(want[e.Subject], e.ID)
		}
		for i := range subjects + 20 {
			var got []string
			subject := fmt.Sprint("s", i)
			for _, e := range must.Get(lists.Collect(f.Events(t.Context(), api.Query{Subject: subject}))) {
				got = append(got, e.ID.String())
			}
			if !slices.Equal(got, want[subject]) {
				t.Fatalf("%s has %v, want %v", subject, got, want[subject])
			}
		}
	}
	asked := func() (parts int) {
		for _, g := range f.snapshot(t).Blocks.Groups[:2] {
			parts += len(g.AppendCandidates(nil, row.Hash([]byte("absent"))))
		}
		return parts
	}
	must.Get(f.Erase(t.Context(), "s7")) // which replaces some blocks of each group
	if n := asked(); n > 8 {
		t.Errorf("%d blocks of two groups are asked for a subject that none has", n)
	}
	f.inEveryState(t, check)
	if v := must.Get(f.Verify(t.Context())); !slices.Contains(v.Rebuilt, f.files(t, "group.idx")[0]) || asked() > 8 {
		t.Errorf("Verify did not mend the groups' indexes: %+v", v)
	}
}

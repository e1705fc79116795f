package replica_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/replica"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/storetest"
)

func TestAnyEventTravelsUnchanged(t *testing.T) {
	a := newSite(t)
	b := a.clone()
	events := reference.NewGen(3).Events(500)
	for i := range events {
		events[i].ID = ""
	}
	a.add(string(reference.JSONLines(events)))
	// The first is as large as an event may be, and the second far longer as JSON than as stored.
	for size := row.MaxEventBytes; ; size-- {
		largest := api.Event{Type: "t", Data: []byte(`{"a":"` + strings.Repeat("x", size) + `"}`)}
		if _, err := a.book().Append(t.Context(), largest); err == nil {
			break
		}
	}
	a.add(`{"type":"t","data":{"a":[` + strings.Repeat("1e19,", 200_000) + `1]}}`)
	a.sync(b, plain)
	must.Do(a.book().Compact(t.Context()))
	if r := a.sync(b, plain); r.Sent != 0 || !reference.SameJSON([]byte(text(a.events())), []byte(text(b.events()))) {
		t.Error("the replicas differ")
	}
}

func TestAnErasureHoldsAgainstAReplicaThatHasTheData(t *testing.T) {
	a := newSite(t)
	a.add(`{"subject":"ana","type":"moved","key":"1","data":{"street":"secret"}}`)
	b := a.clone()
	must.Get(a.book().Erase(t.Context(), "ana"))
	b.add(`{"subject":"ana","type":"late","key":"2","actor":"secret"}`)
	b.sync(a, plain)
	for _, s := range []*site{a, b} {
		if events := s.events(); len(events) != 2 || strings.Contains(text(events), "secret") {
			t.Errorf("a replica has %s", text(events))
		}
		if r := s.add(`{"subject":"ana","type":"late","key":"2","actor":"secret"}`)[0]; r.Verdict != api.Replayed {
			t.Errorf("a late retry got %+v", r)
		}
	}
}

func TestErasingOneOfTwoDuplicatesWithoutSubjects(t *testing.T) {
	for choice := range 8 {
		erased, first, mergedBefore := choice&1, choice>>1&1, choice>>2 == 1
		a := newSite(t)
		sites := []*site{a, a.clone()}
		var subjects []string
		for _, s := range sites {
			subject := s.add(`{"type":"signup","key":"k","data":{"name":"secret"}}`)[0].Subject
			s.add(`{"subject":"` + subject + `","type":"moved","actor":"secret"}`)
			subjects = append(subjects, subject)
		}
		if mergedBefore {
			a.sync(sites[1], plain)
		}
		must.Get(sites[erased].book().Erase(t.Context(), subjects[erased]))
		sites[first].sync(sites[1-first], plain)
		for _, s := range sites {
			if events := s.events(); len(events) != 3 || strings.Contains(text(events), "secret") {
				t.Errorf("choice %d: a replica has %s", choice, text(events))
			}
		}
		a.sync(sites[1], plain)
	}
}

func TestStageChangesAcrossMergesAndErasures(t *testing.T) {
	a := newSite(t)
	must.Get(a.book().SetProcess(t.Context(), `{name: p, stages: [{name: placed, when: seen("placed")}, {name: big, when: amount > 5}]}`))
	b := a.clone()
	cursor := ""
	hears := func(want string) {
		t.Helper()
		got := ""
		for _, u := range storetest.Collect(t, a.book().Watch(t.Context(), api.WatchQuery{Stages: true, After: cursor, Once: true})) {
			if cursor = u.Cursor; u.Change != nil {
				got += fmt.Sprintf("%s %s %s;", u.Change.Subject, u.Change.Change, u.Change.Stage)
			}
		}
		if got != want {
			t.Fatalf("heard %q, want %q", got, want)
		}
	}
	hears("")
	b.add(`{"subject":"both","type":"placed","key":"k"} {"subject":"older","type":"placed"}`)
	time.Sleep(2 * time.Millisecond) // so that those have the smaller ids
	a.add(`{"subject":"both","type":"placed","key":"k"}`)
	hears("both entered placed;")
	a.sync(b, plain)
	hears("older entered placed;")
	a.add(`{"subject":"older","type":"priced","data":{"amount":9}}`)
	hears("older entered big;")
	a.add(`{"subject":"new","type":"placed"}`)
	must.Get(a.book().Erase(t.Context(), "older"))
	hears("new entered placed;")
}

func TestSyncsRaceWithWritersAndEachOther(t *testing.T) {
	a := newSite(t)
	sites := []*site{a, a.clone(), a.clone()}
	const rounds = 8
	var group sync.WaitGroup
	for i, s := range sites {
		group.Go(func() {
			for n := range rounds {
				s.add(fmt.Sprintf(`{"subject":"own-%d","type":"t","data":{"n":%d}} {"subject":"all","type":"t","key":"%[2]d"}`, i, n))
				if _, err := replica.Sync(t.Context(), s.peer(), sites[(i+1)%3].peer(), plain); err != nil {
					t.Error(err)
				}
				if n == 2+i {
					must.Get(s.book().Erase(t.Context(), fmt.Sprint("own-", i)))
				}
			}
		})
	}
	group.Wait()
	for i := range 3 {
		sites[i].sync(sites[(i+1)%3], plain)
	}
	for _, s := range sites {
		if events := s.events(); len(events) != 4*rounds || text(events) != text(a.events()) {
			t.Errorf("a replica has %d events, or other ones", len(events))
		}
	}
}

// Removing a duplicate can remake a block that a slow reader still holds from before a merge.
func TestABlockThatComesBack(t *testing.T) {
	a := newSite(t)
	a.add(`{"type":"first"}`)
	must.Do(a.book().Compact(t.Context()))
	b := a.clone()
	b.add(`{"type":"t","key":"k"}`)
	time.Sleep(2 * time.Millisecond)
	a.add(`{"type":"t","key":"k"}`)
	reader := must.Get(a.book().Engine.Snapshot())
	must.Do(a.book().Compact(t.Context()))
	a.sync(b, plain)
	reader.Release()
	must.Do(a.store.Close())
	if events := a.open().events(); len(events) != 2 {
		t.Fatal(text(events))
	}
}

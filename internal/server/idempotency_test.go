package server_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/daybook/daybook/internal/server"
)

func TestAResendIsTheSameCallOrIsRefused(t *testing.T) {
	const (
		a     = `{"type":"a","data":{"x":1,"y":[{"p":1,"q":2}]},"moves":[{"from":"world/w","to":"t","asset":"EUR","amount":5}]}` + "\n"
		alike = `{"moves":[{"from":"world/w","to":"t","asset":"EUR","amount":5}],"data":{"y":[{"q":2,"p":1.0}],"x":1},"type":"a"}` + "\n"
		b     = `{"type":"b"}` + "\n"
		keyed = `{"type":"c","key":"own"}` + "\n"
		other = `{"type":"c","key":"another"}` + "\n"
	)
	calls := []string{a, b, a + b, b + a, a + a, a + b + b, keyed, other, keyed + a, other + a, a + keyed, keyed + other}
	for _, path := range []string{"POST " + eventsPath, "POST " + eventsPath + "?each=true"} {
		for _, first := range calls {
			s := newSite(t, server.Options{})
			stored := s.do(path, first, `Idempotency-Key: "k-1"`).is(200).body
			s = s.restart()
			for _, second := range append(calls, "") {
				if second != first {
					s.do(path, second, "Idempotency-Key: k-1").is(422, "key_reused")
				}
			}
			s.do(path, strings.ReplaceAll(first, a, alike), "Idempotency-Key: k-1").is(200, strings.ReplaceAll(stored, "applied", "replayed"))
			s.holds(int64(strings.Count(first, "\n")))
		}
	}
}

func TestARefusalLeavesTheKeyFree(t *testing.T) {
	s := newSite(t, server.Options{})
	const key = "Idempotency-Key: k"
	s.do("POST "+eventsPath, `[{"type":"a"},{"subject":"s","type":"b","expect":1}]`, key).is(409)
	s.do("POST "+eventsPath, `[{"type":"a"},{}]`, key).is(400)
	s.do("POST "+eventsPath, `[{"type":"x"},{"subject":"s","type":"b","expect":0}]`, key).is(200, "applied")
	s.do("POST "+eventsPath, `[{"type":"x"},{"subject":"s","type":"b","expect":0}]`, key).is(200, "replayed")
	s.holds(2)

	// A book of the same name has none of its keys.
	s.do("DELETE "+ordersPath, "").is(204)
	s.do("POST /v1/books", `{"name":"orders"}`).is(201)
	s.do("POST "+eventsPath, `[{"type":"y"},{"type":"z"}]`, key).is(200, "applied")
	if books := s.do("GET /v1/books", "").is(200).body; strings.Contains(books, "requests") {
		t.Error(books)
	}
	for _, bad := range []string{"", `""`, `"open`, "é", strings.Repeat("k", 1001)} {
		s.do("POST "+eventsPath, `{"type":"a"}`, "Idempotency-Key: "+bad).is(400)
	}
	s.do("POST "+eventsPath, `{"type":"a"}`, key, key).is(400)
}

func TestResendsInFlightGetTheFirstAnswer(t *testing.T) {
	s := newSite(t, server.Options{})
	bodies := []string{`[{"type":"a"},{"type":"b"}]`, `[{"type":"c"},{"type":"d"}]`}
	replies := make([]reply, 20)
	var group sync.WaitGroup
	for i := range replies {
		group.Go(func() { replies[i] = s.do("POST "+eventsPath, bodies[i%2], "Idempotency-Key: k") })
	}
	group.Wait()
	winner := 0
	if replies[0].status != 200 {
		winner = 1
	}
	for i, r := range replies {
		if i%2 != winner {
			r.is(422)
		} else if same := strings.NewReplacer("applied", "replayed"); same.Replace(r.is(200).body) != same.Replace(replies[winner].body) {
			t.Errorf("%s differs from %s", r.body, replies[winner].body)
		}
	}
	s.holds(2)
}

package server_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
)

func TestABatchsKeyFollowsTheHorizon(t *testing.T) {
	var passed atomic.Int64
	elapsed, start := func() time.Duration { return time.Duration(passed.Load()) }, time.Now()
	store := storetest.Open(t, t.TempDir(), engine.Options{Elapsed: elapsed, Now: func() time.Time { return start.Add(elapsed()) }})
	s := site{Server: servertest.Start(t, store, server.Options{}), t: t, book: storetest.Book(t, store, "orders", api.Settings{})}
	pass := func(d time.Duration) (claimsKept int64) {
		passed.Add(int64(d))
		claims, err := s.book.Claims(false)
		s.check(err)
		s.check(s.book.Engine.Tick())
		s.check(claims.Engine.Tick())
		s.check(claims.Compact(t.Context()))
		info, err := claims.Info(t.Context())
		s.check(err)
		return info.Events
	}
	post := func(key, events string) reply { return s.do("POST "+eventsPath, events, "Idempotency-Key: "+key) }
	const two, three = `[{"type":"a"},{"type":"b"}]`, `[{"type":"a"},{"type":"b"},{"type":"c"}]`

	s.do("PATCH "+ordersPath, `{"retry_window":"1h"}`).is(200)
	post("k", two).is(200, "applied")
	pass(3*time.Hour + 29*time.Minute)
	post("k", three).is(422)
	post("k", two).is(200, "replayed")
	if kept := pass(32 * time.Minute); kept != 0 {
		t.Errorf("%d claims outlived the horizon", kept)
	}
	post("k", three).is(200, "applied")

	// A longer window reaches the claims that are held.
	s.do("PATCH "+ordersPath, `{"retry_window":"never"}`).is(200)
	pass(1000 * time.Hour)
	post("k", two).is(422)
	post("k", three).is(200, "replayed")
	s.holds(5)

	s.do("DELETE "+ordersPath, "").is(204)
	system, err := store.Engine.SystemStore()
	s.check(err)
	if names, err := system.Names(); err != nil || len(names) > 0 {
		t.Errorf("the dropped book left %v, %v", names, err)
	}
}

func TestAResendWithOtherDataIsRefusedEvenIfEachIsJudgedAlone(t *testing.T) {
	s := newSite(t, server.Options{})
	const path, key = "POST " + eventsPath + "?each", "Idempotency-Key: k"
	s.do(path, `[{"type":"a"},{"type":"b","data":{"x":1}}]`, key).is(200)
	s.do(path, `[{"type":"a"},{"type":"b","data":{"x":2}}]`, key).is(422)
	s.do(path, `[{"type":"a"},{"type":"b","data":{"x":1}}]`, key).is(200, "replayed")
	s.holds(2)
}

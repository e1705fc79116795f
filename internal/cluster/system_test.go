package cluster_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/cluster/natstest"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
)

// An outage stands between a server and its bucket.
type outage struct {
	engine.Cluster
	down          atomic.Bool
	gets, puts    atomic.Int32 // that it has refused
	beforeRemoval func()
}

var errOutage = apierr.Errorf(api.ErrUnavailable, "the bucket is unavailable")

func (o *outage) adjust(s *settings) {
	s.through = func(c engine.Cluster) engine.Cluster { o.Cluster = c; return o }
}

func (o *outage) Get(ctx context.Context, name string, bytes int) ([]byte, error) {
	if o.down.Load() {
		o.gets.Add(1)
		return nil, errOutage
	}
	return o.Cluster.Get(ctx, name, bytes)
}

func (o *outage) Put(ctx context.Context, name string, data []byte) error {
	if o.down.Load() {
		o.puts.Add(1)
		return errOutage
	}
	return o.Cluster.Put(ctx, name, data)
}

func (o *outage) Remove(ctx context.Context, prefix string, chosen func(string) bool) error {
	if o.beforeRemoval != nil {
		o.beforeRemoval()
	}
	return o.Cluster.Remove(ctx, prefix, chosen)
}

func TestProgressIsCutBackOnceTheBucketAnswers(t *testing.T) {
	t.Parallel()
	s, link := newSite(t, natstest.Options{}), new(outage)
	here, there := s.join(link.adjust), s.join()
	idle, busy := &local.Hook{ID: "idle"}, &local.Hook{ID: "busy"}
	must.Pass(t, there.SaveProgress(t.Context(), idle, local.Progress{Position: 7}))
	notes := must.Get(there.System("deliveries"))
	pad := func() {
		note := api.Event{Subject: busy.ID, Type: "progressed", Data: []byte(`{"position":1}`)}
		must.Get(notes.Append(t.Context(), slices.Repeat([]api.Event{note}, 17_000)...))
	}

	pad()
	link.down.Store(true)
	for position := range uint64(5) {
		must.Pass(t, here.SaveProgress(t.Context(), busy, local.Progress{Position: position}))
	}
	if waits := link.gets.Load(); waits != 1 {
		t.Errorf("five notes waited for the bucket %d times", waits)
	}
	link.down.Store(false)

	for i, m := range []*member{here, there, here} {
		pad()
		must.Pass(t, m.SaveProgress(t.Context(), busy, local.Progress{Position: uint64(100 + i)}))
		if left := must.Get(notes.Info(t.Context())).Events; left != 2 {
			t.Fatalf("%d notes are left", left)
		}
	}
	for _, m := range []*member{here, there, s.join()} {
		for hook, want := range map[*local.Hook]uint64{idle: 7, busy: 102} {
			if got := must.Get(m.Progress(t.Context(), hook)).Position; got != want {
				t.Errorf("%s is at %d, want %d", hook.ID, got, want)
			}
		}
	}
}

func TestCompactHoldsNobodyUpWithoutTheBucket(t *testing.T) {
	t.Parallel()
	link := new(outage)
	b := newSite(t, natstest.Options{}).join(link.adjust).create(t, "shop", api.Settings{})
	fill(t, b, 0, 16)
	link.down.Store(true)
	if err := b.Compact(t.Context()); !errors.Is(err, api.ErrUnavailable) || link.puts.Load() > 0 {
		t.Errorf("compact gives %v after %d uploads, for which writers wait", err, link.puts.Load())
	}
}

func TestASlowDropHoldsUpNoOtherBook(t *testing.T) {
	t.Parallel()
	var m *member
	var slow atomic.Bool
	var reading sync.WaitGroup
	link := &outage{beforeRemoval: func() {
		if !slow.CompareAndSwap(true, false) {
			return
		}
		opened := make(chan error, 1)
		reading.Go(func() { _, err := m.Open("kept"); opened <- err })
		select {
		case err := <-opened:
			must.Pass(t, err)
		case <-time.After(10 * time.Second):
			t.Error("another book cannot be reached while the bucket is being emptied")
		}
	}}
	m = newSite(t, natstest.Options{}).join(link.adjust)
	m.create(t, "kept", api.Settings{})
	m.create(t, "gone", api.Settings{})
	slow.Store(true)
	must.Pass(t, m.Drop(t.Context(), "gone"))
	if reading.Wait(); slow.Load() {
		t.Error("the drop left the bucket alone")
	}
}

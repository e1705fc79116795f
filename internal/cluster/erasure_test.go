package cluster_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/cluster/natstest"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
)

// An interlude lets something happen, once, after a server's request for a file of the bucket.
type interlude struct {
	engine.Cluster
	file       string
	put, fetch atomic.Pointer[func()]
}

func (i *interlude) adjust(s *settings) {
	s.through = func(c engine.Cluster) engine.Cluster { i.Cluster = c; return i }
}

func (i *interlude) play(act *atomic.Pointer[func()], name string) {
	if strings.HasSuffix(name, "/"+i.file) {
		if f := act.Swap(nil); f != nil {
			(*f)()
		}
	}
}

func (i *interlude) Put(ctx context.Context, name string, data []byte) error {
	defer i.play(&i.put, name)
	return i.Cluster.Put(ctx, name, data)
}

func (i *interlude) Get(ctx context.Context, name string, bytes int) ([]byte, error) {
	defer i.play(&i.fetch, name)
	return i.Cluster.Get(ctx, name, bytes)
}

func sealPerson(t *testing.T, b *local.Book) {
	t.Helper()
	must.Get(b.Append(t.Context(), api.Event{Subject: "person", Type: "noted", Actor: "Some-Secret"}))
	must.Pass(t, b.Compact(t.Context()))
}

func TestALostRaceLeavesReadersTheirBlocks(t *testing.T) {
	t.Parallel()
	s, slow := newSite(t, natstest.Options{}), &interlude{file: "data"}
	winner, loser := s.join().create(t, "shop", api.Settings{}), s.join(slow.adjust).book(t, "shop")
	sealPerson(t, winner)
	must.Get(winner.Erase(t.Context(), "person"))
	fillBlocks(t, winner, 2)
	before := must.Get(filepath.Glob(filepath.Join(s.bucket, "*/*/*/data")))

	fill(t, loser, 96, 112)
	slow.put.Store(new(func() {
		fill(t, winner, 112, 128)
		must.Pass(t, winner.Compact(t.Context()))
	}))
	must.Pass(t, loser.Compact(t.Context()))
	for _, path := range before {
		if _, err := os.Stat(path); err != nil {
			t.Errorf("a block went before its grace was over: %v", err)
		}
	}
}

func TestASealThatAnErasureOvertakesLeavesNothing(t *testing.T) {
	t.Parallel()
	s, slow := newSite(t, natstest.Options{}), &interlude{file: "zone.idx"}
	winner, loser := s.join().create(t, "shop", api.Settings{}), s.join(slow.adjust).book(t, "shop")
	// Both seal the same events under one name, and the loser's block arrives after the winner's is deleted.
	slow.put.Store(new(func() { must.Get(winner.Erase(t.Context(), "person")) }))
	sealPerson(t, loser)
	if holds(s.bucket, "Some-Secret") {
		t.Error("the text is in the bucket")
	}
}

func TestAReaderBringsNoErasedTextBackIntoTheCache(t *testing.T) {
	t.Parallel()
	s, bucket := newSite(t, natstest.Options{}), new(outage)
	first := s.join().create(t, "shop", api.Settings{})
	sealPerson(t, first)
	var read atomic.Pointer[func()]
	bucket.beforeRemoval = func() {
		if f := read.Load(); f != nil {
			(*f)()
		}
	}
	m := s.join(bucket.adjust)
	b := m.book(t, "shop")
	old := must.Get(b.Engine.Snapshot())
	defer old.Release()
	fillBlocks(t, first, 1)

	read.Store(new(func() { must.Get(old.Blocks.Parts[0].Block()) }))
	must.Get(b.Erase(t.Context(), "person"))
	if holds(m.dir, "Some-Secret") {
		t.Error("the text is in the cache")
	}
}

func TestSidecarsThatArriveAfterAnErasureAreDropped(t *testing.T) {
	t.Parallel()
	s, slow := newSite(t, natstest.Options{}), &interlude{file: "bloom.idx"}
	b, m := s.join().create(t, "shop", api.Settings{}), s.join(slow.adjust)
	follower, erased := m.book(t, "shop"), make(chan struct{})
	slow.fetch.Store(new(func() {
		defer close(erased)
		must.Get(b.Erase(t.Context(), "person"))
		must.Get(follower.Erasures(t.Context()))
	}))
	sealPerson(t, b)
	<-erased
	m.leave()
	for _, path := range must.Get(filepath.Glob(filepath.Join(m.dir, "cache/*/blocks/*"))) {
		if len(must.Get(filepath.Glob(filepath.Join(s.bucket, "*/*/*-"+filepath.Base(path), "data")))) == 0 {
			t.Errorf("the cache keeps files of the replaced block %s", filepath.Base(path))
		}
	}
}

package cluster_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/internal/cluster/natstest"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
)

// fillBlocks makes so many blocks of 48 numbered events.
func fillBlocks(t *testing.T, b *local.Book, blocks int) {
	t.Helper()
	for i := range blocks {
		fill(t, b, 48*i, 48*(i+1))
		must.Pass(t, b.Compact(t.Context()))
	}
}

func TestTheCacheTakesOnlyWhatIsRead(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	fillBlocks(t, s.join(smallBlocks).create(t, "shop", api.Settings{}), 12)
	total := len(bytes.Join(files(s.bucket, ""), nil))

	m := s.join(func(o *settings) { o.membership.CacheBytes = int64(total / 3) })
	b := m.book(t, "shop")
	if count := must.Get(b.Count(t.Context(), api.Query{Where: "n = 100"})).Count; count != 1 {
		t.Errorf("the count is %d", count)
	}
	if blocks := len(files(m.dir, "/data")) + len(files(m.dir, "/data.0")); blocks != 1 {
		t.Errorf("%d blocks were downloaded for a query that one answers", blocks)
	}
	for range 2 {
		fill(t, b, 0, 12*48)
		expectNumbered(t, b, 12*48)
	}
}

func TestReplacedBlocksLeaveTheBucket(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	fillBlocks(t, s.join(smallBlocks).create(t, "shop", api.Settings{}), 4)
	b := s.join(func(o *settings) { o.membership.Grace = 100 * time.Millisecond }).book(t, "shop")
	must.Pass(t, b.Compact(t.Context()))
	eventually(t, "one block is left", func() bool { return len(files(s.bucket, "/data")) == 1 })
	expectNumbered(t, s.join().book(t, "shop"), 4*48)

	for _, path := range must.Get(filepath.Glob(filepath.Join(s.bucket, "*/*/*/data"))) {
		must.Pass(t, os.Remove(path))
	}
	if v := must.Get(b.Verify(t.Context())); len(v.Damaged) != 1 {
		t.Errorf("with a block gone from the bucket, verify gives %+v", v)
	}
}

func TestWritesGoOnWithoutTheBucketUpToALimit(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	small := func(o *settings) { o.engine.BlockBytes = 256 << 10 }
	first := s.join(small)
	b, other := first.create(t, "shop", api.Settings{}), s.join(small).book(t, "shop")
	_, dir := b.Engine.Files()
	obstacle := filepath.Join(s.bucket, "daybook", filepath.Base(dir))
	must.Pass(t, os.WriteFile(obstacle, nil, 0o600))

	stored, err := 0, error(nil)
	for ; err == nil && stored < 1_000_000; stored += 4000 {
		_, err = b.Append(t.Context(), numbered(stored, stored+4000)...)
	}
	if !errors.Is(err, api.ErrUnavailable) || stored < 40_000 {
		t.Fatalf("after %d events: %v", stored, err)
	}
	first.leave() // so the other server must seal what this one filled
	must.Pass(t, os.Remove(obstacle))
	eventually(t, "writes resume", func() bool { _, err := other.Append(t.Context(), numbered(stored-4000, stored)...); return err == nil })
	expectNumbered(t, s.join().book(t, "shop"), stored)
}

func TestErasureReachesTheStreamTheBucketAndEveryCache(t *testing.T) {
	t.Parallel()
	const sealed, recent = "Sealed-Secret", "Recent-Secret"
	s := newSite(t, natstest.Options{})
	here, there, away := s.join(smallBlocks), s.join(smallBlocks), s.join(smallBlocks)
	b := here.create(t, "shop", api.Settings{})
	person := func(actor string) api.Event { return api.Event{Subject: "person", Type: "noted", Actor: actor} }
	must.Get(b.Append(t.Context(), person(sealed)))
	must.Pass(t, b.Compact(t.Context()))
	must.Get(b.Append(t.Context(), person(recent)))
	for _, m := range []*member{there, away} {
		must.Get(m.book(t, "shop").Show(t.Context(), "person", api.Clocks{}))
	}
	away.leave()
	if !holds(s.bucket, sealed) || !holds(there.dir, sealed) || !holds(away.dir, sealed) || !s.streamHolds(b, recent) {
		t.Fatal("the text cannot be seen even before it is erased")
	}

	var stop atomic.Bool
	var writer sync.WaitGroup
	busy, written := there.book(t, "shop"), 0
	writer.Go(func() {
		for ; !stop.Load(); written++ {
			must.Get(busy.Append(t.Context(), numbered(written, written+1)...))
		}
	})
	events, err := b.Erase(t.Context(), "person")
	stop.Store(true)
	writer.Wait()
	if err != nil || events != 2 {
		t.Fatalf("erased %d events: %v", events, err)
	}
	if holds(s.bucket, "-Secret") || holds(here.dir, "-Secret") || s.streamHolds(b, "-Secret") {
		t.Error("the text is still in the bucket, this server's cache or the stream")
	}
	eventually(t, "NATS's own files lack the text", func() bool { return !holds(s.nats.Nodes[0].Dir, recent) && !holds(s.nats.Nodes[0].Dir, sealed) })
	must.Get(busy.Append(t.Context(), person("Late-Secret")))
	for e, err := range busy.Events(t.Context(), api.Query{Subject: "person"}) {
		if err != nil || e.Actor != "" {
			t.Errorf("another server reads %+v, %v", e, err)
		}
	}
	if got := must.Get(b.Count(t.Context(), api.Query{})).Count; got != int64(written+3) {
		t.Errorf("the book has %d events, want %d", got, written+3)
	}
	s.join(func(o *settings) { o.dir = away.dir })
	eventually(t, "no cache has the text", func() bool { return !holds(there.dir, "-Secret") && !holds(away.dir, "-Secret") })
}

func TestRetentionDropsBlocksEverywhere(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	brief := func(o *settings) { o.membership.Grace = 50 * time.Millisecond }
	b := s.join(brief).create(t, "logs", api.Settings{Retain: new(time.Second), Horizon: new(must.Get(horizon.Outliving(time.Second / 4)))})
	other := s.join(brief).book(t, "logs")
	fill(t, b, 0, 32)
	eventually(t, "the events are gone", func() bool {
		return must.Get(other.Info(t.Context())).Events == 0 && len(files(s.bucket, "/data")) == 0
	})
	fill(t, other, 0, 16)
	expectNumbered(t, b, 16)
}

func TestBooksAreShared(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	members := []*member{s.join(), s.join(), s.join()}
	var created atomic.Int32
	var racers sync.WaitGroup
	for i, m := range members {
		racers.Go(func() {
			must.Get(m.Create(t.Context(), fmt.Sprint("shop", i), api.Settings{}))
			if _, err := m.Create(t.Context(), "same", api.Settings{}); err == nil {
				created.Add(1)
			} else if !errors.Is(err, api.ErrExists) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	brands := map[string]bool{}
	for _, info := range must.Get(members[0].Books(t.Context())) {
		brands[info.Brand] = true
	}
	if created.Load() != 1 || len(brands) != 4 {
		t.Errorf("%d servers made one book, and four books have the brands %v", created.Load(), brands)
	}

	dropped := members[1].book(t, "same")
	fillBlocks(t, dropped, 1)
	must.Pass(t, members[2].Drop(t.Context(), "same"))
	if _, err := dropped.Append(t.Context(), numbered(0, 1)...); !errors.Is(err, api.ErrNotFound) || len(files(s.bucket, "/data")) > 0 {
		t.Errorf("a dropped book answers %v, or has left blocks", err)
	}
	members[2].create(t, "same", api.Settings{})
	expectNumbered(t, members[1].book(t, "same"), 0)
}

func (s *site) streams() (names []string) {
	for name := range s.js.StreamNames(s.t.Context()).Name() {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func TestAServerAnswersForBooksThatItDoesNotHold(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	all := s.join(smallBlocks)
	all.create(t, "kept", api.Settings{})
	before := s.streams()
	fillBlocks(t, all.create(t, "other", api.Settings{}), 2)
	limited := s.join(func(o *settings) { o.membership.Books, o.membership.Visit = []string{"kept"}, 200*time.Millisecond })
	cached := func() int { return len(must.Get(filepath.Glob(filepath.Join(limited.dir, "cache/*/blocks")))) }
	eventually(t, "its own book is opened unasked", func() bool { return cached() == 1 })
	kept := limited.book(t, "kept")

	for visit := range 2 {
		b := limited.book(t, "other")
		must.Get(b.Claims(true))
		fill(t, b, 0, 112+16*visit)
		for e, err := range b.Events(t.Context(), api.Query{}) {
			if must.Pass(t, err); e.Key == "k0" {
				time.Sleep(400 * time.Millisecond) // a slow reader is not idle
			}
		}
		expectNumbered(t, b, 112+16*visit)
		eventually(t, "the other book and its claims are let go", func() bool { return cached() == 1 })
	}
	fill(t, kept, 0, 16)
	if books := must.Get(limited.Books(t.Context())); len(books) != 2 || books[1].Events != 128 {
		t.Errorf("the server lists %+v", books)
	}
	must.Pass(t, limited.Drop(t.Context(), "other"))
	if after := s.streams(); !slices.Equal(after, before) {
		t.Errorf("a drop leaves the streams %v, want %v", after, before)
	}
}

func TestAServerThatStartsSweepsWhatOthersLeft(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	fillBlocks(t, s.join(smallBlocks).create(t, "shop", api.Settings{}), 4)
	must.Pass(t, s.join().book(t, "shop").Compact(t.Context()))
	runBriefly := func(grace time.Duration) (blocks int) {
		m := s.join(func(o *settings) { o.membership.Grace = grace })
		expectNumbered(t, m.book(t, "shop"), 4*48)
		time.Sleep(150 * time.Millisecond)
		m.leave()
		return len(files(s.bucket, "/data"))
	}
	if blocks := runBriefly(time.Hour); blocks != 5 {
		t.Errorf("%d blocks are left while readers may want the old ones", blocks)
	}
	eventually(t, "one block is left", func() bool { return runBriefly(2*time.Second) == 1 })
}

func TestErasureReachesTheRaftLogs(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{Nodes: 3})
	b := s.join().create(t, "shop", api.Settings{})
	for _, secret := range []string{"First-Secret", "Second-Secret"} {
		subject := secret[:3]
		must.Get(b.Append(t.Context(), api.Event{Subject: subject, Type: "noted", Actor: secret}))
		for _, node := range s.nats.Nodes {
			eventually(t, "a Raft log has the text", func() bool { return holds(filepath.Join(node.Dir, "jetstream", "SYS"), secret) })
		}
		must.Get(b.Erase(t.Context(), subject))
		for _, node := range s.nats.Nodes {
			eventually(t, "no file of NATS has the text", func() bool { return !holds(node.Dir, secret) })
		}
	}
}

// Small blocks and a small cache make seals, merges, trims, erasures and evictions meet each other.
func TestEverythingAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	cramped := func(o *settings) {
		o.engine.BlockRows, o.engine.KeyProbes, o.membership.CacheBytes = 100, 50, 20_000
		o.membership.Renewal = 20 * time.Millisecond
	}
	books := []*local.Book{s.join(cramped).create(t, "shop", api.Settings{}), s.join(cramped).book(t, "shop"), s.join(cramped).book(t, "shop")}
	again := func(call func() error) {
		err := call()
		for tries := 0; errors.Is(err, api.ErrUnavailable) && tries < 10; tries++ {
			err = call()
		}
		if err != nil {
			t.Error(err)
		}
	}
	const calls, size = 300, 4
	var workers sync.WaitGroup
	for n, b := range books {
		workers.Go(func() {
			for i := range calls {
				first := (i + n*calls/len(books)) % calls * size
				again(func() error { _, err := b.Append(t.Context(), numbered(first, first+size)...); return err })
			}
		})
		workers.Go(func() {
			for i := range 2 {
				subject := fmt.Sprint("person", n, i)
				again(func() error {
					_, err := b.Append(t.Context(), api.Event{Subject: subject, Type: "joined", Key: subject, Actor: "Some-Secret"})
					return err
				})
				again(func() error { return b.Compact(t.Context()) })
				again(func() error { _, err := b.Erase(t.Context(), subject); return err })
			}
		})
	}
	workers.Wait()
	for _, b := range append(books, s.join().book(t, "shop")) {
		if all, kept := must.Get(b.Count(t.Context(), api.Query{})), must.Get(b.Count(t.Context(), api.Query{Where: "n >= 0"})); all.Count != calls*size+6 || kept.Count != calls*size {
			t.Errorf("the book has %d events, of which %d are numbered", all.Count, kept.Count)
		}
		if v := must.Get(b.Verify(t.Context())); len(v.Damaged) > 0 {
			t.Error(v.Damaged)
		}
	}
	eventually(t, "the bucket lacks the text", func() bool { return !holds(s.bucket, "Some-Secret") })
}

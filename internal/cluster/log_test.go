package cluster_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/internal/cluster/natstest"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
)

func TestRacingServersStoreEachKeyOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	books := []*local.Book{s.join(smallBlocks).create(t, "shop", api.Settings{}), s.join(smallBlocks).book(t, "shop"), s.join(smallBlocks).book(t, "shop")}
	const calls = 120
	var applied atomic.Int64
	var writers sync.WaitGroup
	for n, b := range books {
		writers.Go(func() {
			for i := range calls {
				first := (i + n*calls/len(books)) % calls * 5
				results, err := b.Append(t.Context(), numbered(first, first+5)...)
				if err != nil {
					t.Error(err)
					return
				}
				if results[0].Verdict == api.Applied {
					applied.Add(1)
				}
				seen, err := books[(n+1)%len(books)].Count(t.Context(), api.Query{Where: fmt.Sprint("n = ", first)})
				if err != nil || seen.Count != 1 {
					t.Errorf("another server counts an acknowledged event %d times: %v", seen.Count, err)
				}
			}
		})
	}
	writers.Wait()
	if applied.Load() != calls {
		t.Errorf("%d calls were applied, want %d", applied.Load(), calls)
	}
	for _, b := range append(books, s.join().book(t, "shop")) {
		expectNumbered(t, b, 5*calls)
		if v := must.Get(b.Verify(t.Context())); len(v.Damaged)+len(v.Rebuilt) > 0 || v.Blocks == 0 {
			t.Errorf("verify gives %+v", v)
		}
	}
}

func TestNoWriterStarves(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{More: "max_payload: 64KB"})
	quick, slow := s.join().create(t, "shop", api.Settings{}), s.join().book(t, "shop")
	var stop atomic.Bool
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for !stop.Load() {
				must.Get(quick.Append(t.Context(), api.Event{Subject: "quick", Type: "noted"}))
			}
		})
	}
	// Each of these takes many messages, and is lost if any other comes between them.
	const calls, size = 5, 20_000
	for i := range calls {
		must.Get(slow.Append(t.Context(), numbered(i*size, (i+1)*size)...))
	}
	stop.Store(true)
	writers.Wait()
	for _, b := range []*local.Book{quick, s.join().book(t, "shop")} {
		if got := must.Get(b.Count(t.Context(), api.Query{Where: "n >= 0"})).Count; got != calls*size {
			t.Errorf("%d of the slow writer's events are stored, want %d", got, calls*size)
		}
	}
}

func TestAWriteThatGetsNoAnswerIsSettled(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	link, throughLink := s.proxied()
	b, other := s.join(throughLink).create(t, "shop", api.Settings{}), s.join().book(t, "shop")
	link.Back.Store(true)
	go func() {
		defer link.Back.Store(false)
		for must.Get(other.Count(t.Context(), api.Query{})).Count == 0 {
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(1500 * time.Millisecond)
	}()
	results := must.Get(b.Append(t.Context(), api.Event{Type: "keyless"}))
	if count := must.Get(b.Count(t.Context(), api.Query{})).Count; results[0].Verdict != api.Applied || count != 1 {
		t.Errorf("the verdict is %s, and the book has %d events", results[0].Verdict, count)
	}
}

func TestAServerThatIsCutOffRefusesAndThenCatchesUp(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	link, throughLink := s.proxied()
	b := s.join(smallBlocks).create(t, "shop", api.Settings{})
	apart := s.join(smallBlocks, throughLink, func(o *settings) { o.cluster.Patience = 2 * time.Second }).book(t, "shop")
	fill(t, apart, 0, 16)

	link.Cut(true)
	if _, err := apart.Count(t.Context(), api.Query{}); !errors.Is(err, api.ErrUnavailable) {
		t.Fatalf("a read gives %v", err)
	}
	if _, err := apart.Append(t.Context(), numbered(16, 32)...); !errors.Is(err, api.ErrUnavailable) || !strings.Contains(err.Error(), "may or may not") {
		t.Fatalf("a write gives %v", err)
	}
	fill(t, b, 16, 400)
	must.Pass(t, b.Compact(t.Context()))
	eventually(t, "the stream is trimmed", func() bool { return !s.streamHolds(b, "k399") })

	link.Cut(false)
	eventually(t, "the server is back", func() bool { _, err := apart.Info(t.Context()); return err == nil })
	fill(t, apart, 0, 416)
	expectNumbered(t, apart, 416)
	expectNumbered(t, b, 416)
}

func TestADamagedStreamStopsTheBook(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	piece := func(stream jetstream.Stream) string {
		return strings.Replace(stream.CachedInfo().Config.Subjects[0], "*", "piece", 1)
	}
	last := func(stream jetstream.Stream) *jetstream.RawStreamMsg {
		return must.Get(stream.GetLastMsgForSubject(t.Context(), piece(stream)))
	}
	for name, damage := range map[string]func(*local.Book, jetstream.Stream) error{
		"gap": func(b *local.Book, stream jetstream.Stream) error {
			middle := last(stream).Sequence
			fill(t, b, 32, 48)
			return stream.DeleteMsg(t.Context(), middle)
		},
		"end": func(b *local.Book, stream jetstream.Stream) error {
			must.Get(b.Info(t.Context()))
			return stream.DeleteMsg(t.Context(), last(stream).Sequence)
		},
		"start": func(_ *local.Book, stream jetstream.Stream) error {
			return stream.Purge(t.Context(), jetstream.WithPurgeSequence(last(stream).Sequence))
		},
		"changed": func(_ *local.Book, stream jetstream.Stream) error {
			msg := last(stream)
			msg.Data[len(msg.Data)-2] ^= 1
			must.Get(s.js.Publish(t.Context(), piece(stream), msg.Data))
			return stream.DeleteMsg(t.Context(), msg.Sequence)
		},
	} {
		b := s.join().create(t, name, api.Settings{})
		fill(t, b, 0, 32)
		must.Pass(t, damage(b, s.stream(b)))
		if _, err := s.join().Open(name); !errors.Is(err, api.ErrDamaged) {
			t.Errorf("%s: a new server opens the book with %v", name, err)
		}
		if name == "end" {
			_, err := b.Append(t.Context(), numbered(32, 33)...)
			if _, readErr := b.Info(t.Context()); !errors.Is(err, api.ErrDamaged) || !errors.Is(readErr, api.ErrDamaged) {
				t.Errorf("the server that saw the lost write gives %v and %v", err, readErr)
			}
		}
	}
}

func TestAKeyIsHeldWhateverTheServersAges(t *testing.T) {
	t.Parallel()
	s := newSite(t, natstest.Options{})
	var now atomic.Int64
	clock := func(o *settings) { o.engine.Elapsed = func() time.Duration { return time.Duration(now.Load()) } }
	window := must.Get(horizon.Outliving(time.Hour))
	old := s.join(clock).create(t, "shop", api.Settings{Horizon: &window})
	now.Add(int64(10 * time.Hour))
	// This server starts from the last age in the log, which is ten hours behind.
	must.Get(s.join(clock).book(t, "shop").Append(t.Context(), numbered(0, 1)...))
	must.Get(old.Info(t.Context()))

	now.Add(int64(window.Guaranteed() - time.Second))
	if verdict := must.Get(old.Append(t.Context(), numbered(0, 1)...))[0].Verdict; verdict != api.Replayed {
		t.Errorf("within the window, a resend is %s", verdict)
	}
	now.Add(int64(window.Length()))
	if verdict := must.Get(old.Append(t.Context(), numbered(0, 1)...))[0].Verdict; verdict != api.Applied {
		t.Errorf("after the window, a resend is %s", verdict)
	}
}

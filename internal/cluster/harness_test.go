package cluster_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/bucket"
	"github.com/daybook/daybook/internal/cluster"
	"github.com/daybook/daybook/internal/cluster/natstest"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
)

// A site is NATS and a bucket, which servers in this process join.
type site struct {
	t      *testing.T
	nats   *natstest.Cluster
	js     jetstream.JetStream
	bucket string // a directory
}

func newSite(t *testing.T, options natstest.Options) *site {
	t.Helper()
	s := &site{t: t, nats: must.Get(natstest.Start(t.TempDir(), options)), bucket: t.TempDir()}
	t.Cleanup(s.nats.Close)
	s.js = must.Get(s.nats.Connect(t.Context()))
	t.Cleanup(s.js.Conn().Close)
	return s
}

type settings struct {
	dir        string
	cluster    cluster.Options
	engine     engine.Options
	membership engine.Membership
	// through, if set, stands between the engine and the cluster.
	through func(engine.Cluster) engine.Cluster
}

func smallBlocks(s *settings) { s.engine.BlockRows = 64 }

type member struct {
	*local.Store
	dir   string
	leave func()
}

func (s *site) connect(adjust ...func(*settings)) (*settings, error) {
	log := slog.New(slog.NewTextHandler(s.t.Output(), nil))
	o := &settings{dir: s.t.TempDir(), membership: engine.Membership{Log: log, Takeover: time.Second}}
	o.cluster = cluster.Options{
		NATS: cluster.Account{URLs: s.nats.URLs(natstest.User)}, Unsynced: true, Log: log,
		Bucket: must.Get(bucket.Open(s.t.Context(), "file://"+s.bucket)),
	}
	for _, change := range adjust {
		change(o)
	}
	c, err := cluster.Connect(s.t.Context(), o.cluster)
	if err == nil {
		s.t.Cleanup(c.Close)
		if o.membership.Cluster = c; o.through != nil {
			o.membership.Cluster = o.through(c)
		}
	}
	return o, err
}

func (s *site) tryJoin(adjust ...func(*settings)) (*member, error) {
	o, err := s.connect(adjust...)
	if err != nil {
		return nil, err
	}
	store, err := local.Join(s.t.Context(), o.dir, o.engine, o.membership)
	if err != nil {
		return nil, err
	}
	m := &member{Store: store, dir: o.dir, leave: sync.OnceFunc(func() { must.Pass(s.t, store.Close()) })}
	s.t.Cleanup(m.leave)
	return m, nil
}

func (s *site) join(adjust ...func(*settings)) *member {
	s.t.Helper()
	m, err := s.tryJoin(adjust...)
	must.Pass(s.t, err)
	return m
}

// proxied returns a setting that sends a server's traffic through a proxy.
func (s *site) proxied() (*natstest.Proxy, func(*settings)) {
	p := must.Get(natstest.NewProxy(s.nats.Nodes[0].Address))
	s.t.Cleanup(p.Close)
	return p, func(o *settings) { o.cluster.NATS.URLs = "nats://" + natstest.User + "@" + p.Address() }
}

// stream finds a book's stream, which is named as its cache is.
func (s *site) stream(b *local.Book) jetstream.Stream {
	_, dir := b.Engine.Files()
	return must.Get(s.js.Stream(s.t.Context(), "daybook_"+filepath.Base(dir)))
}

func (s *site) streamHolds(b *local.Book, text string) bool {
	stream := s.stream(b)
	state := stream.CachedInfo().State
	for seq := state.FirstSeq; seq <= state.LastSeq; seq++ {
		if msg, err := stream.GetMsg(s.t.Context(), seq); err == nil && bytes.Contains(msg.Data, []byte(text)) {
			return true
		}
	}
	return false
}

func (m *member) create(t *testing.T, name string, settings api.Settings) *local.Book {
	t.Helper()
	_, err := m.Create(t.Context(), name, settings)
	must.Pass(t, err)
	return m.book(t, name)
}

func (m *member) book(t *testing.T, name string) *local.Book {
	t.Helper()
	b, err := m.Open(name)
	must.Pass(t, err)
	return b
}

// numbered makes the events with the keys from up to to.
func numbered(from, to int) (events []api.Event) {
	for i := from; i < to; i++ {
		events = append(events, api.Event{Subject: fmt.Sprint("s", i%7), Type: "noted", Key: fmt.Sprint("k", i), Data: fmt.Appendf(nil, `{"n":%d}`, i)})
	}
	return events
}

// fill appends numbered events in calls of 16.
func fill(t *testing.T, b api.Book, from, to int) {
	t.Helper()
	for ; from < to; from += 16 {
		_, err := b.Append(t.Context(), numbered(from, min(from+16, to))...)
		must.Pass(t, err)
	}
}

// expectNumbered fails unless a book is exactly the first n numbered events.
func expectNumbered(t *testing.T, b api.Book, n int) {
	t.Helper()
	seen := map[string]bool{}
	for e, err := range b.Events(t.Context(), api.Query{}) {
		must.Pass(t, err)
		if seen[e.Key] || string(e.Data) != `{"n":`+e.Key[1:]+`}` {
			t.Fatalf("%s is doubled or changed: %s", e.Key, e.Data)
		}
		seen[e.Key] = true
	}
	if len(seen) != n {
		t.Fatalf("the book has %d events, want %d", len(seen), n)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

// files returns the content of the files under a directory whose names have a suffix.
func files(dir, suffix string) (contents [][]byte) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { // files come and go
		if data, err := os.ReadFile(path); err == nil && strings.HasSuffix(path, suffix) {
			contents = append(contents, data)
		}
		return nil
	})
	return contents
}

func holds(dir, text string) bool {
	return bytes.Contains(bytes.Join(files(dir, ""), nil), []byte(text))
}

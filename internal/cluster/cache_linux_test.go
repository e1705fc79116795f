package cluster_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/cluster/natstest"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/exporter"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/vfs"
)

// A gauge is a disk that measures the blocks and sidecars under a directory whenever it gains a file.
type gauge struct {
	vfs.FS
	dir  string
	mu   sync.Mutex
	peak int64
}

func (g *gauge) Rename(oldName, newName string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.peak = max(g.peak, g.used())
	return g.FS.Rename(oldName, newName)
}

// used counts the files that are deleted but still mapped too.
func (g *gauge) used() (size int64) {
	_ = filepath.WalkDir(g.dir, func(path string, entry fs.DirEntry, _ error) error { // files come and go
		if info, err := os.Stat(path); err == nil && !entry.IsDir() && strings.Contains(path, "/blocks/") {
			size += info.Size()
		}
		return nil
	})
	for line := range strings.Lines(string(must.Get(os.ReadFile("/proc/self/maps")))) {
		if strings.Contains(line, g.dir) && strings.Contains(line, "(deleted)") {
			var start, end int64
			must.Get(fmt.Sscanf(line, "%x-%x", &start, &end))
			size += end - start
		}
	}
	return size
}

func (g *gauge) takePeak() (peak int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	peak, g.peak = max(g.peak, g.used()), 0
	return peak
}

// A meter counts what is downloaded, and can make that fail.
type meter struct {
	engine.Cluster
	bytes atomic.Int64
	down  atomic.Bool
}

func (m *meter) count(data []byte, err error) ([]byte, error) {
	if m.down.Load() {
		return nil, apierr.Errorf(api.ErrUnavailable, "the bucket is down")
	}
	m.bytes.Add(int64(len(data)))
	return data, err
}

func (m *meter) Get(ctx context.Context, name string, bytes int) ([]byte, error) {
	return m.count(m.Cluster.Get(ctx, name, bytes))
}

func (m *meter) GetRange(ctx context.Context, name string, offset, n int) ([]byte, error) {
	return m.count(m.Cluster.GetRange(ctx, name, offset, n))
}

func encode[T any](w io.Writer) func(T, error) error {
	return func(v T, err error) error { return errors.Join(err, json.NewEncoder(w).Encode(v)) }
}

func encodeAll[T any](w io.Writer, list iter.Seq2[T, error]) error {
	for v, err := range list {
		if err := encode[T](w)(v, err); err != nil {
			return err
		}
	}
	return nil
}

type question struct {
	name string
	ask  func(w io.Writer, b *local.Book) error
}

func wholeBookQuestions(ctx context.Context) []question {
	clocks, sorted := api.Clocks{Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}, api.Query{Where: "amount > 0", List: api.List{Sort: "amount"}}
	export := func(format exporter.Format, q api.Query) func(io.Writer, *local.Book) error {
		return func(w io.Writer, b *local.Book) error {
			_, err := exporter.Export(ctx, w, b, format, q)
			return err
		}
	}
	return []question{
		{"count", func(w io.Writer, b *local.Book) error {
			return encode[api.Count](w)(b.Count(ctx, api.Query{Where: "duration_ms > 10"}))
		}},
		{"stats", func(w io.Writer, b *local.Book) error {
			return encode[api.Table](w)(b.Stats(ctx, api.StatsQuery{Select: "count(), sum(amount)", By: "type, actor"}))
		}},
		{"list", func(w io.Writer, b *local.Book) error {
			return encodeAll(w, b.Events(ctx, api.Query{Where: "duration_ms > 40"}))
		}},
		{"sorted list", func(w io.Writer, b *local.Book) error { return encodeAll(w, b.Events(ctx, sorted)) }},
		{"sorted select", func(w io.Writer, b *local.Book) error { return encodeAll(w, b.Select(ctx, "key, http", sorted)) }},
		{"board", func(w io.Writer, b *local.Book) error { return encode[api.Board](w)(b.Board(ctx, clocks)) }},
		{"stage index", func(w io.Writer, b *local.Book) error { return encodeAll(w, b.Subjects(ctx, api.SubjectQuery{})) }},
		{"sorted subjects", func(w io.Writer, b *local.Book) error {
			return encodeAll(w, b.Subjects(ctx, api.SubjectQuery{List: sorted.List, Clocks: clocks}))
		}},
		{"balances", func(w io.Writer, b *local.Book) error {
			return encode[[]api.Balance](w)(b.Balances(ctx, "", api.Clocks{AsOf: time.Unix(5, 0)}))
		}},
		{"statement", func(w io.Writer, b *local.Book) error { return encodeAll(w, b.Statement(ctx, "till")) }},
		{"export", export(exporter.JSONLines, api.Query{})},
		{"sorted export", func(w io.Writer, b *local.Book) error {
			var text strings.Builder
			err := export(exporter.CSV, sorted)(&text, b)
			for line := range strings.Lines(text.String()) { // the order of the columns follows that in the blocks
				must.Get(fmt.Fprint(w, slices.Sorted(strings.SplitSeq(strings.TrimSpace(line), ","))))
			}
			return err
		}},
		{"verify", func(w io.Writer, b *local.Book) error { return encode[api.Verification](w)(b.Verify(ctx)) }},
	}
}

// fillOrders makes blocks of orders, in each of which one customer pays twice.
func fillOrders(t *testing.T, b *local.Book, blocks, rows int) {
	t.Helper()
	var text bytes.Buffer
	must.Pass(t, orders.Write(&text, blocks*rows, 1))
	must.Get(b.SetProcess(t.Context(), orders.Process))
	for lines := range slices.Chunk(slices.Collect(bytes.Lines(text.Bytes())), rows) {
		must.Get(b.AppendJSON(t.Context(), bytes.Join(lines, nil), api.AppendOptions{}))
		for i, second := range []int64{1, 9} {
			must.Get(b.Append(t.Context(), api.Event{
				Subject: "customer", Type: "paid", Actor: "Some-Secret", At: time.Unix(second, 0), Key: fmt.Sprintf("%x", sha256.Sum256(lines[i])),
				Moves: []api.Move{{From: "world/bank", To: "till", Asset: "EUR", Amount: second}},
			}))
		}
		must.Pass(t, b.Compact(t.Context()))
	}
}

func TestTheCacheKeepsItsLimitDuringEveryQuery(t *testing.T) {
	t.Parallel()
	const blocks, rows = 20, 9000
	s := newSite(t, natstest.Options{})
	roomy := s.join(func(o *settings) { o.engine.BlockRows = rows * 3 / 2 }).create(t, "shop", api.Settings{})
	fillOrders(t, roomy, blocks, rows)
	total := int64(len(bytes.Join(files(s.bucket, ""), nil)))
	limit := total / 4
	// There is always room for a block a core and two more. An erasure's new block comes on top until it is uploaded.
	allowed := max(limit, int64(min(runtime.GOMAXPROCS(0), 7)+2)*total/blocks) + total/blocks*5/4

	disk, bucket := &gauge{FS: vfs.OS}, new(meter)
	b := s.join(func(o *settings) {
		disk.dir, o.engine.FS, o.membership.CacheBytes = o.dir, disk, limit
		o.membership.Renewal = 100 * time.Millisecond
		o.through = func(c engine.Cluster) engine.Cluster { bucket.Cluster = c; return bucket }
	}).book(t, "shop")
	check := func(what string) {
		t.Helper()
		peak, downloaded := disk.takePeak(), bucket.bytes.Swap(0)
		t.Logf("%s: %.2f of the limit on disk, and %.1f of the book downloaded", what, float64(peak)/float64(limit), float64(downloaded)/float64(total))
		if peak > allowed || downloaded > 8*total {
			t.Errorf("%s takes more than %d bytes of disk, or downloads the book again and again", what, allowed)
		}
	}
	compare := func(q question) {
		t.Helper()
		got, want := sha256.New(), sha256.New()
		must.Pass(t, errors.Join(q.ask(got, b), q.ask(want, roomy)))
		if check(q.name); !bytes.Equal(got.Sum(nil), want.Sum(nil)) {
			t.Errorf("%s differs from that of a server with room", q.name)
		}
	}
	questions := wholeBookQuestions(t.Context())
	for _, q := range questions {
		compare(q)
	}

	bucket.down.Store(true)
	list := questions[2]
	if err := list.ask(io.Discard, b); !errors.Is(err, api.ErrUnavailable) {
		t.Errorf("without the bucket, a list gives %v", err)
	}
	bucket.down.Store(false)
	compare(list)

	if erased := must.Get(b.Erase(t.Context(), "customer")); erased != 2*blocks || holds(disk.dir, "Some-Secret") || holds(s.bucket, "Some-Secret") {
		t.Errorf("%d events are erased, or their text is still there", erased)
	}
	check("erase")
	compare(list)
}

package part_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/index"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/vfs"
)

// A source is the first n events of a batch.
type source struct {
	*row.Batch
	n int
}

func (s source) Len() int { return s.n }

func (s source) At(i int) (row.Row, uint64) { return s.Row(i), uint64(i) }

func events(t *testing.T, n int, line func(i int) string) source {
	t.Helper()
	batch := new(row.Batch)
	for i := range n {
		if batch.AddJSON([]byte(line(i))); batch.Items[i].Malformed() != "" {
			t.Fatal(batch.Items[i].Malformed())
		}
		batch.Row(i).SetID(int64(i))
	}
	return source{batch, n}
}

func sealed(t *testing.T, p *part.Part, err error) *part.Part {
	t.Helper()
	must.Pass(t, err)
	p.Hold()
	t.Cleanup(p.Release)
	return p
}

func TestTheIndexOfKeysIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct{ events, keyedInHundred int }{{1, 100}, {64, 100}, {129, 100}, {4096, 100}, {20000, 100}, {20000, 50}, {20000, 1}} {
		want := map[string][]int{}
		var hashes []uint64
		s := events(t, c.events, func(i int) string {
			if r.IntN(100) >= c.keyedInHundred || c.keyedInHundred < 100 && i/4096 == 1 {
				return `{"type":"t"}`
			}
			key := fmt.Sprintf([]string{"k%d", "%016x", "key %x of mine"}[i/5000%3], r.IntN(5*c.events))
			want[key], hashes = append(want[key], i), append(hashes, row.Hash([]byte(key))&index.KeptBits)
			return `{"type":"t","key":"` + key + `"}`
		})
		p, err := part.NewShelf(vfs.OS, t.TempDir()).Seal(s)
		p = sealed(t, p, err)
		want["absent"] = nil
		for key, rows := range want {
			if got := must.Get(p.KeyRows(nil, []byte(key), row.Hash([]byte(key)))); !slices.Equal(got, rows) {
				t.Fatalf("%v: %q is in the rows %v, want %v", c, key, got, rows)
			}
		}

		var listed []uint64
		must.Pass(t, p.ReadKeys(func(keys index.Keys) {
			const step = math.MaxUint64 / 15
			for i := range uint64(15) {
				low, high := i*step+min(i, 1), (i+1)*step
				listed = append(listed, slices.DeleteFunc(keys.Hashes(nil, low, high), func(hash uint64) bool { return hash < low || hash > high })...)
			}
		}))
		if !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(hashes))) {
			t.Errorf("%v: the index lists %d hashes that are not the %d of the keys", c, len(listed), len(hashes))
		}
	}
}

func TestADraftGivesTheSameBlockHoweverItGrew(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, paths := range []int{3, 40, 5000, 3} {
		s := events(t, 12000, func(i int) string {
			return fmt.Sprintf(`{"subject":"s%d","type":"t","at":"2026-01-01T00:00:00Z","key":"k%d","data":{"p%d":%d,"text":"%x"}}`,
				r.IntN(9000), i, r.IntN(paths), i, r.IntN(10*paths))
		})
		shelf := part.NewShelf(vfs.OS, t.TempDir())
		if paths > 3 {
			defer shelf.Hurry()()
		}
		var workers sync.WaitGroup
		draft := shelf.Draft()
		for n := 1; n < s.n; n += r.IntN(3000) {
			draft.Extend(source{s.Batch, n}, workers.Go)
		}
		p, err := draft.Seal(s)
		p = sealed(t, p, err)
		workers.Wait()
		if !bytes.Equal(must.Get(p.Block()).File().Whole(), block.Build(s)) {
			t.Errorf("with %d paths, the blocks differ", paths)
		}
		if rebuilt := must.Get(shelf.Verify(p.Info, func(*block.Block) {})); len(rebuilt) > 0 {
			t.Errorf("with %d paths, the block gives other sidecars: %v", paths, rebuilt)
		}
	}
}

package keys

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/daybook/daybook/internal/pages"
)

func TestTableAgreesWithAMap(t *testing.T) {
	// The masks crowd hashes into one shard, onto few fingerprints, and against either end.
	for _, c := range []struct{ and, or uint64 }{{^uint64(0), 0}, {1<<56 - 1, 0}, {0xff << 28, 0}, {0xff << 28, 0xfffffff << 36}} {
		rng := rand.New(rand.NewPCG(c.and, c.or))
		var table Table
		var added [][2]uint64
		model := map[uint64][]uint64{}
		for step := range 4000 {
			hash, pos := (rng.Uint64()&c.and|c.or)>>28<<28, []uint64{0, MaxPos, uint64(step)}[rng.IntN(3)]
			if len(added) > 0 && rng.IntN(3) == 0 {
				i := rng.IntN(len(added))
				hash, pos = added[i][0], added[i][1]
				added = slices.Delete(added, i, i+1)
				if table.Remove(hash, 1<<30) || !table.Remove(hash, pos) {
					t.Fatalf("step %d: Remove misjudged what is there", step)
				}
				i = slices.Index(model[hash], pos)
				model[hash] = slices.Delete(model[hash], i, i+1)
			} else {
				table.Hint(new(pages.Hints), []uint64{hash})
				table.Add(hash, pos)
				added, model[hash] = append(added, [2]uint64{hash, pos}), append(model[hash], pos)
			}
		}
		for hash, want := range model {
			got := table.Find(hash, nil)
			slices.Sort(got)
			slices.Sort(want)
			if !slices.Equal(got, want) {
				t.Fatalf("Find(%x) = %v, want %v", hash, got, want)
			}
		}
		if table.Len() != len(added) {
			t.Errorf("Len = %d, want %d", table.Len(), len(added))
		}
	}
}

func TestTableTakesAtMost16BytesAKey(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var table Table
	for n := 1; n <= 2_000_000; n++ {
		table.Add(rng.Uint64(), uint64(n))
		if n >= 4000 && n%500 == 0 && table.Bytes() > 16*n {
			t.Fatalf("%d keys take %d bytes", n, table.Bytes())
		}
	}
}

// BenchmarkAdmit fills a table with ten million keys, a thousand at a time.
func BenchmarkAdmit(b *testing.B) {
	const total = 10_000_000
	rng := rand.NewPCG(1, 1)
	hashes, found := make([]uint64, 1000), make([]uint64, 0, 8)
	for b.Loop() {
		table := new(Table)
		for pos := uint64(0); pos < total; {
			for i := range hashes {
				hashes[i] = rng.Uint64()
			}
			var hints pages.Hints
			table.Hint(&hints, hashes)
			hints.Flush()
			for _, hash := range hashes {
				found = table.Find(hash, found[:0])
				table.Add(hash, pos)
				pos++
			}
		}
		b.ReportMetric(float64(table.Bytes())/total, "B/key")
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/total, "ns/key")
}

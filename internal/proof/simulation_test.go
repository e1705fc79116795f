package proof

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the simulation's first seed")
	seeds     = flag.Uint64("seeds", 40, "how many seeds the simulation runs")
)

const crashesPerSeed = 20

func TestSimulation(t *testing.T) {
	var total tally
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w := newWorld(t.Context(), seed)
		if err := w.run(crashesPerSeed); err != nil {
			t.Fatalf("%v\nreplay it with: go test ./internal/proof -run 'TestSimulation$' -seed %d -seeds 1", err, seed)
		}
		total.add(w.tally)
	}
	t.Logf("%d crashes: %+v", total.crashes(), total)
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(5) {
		first, second := newWorld(t.Context(), seed), newWorld(t.Context(), seed)
		if first.run(crashesPerSeed) != nil || second.run(crashesPerSeed) != nil || !slices.Equal(first.trace, second.trace) {
			t.Errorf("seed %d failed, or ran differently the second time", seed)
		}
	}
}

func TestTheSimulationCatchesAMissingSync(t *testing.T) {
	for name, suffix := range map[string]string{
		"log": ".log", "log directory": "/wal",
		"block": "/data", "block directory": "/blocks",
		"manifest": "/manifest.tmp", "book directory": "/" + bookName,
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(100) {
				w := newWorld(t.Context(), seed)
				w.disk.IgnoreSyncs(func(name string) bool {
					return strings.HasSuffix(filepath.ToSlash(name), suffix) && !strings.Contains(name, bookName+".tmp")
				})
				if err := w.run(crashesPerSeed); err != nil {
					cause, _, _ := strings.Cut(err.Error(), "\n")
					t.Logf("seed %d: %.200s", seed, cause)
					if err := newWorld(t.Context(), seed).run(crashesPerSeed); err != nil {
						t.Fatalf("seed %d fails with every sync in place too: %v", seed, err)
					}
					return
				}
			}
			t.Fatal("no seed noticed")
		})
	}
}

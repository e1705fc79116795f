package proof

import (
	"errors"
	"flag"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the simulation's first seed")
	seeds     = flag.Uint64("seeds", uint64(scaled(40)), "how many seeds the simulation runs")
)

const crashesPerSeed = 20

// scaled shrinks a sequential test under the race detector, which slows it and has little to find in it.
func scaled(n int) int {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return max(n/5, 1)
	}
	return n
}

func TestSimulation(t *testing.T) {
	var total tally
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w := newWorld(t.Context(), seed)
		if err := w.run(crashesPerSeed); err != nil {
			t.Fatalf("%v\nreplay it with: go test ./internal/proof -run 'TestSimulation$' -seed %d -seeds 1", err, seed)
		}
		total.add(w.tally)
	}
	if *seeds >= 40 && min(total.erasures, total.restores, total.expired) == 0 {
		t.Error("no run erased, restored or dropped anything")
	}
	t.Logf("%d crashes: %+v", total.crashes(), total)
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(scaled(5)) {
		first, second := newWorld(t.Context(), seed), newWorld(t.Context(), seed)
		if first.run(crashesPerSeed) != nil || second.run(crashesPerSeed) != nil || !slices.Equal(first.trace, second.trace) {
			t.Errorf("seed %d failed, or ran differently the second time", seed)
		}
	}
}

func TestTheSimulationCatchesAMissingSync(t *testing.T) {
	for _, c := range []struct {
		name, unsynced string
		want           error
	}{
		{"log", `\.log$`, api.ErrDamaged},
		// Without its synced mark the log cannot tell what it lost, so it is for the model to find.
		{"log and its mark", `(\.log|/synced)$`, errWrong},
		{"log directory", `/wal$`, api.ErrDamaged},
		{"block", `/data$`, api.ErrDamaged},
		{"block directory", `/blocks$`, api.ErrDamaged},
		{"manifest", `/manifest\.tmp$`, api.ErrDamaged},
		{"book directory", `/orders$`, api.ErrDamaged},
	} {
		t.Run(c.name, func(t *testing.T) {
			unsynced := regexp.MustCompile(c.unsynced)
			for seed := range uint64(100) {
				w := newWorld(t.Context(), seed)
				w.disk.IgnoreSyncs(func(name string) bool {
					return unsynced.MatchString(filepath.ToSlash(name)) && !strings.Contains(name, bookName+".tmp")
				})
				if err := w.run(crashesPerSeed); errors.Is(err, c.want) {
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

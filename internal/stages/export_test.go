package stages

import (
	"context"
	"runtime"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/snapshot"
)

// SampledDwell is Dwell as a large book has it. The index must be up to date.
func (x *Index) SampledDwell(ctx context.Context, s *snapshot.Snapshot, now int64) ([]Dwell, error) {
	l, err := newLens(s, api.Clocks{}, now)
	if err != nil {
		return nil, err
	}
	v := x.base(l)
	picks, _ := v.picks()
	return l.sample(ctx, v, picks)
}

// Looked returns how many looked-up events the index has folded to catch up.
func (x *Index) Looked() int64 { return x.trails.folded }

// Misfile saves an index that is well formed, but has every subject in no stage.
func (x *Index) Misfile() {
	v := *(*x.versions.Load())[0]
	pages := v.pages
	v.pages = nil
	for _, p := range pages {
		wrong := *p
		wrong.classes = nil
		for _, c := range p.classes {
			wrong.classes = append(wrong.classes, class{standing: standing{timed: c.timed}, count: c.count})
		}
		v.pages = append(v.pages, &wrong)
	}
	x.save(&v)
}

// LaidDuringAStall walks a book while the first subject holds up its worker until
// all other tasks are done. It returns how many rows are laid out by then.
func LaidDuringAStall(t *testing.T, s *snapshot.Snapshot, limit int) (rows int) {
	defer func(old int) { maxLaidRows = old }(maxLaidRows)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	maxLaidRows = limit
	l := must.Get(newLens(s, api.Clocks{}, 0))
	c := must.Get(takeCensus(t.Context(), l, l.Parts(), l.program))
	last, reached := len(c.sources)-1, make(chan struct{})
	must.Pass(t, l.share(t.Context(), c, l.program, true, func(*walker) func(chunk) error {
		return func(next chunk) error {
			if next.source == last && next.to == c.sources[last].subjects {
				close(reached)
			}
			if next.source > 0 || next.from > 0 {
				return nil
			}
			<-reached
			for i := range c.sources {
				if c.sources[i].layout.Load() != nil {
					rows += c.sources[i].Rows
				}
			}
			return nil
		}
	}))
	return rows
}

// Strain makes the bulk fold take, in a small book, the ways that it takes in a large one. A choice of 0 changes nothing.
func Strain(t *testing.T, choice uint64) {
	mask, names, reach, room := tagMask, keptNameBytes, maxReach, summaryBytes
	t.Cleanup(func() { tagMask, keptNameBytes, maxReach, summaryBytes = mask, names, reach, room })
	held, pass := heldRows, passBytes
	t.Cleanup(func() { heldRows, passBytes = held, pass })
	if choice%5 == 2 {
		heldRows, passBytes = -1, 3000
	}
	switch choice % 4 {
	case 1:
		tagMask, maxReach, summaryBytes = 3<<62, -1, 0
	case 2:
		keptNameBytes, maxReach, summaryBytes = 0, 0, 2000
	case 3:
		tagMask, keptNameBytes, maxReach = 0xff<<56, 40, 1
	}
}

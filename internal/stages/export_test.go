package stages

import (
	"context"
	"testing"

	"github.com/daybook/daybook/api"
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

package stages

import (
	"context"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/snapshot"
)

// A Dwell is how long the subjects that are in a stage now have been there.
type Dwell struct {
	Stage string `json:"stage"`
	// Subjects counts those in the stage, or that have reached the flag.
	Subjects int64 `json:"subjects"`
	// Sample is how many of them Median is taken from. It is exact if that is all.
	Sample int64 `json:"sample"`
	// Median is the wait of nearest rank, or 0 in an empty stage.
	Median time.Duration `json:"median"`
}

const (
	// A stage's sample is its share of sampleTotal, within these bounds.
	minSample, maxSample = 101, 1001
	sampleTotal          = 6000
)

// Dwell gives the typical wait in each stage, in the definition's order. Without
// clocks, it may take a large stage's from 101 to 1,001 subjects, evenly spaced
// in order of arrival.
func (x *Index) Dwell(ctx context.Context, s *snapshot.Snapshot, clocks api.Clocks, now int64) ([]Dwell, error) {
	l, err := newLens(s, clocks, now)
	if err != nil {
		return nil, err
	}
	if err := l.needProcess(); err != nil {
		return nil, err
	}
	if l.live {
		v, err := x.current(ctx, l)
		if err != nil {
			return nil, err
		}
		if picks, total := v.picks(); v.isWithin(l.bulkCost(), total, l) {
			return l.sample(ctx, v, picks)
		}
	}
	entered, err := l.allEntered(ctx)
	if err != nil {
		return nil, err
	}
	return l.dwells(entered, nil), nil
}

// instants holds, by stage, when subjects entered it.
type instants [][]int64

func (in instants) add(stages fold.Set, state *fold.State) {
	for stage := range stages.All {
		instant, _ := state.Entered(stage)
		in[stage] = append(in[stage], instant)
	}
}

func joinInstants(all []instants) instants {
	for _, other := range all[1:] {
		for stage := range other {
			all[0][stage] = append(all[0][stage], other[stage]...)
		}
	}
	return all[0]
}

// dwells takes nil for the stages' sizes if entered has every subject.
func (l *lens) dwells(entered instants, sizes []int64) []Dwell {
	dwells := make([]Dwell, len(entered))
	for stage, instants := range entered {
		d := Dwell{Stage: l.stages()[stage].Name, Subjects: int64(len(instants)), Sample: int64(len(instants))}
		if sizes != nil {
			d.Subjects = sizes[stage]
		}
		if len(instants) > 0 {
			d.Median = calendar.Time(l.now).Sub(calendar.Time(upperMedian(instants)))
		}
		dwells[stage] = d
	}
	return dwells
}

// upperMedian bisects the range of values, which takes fewer passes than a sort of millions.
func upperMedian(values []int64) int64 {
	low, high := slices.Min(values), slices.Max(values)
	for rank := len(values) / 2; low < high; {
		middle, below := low+int64(uint64(high-low)/2), 0
		for i, v := range values {
			if v <= middle {
				values[i], values[below] = values[below], v
				below++
			}
		}
		if rank < below {
			values, high = values[:below], middle
		} else {
			values, low, rank = values[below:], middle+1, rank-below
		}
	}
	return low
}

func (l *lens) allEntered(ctx context.Context) (instants, error) {
	var all []instants
	err := l.walk(ctx, l.program, func() func(*walker) error {
		entered := make(instants, len(l.stages()))
		all = append(all, entered)
		return func(w *walker) error {
			state := w.fold()
			entered.add(l.listedUnder(state.Reached()), state)
			return nil
		}
	})
	if err != nil {
		return nil, err
	}
	return joinInstants(all), nil
}

// A pick is the subject that has a rank among those of a page and a stage.
type pick struct {
	stage int
	rank  int64
}

// picks spreads each stage's sample evenly over the pages.
func (v *version) picks() (byPage [][]pick, total int64) {
	byPage = make([][]pick, len(v.pages))
	for stage, size := range v.listed {
		wanted := min(size, max(minSample, min(maxSample, sampleTotal/int64(len(v.listed)))))
		var taken, passed int64
		for i := 0; taken < wanted; i++ {
			here := v.pages[i].countUnder(stage)
			for ; taken < wanted; taken++ {
				rank := (2*taken+1)*size/(2*wanted) - passed
				if rank >= here {
					break
				}
				byPage[i] = append(byPage[i], pick{stage: stage, rank: rank})
			}
			passed += here
		}
		total += wanted
	}
	return byPage, total
}

func (l *lens) sample(ctx context.Context, v *version, picks [][]pick) ([]Dwell, error) {
	var all []instants
	err := inParallel(ctx, len(picks), func() func(int) error {
		s := &sampler{finder: newFinder(l, l.program), entered: make(instants, len(v.listed))}
		all = append(all, s.entered)
		return func(i int) error { return s.take(v.pages[i], picks[i]) }
	})
	if err != nil {
		return nil, err
	}
	return l.dwells(joinInstants(all), v.listed), nil
}

type sampler struct {
	*finder
	entered instants
	entries []entry
}

// take needs the picks of one stage to be adjacent, and in order of rank.
func (s *sampler) take(p *page, picks []pick) error {
	if len(picks) == 0 {
		return nil
	}
	s.entries = p.decode(s.entries[:0])
	var at int
	var rank int64 // of the latest entry under the stage before at
	for i, pick := range picks {
		if i == 0 || pick.stage != picks[i-1].stage {
			at, rank = 0, -1
		}
		for ; rank < pick.rank; at++ {
			if p.classes[s.entries[at].class].isUnder(pick.stage) {
				rank++
			}
		}
		first, err := s.at(p.position(s.entries[at-1]))
		if err != nil {
			return err
		}
		if err := s.find(first); err != nil {
			return err
		}
		instant, _ := s.fold().Entered(pick.stage)
		s.entered[pick.stage] = append(s.entered[pick.stage], instant)
	}
	return nil
}

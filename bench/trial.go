package main

import (
	"context"
	"fmt"
	"runtime/pprof"
	"slices"
	"time"
)

// A trial is one piece of work that several entrants do in turn. It gives a row
// of the table for each of its metrics.
type trial struct {
	metrics []metric
	// The first entrant is the one being judged.
	entrants []entrant
	// tolerance is the relative error allowed between answers.
	tolerance float64
	// once is for work whose result does not vary.
	once bool
}

type metric struct {
	name   string
	unit   unit
	target target
}

// A target is to be so many times as good as a peer or, with no peer, to stay under a limit.
type target struct {
	peer         string
	times, limit float64
}

type entrant struct {
	name string
	// A yardstick, such as the bare disk, does other work, so it is never the best peer.
	yardstick bool
	run       func(round int) (sample, error)
}

// A sample is one entrant's result in one round.
type sample struct {
	// values has one figure for each metric.
	values []float64
	note   string
	// gaveUp makes the first value a lower bound.
	gaveUp bool
	// answer, if set, is called after the first round and compared between entrants.
	answer func() (answer, error)
}

// A series is an entrant's samples.
type series struct {
	entrant
	samples []sample
	took    time.Duration
	retired bool
}

func (s *series) values(metric int) []float64 {
	var values []float64
	for _, sample := range s.samples {
		values = append(values, sample.values[metric])
	}
	return values
}

func (s *series) median(metric int) float64 {
	values := slices.Sorted(slices.Values(s.values(metric)))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// run interleaves the entrants, and starts each round with the next one so that
// none always runs in the wake of the same other.
func (t *trial) run(rounds int) ([]*series, error) {
	var all []*series
	for _, e := range t.entrants {
		all = append(all, &series{entrant: e})
	}
	if t.once {
		rounds = 1
	}
	for round := range rounds {
		for turn := range all {
			s := all[(turn+round)%len(all)]
			if s.retired {
				continue
			}
			if err := t.sample(s, round); err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
		}
		if round == 0 {
			if err := t.check(all); err != nil {
				return nil, err
			}
			t.retireHopeless(all[1:])
		}
	}
	return all, nil
}

func (t *trial) sample(s *series, round int) (err error) {
	start := time.Now()
	pprof.Do(context.Background(), pprof.Labels("entrant", s.name, "row", t.metrics[0].name), func(context.Context) {
		var next sample
		next, err = s.run(round)
		s.samples = append(s.samples, next)
	})
	s.took = time.Since(start)
	return err
}

func (t *trial) check(all []*series) error {
	var first answer
	var firstName string
	for _, s := range all {
		if s.samples[0].answer == nil {
			continue
		}
		got, err := s.samples[0].answer()
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		if firstName == "" {
			first, firstName = got, s.name
		} else if difference := first.differsFrom(got, t.tolerance); difference != "" {
			return fmt.Errorf("%s and %s disagree: %s", firstName, s.name, difference)
		}
	}
	return nil
}

// retireHopeless spares further rounds to slow peers that no ratio will be taken against.
func (t *trial) retireHopeless(peers []*series) {
	m := t.metrics[0]
	best := bestPeer(peers, m.unit, 0)
	for _, s := range peers {
		farBehind := best != nil && m.unit.advantage(best.median(0), s.median(0)) > 2
		s.retired = s.samples[0].gaveUp || farBehind && s.took > time.Second && s.name != m.target.peer
	}
}

func bestPeer(peers []*series, u unit, metric int) (best *series) {
	for _, s := range peers {
		if !s.yardstick && (best == nil || u.advantage(s.median(metric), best.median(metric)) > 1) {
			best = s
		}
	}
	return best
}

// remembered lets two trials share an entrant's rounds.
func remembered(e entrant) entrant {
	samples, measure := map[int]sample{}, e.run
	e.run = func(round int) (sample, error) {
		if s, ok := samples[round]; ok {
			return s, nil
		}
		s, err := measure(round)
		samples[round] = s
		return s, err
	}
	return e
}

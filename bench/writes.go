package main

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/daybook/daybook/api"
)

const (
	callSize = 1000
	diskName = "the disk's syncs"
)

// A load is a way of sending events.
type load struct {
	writers, perCall int
	limit            time.Duration
}

func (b *bench) bigCalls() load { return load{writers: 1, perCall: callSize, limit: b.writeTime} }

func appendMetrics(name string, t target, tail target) []metric {
	return []metric{{name, perSecond, t}, {name + ": p99 over median", multiple, tail}}
}

// appendTrials has every timed write.
func appendTrials(b *bench) []trial {
	events := sync.OnceValues(func() ([]api.Event, error) {
		path, err := b.input()
		if err != nil {
			return nil, err
		}
		return firstEvents(path, min(b.writes, b.workload.size))
	})
	writes := func(create func(*bench, string) (writer, error), l load) func(int) (sample, error) {
		return func(int) (sample, error) {
			input, err := events()
			if err != nil {
				return sample{}, err
			}
			dir, err := b.emptyDir("writes")
			if err != nil {
				return sample{}, err
			}
			w, err := create(b, dir)
			if err != nil {
				return sample{}, err
			}
			s, _, err := timeAppends(w, input, l)
			return s, err
		}
	}
	appends := func(name string, t target, l load) trial {
		return trial{
			metrics: appendMetrics("append: "+name, b.aim(t), target{limit: 10}),
			entrants: b.entrants(func(db *database) bool { return db.create != nil },
				func(db *database) func(int) (sample, error) { return writes(db.create, l) }),
		}
	}
	calls := appends("calls of 1,000 events", target{peer: pebbleName, times: 10}, b.bigCalls())
	crowd := appends("64 writers, one event a call", target{peer: pebbleName, times: 3}, load{64, 1, b.writeTime / 10})
	alone := appends("one writer, one event a call", target{peer: diskName, times: 0.8}, load{1, 1, b.writeTime / 10})
	if !b.targeted {
		return []trial{calls, crowd, alone}
	}

	alone.entrants = append(alone.entrants, entrant{name: diskName, yardstick: true, run: func(int) (sample, error) {
		rate, err := syncRate(b.scratch, b.writeTime/10)
		return sample{values: []float64{rate, 0}}, err
	}})
	againstCalls := []trial{
		transferTrial(b, "", 8, embedded),
		{
			metrics: appendMetrics(overHTTP+"calls of 1,000 events", target{peer: pebbleCalls, times: 4}, target{limit: 10}),
			entrants: []entrant{{name: daybookName, run: writes(func(_ *bench, dir string) (writer, error) {
				o, err := createBook(dir)
				if err != nil {
					return nil, err
				}
				return served(o)
			}, b.bigCalls())}},
		},
		transferTrial(b, overHTTP, 4, served),
	}
	if i := slices.IndexFunc(calls.entrants, func(e entrant) bool { return e.name == pebbleName }); i >= 0 {
		calls.entrants[i] = remembered(calls.entrants[i])
		for j := range againstCalls {
			t := &againstCalls[j]
			t.entrants = append(t.entrants, entrant{name: pebbleCalls, yardstick: true, run: calls.entrants[i].run})
		}
	}
	return slices.Concat([]trial{calls, crowd, alone}, againstCalls, []trial{clusterTrial(b, writes)})
}

// timeAppends sends events until they or the time run out, and closes the writer.
// It gives the rate, closing included, then the p99 of a call over the median.
func timeAppends(w writer, events []api.Event, l load) (s sample, written int, err error) {
	var taken atomic.Int64
	var senders errgroup.Group
	latencies := make([][]time.Duration, l.writers)
	start := time.Now()
	for i := range l.writers {
		senders.Go(func() error {
			for before := start; before.Sub(start) <= l.limit; {
				from := int(taken.Add(int64(l.perCall))) - l.perCall
				if from >= len(events) {
					break
				}
				call := events[from:min(from+l.perCall, len(events))]
				if applied, err := w.append(call); err != nil {
					return err
				} else if applied != len(call) {
					return fmt.Errorf("%d of %d new events were stored", applied, len(call))
				}
				after := time.Now()
				latencies[i], before = append(latencies[i], after.Sub(before)), after
			}
			return nil
		})
	}
	if err := senders.Wait(); err != nil {
		return s, 0, errors.Join(err, w.Close())
	}
	took := time.Since(start)
	written = min(int(taken.Load()), len(events))

	again, err := w.append(events[:min(written, 100)])
	if again > 0 {
		err = fmt.Errorf("%d resent events were stored twice", again)
	}
	start = time.Now()
	err = errors.Join(err, w.Close())
	took += time.Since(start)

	all := slices.Concat(latencies...)
	slices.Sort(all)
	tail := float64(all[len(all)*99/100]) / float64(all[len(all)/2])
	return sample{values: []float64{float64(written) / took.Seconds(), tail}, note: quantity(float64(written))}, written, err
}

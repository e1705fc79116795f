package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/orders"
)

const (
	growthName = "growth"
	// growthFactor is how many times as large the second book is as the first.
	growthFactor = 10
)

// A grownBook is one of the two books that the growth table compares.
type grownBook struct {
	*bench
	label string
	// built streams the events into the store, once.
	built func() (outcome, error)
	store string
}

// runGrowth sets a large book beside one a tenth of its size. They are not kept.
func runGrowth(c *config, size int, out io.Writer) (err error) {
	var books []*grownBook
	for _, events := range []int{size, size / growthFactor} {
		b, benchErr := newBench(c, ordersWorkload(growthName, events, nil))
		if benchErr != nil {
			return benchErr
		}
		defer closeInto(&err, b)
		books = append(books, newGrownBook(b))
	}
	large, small := books[0], books[1]
	t := table{out: out, title: "growth", columns: []string{small.label, large.label}}
	for _, group := range []func(*grownBook, string) []trial{growthImport, growthReads, growthCommands, growthAppends} {
		trials := group(large, small.label)
		for i, other := range group(small, small.label) {
			other.entrants[0].yardstick = true
			trials[i].entrants = append(trials[i].entrants, other.entrants[0])
		}
		if err := errors.Join(t.runTrials(c, trials), large.closeReaders(), small.closeReaders()); err != nil {
			return err
		}
	}
	return nil
}

func newGrownBook(b *bench) *grownBook {
	g := &grownBook{bench: b, label: quantity(float64(b.workload.size)), store: filepath.Join(b.scratch, "store")}
	picks := filepath.Join(b.scratch, "picks.jsonl")
	g.built = sync.OnceValues(func() (outcome, error) {
		return b.runChild(job{Kind: growJob, Store: g.store, File: picks, Events: b.workload.size})
	})
	b.input = func() (string, error) {
		_, err := g.built()
		return picks, err
	}
	return g
}

// open returns the book, which stays open until closeReaders.
func (g *grownBook) open() (*openedBook, error) {
	if o, ok := g.readers[daybookName].(*openedBook); ok {
		return o, nil
	}
	if _, err := g.built(); err != nil {
		return nil, err
	}
	o, err := openBook(g.store)
	if err != nil {
		return nil, err
	}
	g.readers[daybookName] = o
	return o, warmFiles(g.store)
}

func linearIn(small string) target { return target{peer: small, times: 1.0 / growthFactor} }

func growthImport(g *grownBook, small string) []trial {
	return []trial{{
		metrics: []metric{
			{"import", seconds, linearIn(small)},
			{"import: peak memory, without mapped files", byteCount, linearIn(small)},
			{name: "import: peak memory, with mapped files and the first fold", unit: byteCount},
			{name: "disk per event", unit: byteCount},
		},
		once: true,
		entrants: []entrant{{name: g.label, run: func(int) (sample, error) {
			o, err := g.built()
			size, err := g.bytesPerEvent(g.store, err)
			return sample{values: []float64{o.Seconds, o.OwnBytes, o.PeakBytes, size}}, err
		}}},
	}}
}

func growthReads(g *grownBook, small string) (trials []trial) {
	for i := range g.reads {
		r := &g.reads[i]
		goal := linearIn(small)
		if r.cold && !r.scans {
			goal.times = 0.5 // a history and the newest page are no larger in a larger book
		}
		for _, way := range r.ways() {
			repeated := &warmRead{bench: g.bench, db: g.databases[0], read: r, once: way.once}
			trials = append(trials, trial{
				metrics: []metric{{way.name, seconds, goal}},
				entrants: []entrant{{name: g.label, run: func(round int) (sample, error) {
					if _, err := g.open(); err != nil {
						return sample{}, err
					}
					s, err := repeated.round(round)
					s.answer = nil // the two books hold different events
					return s, err
				}}},
			})
		}
	}
	return trials
}

func growthCommands(g *grownBook, _ string) []trial {
	return oneShotTrials(g.bench, g.label, func() (string, error) {
		_, err := g.built()
		return g.store, err
	})
}

// growthAppends keeps the book open, so only the first round pays for loading its keys.
func growthAppends(g *grownBook, small string) []trial {
	return []trial{{
		metrics: appendMetrics("append: calls of 1,000 events", target{peer: small, times: 0.7}, target{limit: 10}),
		entrants: []entrant{{name: g.label, run: func(round int) (sample, error) {
			o, err := g.open()
			if err != nil {
				return sample{}, err
			}
			var lines bytes.Buffer
			count := g.writes / 2 // several rounds should not add much to the smaller book
			if err := orders.Write(&lines, count, uint64(2+round)); err != nil {
				return sample{}, err
			}
			events := make([]api.Event, 0, count)
			for e, err := range decodeEvents(&lines) {
				if err != nil {
					return sample{}, err
				}
				events = append(events, *e)
			}
			s, _, err := timeAppends(staysOpen{o}, events, g.bigCalls())
			return s, err
		}}},
	}}
}

// staysOpen seals in place of closing.
type staysOpen struct{ *openedBook }

func (s staysOpen) Close() error { return s.book.Compact(context.Background()) }

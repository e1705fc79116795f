package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"

	"github.com/daybook/daybook/api"
)

// importTrials time each import from opening an empty store to closing it.
func importTrials(b *bench) []trial {
	takesPart := func(db *database) bool { return db.name == daybookName || db.name == duckName && b.duckCanImport() }
	return []trial{{
		metrics: []metric{
			{"import the file", seconds, b.aim(timesDuck(2))},
			{"import the file: peak memory", byteCount, b.aim(timesDuck(1))},
		},
		entrants: b.entrants(takesPart, func(db *database) func(int) (sample, error) {
			return func(round int) (sample, error) { return b.timeImport(db, round) }
		}),
	}}
}

func (b *bench) timeImport(db *database, round int) (sample, error) {
	path, options, err := b.source()
	if err == nil && round == 0 {
		err = warmFiles(path)
	}
	if err != nil {
		return sample{}, err
	}
	dir, err := b.emptyDir("import-" + db.name)
	if err != nil {
		return sample{}, err
	}
	j := job{Kind: importJob, Store: dir, File: path, Subject: options.Subject, Type: options.Type, At: options.At, Null: options.Null}
	if db.name == duckName {
		j = job{Kind: duckJob, Store: duckSource(dir, false), Statements: b.duckImport(path)}
	}
	o, err := b.runChild(j)
	return sample{values: []float64{o.Seconds, o.PeakBytes}, answer: importedAnswer(db.name, dir)}, err
}

// importedAnswer counts what a store holds, by type.
func importedAnswer(name, dir string) func() (answer, error) {
	return func() (answer, error) {
		if name == duckName {
			return queryOnce("duckdb", duckSource(dir, true), countByType().sql)
		}
		return askStore(dir, countByType())
	}
}

// diskTrials come after the reads, to count any file that those have caused.
func diskTrials(b *bench) []trial {
	takesPart := func(db *database) bool { return !db.remote && (db.name != duckName || b.duckCanImport()) }
	return []trial{{
		metrics: []metric{{"disk per event", byteCount, b.aim(timesDuck(2))}},
		once:    true,
		entrants: b.entrants(takesPart, func(db *database) func(int) (sample, error) {
			return func(int) (sample, error) {
				if db.name != duckName {
					size, err := b.bytesPerEvent(b.stored(db))
					return sample{values: []float64{size}}, err
				}
				plain, err := b.bytesPerEvent(b.leanDuck(false))
				if err != nil {
					return sample{}, err
				}
				indexed, err := b.bytesPerEvent(b.leanDuck(true))
				return sample{values: []float64{indexed}, note: byteCount.format(plain) + " with no index"}, err
			}
		}),
	}}
}

func (b *bench) bytesPerEvent(dir string, err error) (float64, error) {
	if err != nil {
		return 0, err
	}
	events := int64(b.workload.size)
	if b.log != nil {
		path, err := b.input()
		if err != nil {
			return 0, err
		}
		if err := eachEvent(path, func(number int64, _ *api.Event) error { events = number; return nil }); err != nil {
			return 0, err
		}
	}
	size, err := diskBytes(dir)
	return size / float64(events), err
}

// keyTrials compare two processes that append the same events, one with keys and one without.
func keyTrials(b *bench) []trial {
	return []trial{{
		metrics: []metric{{"memory per remembered key", byteCount, target{limit: 16}}},
		once:    true,
		entrants: []entrant{{name: daybookName, run: func(int) (sample, error) {
			var held [2]float64
			for i, keyed := range []bool{false, true} {
				dir, err := b.emptyDir("keys")
				if err != nil {
					return sample{}, err
				}
				o, err := b.runChild(job{Kind: keysJob, Store: dir, Events: b.workload.size, Keyed: keyed})
				if err != nil {
					return sample{}, err
				}
				held[i] = o.OwnBytes
			}
			return sample{values: []float64{(held[1] - held[0]) / float64(b.workload.size)}}, nil
		}}},
	}}
}

// holdKeys measures the process once the events are sealed and the garbage is gone.
func holdKeys(o *openedBook, events int, keyed bool) (outcome, error) {
	ctx, random := context.Background(), rand.New(rand.NewPCG(1, 5))
	call := make([]api.Event, 10*callSize)
	for left := events; left > 0; left -= len(call) {
		call = call[:min(left, len(call))]
		for i := range call {
			if call[i] = (api.Event{Subject: "s", Type: "t"}); keyed {
				call[i].Key = randomUUID(random)
			}
		}
		if _, err := o.append(call); err != nil {
			return outcome{}, err
		}
	}
	if err := o.book.Compact(ctx); err != nil {
		return outcome{}, err
	}
	if info, err := o.book.Info(ctx); err != nil {
		return outcome{}, err
	} else if keyed && info.KeysHeld != int64(events) {
		return outcome{}, fmt.Errorf("the book remembers %d of %d keys", info.KeysHeld, events)
	}
	runtime.GC() // pools let go only at a second collection
	debug.FreeOSMemory()
	own, err := ownMemory()
	return outcome{OwnBytes: own}, err
}

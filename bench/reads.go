package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// checkedArguments is how many of a read's arguments have their answers compared.
const checkedArguments = 4

func readTrials(b *bench) (trials []trial) {
	for i := range b.reads {
		r := &b.reads[i]
		for _, way := range r.ways() {
			trials = append(trials, trial{
				metrics:   []metric{{way.name, seconds, b.aim(r.target)}},
				tolerance: r.tolerance,
				entrants: b.entrants(func(db *database) bool { return db.serves(r) }, func(db *database) func(int) (sample, error) {
					return (&warmRead{bench: b, db: db, read: r, once: way.once}).round
				}),
			})
		}
	}
	return trials
}

// A way is one of the rows that a read gives.
type way struct {
	name string
	once bool
}

// ways puts first reads first, before the caches of any database have met the arguments.
func (r *read) ways() []way {
	if r.fresh {
		return []way{{r.name + ", not read before", true}, {r.name + ", read again", false}}
	}
	return []way{{name: r.name}}
}

// arguments lists a read's arguments, in the same order for every database.
func (b *bench) arguments(r *read) ([]argument, error) {
	if r.argument == nil {
		return []argument{{}}, nil
	}
	picks, err := b.picks()
	if err != nil {
		return nil, err
	}
	var arguments []argument
	for i := range picks {
		if arg, ok := r.argument(&picks[i]); ok {
			arguments = append(arguments, arg)
		}
	}
	if len(arguments) == 0 {
		return nil, fmt.Errorf("the input gives no argument for %s", r.name)
	}
	return arguments, nil
}

// firstCall runs a query that may turn out to be hopeless. A nil result means that it was.
func (b *bench) firstCall(db *database, q query, arg argument) (result, error) {
	ctx := context.Background()
	if db.impatient {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, b.patience)
		defer cancel()
	}
	got, err := q(ctx, arg)
	if err != nil && ctx.Err() != nil {
		return nil, nil
	}
	return got, err
}

func (b *bench) gaveUp() sample { return sample{values: []float64{b.patience.Seconds()}, gaveUp: true} }

// A warmRead repeats one read on one database.
type warmRead struct {
	*bench
	db   *database
	read *read
	// once times arguments that are asked only once, after others have warmed the database.
	once bool

	query query
	// warmed holds the arguments that have been asked once, and next is the one to ask now.
	warmed, unasked []argument
	next            int
}

func (w *warmRead) round(round int) (sample, error) {
	if round > 0 {
		return w.repeat()
	}
	opened, err := w.reader(w.db)
	if err != nil {
		return sample{}, err
	}
	if w.query, err = opened.prepare(w.read); err != nil {
		return sample{}, err
	}
	arguments, err := w.arguments(w.read)
	if err != nil {
		return sample{}, err
	}
	if w.once {
		arguments = distinct(arguments)
		arguments, w.unasked = arguments[:(len(arguments)+1)/2], arguments[(len(arguments)+1)/2:]
	}

	var results []result
	start := time.Now()
	for _, arg := range arguments[:min(len(arguments), checkedArguments)] {
		got, err := w.firstCall(w.db, w.query, arg)
		if got == nil || err != nil {
			return w.gaveUp(), err
		}
		results = append(results, got)
	}
	took := time.Since(start) / time.Duration(len(results))
	warmTime := 4 * w.readTime * time.Duration(max(w.workload.size/10_000_000, 1)) // a larger book takes longer to warm
	for w.warmed = arguments[:len(results)]; len(w.warmed) < len(arguments) && time.Since(start) < warmTime; {
		w.warmed = arguments[:len(w.warmed)+1]
		if _, err := w.query(context.Background(), w.warmed[len(w.warmed)-1]); err != nil {
			return sample{}, err
		}
	}

	// A row store's long scan is no faster for having run before.
	s := sample{values: []float64{took.Seconds()}}
	if !w.db.impatient || took < w.patience/4 {
		s, err = w.repeat()
	}
	s.answer = func() (answer, error) { return joinAnswers(results) }
	return s, err
}

// repeat gives the mean time of a call.
func (w *warmRead) repeat() (sample, error) {
	if w.once {
		return w.askNew()
	}
	ctx, start, calls := context.Background(), time.Now(), 0
	for ; calls == 0 || time.Since(start) < w.readTime; calls++ {
		if _, err := w.query(ctx, w.warmed[w.next]); err != nil {
			return sample{}, err
		}
		w.next = (w.next + 1) % len(w.warmed)
	}
	return sample{values: []float64{time.Since(start).Seconds() / float64(calls)}}, nil
}

// askNew gives the mean time of a call, over this round's share of the unasked arguments.
func (w *warmRead) askNew() (sample, error) {
	share := len(w.unasked) / w.rounds
	if share == 0 {
		return sample{}, fmt.Errorf("the input has too few arguments for %d rounds of %s", w.rounds, w.read.name)
	}
	ctx, start, calls := context.Background(), time.Now(), 0
	for ; calls == 0 || calls < share && time.Since(start) < w.readTime; calls++ {
		if _, err := w.query(ctx, w.unasked[w.next+calls]); err != nil {
			return sample{}, err
		}
	}
	w.next += share
	return sample{values: []float64{time.Since(start).Seconds() / float64(calls)}}, nil
}

func distinct(arguments []argument) []argument {
	seen := map[argument]bool{}
	return slices.DeleteFunc(arguments, func(arg argument) bool {
		defer func() { seen[arg] = true }()
		return seen[arg]
	})
}

func joinAnswers(results []result) (all answer, err error) {
	for _, got := range results {
		a, err := got.answer()
		if err != nil {
			return nil, err
		}
		all = append(all, a...)
	}
	return all, nil
}

// coldTrials time opening a store and reading once, with none of its files in the page cache.
func coldTrials(b *bench) (trials []trial) {
	for i := range b.reads {
		r := &b.reads[i]
		if !r.cold {
			continue
		}
		trials = append(trials, trial{
			metrics:   []metric{{name: "cold: open, " + r.name, unit: seconds}},
			tolerance: r.tolerance,
			entrants: b.entrants(func(db *database) bool { return db.serves(r) && !db.remote }, func(db *database) func(int) (sample, error) {
				return func(round int) (sample, error) { return b.coldRead(db, r, round) }
			}),
		})
	}
	return trials
}

func (b *bench) coldRead(db *database, r *read, round int) (s sample, err error) {
	arguments, err := b.arguments(r)
	if err != nil {
		return s, err
	}
	dir, err := b.stored(db)
	if err != nil {
		return s, err
	}
	if err := errors.Join(b.closeReaders(), evictFiles(dir)); err != nil {
		return s, err
	}
	start := time.Now()
	opened, err := db.open(b, dir)
	if err != nil {
		return s, err
	}
	defer closeInto(&err, opened)
	q, err := opened.prepare(r)
	if err != nil {
		return s, err
	}
	got, err := b.firstCall(db, q, arguments[round%len(arguments)])
	if got == nil || err != nil {
		return b.gaveUp(), err
	}
	return sample{values: []float64{time.Since(start).Seconds()}, answer: got.answer}, nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/daybook/daybook/api"
)

// A database is Daybook or a peer.
type database struct {
	name string
	// load fills an empty directory with the workload, ready for reads.
	load func(b *bench, dir string) error
	open func(b *bench, dir string) (reader, error)
	// create makes an empty store for timed writes. It is nil if the database is not built for them.
	create func(b *bench, dir string) (writer, error)
	serves func(r *read) bool
	// impatient gives up on a read that takes too long: a row store may scan for minutes.
	impatient bool
	// remote stores have no files of their own to measure or evict.
	remote bool
}

type reader interface {
	// prepare does what a program would do once, and returns what it would do each time.
	prepare(r *read) (query, error)
	io.Closer
}

type query func(ctx context.Context, arg argument) (result, error)

type writer interface {
	// append durably stores the events whose keys are new, and returns how many
	// those were. It may be called concurrently.
	append(events []api.Event) (int, error)
	// Close returns once the work that the appends left behind is done.
	io.Closer
}

// A bench is one workload being run. Everything in it is made on first use, so
// that rows which were not chosen cost nothing.
type bench struct {
	// stopNATS is set once a trial has started NATS.
	stopNATS func()

	*config
	*workload
	// databases has Daybook first.
	databases []*database
	// home is kept between runs. scratch is not.
	home, scratch string

	input   func() (string, error)
	picks   func() ([]api.Event, error)
	program func() (string, error)
	readers map[string]reader
	fresh   map[string]bool
}

func newBench(c *config, w *workload) (*bench, error) {
	b := &bench{config: c, workload: w, home: filepath.Join(c.dir, w.name), readers: map[string]reader{}, fresh: map[string]bool{}}
	if w.log == nil {
		b.home += fmt.Sprint("-", w.size)
	}
	b.databases = []*database{daybookDatabase()}
	for _, peer := range []*database{pebbleDatabase(), sqliteDatabase(), duckDatabase(), postgresDatabase()} {
		if c.hasPeer(peer.name) {
			b.databases = append(b.databases, peer)
		}
	}
	b.input, b.program = sync.OnceValues(b.keepInput), sync.OnceValues(b.buildCommand)
	b.picks = sync.OnceValues(func() ([]api.Event, error) {
		path, err := b.input()
		if err != nil {
			return nil, err
		}
		return sampleEvents(path)
	})
	if err := os.MkdirAll(b.home, 0o700); err != nil {
		return nil, err
	}
	var err error
	b.scratch, err = os.MkdirTemp(c.dir, "scratch-")
	return b, err
}

// Close leaves only what is kept between runs.
func (b *bench) Close() error {
	if b.stopNATS != nil {
		b.stopNATS()
	}
	return errors.Join(b.closeReaders(), os.RemoveAll(b.scratch))
}

func runWorkload(c *config, w *workload, out io.Writer) (err error) {
	if w.name == growthName {
		return runGrowth(c, w.size, out)
	}
	b, err := newBench(c, w)
	if err != nil {
		return err
	}
	defer closeInto(&err, b)
	if c.loadOnly {
		return b.loadPeers()
	}
	t := table{out: out, title: w.name}
	if w.log == nil {
		t.title += ", " + quantity(float64(w.size)) + " events"
	}
	for _, db := range b.databases {
		t.columns = append(t.columns, db.name)
	}
	for _, group := range w.groups {
		if err := t.runTrials(c, group(b)); err != nil {
			return err
		}
		// One group's caches and inputs must not weigh on the next.
		if err := b.closeReaders(); err != nil {
			return err
		}
		debug.FreeOSMemory()
	}
	return nil
}

func (b *bench) loadPeers() error {
	for _, db := range b.databases[1:] {
		if _, err := b.stored(db); err != nil {
			return err
		}
	}
	if b.hasPeer(duckName) && b.duckCanImport() {
		_, err := b.leanDuck(true)
		return err
	}
	return nil
}

// aim drops a ratio that was set for another workload.
func (b *bench) aim(t target) target {
	if t.peer != "" && !b.targeted {
		return target{}
	}
	return t
}

// keep returns a directory under home, which it fills unless an earlier run has.
func (b *bench) keep(name string, again bool, fill func(dir string) error) (dir string, err error) {
	dir = filepath.Join(b.home, name)
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer closeInto(&err, lock)
	ready := dir + ".ready"
	if _, err := os.Stat(ready); err == nil && (!again || b.fresh[name]) {
		return dir, nil
	}
	start := time.Now()
	if err := errors.Join(os.RemoveAll(ready), os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("load %s: %w", dir, err)
	}
	b.fresh[name] = true
	fmt.Fprintf(os.Stderr, "loaded %s in %.1f s\n", dir, time.Since(start).Seconds())
	return dir, errors.Join(eachFile(dir, (*os.File).Sync), os.WriteFile(ready, nil, 0o600))
}

// keepInput returns the workload as JSON Lines. A real log is converted by Daybook.
func (b *bench) keepInput() (string, error) {
	const name = "events.jsonl"
	dir, err := b.keep("input", false, func(dir string) error {
		return writeFile(filepath.Join(dir, name), func(w io.Writer) error {
			if b.log != nil {
				return exportStored(b, w)
			}
			return b.generate(w, b.workload.size, 1)
		})
	})
	return filepath.Join(dir, name), err
}

// source returns the file that a user would import.
func (b *bench) source() (string, api.ImportOptions, error) {
	if b.log != nil {
		return filepath.Join(b.shared, "logs", b.log.file), b.log.options, nil
	}
	path, err := b.input()
	return path, api.ImportOptions{}, err
}

// stored returns the directory of a database's loaded store.
func (b *bench) stored(db *database) (string, error) {
	// Nothing says that a server still holds what an earlier run loaded.
	again := db.remote || b.reload && db.name == daybookName
	return b.keep(strings.ToLower(db.name), again, func(dir string) error { return db.load(b, dir) })
}

// reader returns a database's loaded store, open and in the page cache.
func (b *bench) reader(db *database) (reader, error) {
	if r, ok := b.readers[db.name]; ok {
		return r, nil
	}
	dir, err := b.stored(db)
	if err != nil {
		return nil, err
	}
	if err := warmFiles(dir); err != nil {
		return nil, err
	}
	r, err := db.open(b, dir)
	if err == nil {
		b.readers[db.name] = r
	}
	return r, err
}

func (b *bench) closeReaders() (err error) {
	for _, r := range b.readers {
		closeInto(&err, r)
	}
	clear(b.readers)
	return err
}

// entrants enters each database that takes part.
func (b *bench) entrants(takesPart func(*database) bool, enter func(*database) func(round int) (sample, error)) []entrant {
	var all []entrant
	for _, db := range slices.DeleteFunc(slices.Clone(b.databases), func(db *database) bool { return !takesPart(db) }) {
		all = append(all, entrant{name: db.name, run: enter(db)})
	}
	return all
}

// emptyDir returns a scratch directory, cleared of what an earlier round left in it.
func (b *bench) emptyDir(name string) (string, error) {
	dir := filepath.Join(b.scratch, name)
	return dir, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700))
}

package engine

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/wal"
)

// Erase takes the data and actors from a subject's events, those still to come
// too. When it returns they are in no file of the book. It returns how many
// events the subject has, and refuses one that has none.
func (b *Book) Erase(subject string) (events int, err error) {
	b.merging.Lock()
	defer b.merging.Unlock()
	err = b.amend(func(a *amendment) error {
		subjects := a.rules.namesakes(a.brand, map[string]bool{subject: true})
		subjects[subject], events = true, 0
		for name := range subjects {
			count, err := a.before.CountSubject([]byte(name))
			if events += count; err != nil {
				return err
			}
		}
		if a.rules.erased[subject] {
			return nil // an earlier call may have died before it had scrubbed
		}
		if events == 0 {
			return apierr.Errorf(api.ErrNotFound, "the book %q has no subject %.200q", b.name, subject)
		}
		a.decreeErasures(subjects)
		return a.purge(subjects, nil)
	})
	if err != nil {
		return 0, err
	}
	return events, b.scrub()
}

// Erasures lists the erased subjects, each under its first decree.
func (b *Book) Erasures() ([]api.Erasure, error) {
	s, err := b.Snapshot() // which catches up with a shared log
	if err != nil {
		return nil, err
	}
	defer s.Release()
	b.committing.Lock()
	defer b.committing.Unlock()
	var erasures []api.Erasure
	listed := map[string]bool{}
	for _, d := range b.state.Decrees {
		if d.Erase != "" && !listed[d.Erase] {
			listed[d.Erase] = true
			erasures = append(erasures, api.Erasure{Subject: d.Erase, At: id.ID{N: d.ID}.Time()})
		}
	}
	return erasures, nil
}

func (a *amendment) decreeErasures(subjects map[string]bool) {
	for _, subject := range slices.Sorted(maps.Keys(subjects)) {
		a.decree(Decree{Erase: subject})
	}
}

// namesakes returns the other names of subjects. An event with no subject names one by
// its id, so its duplicates hold the same data under theirs, and must be erased with it.
func (r *rules) namesakes(brand id.Brand, subjects map[string]bool) map[string]bool {
	standing, names := map[int64]bool{}, map[string]bool{}
	for subject := range subjects {
		if n, err := id.Parse(subject); err == nil && n.Brand == brand {
			standing[snapshot.Follow(r.originals(), n.N)] = true
		}
	}
	if len(standing) == 0 {
		return names
	}
	for duplicate := range r.originals() {
		if original := snapshot.Follow(r.originals(), duplicate); standing[original] {
			names[id.ID{Brand: brand, N: duplicate}.String()] = true
			names[id.ID{Brand: brand, N: original}.String()] = true
		}
	}
	maps.DeleteFunc(names, func(name string, _ bool) bool { return subjects[name] })
	return names
}

// scrub durably removes every file that may hold what has been erased: replaced
// blocks, even if a reader still has them mapped, bytes set aside from the log,
// and the book's own derived files. The caller holds merging.
func (b *Book) scrub() error {
	if b.shared != nil {
		return b.scrubShared()
	}
	b.committing.Lock()
	defer b.committing.Unlock()
	if err := b.awaitSeal(); err != nil { // a block being sealed is in no manifest yet
		return err
	}
	return errors.Join(b.shelf.Check(b.manifest.Blocks, true), b.opts.FS.SyncDir(filepath.Join(b.dir, blocksDir)), b.removeLeftovers())
}

// removeLeftovers durably removes the bytes set aside from the log, and the book's own derived files.
func (b *Book) removeLeftovers() (err error) {
	for _, place := range [...]struct{ dir, suffix string }{
		{filepath.Join(b.dir, logDir), wal.TornSuffix},
		{b.dir, ".idx"},
	} {
		names, listErr := b.opts.FS.List(place.dir)
		for _, name := range names {
			if strings.HasSuffix(name, place.suffix) {
				err = errors.Join(err, b.opts.FS.RemoveAll(filepath.Join(place.dir, name)))
			}
		}
		err = errors.Join(err, listErr, b.opts.FS.SyncDir(place.dir))
	}
	return err
}

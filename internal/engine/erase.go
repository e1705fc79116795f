package engine

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/wal"
)

// Erase takes the data and actors from a subject's events, those still to come
// too. When it returns they are in no file of the book. It returns how many
// events the subject has, and refuses one that has none.
func (b *Book) Erase(subject string) (events int, err error) {
	b.merging.Lock()
	defer b.merging.Unlock()
	err = b.amend(func(a *amendment) error {
		if events, err = a.before.CountSubject([]byte(subject)); err != nil {
			return err
		}
		if a.rules.erased[subject] {
			return nil // an earlier call may have died before it had scrubbed
		}
		if events == 0 {
			return api.Errorf(api.ErrNotFound, "the book %q has no subject %.200q", b.name, subject)
		}
		a.decree(Decree{Erase: subject})
		return a.purge(map[string]bool{subject: true}, nil)
	})
	if err != nil {
		return 0, err
	}
	return events, b.scrub()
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

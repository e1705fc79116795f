package proof

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/backup"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/replica"
)

func (m *model) clone() *model {
	c := *m
	c.entries, c.erased, c.spans = nil, slices.Clone(m.erased), slices.Clone(m.spans)
	for _, e := range m.entries {
		c.entries = append(c.entries, new(*e))
	}
	return &c
}

func (m *model) erase(subject string) {
	m.erased = append(m.erased, subject)
	for _, e := range m.entries {
		if e.Subject == subject {
			if e.Actor, e.Data = "", nil; e.read != nil {
				e.read = new(*e.read)
				e.read.Actor, e.read.Data = "", nil
			}
		}
	}
}

func (w *world) erase() error {
	subject := fmt.Sprintf("ord-%d", w.IntN(3))
	want := len(slices.DeleteFunc(slices.Clone(w.model.entries), func(e *entry) bool { return e.Subject != subject }))
	if want == 0 {
		return nil
	}
	took := func([]api.Event) (bool, error) {
		all, err := w.book.Engine.Parcel(engine.Holding{}, false)
		if slices.Contains(w.model.erased, subject) || !slices.ContainsFunc(all.Decrees, func(d engine.Decree) bool { return d.Erase == subject }) {
			return false, err
		}
		w.erasures++
		w.model.erase(subject)
		return true, nil
	}
	events, err := w.book.Erase(w.ctx, subject)
	// It may have taken effect, and failed only to remove the old files.
	_, lookErr := took(nil)
	if err == nil && (events != int64(want) || !slices.Contains(w.model.erased, subject)) {
		return wrongf("erasing %s counted %d events, want %d, or left no record", subject, events, want)
	}
	return errors.Join(w.wrote(err, took), lookErr)
}

func (w *world) archive() api.Archive { return backup.Directory{FS: w.disk, Path: w.dir + "-backups"} }

func (w *world) backUp() error {
	done, err := backup.Take(w.ctx, must.Get(replica.Of(w.store)), w.archive(), backup.Options{})
	if err == nil && done.Repaired > 0 && !w.faulty {
		return wrongf("a crash left %d damaged blocks in the archive", done.Repaired)
	}
	if err == nil {
		w.backups[done.Number] = w.model.clone()
	}
	return err
}

// restore goes on from any earlier backup, unless a fault gets in the way.
func (w *world) restore() error {
	if len(w.backups) == 0 {
		return nil
	}
	number := pick(w.Rand, slices.Sorted(maps.Keys(w.backups))...)
	dir := fmt.Sprint("data/restored-", w.spare)
	options := engine.Options{FS: w.disk, Inline: true, Random: w.Uint64, Now: func() time.Time { return w.model.now }, Elapsed: func() time.Duration { return 0 }}
	_, err := backup.Restore(w.ctx, w.archive(), number, dir, options)
	if err == nil || errors.Is(err, api.ErrExists) { // one that failed at its last step may be whole
		w.spare++
	}
	if errors.Is(err, api.ErrExists) {
		return nil
	}
	if err == nil {
		err = w.promote(dir, options)
	}
	if err != nil {
		return err
	}
	if err := w.store.Close(); !w.excuses(err) {
		return err
	}
	restored := w.backups[number]
	restored.now, restored.latest = w.model.now, w.model.latest
	*w.model, w.dir, w.backups = *restored, dir, map[int]*model{}
	w.store, w.book, w.doubts = nil, nil, nil
	w.restores++
	return w.open()
}

func (w *world) promote(dir string, options engine.Options) error {
	store, err := local.Open(w.ctx, dir, options)
	if err != nil {
		return err
	}
	book, err := store.Open(bookName)
	if err == nil && book.Engine.AtHome() {
		err = wrongf("a restored store is the home before it is promoted")
	}
	if err == nil {
		err = book.Promote(w.ctx)
	}
	return errors.Join(err, store.Close())
}

// A span was stored at the age since.
type span struct {
	key   string
	id    id.ID
	since time.Duration
	gone  bool
}

// keepSpans appends to a book with retention, and checks that it drops only what it may.
func (w *world) keepSpans() error {
	const retain = 20 * time.Minute
	window := must.Get(horizon.Outliving(time.Minute))
	book, err := w.store.Ensure("spans", api.Settings{Horizon: &window, Retain: new(retain)})
	if err != nil {
		return err
	}
	m := w.model
	if m.now.After(m.latest) {
		m.latest = m.now
	}
	if err := pick(w.Rand, book.Engine.Tick, func() error { return book.Compact(w.ctx) })(); err != nil {
		return err
	}
	events, err := lists.Collect(book.Events(w.ctx, api.Query{}))
	if err != nil {
		return err
	}
	for i := range m.spans {
		s := &m.spans[i]
		there := slices.ContainsFunc(events, func(e api.Event) bool { return e.ID == s.id && e.Key == s.key })
		promised := m.age-s.since <= window.Guaranteed()
		switch {
		case there && s.gone:
			return wrongf("the span %s has come back", s.id)
		case !there && (promised || m.latest.Sub(s.id.Time()) < retain):
			return wrongf("the span %s was dropped early", s.id)
		case !there && !s.gone:
			s.gone = true
			w.expired++
		case promised:
			results, err := book.Append(w.ctx, api.Event{Type: "span", Key: s.key})
			if err != nil {
				return err
			}
			if results[0].Verdict != api.Replayed || results[0].ID != s.id {
				return wrongf("a resend of the span %s got %+v", s.id, results[0])
			}
		}
	}
	w.keys++
	key := fmt.Sprint("span-", w.keys)
	results, err := book.Append(w.ctx, api.Event{Type: "span", Key: key})
	if err == nil {
		m.spans = append(m.spans, span{key: key, id: results[0].ID, since: m.age})
	}
	return err
}

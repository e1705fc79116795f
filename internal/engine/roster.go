package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/wal"
)

const rosterLog = "books"

// A roster is a cluster's list of books, in a log of its own that is never trimmed.
type roster struct {
	log     wal.Shared
	writing sync.Mutex
	reading sync.Mutex
	latest  atomic.Pointer[listing]
}

// A rosterEntry is one record of that log.
type rosterEntry struct {
	Store  *identity `json:"store,omitempty"`
	Marked bool      `json:"marked,omitempty"`
	Add    []listed  `json:"add,omitempty"`
	// Loading names the logs that a restore is about to make. They count as dropped if the cluster is founded without them.
	Loading []string `json:"loading,omitempty"`
	// Drop and Cleared name a log. It is cleared once it and its blocks are gone.
	Drop    string `json:"drop,omitempty"`
	Cleared string `json:"cleared,omitempty"`
}

type listed struct {
	Name   string   `json:"name"`
	System bool     `json:"system,omitempty"`
	Brand  id.Brand `json:"brand"`
	// Log is never used again, even for the same book.
	Log string `json:"log"`
}

// A listing is the roster up to a mark. It never changes.
type listing struct {
	mark            wal.Mark
	founded, marked bool
	store           identity
	books           []listed
	// dropped means nothing until the cluster is founded.
	dropped []string
}

func (l *listing) find(name string, system bool) (listed, bool) {
	i := slices.IndexFunc(l.books, func(b listed) bool { return b.Name == name && b.System == system })
	if i < 0 {
		return listed{}, false
	}
	return l.books[i], true
}

func (l *listing) hasLog(log string) bool {
	return slices.ContainsFunc(l.books, func(b listed) bool { return b.Log == log })
}

func (r *roster) now() *listing { return r.latest.Load() }

// fresh returns a listing with every change that has been acknowledged.
func (r *roster) fresh() (*listing, error) {
	err := r.log.Sync(time.Now())
	if err == nil {
		err = r.catchUp()
	}
	return r.now(), logError(err)
}

func (r *roster) catchUp() error {
	r.reading.Lock()
	defer r.reading.Unlock()
	var l listing
	if old := r.now(); old != nil {
		if !r.log.Beyond(old.mark.Seq) {
			return nil
		}
		l = *old
	}
	l.books, l.dropped = slices.Clone(l.books), slices.Clone(l.dropped)
	for record, err := range r.log.Read(l.mark) {
		var e rosterEntry
		if err == nil {
			err = json.Unmarshal(record.Data, &e)
		}
		if err != nil {
			return err
		}
		l.apply(&e, record.Mark)
	}
	r.latest.Store(&l)
	return nil
}

func (l *listing) apply(e *rosterEntry, mark wal.Mark) {
	if e.Store != nil {
		l.store, l.founded = *e.Store, true
	}
	l.mark, l.marked = mark, l.marked || e.Marked
	l.books = slices.DeleteFunc(append(l.books, e.Add...), func(b listed) bool { return b.Log == e.Drop })
	if e.Drop != "" {
		l.dropped = append(l.dropped, e.Drop)
	}
	l.dropped = slices.DeleteFunc(append(l.dropped, e.Loading...), func(log string) bool { return log == e.Cleared || l.hasLog(log) })
}

// amend adds the entry that decide gives, deciding again if another server got in first.
func (r *roster) amend(decide func(*listing) (*rosterEntry, error)) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	for {
		r.log.Yield()
		l, err := r.fresh()
		if err != nil {
			return err
		}
		e, err := decide(l)
		if err != nil {
			return err
		}
		if err = r.append(l, e); !errors.Is(err, wal.ErrBehind) {
			return logError(err)
		}
	}
}

func (r *roster) append(after *listing, e *rosterEntry) error {
	record, err := json.Marshal(e)
	if err != nil {
		return err
	}
	// A log does not give a writer's own records back to it.
	r.reading.Lock()
	defer r.reading.Unlock()
	mark, err := r.log.Append(after.mark, [][]byte{record})
	if err == nil {
		l := *after
		l.books, l.dropped = slices.Clone(l.books), slices.Clone(l.dropped)
		l.apply(e, mark)
		r.latest.Store(&l)
	}
	return err
}

// followRoster closes the books that others drop.
func (m *member) followRoster() {
	m.resume()
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.roster.log.Grown():
		}
		if err := m.roster.catchUp(); err != nil {
			m.Log.Error("the cluster's list of books cannot be followed", "error", err)
			return
		}
		m.closeDropped()
	}
}

// resume takes up a cache that an earlier run left: it removes the books that are no
// longer kept, and opens the rest, which rids them of what has been erased since.
func (m *member) resume() {
	s := m.stores[0]
	logs, _ := s.opts.FS.List(s.path(cacheDir)) // opening a book will meet the same error
	m.opening.Lock()
	l := m.roster.now()
	books := slices.DeleteFunc(slices.Clone(l.books), func(b listed) bool {
		if len(m.Books) > 0 && !b.System {
			return !s.Keeps(b.Name)
		}
		return !slices.Contains(logs, b.Log)
	})
	for _, b := range m.openBooks() { // requests may have come first
		logs = slices.DeleteFunc(logs, func(log string) bool { return log == b.shared.name })
	}
	for _, log := range logs {
		if len(log) == len(s.newLogName()) && !slices.ContainsFunc(books, func(b listed) bool { return b.Log == log }) {
			m.report("cannot empty a cache", s.opts.FS.RemoveAll(s.path(cacheDir, log)))
		}
	}
	m.opening.Unlock()
	for _, b := range books {
		store := s
		if b.System {
			store = s.system
		}
		_, err := store.Book(b.Name)
		m.report("cannot open a book", err)
	}
	m.report("cannot remove a dropped book", m.clearDropped())
}

// report logs the failure of work that nobody waits for.
func (m *member) report(what string, err error) {
	if err != nil && m.ctx.Err() == nil {
		m.Log.Warn(what, "error", err)
	}
}

func (m *member) closeDropped() {
	m.opening.Lock()
	defer m.opening.Unlock()
	for _, b := range m.openBooks() {
		if b.store.forgetIf(b, func() bool { return !m.roster.now().hasLog(b.shared.name) }) {
			m.dismiss(b, apierr.Errorf(api.ErrNotFound, "the book %q has been dropped", b.name))
		}
	}
}

func (m *member) openBooks() (books []*Book) {
	for _, s := range m.stores {
		s.mu.Lock()
		books = slices.AppendSeq(books, maps.Values(s.books))
		s.mu.Unlock()
	}
	return books
}

// clearDropped removes the logs and blocks of dropped books.
func (m *member) clearDropped() error { return m.clear(m.roster.now().dropped) }

func (m *member) clear(logs []string) error {
	for _, log := range slices.DeleteFunc(slices.Clone(logs), m.roster.now().hasLog) {
		err := m.DeleteLog(m.ctx, log)
		if m.roster.now().founded {
			err = errors.Join(err, m.checkBucket())
		}
		if err != nil {
			return err
		}
		if err := m.Remove(m.ctx, log+"/", func(string) bool { return true }); err != nil {
			return err
		}
		if err := m.roster.amend(func(*listing) (*rosterEntry, error) { return &rosterEntry{Cleared: log}, nil }); err != nil {
			return err
		}
	}
	return nil
}

// sharedBrands maps each brand to its book.
func (s *Store) sharedBrands(l *listing) map[id.Brand]string {
	brands := map[id.Brand]string{}
	for _, b := range l.books {
		if b.System == s.isSystem() {
			brands[b.Brand] = b.Name
		}
	}
	return brands
}

func (s *Store) sharedNames() ([]string, error) {
	l, err := s.member.roster.fresh()
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Values(s.sharedBrands(l))), nil
}

// opened returns a book that is open and, as far as this server has heard, not dropped.
func (s *Store) opened(name string) (*Book, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.books == nil {
		return nil, api.ErrClosed
	}
	if b := s.books[name]; b != nil && s.member.roster.now().hasLog(b.shared.name) {
		b.shared.touch()
		return b, nil
	}
	return nil, nil
}

func (s *Store) sharedBook(name string) (*Book, error) {
	if b, err := s.opened(name); b != nil || err != nil {
		return b, err
	}
	if err := CheckName(name); err != nil {
		return nil, err
	}
	m := s.member
	l, err := m.roster.fresh()
	if err != nil {
		return nil, err
	}
	if _, found := l.find(name, s.isSystem()); !found {
		return nil, noBook(name)
	}
	for {
		m.closeDropped()
		if b, again, err := s.openListed(name); !again {
			return b, err
		}
	}
}

// openListed asks to be called again if a dropped book of that name must first be closed.
func (s *Store) openListed(name string) (b *Book, again bool, err error) {
	m := s.member
	m.opening.Lock()
	defer m.opening.Unlock()
	entry, found := m.roster.now().find(name, s.isSystem())
	s.mu.Lock()
	b, closed := s.books[name], s.books == nil
	s.mu.Unlock()
	switch {
	case closed:
		return nil, false, api.ErrClosed
	case !found:
		return nil, false, noBook(name)
	case b != nil:
		return b, b.shared.name != entry.Log, nil
	}
	if b, err = openShared(s, name, entry.Log); err != nil {
		return nil, false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.books[name] = b
	return b, false, nil
}

func (s *Store) newLogName() string { return fmt.Sprintf("%016x", s.opts.Random()) }

// createShared makes a book's log, and then lists it, so that a book is whole or absent.
func (s *Store) createShared(name string, settings api.Settings, origin Origin) (*Book, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	m := s.member
	var made string
	err := m.roster.amend(func(l *listing) (*rosterEntry, error) {
		if made != "" {
			m.report("cannot remove an unused log", m.DeleteLog(m.ctx, made))
		}
		if _, found := l.find(name, s.isSystem()); found {
			return nil, bookExists(name)
		}
		first, err := s.newManifest(name, settings, origin)
		if err != nil {
			return nil, err
		}
		made = s.newLogName()
		return &rosterEntry{Add: []listed{{Name: name, System: s.isSystem(), Brand: first.Brand, Log: made}}}, m.startLog(made, first)
	})
	if err != nil {
		return nil, err
	}
	return s.Book(name)
}

// startLog makes a log whose one record is a book's first manifest.
func (m *member) startLog(name string, first *manifest) error {
	first.Log = wal.Mark{}
	record, err := (&edition{Number: firstEdition, Manifest: *first}).record()
	if err != nil {
		return err
	}
	if err := m.CreateLog(m.ctx, name); err != nil {
		return err
	}
	log, err := m.OpenLog(name)
	if err != nil {
		return err
	}
	if _, err = log.Rewind(); err == nil {
		_, err = log.Append(first.Log, [][]byte{record})
	}
	return errors.Join(err, log.Close())
}

// loadBook checks and uploads an image's blocks, one at a time, and starts the book's log.
func (s *Store) loadBook(ctx context.Context, log string, m *manifest, fetch func(name string) ([]byte, error)) error {
	shelf := part.NewShelf(s.opts.FS, s.path(log))
	for i := range m.Blocks {
		data, err := fetch(imageName(m, &m.Blocks[i]))
		if err != nil {
			return err
		}
		p, err := shelf.Adopt(m.Blocks[i], data)
		if err != nil {
			return err
		}
		if m.Blocks[i], err = s.member.upload(ctx, log, p, firstEdition); err != nil {
			return err
		}
		p.Evict()
	}
	return s.member.startLog(log, m)
}

func (s *Store) dropShared(name string) error {
	m := s.member
	if err := CheckName(name); err != nil {
		return err
	}
	err := m.roster.amend(func(l *listing) (*rosterEntry, error) {
		if entry, found := l.find(name, s.isSystem()); found {
			return &rosterEntry{Drop: entry.Log}, nil
		}
		return nil, noBook(name)
	})
	if err != nil {
		return err
	}
	m.closeDropped()
	if err := m.clearDropped(); err != nil {
		return fmt.Errorf("the book %q is dropped, but what it held stays until the next drop or start of a server: %w", name, err)
	}
	return nil
}

// enlistShared is Enlist, given the nodes that the books have heard from.
func (s *Store) enlistShared(taken []int) (node int, err error) {
	err = s.member.roster.amend(func(l *listing) (*rosterEntry, error) {
		self := l.store
		node, err = freeNode(slices.Concat(taken, self.Taken), s.opts.Random())
		self.Taken = append(slices.Clip(self.Taken), node)
		return &rosterEntry{Store: &self}, err
	})
	return node, err
}

package engine

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/daybook/daybook/id"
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

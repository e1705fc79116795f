// Package notify follows books: it streams their events, records and streams
// their stage changes, and keeps the list of hooks. Package webhook delivers them.
package notify

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/query"
	"github.com/daybook/daybook/internal/snapshot"
)

// A Stream is a book's events, or its stage changes, in order of arrival.
type Stream struct {
	// book holds the entries. For stage changes it is the recorder's log.
	book  *engine.Book
	where string
	name  streamName
}

// An Entry is an update with what the server needs to know of it.
type Entry struct {
	api.Update
	// Next is the position to go on from.
	Next uint64
	// ID names the event or change for good. It is empty if there is neither.
	ID string
	// More tells that another entry follows at once.
	More bool
}

const (
	// A page is copied out of one snapshot, so a slow subscriber holds this much and pins nothing.
	pageEntries, pageBytes = 4096, 1 << 20
	// idlePace is how often a cursor that passes no match is reported.
	idlePace = 200 * time.Millisecond
	// beat is how often a cursor that stands still is repeated, so that a dead connection shows.
	beat = 15 * time.Second
)

// End is the position that the next entry will have.
func (st *Stream) End() (uint64, error) {
	return read(st.book, func(s *snapshot.Snapshot) (uint64, error) { return s.End(), nil })
}

func read[T any](book *engine.Book, f func(*snapshot.Snapshot) (T, error)) (result T, err error) {
	s, err := book.Snapshot()
	if err != nil {
		return result, err
	}
	defer s.Release()
	return f(s)
}

// Start returns the position that a query's After stands for.
func (st *Stream) Start(after string) (uint64, error) {
	end, err := st.End()
	switch {
	case err != nil || after == "":
		return end, err
	case after == api.FromStart:
		return 0, nil
	}
	position, err := st.name.position(after)
	if err == nil && position > end {
		err = apierr.Errorf(api.ErrInvalid, "the cursor is past the end of the stream, so the store has been put back to an older state: %s", startOver)
	}
	return position, err
}

// Follow yields the entries from a position on, until yield returns false, ctx
// ends or, with once, it has caught up. The first entry only gives the cursor.
func (st *Stream) Follow(ctx context.Context, from uint64, once bool, yield func(Entry) bool) error {
	goal, err := st.End()
	if err != nil || !yield(st.entry(from)) {
		return err
	}
	var page []Entry
	var reportedAt time.Time
	beats := time.Tick(beat)
	for reported := from; ; {
		changed := st.book.Changed()
		if page, from, err = st.page(ctx, page[:0], from); err != nil {
			return err
		}
		for i := range page {
			if page[i].More = i+1 < len(page); !yield(page[i]) {
				return nil
			}
			reported, page[i] = page[i].Next, Entry{}
		}
		last := once && from >= goal
		var report <-chan time.Time
		if wait := idlePace - time.Since(reportedAt); reported != from && wait > 0 && !last {
			report = time.After(wait)
		} else if reported != from {
			if reported, reportedAt = from, time.Now(); !yield(st.entry(from)) {
				return nil
			}
		}
		if end, err := st.End(); err != nil || last {
			return err
		} else if from < end {
			continue
		}
		select {
		case <-changed:
		case <-report:
		case <-beats:
			if !yield(st.entry(from)) {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (st *Stream) entry(next uint64) Entry {
	return Entry{Update: api.Update{Cursor: st.name.cursor(next)}, Next: next}
}

// page appends some of the entries from a position on, and tells where to go on.
func (st *Stream) page(ctx context.Context, page []Entry, from uint64) ([]Entry, uint64, error) {
	next, err := read(st.book, func(s *snapshot.Snapshot) (uint64, error) {
		size := 0
		for arrival, err := range query.Since(ctx, s, from, st.where, st.book.Now().UnixNano()) {
			if err != nil {
				return 0, err
			}
			event, e := arrival.Event, st.entry(arrival.Position+1)
			if e.ID = event.ID.String(); st.name.kind == eventsKind {
				e.Event = &event
			} else if e.Change, err = changeOf(&event); err != nil {
				return 0, err
			} else if e.Change == nil {
				continue
			}
			page = append(page, e)
			if size += len(event.Data) + len(event.Subject) + 128*len(event.Moves); len(page) == pageEntries || size >= pageBytes {
				return e.Next, nil
			}
		}
		return s.End(), nil
	})
	return page, next, err
}

// A streamName is all that must be the same for a position to mean the same.
type streamName struct {
	kind                  string
	incarnation, identity uint64
}

// The kinds of stream, as cursors spell them.
const eventsKind, stagesKind = "e", "s"

const startOver = "watch from the start, or from now"

func (n streamName) cursor(position uint64) string {
	text := append(make([]byte, 0, 48), n.kind...)
	for _, number := range [...]uint64{n.incarnation, n.identity, position} {
		text = strconv.AppendUint(append(text, '-'), number, 36)
	}
	return string(text)
}

func (n streamName) position(cursor string) (uint64, error) {
	var numbers [3]uint64
	parts := strings.SplitN(cursor, "-", 1+len(numbers))
	wellFormed := len(parts) == 1+len(numbers) && (parts[0] == eventsKind || parts[0] == stagesKind)
	for i := 0; wellFormed && i < len(numbers); i++ {
		var err error
		numbers[i], err = strconv.ParseUint(parts[i+1], 36, 64)
		wellFormed = err == nil
	}
	var problem string
	switch {
	case !wellFormed:
		problem = fmt.Sprintf("%.80q is not a cursor: give one that a stream has sent, or %q", cursor, api.FromStart)
	case parts[0] != n.kind:
		problem = "the cursor belongs to the other stream: events and stage changes each have their own"
	case numbers[0] != n.incarnation:
		problem = "the cursor is from another store, or from before a restore: " + startOver
	case numbers[1] != n.identity:
		problem = "the cursor is from another book, or from a dropped one of this name: " + startOver
	default:
		return numbers[2], nil
	}
	return 0, apierr.Errorf(api.ErrInvalid, "%s", problem)
}

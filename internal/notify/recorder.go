package notify

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/stages"
)

const (
	// appendBytes is about the most that one append holds, and changeBytes what a change takes besides its names.
	appendBytes, changeBytes = 1 << 20, 100
	// smallSetback is how far the clock may go back without taking deadlines with it.
	smallSetback = time.Minute
	// longestNap bounds how long a clock that has jumped goes unnoticed.
	longestNap = 500 * time.Millisecond
	// longestRest bounds the pause between rounds under a steady load.
	longestRest = 250 * time.Millisecond
)

// A Recorder gives one book's streams, and writes the log of its stage changes.
// It costs nothing until it is asked for them. It is safe for concurrent use.
type Recorder struct {
	book        *engine.Book
	index       *stages.Index
	incarnation uint64
	// openLog opens the book's log, and creates it if need be.
	openLog func() (*engine.Book, error)

	leading chan struct{} // held by the one Run that is at work
	turn    chan struct{} // guards what follows
	log     *engine.Book
	// tip's mark is ahead of the stored one while nothing changes in between.
	tip tip
	// unsaved tells that the mark has moved since it was stored.
	unsaved bool
}

// NewRecorder does no I/O.
func NewRecorder(book *engine.Book, index *stages.Index, incarnation uint64, openLog func() (*engine.Book, error)) *Recorder {
	return &Recorder{
		book: book, index: index, incarnation: incarnation, openLog: openLog,
		leading: make(chan struct{}, 1), turn: make(chan struct{}, 1),
	}
}

func acquire(ctx context.Context, lock chan struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run records changes as they happen, until ctx ends or something fails.
func (r *Recorder) Run(ctx context.Context) error {
	if err := acquire(ctx, r.leading); err != nil {
		return err
	}
	defer func() { <-r.leading }()
	for {
		changed, start := r.book.Changed(), time.Now()
		_, next, err := r.step(ctx, false)
		if err != nil {
			return err
		}
		// Resting lets appends gather, and leaves the writers most of a core.
		select {
		case <-time.After(min(4*time.Since(start), longestRest)):
		case <-ctx.Done():
		}
		select {
		case <-changed:
		case <-time.After(min(time.Unix(0, next).Sub(r.book.Now()), longestNap)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// step records what has changed, and tells when time alone may change more. With
// save it stores the mark even if it passed no change, which spares whoever opens
// the store next a fold of every subject.
func (r *Recorder) step(ctx context.Context, save bool) (log *engine.Book, next int64, err error) {
	if err := acquire(ctx, r.turn); err != nil {
		return nil, 0, err
	}
	defer func() { <-r.turn }()
	for err = errOvertaken; errors.Is(err, errOvertaken); {
		err = r.record(ctx)
		if err == nil && save && r.unsaved {
			err = r.store(ctx, nil, r.tip.mark)
		}
	}
	return r.log, r.tip.mark.Next, err
}

func (r *Recorder) store(ctx context.Context, changes []api.StageChange, to mark) error {
	err := r.tip.extend(ctx, r.log, changes, to)
	r.unsaved = r.unsaved && err != nil
	return err
}

func (r *Recorder) record(ctx context.Context) (err error) {
	if r.log == nil {
		if err := r.start(); err != nil {
			return err
		}
	}
	// The log is read first, so that no mark in it is ahead of the book's snapshot.
	log, err := r.log.Snapshot()
	if err != nil {
		return err
	}
	defer log.Release()
	if log.End() != r.tip.end {
		t, err := readTip(ctx, log)
		if err != nil {
			return err
		}
		r.tip, r.unsaved = t, false
	}
	s, err := r.book.Snapshot()
	if err != nil {
		return err
	}
	defer s.Release()

	spans := r.tip.mark.Spans
	to := span{Through: everyone, Process: s.Processes[len(s.Processes)-1].ID, History: s.History}
	to.Point = stages.Point{Position: s.End(), Now: steadyNow(r.book.Now().UnixNano(), spans)}
	if len(spans) == 0 {
		// What happened before anyone asked is no news.
		changes, err := r.index.Changes(ctx, s, to.Point, to.Now)
		if err != nil {
			return err
		}
		return r.store(ctx, nil, mark{Spans: []span{to}, Next: changes.Next})
	}
	from := spans[0]
	same := len(spans) == 1 && from.Process == to.Process && from.History == to.History && from.Position == to.Position
	if same && from.Now <= to.Now && to.Now < r.tip.mark.Next {
		return nil
	}
	if r.book.ReadOnly() {
		return api.ErrReadOnly
	}
	return r.advance(ctx, s, log, to)
}

func (r *Recorder) start() error {
	_, err := read(r.book, func(s *snapshot.Snapshot) (none struct{}, err error) {
		if len(s.Processes) == 0 {
			err = apierr.Errorf(api.ErrNotFound, "the book %q has no process, and so no stages: set one with `daybook process set`", r.book.Name())
		}
		return none, err
	})
	if err == nil {
		r.log, err = r.openLog()
	}
	return err
}

// steadyNow holds still while a clock that was corrected catches up, so that no deadline passes twice.
func steadyNow(now int64, spans []span) int64 {
	for _, sp := range spans {
		if sp.Now > now && sp.Now-now <= int64(smallSetback) {
			now = sp.Now
		}
	}
	return now
}

// advance brings every span to one that covers everyone.
func (r *Recorder) advance(ctx context.Context, s, log *snapshot.Snapshot, to span) error {
	spans, done := r.tip.mark.Spans, mark{Spans: []span{to}}
	// A mark that passes a change, announced or not, is stored; so is one under a new process.
	mustStore := len(spans) > 1 || spans[0].Process != to.Process
	var news []api.StageChange
	size := 0
	for above := int64(-1); len(spans) > 0; above, spans = spans[0].Through, spans[1:] {
		from := spans[0]
		changes, err := r.index.Changes(ctx, s, from.Point, to.Now)
		if err != nil {
			return err
		}
		if done.Next = changes.Next; len(changes.Subjects) == 0 {
			continue
		}
		mustStore = true
		filter, err := newSieve(s, log, from, to.Now)
		if err != nil {
			return err
		}
		for i := range changes.Subjects {
			c := &changes.Subjects[i]
			if c.ID.N <= above || c.ID.N > from.Through {
				continue
			}
			more, err := filter.news(ctx, c)
			if err != nil {
				return err
			}
			for _, change := range more {
				news, size = append(news, change), size+changeBytes+len(change.Subject)+len(change.Stage)
			}
			if size >= appendBytes && c.ID.N < from.Through {
				part := to
				part.Through = c.ID.N
				if err := r.store(ctx, inOrder(news), mark{Spans: slices.Concat([]span{part}, spans)}); err != nil {
					return err
				}
				news, size = news[:0], 0
			}
		}
	}
	if mustStore {
		return r.store(ctx, inOrder(news), done)
	}
	r.tip.mark, r.unsaved = done, true
	return nil
}

func inOrder(changes []api.StageChange) []api.StageChange {
	slices.SortStableFunc(changes, func(a, b api.StageChange) int { return cmp.Compare(a.At.UnixNano(), b.At.UnixNano()) })
	return changes
}

package notify

import (
	"context"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/query"
	"github.com/daybook/daybook/internal/snapshot"
)

// Stream opens one of the book's streams. That of stage changes is brought up
// to date first, and started if nobody has asked for it before.
func (r *Recorder) Stream(ctx context.Context, stages bool, where string) (*Stream, error) {
	// A bad filter is refused before anything is recorded or sent.
	_, err := read(r.book, func(s *snapshot.Snapshot) (none struct{}, err error) {
		for _, err := range query.Since(ctx, s, s.End(), where, r.book.Now().UnixNano()) {
			return none, err
		}
		return none, nil
	})
	if err != nil {
		return nil, err
	}
	st := &Stream{book: r.book, where: where, name: streamName{kind: eventsKind, incarnation: r.incarnation}}
	if stages {
		if st.book, _, err = r.step(ctx, true); err != nil {
			return nil, err
		}
		st.name.kind = stagesKind
	}
	st.name.identity = st.book.Identity()
	return st, nil
}

// Watch is api.Book's Watch. It returns nil if yield ends it.
func (r *Recorder) Watch(ctx context.Context, q api.WatchQuery, yield func(Entry) bool) error {
	st, err := r.Stream(ctx, q.Stages, q.Where)
	if err != nil {
		return err
	}
	from, err := st.Start(q.After)
	if err != nil {
		return err
	}
	if !q.Stages || q.Once {
		return st.Follow(ctx, from, q.Once, yield)
	}
	// Recording goes on beside the subscriber, however slow that is.
	var recording sync.WaitGroup
	var failure error
	both, stop := context.WithCancel(ctx)
	defer recording.Wait()
	defer stop()
	recording.Go(func() {
		defer stop()
		failure = r.Run(both)
	})
	if err = st.Follow(both, from, false, yield); err != nil && both.Err() != nil {
		recording.Wait()
		return failure
	}
	return err
}

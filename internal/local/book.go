package local

import (
	"context"
	"iter"
	"math"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/accounts"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/notify"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/query"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/stages"
)

// A Book implements api.Book, where its methods are described.
type Book struct {
	Engine   *engine.Book
	Stages   *stages.Index
	Recorder *notify.Recorder

	store *Store

	settingClaims sync.Mutex
	// claimsSet tells that the claims have this book's horizon.
	claimsSet bool
}

// Read runs a read on a snapshot, giving it the wall clock in Unix nanoseconds.
func Read[T any](b *Book, read func(s *snapshot.Snapshot, now int64) (T, error)) (result T, err error) {
	s, err := b.Engine.Snapshot()
	if err != nil {
		return result, err
	}
	defer s.Release()
	return read(s, b.Engine.Now().UnixNano())
}

// List is Read for a list. The snapshot is taken when the loop starts, and held until it ends.
func List[T any](b *Book, list func(s *snapshot.Snapshot, now int64) iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		withSnapshot(b, yield, func(s *snapshot.Snapshot) { list(s, b.Engine.Now().UnixNano())(yield) })
	}
}

func withSnapshot[T any](b *Book, yield func(T, error) bool, list func(s *snapshot.Snapshot)) {
	s, err := b.Engine.Snapshot()
	if err != nil {
		var none T
		yield(none, err)
		return
	}
	defer s.Release()
	list(s)
}

// View is Read for a package that cannot import this one.
func (b *Book) View(read func(s *snapshot.Snapshot, now int64) error) error {
	_, err := Read(b, func(s *snapshot.Snapshot, now int64) (struct{}, error) { return struct{}{}, read(s, now) })
	return err
}

func (b *Book) Info(context.Context) (api.BookInfo, error) { return b.Engine.Info() }

func (b *Book) Alter(_ context.Context, settings api.Settings) error {
	if err := b.Engine.Alter(settings); err != nil || settings.Horizon == nil {
		return err
	}
	return b.realignClaims()
}

func (b *Book) Compact(ctx context.Context) error { return b.Engine.Compact(ctx) }

func (b *Book) Verify(ctx context.Context) (api.Verification, error) {
	v, err := b.Engine.Verify(ctx)
	if err != nil || len(v.Damaged) > 0 {
		return v, err
	}
	rebuilt, err := Read(b, func(s *snapshot.Snapshot, now int64) ([]string, error) { return b.Stages.Verify(ctx, s, now) })
	v.Rebuilt = append(v.Rebuilt, rebuilt...)
	return v, err
}

func (b *Book) get(event id.ID) (api.Event, error) {
	return Read(b, func(s *snapshot.Snapshot, _ int64) (e api.Event, err error) {
		ref, found, err := s.ByID(event.N)
		if err != nil {
			return e, err
		}
		if !found {
			return e, apierr.Errorf(api.ErrNotFound, "the book %q has no event %s", b.Engine.Name(), event)
		}
		err = pages.Guard(func() { e = new(snapshot.Reader).AppendEvents(nil, s.Brand, []snapshot.Ref{ref}, "")[0] })
		return e, err
	})
}

func (b *Book) Events(ctx context.Context, q api.Query) iter.Seq2[api.Event, error] {
	subject := q.Subject
	if subject == "" || q != (api.Query{Subject: subject}) {
		return b.events(ctx, q)
	}
	// The most frequent read is so short that List's closures and clock would show.
	return func(yield func(api.Event, error) bool) {
		withSnapshot(b, yield, func(s *snapshot.Snapshot) { query.History(ctx, s, subject, false, 0, yield) })
	}
}

func (b *Book) events(ctx context.Context, q api.Query) iter.Seq2[api.Event, error] {
	return List(b, func(s *snapshot.Snapshot, now int64) iter.Seq2[api.Event, error] { return query.Events(ctx, s, q, now) })
}

func (b *Book) Count(ctx context.Context, q api.Query) (api.Count, error) {
	return Read(b, func(s *snapshot.Snapshot, now int64) (api.Count, error) { return query.Count(ctx, s, q, now) })
}

func (b *Book) Select(ctx context.Context, expressions string, q api.Query) iter.Seq2[api.Row, error] {
	return List(b, func(s *snapshot.Snapshot, now int64) iter.Seq2[api.Row, error] {
		return query.Select(ctx, s, expressions, q, now)
	})
}

func (b *Book) Stats(ctx context.Context, q api.StatsQuery) (api.Table, error) {
	return Read(b, func(s *snapshot.Snapshot, now int64) (api.Table, error) {
		if q.Subjects {
			return b.Stages.Stats(ctx, s, q, now)
		}
		return query.Stats(ctx, s, q, now)
	})
}

func (b *Book) Fields(ctx context.Context) (api.Fields, error) {
	return Read(b, func(s *snapshot.Snapshot, _ int64) (api.Fields, error) { return query.Fields(ctx, s) })
}

func (b *Book) Warnings(ctx context.Context, draft api.Draft) ([]string, error) {
	return Read(b, func(s *snapshot.Snapshot, _ int64) ([]string, error) { return query.Warnings(ctx, s, draft) })
}

func (b *Book) SetProcess(_ context.Context, definition string) (api.ProcessVersion, error) {
	return b.Engine.SetProcess(definition)
}

func (b *Book) Process(_ context.Context, knownAt api.Bound) (api.ProcessVersion, error) {
	return Read(b, func(s *snapshot.Snapshot, _ int64) (api.ProcessVersion, error) {
		below, err := s.Bound(knownAt, math.MaxInt64)
		if err != nil {
			return api.ProcessVersion{}, err
		}
		version, found := s.Process(below)
		if !found {
			err = apierr.Errorf(api.ErrNotFound, "the book %q has no process", b.Engine.Name())
		}
		return version, err
	})
}

func (b *Book) DraftProcess(ctx context.Context) (string, error) {
	return Read(b, func(s *snapshot.Snapshot, _ int64) (string, error) { return stages.Draft(ctx, s, b.Engine.Name()) })
}

func (b *Book) Board(ctx context.Context, clocks api.Clocks) (api.Board, error) {
	return Read(b, func(s *snapshot.Snapshot, now int64) (api.Board, error) { return b.Stages.Board(ctx, s, clocks, now) })
}

func (b *Book) Subjects(ctx context.Context, q api.SubjectQuery) iter.Seq2[api.Subject, error] {
	return List(b, func(s *snapshot.Snapshot, now int64) iter.Seq2[api.Subject, error] {
		return b.Stages.Subjects(ctx, s, q, now)
	})
}

func (b *Book) CountSubjects(ctx context.Context, q api.SubjectQuery) (int64, error) {
	return Read(b, func(s *snapshot.Snapshot, now int64) (int64, error) { return b.Stages.Count(ctx, s, q, now) })
}

func (b *Book) SelectSubjects(ctx context.Context, expressions string, q api.SubjectQuery) iter.Seq2[api.Row, error] {
	return List(b, func(s *snapshot.Snapshot, now int64) iter.Seq2[api.Row, error] {
		return b.Stages.Select(ctx, s, expressions, q, now)
	})
}

func (b *Book) Show(ctx context.Context, subject string, clocks api.Clocks) (api.Story, error) {
	return Read(b, func(s *snapshot.Snapshot, now int64) (api.Story, error) {
		return stages.Show(ctx, s, subject, clocks, now)
	})
}

func (b *Book) Balances(ctx context.Context, prefix string, clocks api.Clocks) ([]api.Balance, error) {
	return Read(b, func(s *snapshot.Snapshot, _ int64) ([]api.Balance, error) {
		return accounts.Balances(ctx, s, prefix, clocks)
	})
}

func (b *Book) Statement(ctx context.Context, account string) iter.Seq2[api.Entry, error] {
	return List(b, func(s *snapshot.Snapshot, _ int64) iter.Seq2[api.Entry, error] {
		return accounts.Statement(ctx, s, account)
	})
}

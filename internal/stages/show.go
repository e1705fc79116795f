package stages

import (
	"cmp"
	"context"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
)

// A story that is being sent holds each event as a step, in the facts and as
// JSON, which is about stepBytes and so many copies of its content.
const stepBytes, copies = 400, 4

const tooLong = "list the subject's events instead, or raise --query-memory"

// Show tells one subject's story. It reads only that subject's events.
func Show(ctx context.Context, s *snapshot.Snapshot, subject string, clocks api.Clocks, now int64) (api.Story, error) {
	l, err := newLens(s, clocks, now)
	if err != nil {
		return api.Story{}, err
	}
	refs, _, err := s.Subject(nil, []byte(subject), 0)
	if err != nil {
		return api.Story{}, err
	}
	if len(refs) == 0 {
		return api.Story{}, apierr.Errorf(api.ErrNotFound, "the book has no subject %.100q: `daybook subjects BOOK` lists them", subject)
	}
	var story api.Story
	err = pages.Try(func() (err error) {
		story, err = l.tell(ctx, subject, refs)
		return err
	})
	return story, err
}

func (l *lens) tell(ctx context.Context, subject string, refs []snapshot.Ref) (story api.Story, err error) {
	type place struct {
		at, id int64
		ref    int
	}
	places, first := make([]place, 0, len(refs)), int64(never)
	for i, ref := range refs {
		if p := (place{ref.At(), ref.ID(), i}); p.at <= l.asOf && p.id < l.below {
			places, first = append(places, p), min(first, p.id)
		}
	}
	if len(places) == 0 {
		return story, apierr.Errorf(api.ErrNotFound, "the subject %.100q had no event by then", subject)
	}
	size := stepBytes * len(places)
	if err := aggregate.Afford(ctx, size, tooLong); err != nil {
		return story, err
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.id, b.id)) })

	var reader snapshot.Reader
	told := fold.Told{Subject: subject, ID: l.idOf(first), Events: len(places), IDOf: l.idOf}
	told.Read = func(i int, f *row.Fields) bool {
		reader.Fields(refs[places[i].ref], f)
		size += copies * (len(f.Type) + len(f.Actor) + len(f.Data) + len(f.Moves))
		if err = aggregate.Afford(ctx, size, tooLong); err == nil && i%batchSize == 0 {
			err = ctx.Err()
		}
		return err == nil
	}
	if story = l.program.Tell(told, l.now); err != nil {
		return api.Story{}, err
	}
	return story, nil
}

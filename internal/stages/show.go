package stages

import (
	"context"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/process"
)

// A story holds each event as a row, as a step and as JSON, which is about
// stepBytes and rowCopies times the row.
const stepBytes, rowCopies = 400, 4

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
	rows := make([]row.Row, 0, len(refs))
	err = guarded(func() error {
		var reader snapshot.Reader
		size := 0
		for i, ref := range refs {
			if i%batchSize == 0 && ctx.Err() != nil {
				break
			}
			if r := reader.Row(ref); r.At() <= l.asOf && r.ID() < l.below {
				rows, size = append(rows, r), size+stepBytes+rowCopies*len(r)
				if err := aggregate.Afford(ctx, size, "list the subject's events instead, or raise --query-memory"); err != nil {
					return err
				}
			}
		}
		return ctx.Err()
	})
	switch {
	case err != nil:
		return api.Story{}, err
	case len(refs) == 0:
		return api.Story{}, apierr.Errorf(api.ErrNotFound, "the book has no subject %.100q: `daybook subjects BOOK` lists them", subject)
	case len(rows) == 0:
		return api.Story{}, apierr.Errorf(api.ErrNotFound, "the subject %.100q had no event by then", subject)
	}
	return l.program.Story(rows, l.idOf, l.now), nil
}

// Draft proposes a process of that name from the order in which event types occur.
func Draft(ctx context.Context, s *snapshot.Snapshot, name string) (string, error) {
	noProcess, err := rulesOf("", s)
	if err != nil {
		return "", err
	}
	l := &lens{Snapshot: s, rules: noProcess, asOf: never, below: never}
	var surveyors []*surveyor
	err = l.walk(ctx, l.program, func() func(*walker) error {
		v := &surveyor{names: map[uint32][]string{}}
		surveyors = append(surveyors, v)
		return v.visit
	})
	if err != nil {
		return "", err
	}
	for _, other := range surveyors[1:] {
		surveyors[0].Merge(&other.Survey)
	}
	return process.Draft(name, &surveyors[0].Survey)
}

type surveyor struct {
	process.Survey
	names map[uint32][]string // of types, by source and code
	types []string
}

func (v *surveyor) visit(w *walker) error {
	v.types = v.types[:0]
	for _, c := range w.cells {
		s, names := &w.sources[c.source], v.names[c.source]
		if names == nil {
			s.block.Type.Strings.Each(0, len(s.types), func(_ int, name []byte) bool {
				names = append(names, string(name))
				return true
			})
			v.names[c.source] = names
		}
		v.types = append(v.types, names[s.typeCode(c.row)])
	}
	v.Add(v.types)
	return nil
}

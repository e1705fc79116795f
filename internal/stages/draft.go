package stages

import (
	"context"

	"github.com/daybook/daybook/internal/drafter"
	"github.com/daybook/daybook/internal/snapshot"
)

// Draft proposes a process of that name from the order in which event types occur.
func Draft(ctx context.Context, s *snapshot.Snapshot, name string) (string, error) {
	noProcess, err := rulesOf("", s)
	if err != nil {
		return "", err
	}
	l := &lens{Snapshot: s, rules: noProcess, asOf: never, below: never}
	var surveyors []*surveyor
	err = l.walk(ctx, l.program, func() func(*walker) error {
		v := &surveyor{names: map[*source][]string{}}
		surveyors = append(surveyors, v)
		return v.visit
	})
	if err != nil {
		return "", err
	}
	for _, other := range surveyors[1:] {
		surveyors[0].Merge(&other.Survey)
	}
	return surveyors[0].Process(name)
}

type surveyor struct {
	drafter.Survey
	names map[*source][]string // of types, by source and code
	types []string
}

func (v *surveyor) visit(w *walker) error {
	v.types = v.types[:0]
	for _, c := range w.cells {
		s := w.sourceOf(c)
		names := v.names[s]
		if names == nil {
			s.block.Type.Strings.Each(0, len(s.types), func(_ int, name []byte) bool {
				names = append(names, string(name))
				return true
			})
			v.names[s] = names
		}
		v.types = append(v.types, names[w.runs[c.run].kind.At(int(c.place))])
	}
	v.Add(v.types)
	return nil
}

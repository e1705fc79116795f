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
	return surveyors[0].Process(name)
}

type surveyor struct {
	drafter.Survey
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

package drafter

import (
	"encoding/binary"
	"slices"
	"strings"
)

// maxRouteTypes bounds how many of one subject's distinct types are surveyed.
const maxRouteTypes = 256

// A Survey counts which event types follow which, for [Survey.Process]. The zero Survey is
// empty. It is not safe for concurrent use: fill one for each goroutine, and Merge.
type Survey struct {
	names   []string
	numbers map[string]int
	routes  map[string]*route

	types []int
	key   []byte
}

// route is what some subjects have in common: the order in which their types
// first occur, and the type of their last event.
type route struct {
	types    []int
	last     int
	subjects int64
}

// Add counts one subject, given its events' types in fold order.
func (s *Survey) Add(types []string) {
	if len(types) > 0 {
		s.add(types, types[len(types)-1], 1)
	}
}

// Merge counts all the subjects of another Survey.
func (s *Survey) Merge(other *Survey) {
	for _, r := range other.routes {
		types := make([]string, len(r.types))
		for i, number := range r.types {
			types[i] = other.names[number]
		}
		s.add(types, other.names[r.last], r.subjects)
	}
}

func (s *Survey) add(types []string, lastType string, subjects int64) {
	if s.routes == nil {
		s.routes, s.numbers = map[string]*route{}, map[string]int{}
	}
	last := s.number(lastType)
	s.types, s.key = s.types[:0], binary.AppendUvarint(s.key[:0], uint64(last))
	for _, name := range types {
		if len(s.types) == maxRouteTypes {
			break
		}
		if number := s.number(name); !slices.Contains(s.types, number) {
			s.types, s.key = append(s.types, number), binary.AppendUvarint(s.key, uint64(number))
		}
	}
	r := s.routes[string(s.key)]
	if r == nil {
		r = &route{types: slices.Clone(s.types), last: last}
		s.routes[string(s.key)] = r
	}
	r.subjects += subjects
}

func (s *Survey) number(name string) int {
	number, ok := s.numbers[name]
	if !ok {
		number = len(s.names)
		s.names = append(s.names, strings.Clone(name)) // the caller's may borrow from a block
		s.numbers[s.names[number]] = number
	}
	return number
}

package fold

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/value"
)

// fact is what the merged data holds at one path, kept without the rest of it.
type fact struct {
	values []value.Value // they borrow from raw or from the spellings
	giver  []byte        // the actor of the last event to give it a value
	raw    []byte        // the encoded value, for a path without dots
	// A dotted path can be spelled in several ways at once, as {"a.b":1} and
	// {"a":{"b":2}}, and each is merged and retracted apart from the others.
	spellings []spelling
}

// spelling is a value that ends a path, or an array met on the way there.
type spelling struct {
	route  []int32 // where in the path each key that led here ends
	raw    []byte
	object merged // for an object, its content, if the path keepsAll
}

func (f *fact) reset() { f.values, f.spellings = f.values[:0], f.spellings[:0] }

// givenBy returns who gave the fact its value: nothing if it has none.
func (f *fact) givenBy() []byte {
	if len(f.values) == 0 {
		return nil
	}
	return f.giver
}

func (p *path) isSimple() bool { return !p.dotted && !p.keepsAll }

// applyData merges an event's data into the facts and sums that are tracked.
func (s *State) applyData(e *Event) {
	for members := e.Data; len(members) > 0 && len(s.program.paths) > 0; {
		var key []byte
		var v doc.Value
		key, v, members = members.Next()
		candidates := s.program.paths
		if s.program.pathIndex != nil {
			head, _, _ := bytes.Cut(key, []byte("."))
			candidates = s.program.pathIndex[string(head)]
		}
		for _, p := range candidates {
			if leadsAlong(key, p.name) {
				s.applyMember(e, p, len(key), v)
			}
		}
	}
}

// leadsAlong reports whether a key is the first segments of a path, or all of them.
func leadsAlong(key []byte, path string) bool {
	n := len(key)
	return (n == len(path) || (n < len(path) && path[n] == '.')) && path[:n] == string(key)
}

// applyMember takes the value of a top-level key that ends at end in the path.
func (s *State) applyMember(e *Event, p *path, end int, v doc.Value) {
	if len(p.sums) > 0 || p.keepsGiver {
		s.scratch = reach(s.scratch[:0], v, p.name, end)
		s.addToSums(p, e.Type, s.scratch)
	}
	if !p.isFact {
		return
	}
	f := &s.facts[p.index]
	if p.keepsGiver && len(s.scratch) > 0 {
		f.giver = append(f.giver[:0], e.Actor...)
	}
	if p.isSimple() {
		f.set(v)
	} else {
		var route [8]int32
		f.patch(p, append(route[:0], int32(end)), v)
		f.gather(p)
	}
	s.fire(&p.triggers)
}

// KeyID is a top-level key of data as one Program knows it.
type KeyID int32

// NumberKey reports whether a number under a top-level key may be given in the numbers of State.Step.
func (p *Program) NumberKey(key []byte) (id KeyID, ok bool) {
	for _, path := range p.paths {
		if !leadsAlong(key, path.name) {
			continue
		}
		if !path.isSimple() {
			return 0, false
		}
		id, ok = KeyID(path.index), true
	}
	return id, ok
}

// applyNumber is applyMember for a number at a simple path.
func (s *State) applyNumber(eventType TypeID, n Number, e *Event) {
	p := s.program.paths[n.Key]
	if len(p.sums) > 0 {
		s.Add(eventType, n)
	}
	if p.isFact {
		f := &s.facts[p.index]
		if f.values = append(f.values[:0], value.Decimal(n.Mant, int(n.Exp))); p.keepsGiver {
			f.giver = append(f.giver[:0], e.Actor...)
		}
		s.fire(&p.triggers)
	}
}

func (s *State) addToSums(p *path, eventType TypeID, numbers []value.Value) {
	for _, slot := range p.sums {
		if slot.only == 0 || slot.only == eventType {
			for _, number := range numbers {
				s.sums[slot.index].Add(number)
			}
			s.awake |= slot.wakes
		}
	}
}

// reach appends the values at a path, given the value at its first end bytes.
func reach(dst []value.Value, v doc.Value, path string, end int) []value.Value {
	switch {
	case end < len(path):
		return v.Reach(path[end+1:], dst)
	case v.Tag() == doc.Integer:
		return append(dst, value.Decimal(v.Decimal()))
	}
	return v.Values(dst)
}

func (f *fact) set(v doc.Value) {
	if tag := v.Tag(); tag == doc.Text || tag == doc.Array {
		f.raw = append(f.raw[:0], v...)
		v = f.raw
	}
	f.values = reach(f.values[:0], v, "", 0)
}

// patch merges the value at the end of a route, as JSON Merge Patch does.
func (f *fact) patch(p *path, route []int32, v doc.Value) {
	end, tag := int(route[len(route)-1]), v.Tag()
	keeps := tag != doc.Null && (end == len(p.name) || tag == doc.Array)
	// An object replaces only an array here; anything else, all that is below too.
	f.drop(func(other []int32) bool {
		if len(other) < len(route) || !slices.Equal(other[:len(route)], route) {
			return false
		}
		if len(other) == len(route) {
			return !keeps
		}
		return tag != doc.Nested
	})
	if keeps {
		f.spellingAt(route).set(p, v)
		return
	}
	if tag != doc.Nested {
		return
	}
	for members := v.Object(); len(members) > 0; {
		var key []byte
		if key, v, members = members.Next(); leadsAlong(key, p.name[end+1:]) {
			f.patch(p, append(route, int32(end+1+len(key))), v)
		}
	}
}

// drop moves spellings past the end of the slice, where their buffers wait for reuse.
func (f *fact) drop(unwanted func(route []int32) bool) {
	kept := 0
	for i := range f.spellings {
		if !unwanted(f.spellings[i].route) {
			f.spellings[kept], f.spellings[i] = f.spellings[i], f.spellings[kept]
			kept++
		}
	}
	f.spellings = f.spellings[:kept]
}

func (f *fact) spellingAt(route []int32) *spelling {
	for i := range f.spellings {
		if slices.Equal(f.spellings[i].route, route) {
			return &f.spellings[i]
		}
	}
	n := len(f.spellings)
	f.spellings = slices.Grow(f.spellings, 1)[:n+1]
	added := &f.spellings[n]
	added.route, added.object = append(added.route[:0], route...), nil
	return added
}

func (sp *spelling) set(p *path, v doc.Value) {
	if v.Tag() != doc.Nested {
		sp.raw, sp.object = append(sp.raw[:0], v...), nil
		return
	}
	sp.raw, _ = doc.Open(sp.raw[:0], doc.Nested) // to a guard, one object is like another
	if p.keepsAll {
		sp.object = sp.object.patch(v.Object())
	}
}

func (sp *spelling) end() int { return int(sp.route[len(sp.route)-1]) }

func (f *fact) gather(p *path) {
	f.values = f.values[:0]
	for i := range f.spellings {
		sp := &f.spellings[i]
		f.values = reach(f.values, sp.raw, p.name, sp.end())
	}
}

// appendWhole appends the fact as JSON, if it is just one value of the data.
func (f *fact) appendWhole(dst []byte, p *path) ([]byte, bool) {
	switch {
	case len(f.spellings) != 1 || f.spellings[0].end() < len(p.name):
		return dst, false
	case f.spellings[0].object != nil:
		return f.spellings[0].object.appendJSON(dst), true
	}
	return doc.Value(f.spellings[0].raw).AppendJSON(dst), true
}

func (f *fact) copyFrom(from *fact, p *path) {
	f.reset()
	f.giver = append(f.giver[:0], from.giver...)
	if !p.isSimple() {
		for i := range from.spellings {
			original := &from.spellings[i]
			sp := f.spellingAt(original.route)
			sp.raw, sp.object = append(sp.raw[:0], original.raw...), original.object.clone()
		}
		f.gather(p)
	} else if slices.ContainsFunc(from.values, func(v value.Value) bool { return v.Kind() == value.Text }) {
		f.set(from.raw)
	} else {
		f.values = append(f.values, from.values...)
	}
}

func (f *fact) size() int {
	size := int(unsafe.Sizeof(*f)) + cap(f.values)*int(unsafe.Sizeof(value.Value{})) + cap(f.giver) + cap(f.raw)
	for _, sp := range f.spellings[:cap(f.spellings)] {
		size += int(unsafe.Sizeof(sp)) + cap(sp.raw)
	}
	return size
}

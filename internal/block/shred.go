package block

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
)

const (
	// Past maxPlaces places in the data, or maxPath bytes of path, members go to a Rest column.
	maxPlaces   = 2048
	maxPath     = 256
	fewChildren = 12
	// The sample that decides which places are the common ones.
	sampleRows   = 2048
	samplePlaces = 16 * maxPlaces
)

// A place is a key under a chain of other keys.
type place struct {
	parent   *place
	key      string
	pathSize int
	children map[string]*place
	// Writers repeat their order of keys, so what came last time is tried before the map.
	first, next  *place
	few          []*place // the children, while they are so few that a search beats the map
	columns      [kinds]*dataColumn
	object       int // its number in the table of contents, once it has members
	seen, nested int // in the sample, and as an object there
}

type dataColumn struct {
	index  int
	kind   Kind
	parent *place
	key    string
	echoed bool
	count  int
	ints   column.IntsWriter
	text   column.TextWriter
}

func (c *dataColumn) writer() columnWriter {
	if c.kind == Numbers {
		return &c.ints
	}
	return &c.text
}

// A shredder splits data into columns.
type shredder struct {
	top     place
	room    int // for more places
	objects []*place
	columns []*dataColumn
	shape   []byte
	rest    []byte // a stack of the members that the open objects have no column for
	wrapped []byte
	// sampled is how many rows the sample had, or 0 if the block has no echoes.
	sampled int
	echo    []byte                     // of the last row
	spare   map[columnName]*dataColumn // the last block's columns, for their memory
}

// A columnName tells most columns apart.
type columnName struct {
	key      string
	kind     Kind
	pathSize int
}

func (s *shredder) reset() {
	spare := s.spare
	if len(s.columns) > 0 {
		spare = make(map[columnName]*dataColumn, len(s.columns))
	}
	for _, c := range s.columns {
		c.ints.Reset()
		c.text.Reset()
		spare[columnName{c.key, c.kind, c.parent.pathSize}] = c
	}
	*s = shredder{spare: spare}
}

// plan keeps rare paths from using up the columns before the common ones appear. It samples the first so many rows.
func (s *shredder) plan(source Source, rows int) {
	s.room = samplePlaces
	for i, step := 0, rows/sampleRows|1; i < rows; i += step {
		r, _ := source.At(i)
		s.sample(&s.top, r.Data())
		s.sampled++
	}
	places := samplePlaces - s.room
	s.room = max(maxPlaces-places, 0)
	for least := 2; places > maxPlaces; least += least / 2 {
		places = s.top.prune(least)
	}
	if s.top.rareValues(s.sampled) < echoedValues*s.sampled {
		s.sampled = 0
	}
}

// suits reports whether a plan that was made from the first rows is about as good as one made from all.
func (s *shredder) suits(source Source) bool {
	var whole shredder
	whole.plan(source, source.Len())
	if s.room == 0 || (whole.sampled > 0) != (s.sampled > 0) {
		return false
	}
	return !slices.ContainsFunc(s.columns, func(c *dataColumn) bool {
		return c.echoed && !(&place{seen: c.count / 2}).isRare(source.Len())
	})
}

func (s *shredder) sample(parent *place, members doc.Object) {
	for len(members) > 0 {
		key, v, rest := members.Next()
		members = rest
		if p := s.child(parent, key); p != nil {
			if p.seen++; v.Tag() == doc.Nested {
				p.nested++
				s.sample(p, v.Object())
			}
		}
	}
}

// prune drops the places seen less often than least, and counts the others.
func (p *place) prune(least int) (kept int) {
	p.few = nil
	maps.DeleteFunc(p.children, func(_ string, child *place) bool { return child.seen < least })
	for _, child := range p.children {
		kept += 1 + child.prune(least)
	}
	return kept
}

// child returns nil if there is no room for the place.
func (s *shredder) child(parent *place, key []byte) *place {
	for _, p := range parent.few {
		if p.key == string(key) {
			return p
		}
	}
	p := parent.children[string(key)]
	if size := parent.pathSize + len(key) + 1; p == nil && s.room > 0 && size <= maxPath {
		if parent.children == nil {
			parent.children = map[string]*place{}
		}
		p = &place{parent: parent, key: string(key), pathSize: size}
		parent.children[p.key] = p
		if parent.few = append(parent.few, p); len(parent.children) > fewChildren {
			parent.few = nil
		}
		s.room--
	}
	return p
}

// add shreds one row's data and returns its shape, which is valid until the next call.
func (s *shredder) add(i int, data doc.Object) []byte {
	s.shape, s.echo = s.shape[:0], s.echo[:0]
	s.addMembers(i, &s.top, data)
	return s.shape
}

func (s *shredder) addMembers(i int, parent *place, members doc.Object) {
	mark, guess := len(s.rest), &parent.first
	for len(members) > 0 {
		key, value := doc.Sized(members)
		p := *guess
		if p == nil || p.key != string(key) {
			if p = s.child(parent, key); p == nil {
				_, _, after := members.Next()
				s.rest, members = append(s.rest, members[:len(members)-len(after)]...), after
				continue
			}
			*guess = p
		}
		guess = &p.next
		members = s.addValue(i, p, value)
	}
	if len(s.rest) > mark {
		wrapped, start := doc.Open(s.wrapped[:0], doc.Nested)
		s.wrapped = append(wrapped, s.rest[mark:]...)
		doc.Close(s.wrapped, start)
		s.use(parent, Rest).text.Add(i, s.wrapped)
		s.rest = s.rest[:mark]
	}
}

// addValue takes the first of some values, and returns what follows it.
func (s *shredder) addValue(i int, p *place, values doc.Items) (rest []byte) {
	switch tag := doc.Value(values).Tag(); tag {
	case doc.Integer, doc.Decimal:
		var mant int64
		var exp int
		mant, exp, rest = doc.CutDecimal(values)
		s.use(p, Numbers).ints.AddDecimal(i, mant, exp)
	case doc.Text:
		var text []byte
		text, rest = doc.Sized(values[1:])
		s.use(p, Texts).text.Add(i, text)
	default:
		var v doc.Value
		if v, rest = values.Next(); tag == doc.Nested && len(v.Object()) > 0 {
			s.addObject(i, p, v.Object())
			return rest
		}
		s.use(p, Docs).text.Add(i, v)
	}
	if p.isRare(s.sampled) {
		s.echo = appendEcho(s.echo, doc.Value(values[:len(values)-len(rest)]))
	}
	return rest
}

func (s *shredder) addObject(i int, p *place, members doc.Object) {
	if p.object == 0 {
		s.objects = append(s.objects, p)
		p.object = len(s.objects)
	}
	s.addMembers(i, p, members)
}

// use returns a place's column of a kind, and notes it in the row's shape.
func (s *shredder) use(p *place, kind Kind) *dataColumn {
	c := p.columns[kind]
	if c == nil {
		c = s.newColumn(p, kind)
	}
	c.count++
	s.shape = binary.AppendUvarint(s.shape, uint64(c.index))
	return c
}

func (s *shredder) newColumn(p *place, kind Kind) *dataColumn {
	c := &dataColumn{index: len(s.columns), kind: kind, parent: p.parent, key: p.key, echoed: kind != Rest && p.isRare(s.sampled)}
	if kind == Rest {
		c.parent, c.key = p, ""
	}
	name := columnName{c.key, kind, c.parent.pathSize}
	if old := s.spare[name]; old != nil {
		c.ints, c.text = old.ints, old.text
		delete(s.spare, name)
	}
	p.columns[kind] = c
	s.columns = append(s.columns, c)
	return c
}

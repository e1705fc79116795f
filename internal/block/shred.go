package block

import (
	"encoding/binary"
	"maps"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
)

const (
	// Past maxPlaces places in the data, or maxPath bytes of path, members go to a Rest column.
	maxPlaces = 2048
	maxPath   = 256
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
	echo    []byte        // of the last row
	spare   []*dataColumn // the last block's columns, for their memory
}

func (s *shredder) reset() {
	for _, c := range s.columns {
		c.ints.Reset()
		c.text.Reset()
	}
	*s = shredder{spare: s.columns}
}

// plan keeps rare paths from using up the columns before the common ones appear.
func (s *shredder) plan(source Source) {
	s.room = samplePlaces
	var f row.Fields
	for i, step := 0, source.Len()/sampleRows|1; i < source.Len(); i += step {
		r, _ := source.At(i)
		r.Split(&f)
		s.sample(&s.top, f.Data)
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
	maps.DeleteFunc(p.children, func(_ string, child *place) bool { return child.seen < least })
	for _, child := range p.children {
		kept += 1 + child.prune(least)
	}
	return kept
}

// child returns nil if there is no room for the place.
func (s *shredder) child(parent *place, key []byte) *place {
	p := parent.children[string(key)]
	if size := parent.pathSize + len(key) + 1; p == nil && s.room > 0 && size <= maxPath {
		if parent.children == nil {
			parent.children = map[string]*place{}
		}
		p = &place{parent: parent, key: string(key), pathSize: size}
		parent.children[p.key] = p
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
		key, v, rest := members.Next()
		member := members[:len(members)-len(rest)]
		members = rest
		p := *guess
		if p == nil || p.key != string(key) {
			if p = s.child(parent, key); p == nil {
				s.rest = append(s.rest, member...)
				continue
			}
			*guess = p
		}
		guess = &p.next
		s.addValue(i, p, v)
	}
	if len(s.rest) > mark {
		wrapped, start := doc.Open(s.wrapped[:0], doc.Nested)
		s.wrapped = append(wrapped, s.rest[mark:]...)
		doc.Close(s.wrapped, start)
		s.use(parent, Rest).text.Add(i, s.wrapped)
		s.rest = s.rest[:mark]
	}
}

func (s *shredder) addValue(i int, p *place, v doc.Value) {
	switch tag := v.Tag(); {
	case tag == doc.Integer || tag == doc.Decimal:
		mant, exp := v.Decimal()
		s.use(p, Numbers).ints.AddDecimal(i, mant, exp)
	case tag == doc.Text:
		s.use(p, Texts).text.Add(i, v.Text())
	case tag == doc.Nested && len(v.Object()) > 0:
		if p.object == 0 {
			s.objects = append(s.objects, p)
			p.object = len(s.objects)
		}
		s.addMembers(i, p, v.Object())
		return
	default:
		s.use(p, Docs).text.Add(i, v)
	}
	if p.isRare(s.sampled) {
		s.echo = appendEcho(s.echo, v)
	}
}

// use returns a place's column of a kind, and notes it in the row's shape.
func (s *shredder) use(p *place, kind Kind) *dataColumn {
	c := p.columns[kind]
	if c == nil {
		c = &dataColumn{index: len(s.columns), kind: kind, parent: p.parent, key: p.key, echoed: kind != Rest && p.isRare(s.sampled)}
		if c.index < len(s.spare) {
			c.ints, c.text = s.spare[c.index].ints, s.spare[c.index].text
		}
		if kind == Rest {
			c.parent, c.key = p, ""
		}
		p.columns[kind] = c
		s.columns = append(s.columns, c)
	}
	s.shape = binary.AppendUvarint(s.shape, uint64(c.index))
	return c
}

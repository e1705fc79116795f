package query

import (
	"slices"
	"strings"

	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

// A program is the expressions of one query, compiled to read one event at a
// time. It can answer anything; the tests over columns only do so sooner.
type program struct {
	expr.Compiler[*cursor]
	snapshot *snapshot.Snapshot
	names    map[name]int
	buckets  []aggregate.Buckets
}

type term = expr.Term[*cursor]

func newProgram(s *snapshot.Snapshot, now int64) *program {
	p := &program{snapshot: s, names: map[name]int{}}
	p.Compiler = expr.Compiler[*cursor]{Leaf: p.leaf, Zone: s.Zone, Now: now}
	return p
}

func (p *program) leaf(n *expr.Node) (term, error) {
	name, ok := nameOf(n)
	if !ok {
		return p.bucket(n)
	}
	i, known := p.names[name]
	if !known {
		i = len(p.names)
		p.names[name] = i
	}
	if name == atField {
		return term{IsTime: true, One: func(c *cursor) value.Value { return value.Instant(c.at()) }}, nil
	}
	return term{Many: func(c *cursor) []value.Value { return c.read(&c.slots[i], name) }}, nil
}

func (p *program) bucket(n *expr.Node) (term, error) {
	input, err := aggregate.InputOf(n)
	if err != nil {
		return term{}, err
	}
	if !input.Bucketed {
		return term{}, n.Errorf("an event has no %s(): it has has(), minute(), hour(), day(), week() and month(). "+
			"Aggregates belong in the select list of stats, and the terms of guards in queries of subjects", n.Name)
	}
	inner, err := p.Term(input.Node)
	if err != nil {
		return term{}, err
	}
	i, instant := len(p.buckets), inner.Single()
	p.buckets = append(p.buckets, aggregate.Buckets{Unit: input.Unit, Zone: p.Zone})
	return term{IsTime: true, One: func(c *cursor) value.Value { return c.buckets[i].Of(instant(c)) }}, nil
}

func (p *program) terms(nodes []*expr.Node) ([]term, error) {
	terms := make([]term, len(nodes))
	for i, n := range nodes {
		var err error
		if terms[i], err = p.Term(n); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

// A cursor points a program at one event. It is for one goroutine, under a pages.Guard.
type cursor struct {
	block   *block.Block // nil for a row of the head
	row     int
	raw     row.Fields
	brand   id.Brand
	names   map[name]int
	slots   []slot
	buckets []aggregate.Buckets
	reader  block.Reader
}

// A slot holds one name's values until the cursor moves.
type slot struct {
	block   *block.Block
	sources []source
	values  []value.Value
	text    []byte
}

// newCursor must come after everything has been compiled.
func (p *program) newCursor() *cursor {
	return &cursor{brand: p.snapshot.Brand, names: p.names, slots: make([]slot, len(p.names)), buckets: slices.Clone(p.buckets)}
}

func (c *cursor) moveTo(ref snapshot.Ref) {
	if c.block, c.row = ref.Block, ref.Row; c.block == nil {
		ref.Raw.Split(&c.raw)
	}
}

func (c *cursor) at() int64 {
	if c.block == nil {
		return c.raw.At
	}
	return c.block.At.Int(c.row)
}

func (c *cursor) id() int64 {
	if c.block == nil {
		return c.raw.ID
	}
	return c.block.ID(c.row)
}

func (c *cursor) read(s *slot, n name) []value.Value {
	s.values, s.text = s.values[:0], s.text[:0]
	switch {
	case n.is("id"):
		s.text, _ = id.ID{Brand: c.brand, N: c.id()}.AppendText(s.text) // a stored id is valid
		s.values = append(s.values, value.Borrow(s.text))
	case !n.inColumns():
		c.readMoves(s, strings.TrimPrefix(n.text, "moves"))
	case c.block != nil:
		s.sourcesIn(c.block, n)
		return s.valuesAt(c.row)
	case !n.field:
		s.values = c.raw.Data.Reach(n.text, s.values)
	default:
		if text := rawField(&c.raw, n.text); len(text) > 0 {
			s.values = append(s.values, value.Borrow(text))
		}
	}
	return s.values
}

func rawField(f *row.Fields, field string) []byte {
	switch field {
	case "subject":
		return f.Subject
	case "type":
		return f.Type
	case "actor":
		return f.Actor
	}
	return f.Key
}

// sources is sourcesOf for a name that the program reads, remembered for one block.
func (c *cursor) sources(b *block.Block, n name) []source {
	return c.slots[c.names[n]].sourcesIn(b, n)
}

func (s *slot) sourcesIn(b *block.Block, n name) []source {
	if s.block != b {
		s.block, s.sources = b, sourcesOf(b, n)
	}
	return s.sources
}

// valuesAt reads a row of the slot's sources.
func (s *slot) valuesAt(row int) []value.Value {
	s.values, s.text = s.values[:0], s.text[:0]
	object := false
	for i := range s.sources {
		source := &s.sources[i]
		if object && source.kind == inside {
			continue
		}
		switch mant, exp, ok := source.ints.Decimal(row); {
		case !ok:
		case source.kind == inside:
			s.values, object = append(s.values, value.AnObject()), true
		case source.hasEntries():
			start := len(s.text)
			s.text = source.text.Strings.Append(s.text, int(mant))
			s.values = source.appendEntry(s.values, s.text[start:])
		default:
			s.values = append(s.values, source.number(mant, exp))
		}
	}
	return s.values
}

func (c *cursor) moves() row.Moves {
	if c.block == nil {
		return c.raw.Moves
	}
	return c.reader.Moves(c.block, c.row)
}

func (c *cursor) readMoves(s *slot, member string) {
	// The reader's bytes change when another name reads them.
	s.text = append(s.text, c.moves()...)
	for moves := row.Moves(s.text); len(moves) > 0; {
		var m row.Move
		switch m, moves = moves.Next(); member {
		case "":
			s.values = append(s.values, value.AnObject())
		case ".from":
			s.values = append(s.values, value.Borrow(m.From))
		case ".to":
			s.values = append(s.values, value.Borrow(m.To))
		case ".asset":
			s.values = append(s.values, value.Borrow(m.Asset))
		case ".amount":
			s.values = append(s.values, value.Int(m.Amount))
		}
	}
}

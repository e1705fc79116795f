package query

import (
	"strings"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/value"
	"github.com/daybook/daybook/internal/zone"
)

// A name is a field of the event or a path into its data.
type name struct {
	text  string
	field bool
}

var atField = name{"at", true}

func nameOf(n *expr.Node) (_ name, ok bool) {
	return name{n.Name, n.Kind == expr.Field}, n.Kind == expr.Field || n.Kind == expr.Path
}

func (n name) is(field string) bool { return n.field && n.text == field }

// inColumns reports whether the name's values lie in columns with a row for each event.
func (n name) inColumns() bool {
	return !n.field || n.text != "id" && !strings.HasPrefix(n.text, "moves")
}

// key returns the name's key in the sidecars, if they cover it.
func (n name) key() (_ zone.Key, ok bool) {
	if !n.field {
		return zone.PathKey(n.text), true
	}
	return zone.FieldKey(n.text), !n.is("id") && !n.is("subject") && !n.is("key")
}

// A sourceKind is how a column's content gives a name its values.
type sourceKind uint8

const (
	numbers sourceKind = iota
	times
	texts
	docs   // each entry is a doc.Value at the name
	above  // each entry is a doc.Value that the rest of the path leads into
	inside // a row that has the column has an object at the name
)

// A source is one of the columns from which a name has values in a block.
type source struct {
	kind   sourceKind
	ints   *column.Ints // the numbers, or the codes of the entries
	text   *column.Text
	rest   string
	column int // among the block's, for a path
}

func textSource(c *column.Text) []source { return []source{{kind: texts, ints: &c.Codes, text: c}} }

// sourcesOf lists the sources of a name that is inColumns.
func sourcesOf(b *block.Block, n name) []source {
	switch {
	case !n.field:
		return dataSources(b, n.text)
	case n.text == "at":
		return []source{{kind: times, ints: &b.At}}
	case n.text == "subject":
		return textSource(&b.Subject)
	case n.text == "type":
		return textSource(&b.Type)
	case n.text == "actor":
		return textSource(&b.Actor)
	}
	return textSource(&b.Key)
}

func dataSources(b *block.Block, path string) (found []source) {
	var overflow []source
	for i := range b.Columns {
		if s, ok := dataSource(b, i, path); ok && s.kind == above {
			overflow = append(overflow, s)
		} else if ok {
			found = append(found, s)
		}
	}
	// A key that has a column is never in a Rest, and only dots let a path mean other keys.
	if len(found) > 0 && !strings.Contains(path, ".") {
		return found
	}
	return append(found, overflow...)
}

// dataSource returns one of a block's columns, if it is a source of a path.
func dataSource(b *block.Block, i int, path string) (_ source, ok bool) {
	c := &b.Columns[i]
	s := source{ints: &c.Codes, text: &c.Text, column: i}
	if s.rest, ok = c.Below(path); ok {
		s.kind = above
	} else if ok = c.Path == path && c.Kind != block.Rest; ok {
		s.kind = [...]sourceKind{block.Numbers: numbers, block.Texts: texts, block.Docs: docs}[c.Kind]
	} else {
		s.kind, ok = inside, c.Inside(path)
	}
	return s, ok
}

// hasEntries reports whether the source's integers are codes.
func (s *source) hasEntries() bool { return s.kind == texts || s.kind == docs || s.kind == above }

// appendEntry appends the values that one entry gives. They borrow its bytes.
func (s *source) appendEntry(dst []value.Value, entry []byte) []value.Value {
	switch s.kind {
	case docs:
		return doc.Value(entry).Values(dst)
	case above:
		return doc.Value(entry).Reach(s.rest, dst)
	default:
		return append(dst, value.Borrow(entry))
	}
}

// number returns the value of a source without entries.
func (s *source) number(mant int64, exp int) value.Value {
	if s.kind == times {
		return value.Instant(mant * column.Pow10[exp])
	}
	return value.Decimal(mant, exp)
}

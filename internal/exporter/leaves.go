package exporter

import (
	"slices"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/flat"
)

// An entry is what one event of a stretch has in a stored column: a decimal, or a code.
type entry struct {
	number    int64
	exp, slot int32
}

// A reader reads a stretch a column at a time.
type reader struct {
	list             []entry
	walker           flat.Walker
	raw, json, below []byte
}

// entries lists what a column has for a stretch. It is valid until the next call.
func (r *reader) entries(s *stretch, ints *column.Ints) []entry {
	var run column.Run
	if ints.Load(s.run, &run); run.Count == 0 {
		return nil
	}
	r.list = slices.Grow(r.list[:0], len(s.rows))
	list, n := r.list[:len(s.rows)], 0
	if run.Count == run.Rows {
		for slot, row := range s.rows {
			list[slot] = entry{number: int64(row), slot: int32(slot)}
		}
	} else {
		var present column.Bitmap
		run.Present(&present)
		for slot, row := range s.rows {
			list[n].slot = int32(slot)
			n += int(present[row/64%64] >> (row % 64) & 1)
		}
		list = list[:n]
		place := 0
		for i := range list {
			if i == 0 || !s.whole {
				place, _ = run.Index(int(s.rows[list[i].slot]))
			}
			list[i].number = int64(place)
			place++
		}
	}
	for i := range list {
		e := &list[i]
		place := int(e.number)
		if e.number, e.exp = run.Values.At(place), int32(run.Exp); run.Mixed {
			e.exp = int32(run.Exps.At(place))
		}
	}
	return list
}

// leaves visits what an entry of a Docs or Rest column holds.
func (r *reader) leaves(c *block.Column, e entry, visit flat.Visitor) error {
	r.raw = c.Strings.Append(r.raw[:0], int(e.number))
	v := doc.Value(r.raw)
	r.json, r.below = v.AppendJSON(r.json[:0]), append(r.below[:0], c.Path...)
	if c.Kind == block.Docs {
		visit(r.below, kindOfTag[v.Tag()], r.json)
		return nil
	}
	if !c.Top {
		r.below = append(r.below, '.')
	}
	prefix := len(r.below)
	return r.walker.Walk(r.json, func(path []byte, kind flat.Kind, text []byte) {
		r.below = append(r.below[:prefix], path...)
		visit(r.below, kind, text)
	})
}

var kindOfTag = [...]flat.Kind{
	doc.Null: flat.Null, doc.False: flat.Bool, doc.True: flat.Bool, doc.Integer: flat.Number, doc.Decimal: flat.Number,
	doc.Big: flat.Number, doc.Text: flat.Text, doc.Array: flat.Nested, doc.Nested: flat.Nested,
}

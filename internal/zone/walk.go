package zone

import (
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/value"
)

// A Visitor is shown everything that a block holds under each key.
type Visitor interface {
	// Numbers takes a column of numbers.
	Numbers(Key, *column.Ints)
	// Value takes one value, which is None for null or an array, and valid only
	// during the call. It reports whether more text under the key could matter.
	Value(Key, value.Value) bool
}

// Walk shows a visitor a block's data at every depth, and its type, actor and
// moves. Both sidecars are built from it, so neither can miss what the other has.
func Walk(b *block.Block, v Visitor) {
	walkTexts(FieldKey("type"), &b.Type.Strings, v)
	walkTexts(FieldKey("actor"), &b.Actor.Strings, v)
	if m := &b.Moves; m.Count > 0 {
		v.Value(FieldKey("moves"), value.AnObject())
		walkTexts(FieldKey("moves.from"), &m.From.Strings, v)
		walkTexts(FieldKey("moves.to"), &m.To.Strings, v)
		walkTexts(FieldKey("moves.asset"), &m.Asset.Strings, v)
		v.Numbers(FieldKey("moves.amount"), &m.Amount)
	}
	for i := range b.Columns {
		walkColumn(&b.Columns[i], v)
	}
}

func walkColumn(c *block.Column, v Visitor) {
	for path := range c.Objects {
		v.Value(PathKey(path), value.AnObject())
	}
	switch key := PathKey(c.Path); c.Kind {
	case block.Numbers:
		v.Numbers(key, &c.Codes)
	case block.Texts:
		walkTexts(key, &c.Strings, v)
	default:
		c.Strings.Each(0, c.Strings.Len(), func(_ int, entry []byte) bool {
			if c.Top {
				walkMembers(key, doc.Value(entry).Object(), v)
			} else {
				walkValue(key, entry, v)
			}
			return true
		})
	}
}

func walkTexts(key Key, texts *column.Strings, v Visitor) {
	texts.Each(0, texts.Len(), func(_ int, text []byte) bool { return v.Value(key, value.Borrow(text)) })
}

func walkValue(key Key, d doc.Value, v Visitor) {
	v.Value(key, d.Scalar())
	switch d.Tag() {
	case doc.Nested:
		walkMembers(extend(key, "."), d.Object(), v)
	case doc.Array:
		for items := d.Items(); len(items) > 0; {
			d, items = items.Next()
			walkValue(key, d, v)
		}
	default:
	}
}

func walkMembers(prefix Key, members doc.Object, v Visitor) {
	for len(members) > 0 {
		name, d, rest := members.Next()
		walkValue(extend(prefix, name), d, v)
		members = rest
	}
}

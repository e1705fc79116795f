package block

import (
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/value"
)

// appendJSON appends an event's data as a JSON object. Lists spend most of their
// time here, so it does not go by way of a doc.Object. It puts a comma after every
// member, and a closing brace takes the place of the last.
func (r *Reader) appendJSON(dst []byte, b *Block, columns []*Column, i int) []byte {
	if len(columns) == 0 {
		return append(dst, "{}"...)
	}
	var open *object
	var echo doc.Items
	if b.hasEchoes {
		r.echo = r.echoes.Append(r.echo[:0], &b.echoes, i)
		echo = r.echo
	}
	dst = append(dst, '{')
	for _, c := range columns {
		if c.parent != open {
			dst, open = enterJSON(dst, open, c.parent), c.parent
		}
		if c.echoed {
			var v doc.Value
			if v, echo = echo.Next(); v.Tag() != doc.Null {
				dst = append(v.AppendJSON(append(dst, c.label...)), ',')
				continue
			}
		}
		if c.Kind == Numbers {
			mant, exp, _ := r.cursor(c).Decimal(&c.Codes, i)
			dst = append(value.AppendDecimal(append(dst, c.label...), mant, exp), ',')
		} else if members := c.memberTable(); members != nil {
			dst = append(dst, members[r.cursor(c).Int(&c.Codes, i)]...)
		} else {
			r.text = r.cursor(c).Append(r.text[:0], &c.Text, i)
			dst = c.appendMember(dst, r.text)
		}
	}
	dst = enterJSON(dst, open, nil)
	dst[len(dst)-1] = '}'
	return dst
}

func (c *Column) memberTable() []string {
	return c.members.Of(&c.Text, func(text []byte) string { return value.Borrow(c.appendMember(nil, text)).Text() })
}

func (c *Column) appendMember(dst, text []byte) []byte {
	switch c.Kind {
	case Texts:
		dst = value.AppendQuoted(append(dst, c.label...), text)
	case Docs:
		dst = doc.Value(text).AppendJSON(append(dst, c.label...))
	default:
		dst = doc.Value(text).Object().AppendMembersJSON(dst)
	}
	return append(dst, ',')
}

func enterJSON(dst []byte, from, to *object) []byte {
	if from == to {
		return dst
	}
	if from.level() >= to.level() {
		dst[len(dst)-1] = '}'
		return enterJSON(append(dst, ','), from.parent, to)
	}
	return append(append(enterJSON(dst, from, to.parent), to.label...), '{')
}

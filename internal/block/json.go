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
			if doc.Value(echo).Tag() != doc.Null {
				dst, echo = echo.AppendNextJSON(append(dst, c.label...))
				dst = append(dst, ',')
				continue
			}
			echo = echo[1:]
		}
		cursor := r.cursor(c)
		n, exp, _ := cursor.Decimal(&c.Codes, i)
		if c.Kind == Numbers {
			dst = append(value.AppendDecimal(append(dst, c.label...), n, exp), ',')
		} else if members := c.members.Made(); n < int64(len(members)) {
			dst = append(dst, members[n]...)
		} else {
			dst = append(dst, r.member(cursor, c, n)...)
		}
	}
	dst = enterJSON(dst, open, nil)
	dst[len(dst)-1] = '}'
	return dst
}

// member spells a column's string as a member. A subject's events often repeat one, so the last is kept.
func (r *Reader) member(cursor *dataCursor, c *Column, code int64) []byte {
	if cursor.column == c && cursor.code == code {
		return cursor.member
	}
	c.members.Miss(&c.Text, func(text []byte) string { return value.Borrow(c.appendMember(nil, text)).Text() })
	r.text = cursor.AppendString(r.text[:0], &c.Strings, int(code))
	cursor.column, cursor.code, cursor.member = c, code, c.appendMember(cursor.member[:0], r.text)
	return cursor.member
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

package doc

import "github.com/daybook/daybook/internal/value"

// AppendJSON appends the object as JSON.
func (o Object) AppendJSON(dst []byte) []byte {
	return append(o.AppendMembersJSON(append(dst, '{')), '}')
}

// AppendMembersJSON appends the object as JSON, without its braces.
func (o Object) AppendMembersJSON(dst []byte) []byte {
	for len(o) > 0 {
		key, v, rest := o.Next()
		dst = v.AppendJSON(append(value.AppendQuoted(dst, key), ':'))
		if o = rest; len(o) > 0 {
			dst = append(dst, ',')
		}
	}
	return dst
}

// AppendJSON appends the value as JSON.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.Tag() {
	case False:
		return append(dst, "false"...)
	case True:
		return append(dst, "true"...)
	case Integer, Decimal:
		mant, exp := v.Decimal()
		return value.AppendDecimal(dst, mant, exp)
	case Big:
		return append(dst, v.Text()...)
	case Text:
		return value.AppendQuoted(dst, v.Text())
	case Array:
		dst = append(dst, '[')
		for items := v.Items(); len(items) > 0; {
			var item Value
			item, items = items.Next()
			if dst = item.AppendJSON(dst); len(items) > 0 {
				dst = append(dst, ',')
			}
		}
		return append(dst, ']')
	case Nested:
		return v.Object().AppendJSON(dst)
	default:
		return append(dst, "null"...)
	}
}

package doc

import "github.com/daybook/daybook/internal/value"

// AppendJSON appends the object as JSON.
func (o Object) AppendJSON(dst []byte) []byte {
	return append(o.AppendMembersJSON(append(dst, '{')), '}')
}

// AppendMembersJSON appends the object as JSON, without its braces.
func (o Object) AppendMembersJSON(dst []byte) []byte {
	for len(o) > 0 {
		key, rest := Sized(o)
		dst, rest = Items(rest).AppendNextJSON(append(value.AppendQuoted(dst, key), ':'))
		if o = rest; len(o) > 0 {
			dst = append(dst, ',')
		}
	}
	return dst
}

// AppendNextJSON appends the first value as JSON, and returns the others. It reads a number only once.
func (a Items) AppendNextJSON(dst []byte) (_, rest []byte) {
	if tag := Tag(a[0]); tag == Integer || tag == Decimal {
		mant, exp, rest := CutDecimal(a)
		return value.AppendDecimal(dst, mant, exp), rest
	}
	v, rest := a.Next()
	return v.AppendJSON(dst), rest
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
			if dst, items = items.AppendNextJSON(dst); len(items) > 0 {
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

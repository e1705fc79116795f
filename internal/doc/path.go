package doc

import "github.com/daybook/daybook/internal/value"

// Reach appends the values at a dotted path: through nested objects, keys with
// dots in them, and arrays at any depth.
func (o Object) Reach(path string, dst []value.Value) []value.Value {
	for len(o) > 0 {
		var key []byte
		var v Value
		key, v, o = o.Next()
		switch n := len(key); {
		case n > len(path) || path[:n] != string(key):
		case n == len(path):
			dst = v.Values(dst)
		case path[n] == '.':
			dst = v.Reach(path[n+1:], dst)
		}
	}
	return dst
}

// Reach appends the values at a dotted path below v.
func (v Value) Reach(path string, dst []value.Value) []value.Value {
	switch v.Tag() {
	case Nested:
		return v.Object().Reach(path, dst)
	case Array:
		for items := v.Items(); len(items) > 0; {
			v, items = items.Next()
			dst = v.Reach(path, dst)
		}
		return dst
	default:
		return dst
	}
}

// Values appends v or, for an array, its values at any depth. Null is no value.
func (v Value) Values(dst []value.Value) []value.Value {
	switch v.Tag() {
	case Null:
		return dst
	case Array:
		for items := v.Items(); len(items) > 0; {
			v, items = items.Next()
			dst = v.Values(dst)
		}
		return dst
	default:
		return append(dst, v.Scalar())
	}
}

package doc

import (
	"bytes"
	"strconv"
)

// Equal reports whether two objects are the same JSON value. The order of keys is free.
func Equal(a, b Object) bool {
	_, differ := FirstDifference(a, b)
	return !differ
}

// FirstDifference returns the first path at which two objects differ, such as ".items[2].price".
func FirstDifference(a, b Object) (path string, differ bool) {
	if bytes.Equal(a, b) {
		return "", false
	}
	if a.Len() < b.Len() {
		a, b = b, a // now a has a key that b lacks, unless they have the same keys
	}
	others, _, _ := newKeyTable(b)
	defer others.release()
	for len(a) > 0 {
		key, v, rest := a.Next()
		if below, differ := valueDifference(v, others.get(key)); differ {
			return "." + string(key) + below, true
		}
		a = rest
	}
	return "", false
}

func valueDifference(a, b Value) (path string, differ bool) {
	switch {
	case b == nil || a.Tag() != b.Tag():
		return "", true
	case a.Tag() == Nested:
		return FirstDifference(a.Object(), b.Object())
	case a.Tag() != Array:
		return "", !bytes.Equal(a, b) // equal scalars have equal bytes
	}
	as, bs := a.Items(), b.Items()
	for i := 0; len(as) > 0 && len(bs) > 0; i++ {
		a, as = as.Next()
		b, bs = bs.Next()
		if below, differ := valueDifference(a, b); differ {
			return "[" + strconv.Itoa(i) + "]" + below, true
		}
	}
	return "", len(as) > 0 || len(bs) > 0
}

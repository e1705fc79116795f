package zone

// A Key is the FNV-1a hash of a domain byte and a name. FNV can be continued, so
// a child's key costs only the length of its own name.
type Key uint64

const (
	offsetBasis Key = 14695981039346656037
	prime       Key = 1099511628211
)

// PathKey returns the key of a dotted path into data.
func PathKey(path string) Key { return extend(extend(offsetBasis, "d"), path) }

// FieldKey returns the key of a field, such as actor or moves.to.
func FieldKey(name string) Key { return extend(extend(offsetBasis, "f"), name) }

func extend[T string | []byte](k Key, text T) Key {
	for i := range len(text) {
		k = (k ^ Key(text[i])) * prime
	}
	return k
}

package fold

import (
	"maps"
	"slices"

	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/value"
)

// merged is a whole object under JSON Merge Patch, for showing to people.
type merged map[string]*member

// member is an object, or else any other value.
type member struct {
	object merged
	raw    doc.Value
}

// patch merges an object into m, which may be nil, and returns the result.
func (m merged) patch(members doc.Object) merged {
	if m == nil {
		m = merged{}
	}
	for len(members) > 0 {
		key, v, rest := members.Next()
		if members = rest; v.Tag() == doc.Null {
			delete(m, string(key))
			continue
		}
		held := m[string(key)]
		if held == nil {
			held = new(member)
			m[string(key)] = held
		}
		if v.Tag() == doc.Nested {
			held.object = held.object.patch(v.Object())
		} else {
			held.object, held.raw = nil, append(held.raw[:0], v...)
		}
	}
	return m
}

func (m merged) clone() merged {
	clone := maps.Clone(m)
	for key, held := range clone {
		clone[key] = &member{object: held.object.clone(), raw: slices.Clone(held.raw)}
	}
	return clone
}

// appendJSON appends the object with its keys in order.
func (m merged) appendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for i, key := range slices.Sorted(maps.Keys(m)) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(value.String(key).AppendJSON(dst), ':')
		if member := m[key]; member.object != nil {
			dst = member.object.appendJSON(dst)
		} else {
			dst = member.raw.AppendJSON(dst)
		}
	}
	return append(dst, '}')
}

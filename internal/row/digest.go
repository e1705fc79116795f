package row

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/daybook/daybook/internal/doc"
)

// Digest is the same for two batches whose events have the same keys and, as
// Difference sees it, the same content. It is stored, so it must never change.
func (b *Batch) Digest() []byte {
	hash := sha256.New()
	var f Fields
	var canonical canonicalizer
	var encoded []byte
	for i := range b.Items {
		encoded = append(encoded[:0], 0, 0, 0, 0)
		if b.Items[i].Malformed() == "" {
			b.Row(i).Split(&f)
			data := f.Data
			if f.ID, f.Data = 0, nil; f.Flags&NoAt != 0 {
				f.At = 0
			}
			encoded = canonical.object(f.Append(encoded), data)
		}
		binary.LittleEndian.PutUint32(encoded, uint32(len(encoded)))
		hash.Write(encoded)
	}
	return hash.Sum(nil)
}

// A canonicalizer puts every object's members in the order of their keys, which changes no length.
type canonicalizer struct{ members []member }

type member struct {
	key   []byte
	value doc.Value
}

func (c *canonicalizer) object(dst []byte, o doc.Object) []byte {
	first := len(c.members)
	for len(o) > 0 {
		var m member
		m.key, m.value, o = o.Next()
		c.members = append(c.members, m)
	}
	own := c.members[first:]
	slices.SortFunc(own, func(a, b member) int { return bytes.Compare(a.key, b.key) })
	for _, m := range own {
		dst = c.value(doc.AppendSized(dst, m.key), m.value)
	}
	c.members = c.members[:first]
	return dst
}

func (c *canonicalizer) value(dst []byte, v doc.Value) []byte {
	switch v.Tag() {
	case doc.Nested:
		return c.object(append(dst, v[:len(v)-len(v.Object())]...), v.Object())
	case doc.Array:
		dst = append(dst, v[:len(v)-len(v.Items())]...)
		for items := v.Items(); len(items) > 0; {
			v, items = items.Next()
			dst = c.value(dst, v)
		}
		return dst
	}
	return append(dst, v...)
}

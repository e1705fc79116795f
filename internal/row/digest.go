package row

import (
	"crypto/sha256"
	"encoding/binary"
)

// Digest is the same for two batches whose events have the same keys, subjects,
// types, times and moves. It is stored for good, so it leaves out what an erasure
// takes: a hash would confirm a guess. Keys tell those differences.
func (b *Batch) Digest() []byte {
	hash := sha256.New()
	var f Fields
	var encoded []byte
	for i := range b.Items {
		encoded = append(encoded[:0], 0, 0, 0, 0)
		if b.Items[i].Malformed() == "" {
			b.Row(i).Split(&f)
			if f.ID = 0; f.Flags&NoAt != 0 {
				f.At = 0
			}
			f.Erase()
			encoded = f.Append(encoded)
		}
		binary.LittleEndian.PutUint32(encoded, uint32(len(encoded)))
		hash.Write(encoded)
	}
	return hash.Sum(nil)
}

// Package index builds and reads the sidecars that find a block's rows by key
// and by subject. Reads need a pages.Guard above them.
package index

import (
	"encoding/binary"

	"github.com/daybook/daybook/internal/pages"
)

// A table is an open-addressed hash table at the start of a file: the number of
// slots (4), then the slots (4 each). A slot is 12 bits of hash, never all zero,
// above a 20-bit value. An empty slot is 0, and there always is one.
const valueBits = 20

func home(hash uint64, slots int) int { return int(hash >> 32 * uint64(slots) >> 32) }

func tag(hash uint64) uint32 { return max(uint32(hash)>>valueBits, 1) }

// A tableWriter is the table's own bytes.
type tableWriter []byte

// newTable leaves room for so many more bytes of content.
func newTable(entries, percentFull, spare int) tableWriter {
	slots := entries*100/percentFull + 1
	size := 4 + 4*slots
	t := tableWriter(newFile(size + spare)[:size])
	clear(t)
	binary.LittleEndian.PutUint32(t, uint32(slots))
	return t
}

func (t tableWriter) add(hash uint64, v int) {
	slots := t[4:]
	at := 4 * home(hash, len(slots)/4)
	for binary.LittleEndian.Uint32(slots[at:]) != 0 {
		if at += 4; at == len(slots) {
			at = 0
		}
	}
	binary.LittleEndian.PutUint32(slots[at:], tag(hash)<<valueBits|uint32(v))
}

type table struct {
	file  *pages.File
	slots int
}

func openTable(file *pages.File) table {
	return table{file: file, slots: int(binary.LittleEndian.Uint32(file.Bytes(0, 4)))}
}

func (t table) size() int { return 4 + 4*t.slots }

// find appends the values that may have been added under a hash.
func (t table) find(dst []int, hash uint64) []int {
	const stride = 16 // slots checked at a time
	want, i := tag(hash), home(hash, t.slots)
	for left := t.slots; left > 0; {
		n := min(stride, t.slots-i, left)
		for slots := t.file.Bytes(4+4*i, 4*n); len(slots) >= 4; slots = slots[4:] {
			slot := binary.LittleEndian.Uint32(slots)
			if slot == 0 {
				return dst
			}
			if slot>>valueBits == want {
				dst = append(dst, int(slot&(1<<valueBits-1)))
			}
		}
		if i, left = i+n, left-n; i == t.slots {
			i = 0
		}
	}
	return dst
}

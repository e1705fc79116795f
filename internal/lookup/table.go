package lookup

import "math/bits"

const (
	rowBits = 20
	rowMask = 1<<rowBits - 1
	// bucketRows is about how many entries share a bucket, and so a cache line.
	bucketRows = 4
)

// An Entry is a row, which is below 2^20, under the top of its value's hash.
type Entry uint64

// NewEntry says that a row has a value with a hash.
func NewEntry(hash uint64, row int) Entry { return Entry(hash&^rowMask | uint64(row)) }

// A Table lists the rows that may have a value. It never changes.
type Table struct {
	// Columns numbers the block's columns that the values came from.
	Columns []int

	shift  int
	starts []uint32 // of each bucket
	rows   []uint32 // each under some more bits of its hash
}

func bucketBits(entries int) int { return bits.Len(uint(entries / bucketRows)) }

func tableSize(entries int) int { return 4 * (entries + 1<<bucketBits(entries)) }

func newTable(entries []Entry) *Table {
	width := bucketBits(len(entries))
	t := &Table{shift: 64 - width, starts: make([]uint32, 1<<width+2), rows: make([]uint32, len(entries))}
	for _, e := range entries {
		t.starts[e>>t.shift+2]++
	}
	for i := 2; i < len(t.starts); i++ {
		t.starts[i] += t.starts[i-1]
	}
	for _, e := range entries {
		place := &t.starts[e>>t.shift+1]
		t.rows[*place] = uint32(e)
		*place++
	}
	return t
}

// A Bucket holds the rows with one hash, among others. Finding it and reading it
// are two steps, so that the cache misses of several tables can overlap.
type Bucket []uint32

// Bucket returns the bucket of a hash.
func (t *Table) Bucket(hash uint64) Bucket {
	i := hash >> t.shift
	return t.rows[t.starts[i]:t.starts[i+1]]
}

// AppendRows appends the rows that may have the hash, in the order of their entries.
func (b Bucket) AppendRows(dst []int, hash uint64) []int {
	for _, entry := range b {
		if (entry^uint32(hash))>>rowBits == 0 {
			dst = append(dst, int(entry&rowMask))
		}
	}
	return dst
}

package index

import (
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
)

// BuildKeys returns the content of keys.idx: a table from a key's hash to its row.
func BuildKeys(b *block.Block) []byte {
	// Nearly full: there is a key an event, and sustained writes use the table in memory.
	t := newTable(b.Key.Strings.Len(), 90)
	var run column.Run
	var key []byte
	var hashes []uint64
	var rows []int
	for r := range column.Runs(b.Rows) {
		b.Key.Codes.Load(r, &run)
		hashes, rows = hashes[:0], rows[:0]
		for i := range run.Rows {
			if at, ok := run.Index(i); ok {
				key = b.Key.Strings.Append(key[:0], int(run.Values.At(at)))
				hashes, rows = append(hashes, row.Hash(key)), append(rows, r*column.RunRows+i)
			}
		}
		// In a loop of their own, the cache misses overlap.
		for i, hash := range hashes {
			t.add(hash, rows[i])
		}
	}
	return t.bytes(0)
}

// FindKey appends the rows that may have the key with a hash.
func FindKey(dst []int, file *pages.File, hash uint64) []int { return openTable(file).find(dst, hash) }

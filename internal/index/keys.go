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
	t := newTable(b.Key.Strings.Len(), 90, 0)
	var cursor column.Cursor
	var key []byte
	var hashes []uint64
	var rows []int
	for first := 0; first < b.Rows; first += column.RunRows {
		hashes, rows = hashes[:0], rows[:0]
		for i := first; i < min(first+column.RunRows, b.Rows); i++ {
			block.GiveWay(i)
			if key = cursor.Append(key[:0], &b.Key, i); len(key) > 0 {
				hashes, rows = append(hashes, row.Hash(key)), append(rows, i)
			}
		}
		// In a loop of their own, the cache misses overlap.
		for i, hash := range hashes {
			t.add(hash, rows[i])
		}
	}
	return t
}

// FindKey appends the rows that may have the key with a hash.
func FindKey(dst []int, file *pages.File, hash uint64) []int { return openTable(file).find(dst, hash) }

package index

import (
	"encoding/binary"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/pages"
)

// group.idx is the Bloom filters of several blocks' subjects, interleaved so that
// one look asks them all. It is cells of words, and a word has a bit for each block.
// A subject sets its block's bit in four words of one cell.
const (
	// MaxGroup is the most blocks in a group.
	MaxGroup = 64

	cellWords = 64
	// cellSubjects makes it a byte a subject, and about one wrong "maybe" in 25.
	cellSubjects = 8
)

func wordBytes(blocks int) int { return (blocks + 7) / 8 }

// wordsOf picks a hash's words in its cell.
func wordsOf(hash uint64) [4]int {
	return [...]int{int(hash % cellWords), int(hash >> 6 % cellWords), int(hash >> 12 % cellWords), int(hash >> 18 % cellWords)}
}

// BuildGroup returns the content of group.idx.
func BuildGroup(blocks []*block.Block) []byte {
	most := 0
	for _, b := range blocks {
		most = max(most, b.Subject.Strings.Len())
	}
	cells, width := most/cellSubjects+1, wordBytes(len(blocks))
	size := cells * cellWords * width
	content := make([]byte, size, size+pages.Overhead(size))
	for i, b := range blocks {
		eachHashes(&b.Subject.Strings, func(_ int, hashes []uint64) {
			for _, hash := range hashes {
				cell := content[home(hash, cells)*cellWords*width+i/8:]
				for _, word := range wordsOf(hash) {
					cell[word*width] |= 1 << (i % 8)
				}
			}
		})
	}
	return content
}

func cellOf(file *pages.File, blocks int, hash uint64) (offset, size int) {
	size = cellWords * wordBytes(blocks)
	return home(hash, file.Size()/size) * size, size
}

// HintGroup notes what SearchGroup will read.
func HintGroup(h *pages.Hints, file *pages.File, blocks int, hash uint64) {
	offset, size := cellOf(file, blocks, hash)
	for line := 0; line < size; line += 64 {
		h.Add(file, offset+line)
	}
}

// SearchGroup returns a bit for each of a group's blocks that may have the subject with a hash.
func SearchGroup(file *pages.File, blocks int, hash uint64) uint64 {
	cell := file.Bytes(cellOf(file, blocks, hash))
	maybe := uint64(1)<<blocks - 1
	for _, word := range wordsOf(hash) {
		maybe &= binary.LittleEndian.Uint64(cell[word*wordBytes(blocks):][:8])
	}
	return maybe
}

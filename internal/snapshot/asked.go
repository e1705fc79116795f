package snapshot

import "sync/atomic"

// maxAskedWords is enough to tell apart as many histories as memory will keep.
const maxAskedWords = 1 << 14

// asked has a bit for each hash that was asked about lately.
type asked struct {
	words []atomic.Uint64
	set   atomic.Uint32
}

// AskedBefore notes a question about the blocks by its hash, and reports whether
// it came lately. At worst one first question in eight is taken for a repeat.
func (b *Blocks) AskedBefore(hash uint64) bool {
	a := b.asked.Load()
	if a == nil {
		a = &asked{words: make([]atomic.Uint64, min(b.rows/2+1, maxAskedWords))}
		b.asked.Store(a)
	}
	word, bit := &a.words[hash>>32*uint64(len(a.words))>>32], uint64(1)<<(hash%64)
	if word.Load()&bit != 0 {
		return true
	}
	word.Or(bit)
	if a.set.Add(1)%uint32(8*len(a.words)) == 0 {
		for i := range a.words {
			a.words[i].Store(0)
		}
	}
	return false
}

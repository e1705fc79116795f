package engine

import (
	"slices"
	"sync"

	"github.com/daybook/daybook/internal/head"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/snapshot"
)

// A recycler reuses a sealed head's memory once no snapshot can reach it: when
// every set of blocks from before its seal has been released.
type recycler struct {
	mu   sync.Mutex
	made int
	held []int // the numbers of the sets that are in use, rising
	// Only the last head waits. If a slow reader makes it miss its turn, the collector takes it.
	sealed   *head.View
	sealedBy int
}

// newBlocks makes the next set of blocks, which stands for a head if one is given.
func (r *recycler) newBlocks(parts []*part.Part, sealed *head.View) *snapshot.Blocks {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.made++
	number := r.made
	r.held = append(r.held, number)
	if sealed != nil {
		r.sealed, r.sealedBy = new(*sealed), number
		*sealed = head.View{} // it lies in the array of the heads that remain
	}
	return snapshot.NewBlocks(parts, func() { r.release(number) })
}

func (r *recycler) release(number int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held = slices.DeleteFunc(r.held, func(n int) bool { return n == number })
	if r.sealed != nil && (len(r.held) == 0 || r.held[0] >= r.sealedBy) {
		r.sealed.Recycle()
		r.sealed = nil
	}
}

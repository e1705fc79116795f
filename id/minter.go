package id

import (
	"fmt"
	"time"
)

// maxClock is the latest clock reading that a minter follows. It stops 12 days
// short of the range's end, so one wild reading cannot use up the ids.
const maxClock = maxMilli - 1<<30

// A Minter hands out strictly rising id integers for one node. It is not safe
// for concurrent use.
type Minter struct {
	node int64 // shifted into place
	last int64
}

// NewMinter returns a minter whose integers are all above last, which may come
// from another node. It panics unless node is from 0 to [MaxNode].
func NewMinter(node int, last int64) *Minter {
	if node < 0 || node > MaxNode {
		panic(fmt.Sprintf("id: node %d is not from 0 to %d", node, MaxNode))
	}
	return &Minter{node: int64(node) << seqBits, last: max(last, 0)}
}

// Next returns the next integer. When now is not past the last one's
// millisecond, or lies outside the range of ids, it counts on from the last
// one, carrying into the millisecond and never into the node.
func (m *Minter) Next(now time.Time) int64 {
	ms, lastMs := sinceEpoch(now), m.last>>timeShift
	if ms < lastMs || ms > maxClock {
		ms = lastMs
	}
	first := ms<<timeShift | m.node
	switch {
	case m.last < first:
		m.last = first
	case m.last < first|maxSeq:
		m.last++
	default:
		m.last = first + 1<<timeShift
	}
	return m.last
}

// Last returns the latest integer handed out, or the one given to [NewMinter].
func (m *Minter) Last() int64 { return m.last }

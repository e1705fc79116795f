// Package zone is the sidecar that rules a block out by the range of each path.
package zone

import "github.com/daybook/daybook/internal/block"

// A Map is an open zone.idx.
type Map struct{}

// Build returns the whole of zone.idx, or nil if the block has too many paths.
func Build(*block.Block) []byte { return nil }

// Open checks what Build made for the block with the given sum.
func Open([]byte, uint64) (*Map, error) { return nil, nil }

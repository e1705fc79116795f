// Package bloom is the sidecar that rules a block out for an equality.
package bloom

import (
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/pages"
)

// Build returns the content of bloom.idx.
func Build(*block.Block) []byte { return nil }

// MayHold reports false only if nothing with the hash was added.
func MayHold(*pages.File, uint64) bool { return true }

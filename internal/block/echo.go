package block

import (
	"github.com/daybook/daybook/internal/doc"
)

// In sparse data a row lies in dozens of columns that hold little else, and each
// costs several cache misses or reads. So such a block also keeps each row's short,
// rare values side by side: its echo. Scans use the columns, and lists the echo.
const (
	// A place is rare if fewer than one row in rareIn has it.
	rareIn = 4
	// Echoes pay once rows have about so many rare values.
	echoedValues = 4
	maxEchoed    = 24 // bytes
)

// rareValues counts the sample's values at or below the rare places.
func (p *place) rareValues(rows int) (n int) {
	if p.isRare(rows) {
		n = p.seen - p.nested
	}
	for _, child := range p.children {
		n += child.rareValues(rows)
	}
	return n
}

func (p *place) isRare(rows int) bool { return p.seen*rareIn < rows }

// appendEcho appends a value or, in the place of a long one, null.
func appendEcho(dst []byte, v doc.Value) []byte {
	if len(v) > maxEchoed {
		return append(dst, byte(doc.Null))
	}
	return append(dst, v...)
}

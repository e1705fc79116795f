package block

import "github.com/daybook/daybook/internal/column"

// PrefetchSteps is how many steps Prefetch has.
const PrefetchSteps = 5

// Prefetch starts loading what reading a row will need. A row lies in some thirty
// places, and each step finds its addresses in what the one before loaded. So
// taking several rows through each step in turn makes their waits overlap.
func (r *Reader) Prefetch(b *Block, i, step int) {
	fields := [...]*column.Ints{
		&b.shapes.Codes, &b.Subject.Codes, &b.Type.Codes, &b.Actor.Codes, &b.Key.Codes, &b.At, &b.Flags, &b.stretches,
	}
	switch step {
	case 0:
		for _, c := range fields {
			c.PrefetchEntry(i)
		}
	case 1:
		for _, c := range fields {
			c.Prefetch(i)
		}
	case 2:
		b.Subject.PrefetchString(i)
		b.Key.PrefetchString(i)
		for _, c := range r.columnsOf(b, i) {
			c.Codes.PrefetchEntry(i)
		}
	case 3:
		for _, c := range r.columnsOf(b, i) {
			c.Codes.Prefetch(i)
		}
	default:
		for _, c := range r.columnsOf(b, i) {
			c.PrefetchString(i)
		}
	}
}

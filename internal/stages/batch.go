package stages

import (
	"math/bits"
	"slices"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/pages"
)

const (
	// batchSubjects is how many codes have their rows found at a time.
	batchSubjects = 512
	// batchCells is about how many events are read before any is folded.
	batchCells = 512
)

// A cell is an event of the bulk fold. It has room for one number of its data.
type cell struct {
	at, mant int64
	run      uint32 // among the census's
	kind     fold.TypeID
	data     dataMask // what is still to be read
	place    uint16   // in the run
	exp      int8
	key      uint8 // the number's fold.KeyID plus one, or 0 if there is none
}

// hold keeps a number, if it fits.
func (c *cell) hold(v *values, mant int64, exp int) bool {
	if exp != int(int8(exp)) {
		return false
	}
	c.mant, c.exp, c.key = mant, int8(exp), uint8(v.keyID+1)
	return true
}

func (c *cell) number() fold.Number {
	return fold.Number{Mant: c.mant, Exp: int32(c.exp), Key: fold.KeyID(c.key) - 1}
}

// A piece is one subject's rows in one source.
type piece struct {
	subject     uint32 // among those being traced
	depth       uint32 // counts its pieces in earlier sources
	slot        uint32
	source      uint32
	start, size uint32 // in the source's rows
}

// A batch reads the events of many subjects. What it reads lies scattered, so it
// takes each step for all of them and seldom branches, and the waits for memory overlap.
type batch struct {
	*census
	found, pieces []piece // by depth, and by subject
	firsts        []int   // of each subject's pieces, and then their end
	sizes         []int   // of each subject's history

	histories [][]cell // of the subjects last loaded
	read      []cell
	unread    []uint32 // those of read that no layout had
	ahead     []uintptr
}

// trace finds the pieces of the subjects that start in a source with a code in [from, to).
// It may leave out those that are in no later source.
func (b *batch) trace(home, from, to int, onlyChains bool) {
	first := b.sources[home].slot
	found, n := slices.Grow(b.found[:0], to-from)[:to-from], 0
	for slot := first + from; slot < first+to; slot++ {
		found[n] = piece{subject: uint32(n), slot: uint32(slot)}
		n += oneIf(!b.follows(slot)) & (oneIf(b.next[slot] != 0) | oneIf(!onlyChains))
	}
	b.firsts = append(b.firsts[:0], make([]int, n+1)...)
	b.sizes = append(b.sizes[:0], make([]int, n)...)
	for start, end := 0, n; start < end; start, end = end, n {
		found = slices.Grow(found[:end], end-start)[:2*end-start]
		ahead := b.addresses(2 * (end - start))
		for i := start; i < end; i++ {
			p := &found[i]
			found[n] = piece{subject: p.subject, depth: p.depth + 1, slot: b.next[p.slot]}
			n += oneIf(found[n].slot != 0)
		}
		for i, p := range found[end:n] {
			s, code := b.locate(p.slot)
			ahead[2*i], ahead[2*i+1] = pages.AddressIn(b.next, int(p.slot)), s.starts.Address(code)
		}
		pages.Prefetch(ahead[:2*(n-end)])
	}
	b.found = found[:n]
	b.measure()
}

// addresses returns room for what is to be prefetched.
func (b *batch) addresses(n int) []uintptr {
	b.ahead = slices.Grow(b.ahead[:0], n)[:n]
	return b.ahead
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// measure finds each piece's rows, and puts the pieces in order of subject.
func (b *batch) measure() {
	found, firsts, sizes, ahead := b.found, b.firsts, b.sizes, b.addresses(2*(len(b.found)-len(b.sizes)))
	for i := range found {
		p := &found[i]
		s, code := b.locate(p.slot)
		start, end := int(s.starts.At(code)), int(s.starts.At(code+1))
		for s.visible < s.Rows && start < end && int(s.rows.At(end-1)) >= s.visible {
			end--
		}
		p.source, p.start, p.size = b.owners[p.slot/slotStride], uint32(start), uint32(end-start)
		if later := 2 * (i - len(sizes)); later >= 0 {
			ahead[later], ahead[later+1] = s.addressOf(start), s.addressOf(end-1)
		}
		firsts[p.subject+1]++
		sizes[p.subject] += end - start
	}
	pages.Prefetch(ahead)
	for i := 1; i < len(firsts); i++ {
		firsts[i] += firsts[i-1]
	}
	b.pieces = slices.Grow(b.pieces[:0], len(found))[:len(found)]
	for i := range found {
		b.pieces[firsts[found[i].subject]+int(found[i].depth)] = found[i]
	}
}

// addressOf is that of what load will read for a place in the source's rows.
func (s *source) addressOf(place int) uintptr {
	if l := s.layout.Load(); l != nil {
		return pages.AddressIn(l.cells, place)
	}
	return s.rows.Address(place)
}

// load reads the events of the next traced subjects, and returns the number of the one after them.
func (b *batch) load(from int) (to int) {
	size := 0
	for to = from; to < len(b.sizes) && size < batchCells; to++ {
		size += b.sizes[to]
	}
	b.read, b.unread, b.histories = slices.Grow(b.read[:0], size), b.unread[:0], b.histories[:0]
	for subject := from; subject < to; subject++ {
		b.histories = append(b.histories, b.join(b.pieces[b.firsts[subject]:b.firsts[subject+1]]))
	}
	for some := range slices.Chunk(b.unread, 2*batchCells) {
		b.readNumbers(b.readColumns(some))
	}
	return to
}

// join returns one subject's cells, which may be a layout's own.
func (b *batch) join(pieces []piece) []cell {
	start := len(b.read)
	for i := range pieces {
		p := &pieces[i]
		s := &b.sources[p.source]
		switch l := s.layout.Load(); {
		case l == nil:
			b.list(s, p)
		case len(pieces) == 1:
			return l.cells[p.start:][:p.size]
		default:
			b.read = append(b.read, l.cells[p.start:][:p.size]...)
		}
	}
	return b.read[start:]
}

func (b *batch) list(s *source, p *piece) {
	for i := range p.size {
		row := uint32(s.rows.At(int(p.start + i)))
		b.unread = append(b.unread, uint32(len(b.read)))
		b.read = append(b.read, cell{run: uint32(s.firstRun) + row/column.RunRows, place: uint16(row % column.RunRows)})
	}
}

// readColumns fills in some cells, and returns those that have a number to hold.
func (b *batch) readColumns(chosen []uint32) []uint32 {
	cells, runs, ahead := b.read, b.runs, b.addresses(3*len(chosen))
	for j, i := range chosen {
		r, place, three := &runs[cells[i].run], int(cells[i].place), ahead[3*j:][:3]
		three[0], three[1], three[2] = r.at.Address(place), r.kind.Address(place), pages.AddressIn(r.present, place/64*len(r.values))
	}
	pages.Prefetch(ahead)
	n := 0
	for _, i := range chosen {
		c := &cells[i]
		r := &runs[c.run]
		c.at, c.kind, c.data = r.atOf(int(c.place)), r.types[r.kind.At(int(c.place))], r.dataOf(c.place)
		chosen[n] = i
		n += oneIf(c.data&r.held != 0)
	}
	return chosen[:n]
}

func (b *batch) readNumbers(chosen []uint32) {
	ahead := b.addresses(len(chosen))
	for j, i := range chosen {
		c := &b.read[i]
		r := &b.runs[c.run]
		d := bits.TrailingZeros32(uint32(c.data & r.held))
		ahead[j] = r.values[d].Values.Address(r.rank(d, c.place))
	}
	pages.Prefetch(ahead)
	for _, i := range chosen {
		c := &b.read[i]
		r := &b.runs[c.run]
		d := bits.TrailingZeros32(uint32(c.data & r.held))
		if v, rank := &r.values[d], r.rank(d, c.place); c.hold(v, v.Values.At(rank), v.exponent(rank)) {
			c.data &^= 1 << d
		}
	}
}

package keys

import (
	"bytes"
	"math"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/daybook/daybook/internal/pages"
)

// MaxOwners is how many places a Directory can tell apart.
const MaxOwners = 256

const (
	lineSlots = 31
	lineKeys  = 20 // on average, so that under one line in a hundred overflows
	// A slice is as many lines as stay in a core's cache while they are filled.
	sliceLines = 1 << 13
)

// A Directory tells which of some owners may have a hash, in a little over three
// bytes for each. About one lookup in twelve names an owner wrongly. It is filled a
// slice at a time, and may then be read by one goroutine.
type Directory struct {
	lines []line

	mu sync.Mutex
	// spilled has what did not fit in its line. Unlike probing onward, it costs no other line anything.
	spilled map[spot]Owners
}

// A line is one cache line.
type line struct {
	tags, owners [lineSlots]byte
	count        uint8
	spills       bool
}

// A spot is a line's number above a tag.
type spot uint64

// Owners is a set of them.
type Owners [MaxOwners / 64]uint64

func (o *Owners) add(owner byte) { o[owner/64] |= 1 << (owner % 64) }

// All yields the owners in rising order.
func (o *Owners) All(yield func(owner int) bool) {
	for i, word := range o {
		for ; word != 0; word &= word - 1 {
			if !yield(64*i + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// NewDirectory returns an empty directory that suits so many hashes.
func NewDirectory(hashes int) *Directory {
	return &Directory{lines: make([]line, hashes/lineKeys+1), spilled: map[spot]Owners{}}
}

func spotOf(hash uint64, lines int) spot {
	high, low := bits.Mul64(hash, uint64(lines))
	return spot(high<<8 | low>>56)
}

// Slices is the number of slices. Different ones may be filled at once.
func (d *Directory) Slices() int { return (len(d.lines) + sliceLines - 1) / sliceLines }

// Bounds returns a range that has all the hashes of a slice.
func (d *Directory) Bounds(slice int) (low, high uint64) {
	low, _ = bits.Div64(uint64(slice*sliceLines), 0, uint64(len(d.lines)))
	if slice+1 == d.Slices() {
		return low, math.MaxUint64
	}
	high, _ = bits.Div64(uint64((slice+1)*sliceLines), 0, uint64(len(d.lines)))
	return low, high
}

func (d *Directory) slice(slice int) []line {
	return d.lines[slice*sliceLines : min((slice+1)*sliceLines, len(d.lines))]
}

// Begin comes before a slice is filled. Writing its lines in order brings them
// into the cache, and spares fresh pages the second fault that a read would cause.
func (d *Directory) Begin(slice int) { clear(d.slice(slice)) }

// Fill adds those of an owner's hashes that belong in a slice.
func (d *Directory) Fill(slice int, owner byte, hashes []uint64) {
	first, lines := slice*sliceLines, d.slice(slice)
	for _, hash := range hashes {
		at := spotOf(hash, len(d.lines))
		i := uint(at>>8) - uint(first)
		if i >= uint(len(lines)) {
			continue
		}
		if l := &lines[i]; l.count < lineSlots {
			l.tags[l.count], l.owners[l.count] = byte(at), owner
			l.count++
		} else {
			l.spills = true
			d.spill(at, owner)
		}
	}
}

func (d *Directory) spill(at spot, owner byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	owners := d.spilled[at]
	owners.add(owner)
	d.spilled[at] = owners
}

// Find returns every owner that has the hash, and sometimes others.
func (d *Directory) Find(hash uint64) (owners Owners) {
	at := spotOf(hash, len(d.lines))
	l := &d.lines[at>>8]
	if l.spills {
		owners = d.spilled[at]
	}
	for from := 0; ; from++ {
		i := bytes.IndexByte(l.tags[from:l.count], byte(at))
		if i < 0 {
			return owners
		}
		from += i
		owners.add(l.owners[from])
	}
}

// Hint notes what Find will need.
func (d *Directory) Hint(h *pages.Hints, hash uint64) {
	pages.Hint(h, &d.lines[spotOf(hash, len(d.lines))>>8])
}

// Bytes returns about the memory that the directory holds.
func (d *Directory) Bytes() int {
	return len(d.lines)*int(unsafe.Sizeof(line{})) + 2*len(d.spilled)*int(unsafe.Sizeof(Owners{}))
}

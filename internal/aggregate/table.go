package aggregate

import (
	"math/bits"
	"slices"

	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/value"
)

const mix = 0x9e3779b97f4a7c15

// slots is an open-addressed index. Each is the top of a hash above a number plus one, or 0.
type slots []uint64

// reserve makes room for one more than n entries.
func (s *slots) reserve(n int) {
	if 8*n >= 5*len(*s) {
		s.grow(n)
	}
}

func (s *slots) grow(n int) {
	grown := make(slots, max(16, 1<<bits.Len(uint(8*n/5))))
	// New memory that is read before it is written costs two page faults.
	for i := 0; i < len(grown); i += 512 {
		grown[i] = 0
	}
	for _, slot := range *s {
		if slot != 0 {
			i := grown.home(slot)
			for grown[i] != 0 {
				i = grown.after(i)
			}
			grown[i] = slot
		}
	}
	*s = grown
}

func (s slots) home(hash uint64) int { return int(hash >> 32 * uint64(len(s)) >> 32) }

func (s slots) after(i int) int { return (i + 1) & (len(s) - 1) }

func numberIn(slot uint64) int { return int(uint32(slot)) - 1 }

func newSlot(hash uint64, number int) uint64 { return hash>>32<<32 | uint64(number+1) }

// A table numbers canonical values, each under a tag, in order of first sight.
type table struct {
	meter *meter
	slots slots
	n     int
	// The values lie in shelves of shelfSize, so that growing copies none.
	shelves [][]value.Value
	tags    []int32 // nil while all are 0
	text    []byte  // room for the next texts, so that each is not an allocation
}

const shelfSize = 4096

func (t *table) at(i int) value.Value { return t.shelves[uint(i)/shelfSize][uint(i)%shelfSize] }

func (t *table) tagAt(i int) int32 {
	if i < len(t.tags) {
		return t.tags[i]
	}
	return 0
}

func hashOf(tag int32, v value.Value) uint64 { return (uint64(tag)*mix ^ value.Hash(v)) * mix }

func (t *table) intern(tag int32, v value.Value) (index int, added bool) {
	return t.internHashed(hashOf(tag, v), tag, v)
}

func (t *table) internHashed(hash uint64, tag int32, v value.Value) (index int, added bool) {
	t.slots.reserve(t.n)
	i := t.slots.home(hash)
	for ; t.slots[i] != 0; i = t.slots.after(i) {
		if index := numberIn(t.slots[i]); t.slots[i]>>32 == hash>>32 && t.tagAt(index) == tag && t.at(index) == v {
			return index, false
		}
	}
	t.slots[i] = newSlot(hash, t.n)
	if t.n%shelfSize == 0 {
		t.shelves = append(t.shelves, make([]value.Value, 0, min(t.n+8, shelfSize)))
	}
	last := &t.shelves[len(t.shelves)-1]
	*last = append(*last, t.keep(v))
	if tag != 0 {
		t.tags = append(append(t.tags, make([]int32, t.n-len(t.tags))...), tag)
	}
	t.meter.charge(40 + valueSize)
	t.n++
	return t.n - 1, true
}

// BatchSize is how many values are best given at a time to the methods that take several.
const BatchSize = 256

// internAll is intern for up to BatchSize values, whose waits for memory then overlap.
// The tags may be nil. It sets each one's number, and the new ones follow one another.
func (t *table) internAll(tags []int32, values []value.Value, numbers []int32) {
	var zeros [BatchSize]int32
	var hashes [BatchSize]uint64
	var ahead [BatchSize]uintptr
	if t.slots.reserve(t.n); tags == nil {
		tags = zeros[:]
	}
	for i, v := range values {
		hashes[i] = hashOf(tags[i], v)
		ahead[i] = pages.AddressIn(t.slots, t.slots.home(hashes[i]))
	}
	pages.Prefetch(ahead[:len(values)])
	known := ahead[:0]
	for _, hash := range hashes[:len(values)] {
		if slot := t.slots[t.slots.home(hash)]; slot>>32 == hash>>32 && slot != 0 {
			known = append(known, pages.AddressIn(t.shelves[numberIn(slot)/shelfSize], numberIn(slot)%shelfSize))
		}
	}
	pages.Prefetch(known)
	for i, v := range values {
		number, _ := t.internHashed(hashes[i], tags[i], v)
		numbers[i] = int32(number)
	}
}

// batches yields the values in order, each batch with the number of its first.
func (t *table) batches(yield func(first int, values []value.Value) bool) {
	for first := 0; first < t.n; first += BatchSize {
		shelf := t.shelves[first/shelfSize][first%shelfSize:]
		if !yield(first, shelf[:min(len(shelf), BatchSize)]) {
			return
		}
	}
}

func (t *table) keep(v value.Value) value.Value {
	if v.Kind() != value.Text {
		return v
	}
	text := v.Text()
	if cap(t.text) < len(text) {
		t.text = make([]byte, 0, max(len(text), min(16*len(t.slots), 64<<10)))
	}
	kept := append(t.text, text...)
	t.text = kept[len(kept):]
	t.meter.charge(len(text))
	return value.Borrow(kept)
}

// tuples numbers lists of codes, all of one length, in order of first sight.
type tuples struct {
	slots slots
	n     int
	codes []int32
}

func (t *tuples) intern(tuple []int32) (index int, added bool) {
	t.slots.reserve(t.n)
	var hash uint64
	for _, code := range tuple {
		hash = (hash>>32 ^ hash ^ uint64(code)) * mix
	}
	i := t.slots.home(hash)
	for ; t.slots[i] != 0; i = t.slots.after(i) {
		if index := numberIn(t.slots[i]); t.slots[i]>>32 == hash>>32 && slices.Equal(t.codes[index*len(tuple):][:len(tuple)], tuple) {
			return index, false
		}
	}
	t.slots[i], t.codes = newSlot(hash, t.n), append(doubled(t.codes, len(tuple)), tuple...)
	t.n++
	return t.n - 1, true
}

// doubled makes room for more elements. Left to itself, append grows a long slice by many small steps.
func doubled[T any](s []T, more int) []T {
	if cap(s)-len(s) < more {
		return slices.Grow(s, max(more, len(s)))
	}
	return s
}

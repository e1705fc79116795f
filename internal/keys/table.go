// Package keys is the in-memory half of exact idempotency. It maps a key's hash
// to the positions of events that may have the key, and the caller confirms
// each against the stored event. Nothing here is safe for concurrent use.
package keys

import (
	"fmt"
	"math"
	"slices"
	"unsafe"
)

const (
	// MaxPos is the highest position that a table can hold.
	MaxPos = posMask - 1

	// A hash's top bits choose the shard and the next ones are its fingerprint.
	// A slot is fingerprint<<posBits | position+1, or 0 if it is empty.
	shardBits       = 8
	shardCount      = 1 << shardBits
	fingerprintBits = 28
	posBits         = 64 - fingerprintBits
	posMask         = 1<<posBits - 1

	// Shards are from half to four fifths full, and their sizes are staggered,
	// so the whole table takes under 14 bytes a key and grows a little at a time.
	growth   = 1.6
	minSlots = 4
)

// A Table is a multimap from hashes to positions. Hashes must be uniform in
// their top 36 bits, and seeded so that writers cannot choose collisions. The
// zero Table is empty and ready.
type Table struct {
	shards  [shardCount]shard
	touched uint64 // keeps Touch's loads from being optimised away
}

// A shard is probed linearly. An entry's home slot follows from its fingerprint
// alone, so a shard can regrow without the keys.
type shard struct {
	slots []uint64
	room  int // entries that fit before it must grow
}

func shardOf(hash uint64) int { return int(hash >> (64 - shardBits)) }

func fingerprint(hash uint64) uint64 { return hash << shardBits &^ posMask }

func home(entry uint64, slots int) int {
	return int(entry >> posBits * uint64(slots) >> fingerprintBits)
}

func after(i, slots int) int {
	if i+1 == slots {
		return 0
	}
	return i + 1
}

func capacity(slots int) int { return slots * 4 / 5 }

// Add records a position under a hash. It panics if pos is over [MaxPos].
func (t *Table) Add(hash, pos uint64) {
	if pos > MaxPos {
		panic(fmt.Sprintf("keys: position %d is over MaxPos", pos))
	}
	s := &t.shards[shardOf(hash)]
	if s.room == 0 {
		s.grow(shardOf(hash))
	}
	insert(s.slots, fingerprint(hash)|(pos+1))
	s.room--
}

func insert(slots []uint64, entry uint64) {
	i := home(entry, len(slots))
	for slots[i] != 0 {
		i = after(i, len(slots))
	}
	slots[i] = entry
}

// grow moves to the next size of the shard's own geometric series.
func (s *shard) grow(number int) {
	size := minSlots * math.Pow(growth, float64(number)/shardCount)
	for capacity(int(size)) <= capacity(len(s.slots)) {
		size *= growth
	}
	slots := slices.Grow([]uint64(nil), int(size))
	slots = slots[:cap(slots)] // use what the allocator rounded up to

	// Packing the entries first costs less than a mispredicted branch for each gap.
	count := 0
	for _, entry := range s.slots {
		s.slots[count] = entry
		count += int((entry | -entry) >> 63)
	}
	for _, entry := range s.slots[:count] {
		insert(slots, entry)
	}
	s.slots, s.room = slots, capacity(len(slots))-count
}

// Find appends to dst every position added under hash and, rarely, another.
func (t *Table) Find(hash uint64, dst []uint64) []uint64 {
	slots := t.shards[shardOf(hash)].slots
	if len(slots) == 0 {
		return dst
	}
	want := fingerprint(hash)
	for i := home(want, len(slots)); slots[i] != 0; i = after(i, len(slots)) {
		if slots[i]&^posMask == want {
			dst = append(dst, slots[i]&posMask-1)
		}
	}
	return dst
}

// Remove undoes one Add, and reports whether there was one to undo.
func (t *Table) Remove(hash, pos uint64) bool {
	s := &t.shards[shardOf(hash)]
	slots, size := s.slots, len(s.slots)
	if size == 0 || pos > MaxPos {
		return false
	}
	entry := fingerprint(hash) | (pos + 1)
	gap := home(entry, size)
	for ; slots[gap] != entry; gap = after(gap, size) {
		if slots[gap] == 0 {
			return false
		}
	}
	// Pull back each later entry that the gap would cut off from its home.
	for i := after(gap, size); slots[i] != 0; i = after(i, size) {
		fromHome := (i - home(slots[i], size) + size) % size
		if fromGap := (i - gap + size) % size; fromHome >= fromGap {
			slots[gap], gap = slots[i], i
		}
	}
	slots[gap] = 0
	s.room++
	return true
}

// Touch loads the slots that Find and Add will need for a batch, so that the
// cache misses overlap. It suits up to a few thousand hashes at a time.
func (t *Table) Touch(hashes []uint64) {
	var sum uint64
	for _, hash := range hashes {
		if slots := t.shards[shardOf(hash)].slots; len(slots) > 0 {
			i := home(fingerprint(hash), len(slots))
			sum += slots[i] + slots[min(i+7, len(slots)-1)] // a probe often runs into the next line
		}
	}
	t.touched = sum
}

// Len returns the number of entries.
func (t *Table) Len() int {
	count := 0
	for i := range t.shards {
		count += capacity(len(t.shards[i].slots)) - t.shards[i].room
	}
	return count
}

// Bytes returns the memory that the table holds.
func (t *Table) Bytes() int {
	bytes := int(unsafe.Sizeof(*t))
	for i := range t.shards {
		bytes += 8 * len(t.shards[i].slots)
	}
	return bytes
}

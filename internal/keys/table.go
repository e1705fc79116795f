// Package keys is the in-memory half of exact idempotency. It maps a key's hash
// to the positions of events that may have the key, and the caller confirms
// each against the stored event. Nothing here is safe for concurrent use.
package keys

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/daybook/daybook/internal/pages"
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
	growth = 1.6

	bucketSlots = 8
	// A large shard is made of pages, which it hands on when it grows. Otherwise a table would leave more garbage than its size.
	pageBuckets = 256
)

// A Table is a multimap from hashes to positions. Hashes must be uniform in
// their top 36 bits, and seeded so that writers cannot choose collisions. The
// zero Table is empty and ready.
type Table struct {
	shards [shardCount]shard
	spare  [][]bucket // whole pages
}

// A shard keeps an entry in its home bucket or, if that is full, in the first
// one after it that is not. The home follows from the fingerprint alone, so a
// shard can regrow without the keys.
type shard struct {
	pages         [][]bucket // only the last may be short
	buckets, room int32      // room is the entries that fit before it must grow
}

// A bucket is one cache line, filled from the front. Its lookups have no
// branches, since one misprediction costs more than reading every slot.
type bucket [bucketSlots]uint64

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (b *bucket) full() bool { return b[bucketSlots-1] != 0 }

// firstFree is for a bucket that is not full.
func (b *bucket) firstFree() int {
	i := 4 * oneIf(b[3] != 0)
	i += 2 * oneIf(b[i+1] != 0)
	return i + oneIf(b[i] != 0)
}

// mayHave is true if a slot has the fingerprint; an empty slot has fingerprint 0.
func (b *bucket) mayHave(want uint64) bool {
	return min(b[0]^want, b[1]^want, b[2]^want, b[3]^want, b[4]^want, b[5]^want, b[6]^want, b[7]^want) <= posMask
}

// take removes the entry in a slot and closes the gap.
func (b *bucket) take(slot int) uint64 {
	entry := b[slot]
	copy(b[slot:], b[slot+1:])
	b[bucketSlots-1] = 0
	return entry
}

func shardOf(hash uint64) int { return int(hash >> (64 - shardBits)) }

func fingerprint(hash uint64) uint64 { return hash << shardBits &^ posMask }

func (s *shard) size() int { return int(s.buckets) }

func (s *shard) bucket(i int) *bucket { return &s.pages[uint(i)/pageBuckets][uint(i)%pageBuckets] }

func (s *shard) home(entry uint64) int {
	return int(entry >> posBits * uint64(s.size()) >> fingerprintBits)
}

func (s *shard) after(i int) int {
	if i+1 == s.size() {
		return 0
	}
	return i + 1
}

func capacity(buckets int) int { return buckets * bucketSlots * 4 / 5 }

// Add records a position under a hash. It panics if pos is over [MaxPos].
func (t *Table) Add(hash, pos uint64) {
	if pos > MaxPos {
		panic(fmt.Sprintf("keys: position %d is over MaxPos", pos))
	}
	s := &t.shards[shardOf(hash)]
	if s.room == 0 {
		t.grow(shardOf(hash))
	}
	s.insert(fingerprint(hash) | (pos + 1))
	s.room--
}

func (s *shard) insert(entry uint64) {
	i := s.home(entry)
	for s.bucket(i).full() {
		i = s.after(i)
	}
	b := s.bucket(i)
	b[b.firstFree()] = entry
}

// grow moves a shard that has no room to the next size of its own geometric series.
func (t *Table) grow(number int) {
	s := &t.shards[number]
	old := *s
	size := math.Pow(growth, float64(number)/shardCount)
	for int(size) <= old.size() {
		size *= growth
	}
	*s = shard{}
	for s.size() < int(size) {
		page := t.newPage(min(int(size)-s.size(), pageBuckets))
		s.pages, s.buckets = append(s.pages, page), s.buckets+int32(len(page))
	}
	s.room = int32(capacity(s.size()) - capacity(old.size()))

	// Counting on the side spares a read of each new bucket just after a write to it.
	used := make([]uint8, s.size())
	for _, page := range old.pages {
		for i := range page {
			s.refill(&page[i], used)
		}
		if len(page) == pageBuckets {
			t.spare = append(t.spare, page)
		}
	}
}

func (s *shard) refill(from *bucket, used []uint8) {
	for _, entry := range from {
		if entry == 0 {
			break
		}
		at := s.home(entry)
		for used[at] == bucketSlots {
			at = s.after(at)
		}
		s.bucket(at)[used[at]] = entry
		used[at]++
	}
}

// newPage returns at least so many empty buckets, and at most a page.
func (t *Table) newPage(buckets int) []bucket {
	if last := len(t.spare) - 1; buckets == pageBuckets && last >= 0 {
		page := t.spare[last]
		t.spare = t.spare[:last]
		clear(page)
		return page
	}
	page := slices.Grow([]bucket(nil), buckets)
	return page[:min(cap(page), pageBuckets)] // use what the allocator rounded up to
}

// Find appends to dst every position added under hash and, rarely, another.
func (t *Table) Find(hash uint64, dst []uint64) []uint64 {
	s := &t.shards[shardOf(hash)]
	if s.size() == 0 {
		return dst
	}
	want := fingerprint(hash)
	for i := s.home(want); ; i = s.after(i) {
		b := s.bucket(i)
		if b.mayHave(want) {
			for _, entry := range b {
				if entry != 0 && entry&^posMask == want {
					dst = append(dst, entry&posMask-1)
				}
			}
		}
		if !b.full() {
			return dst
		}
	}
}

// Remove undoes one Add, and reports whether there was one to undo.
func (t *Table) Remove(hash, pos uint64) bool {
	s := &t.shards[shardOf(hash)]
	if s.size() == 0 || pos > MaxPos {
		return false
	}
	entry := fingerprint(hash) | (pos + 1)
	for i := s.home(entry); ; i = s.after(i) {
		if slot := slices.Index(s.bucket(i)[:], entry); slot >= 0 {
			s.removeAt(i, slot)
			return true
		}
		if !s.bucket(i).full() {
			return false
		}
	}
}

// removeAt frees a slot, and pulls back any entry that overflowed past it.
func (s *shard) removeAt(gap, slot int) {
	overflowed := s.bucket(gap).full()
	s.bucket(gap).take(slot)
	s.room++
	size := s.size()
	for i := s.after(gap); overflowed && i != gap; i = s.after(i) {
		b := s.bucket(i)
		overflowed = b.full()
		slot := slices.IndexFunc(b[:], func(entry uint64) bool {
			return entry != 0 && (i-s.home(entry)+size)%size >= (i-gap+size)%size
		})
		if slot >= 0 {
			s.bucket(gap)[bucketSlots-1], gap = b.take(slot), i
		}
	}
}

// Hint notes the buckets that Find and Add will need for some hashes.
func (t *Table) Hint(h *pages.Hints, hashes []uint64) {
	for _, hash := range hashes {
		if s := &t.shards[shardOf(hash)]; s.size() > 0 {
			i := s.home(fingerprint(hash))
			pages.Hint(h, s.bucket(i))
			pages.Hint(h, s.bucket(s.after(i)))
		}
	}
}

// Len returns the number of entries.
func (t *Table) Len() int {
	count := 0
	for i := range t.shards {
		count += capacity(t.shards[i].size()) - int(t.shards[i].room)
	}
	return count
}

// Bytes returns the memory that the table holds.
func (t *Table) Bytes() int {
	bytes := int(unsafe.Sizeof(*t)) + len(t.spare)*pageBuckets*int(unsafe.Sizeof(bucket{}))
	for i := range t.shards {
		bytes += t.shards[i].size() * int(unsafe.Sizeof(bucket{}))
	}
	return bytes
}

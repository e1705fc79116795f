package index

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
)

// keys.idx lists the top hashBits of each key's hash in order, in the coding of
// Elias and Fano. So the lists of many blocks can be merged without their keys.
const (
	hashBits = 35
	// An entry names a stretch of the block's keys, which takes fewer bits than naming one.
	stretchBits = 6
	// A section is the buckets that share an entry in the list of starts.
	sectionBits = 7
)

// A keyLayout is how many bits of a hash choose its bucket. There are one or two buckets for each key.
type keyLayout uint

func layoutFor(keys int) keyLayout {
	return keyLayout(max(bits.Len(uint(max(keys, 1)-1)), sectionBits))
}

func (l keyLayout) bucket(hash uint64) int { return int(hash >> ((64 - l) & 63)) }

// rest is the bits of a hash that its entry holds.
func (l keyLayout) rest(hash uint64) uint32 {
	return uint32(hash << (l & 63) >> ((64 - hashBits + l) & 63))
}

func (l keyLayout) entry(hash uint64, code int) uint32 {
	return l.rest(hash)<<((l-stretchBits)&31) | uint32(code)>>stretchBits
}

func (l keyLayout) split(entry int64) (rest uint32, stretch int) {
	shift := (l - stretchBits) & 31
	return uint32(entry >> shift), int(entry & (1<<shift - 1))
}

// BuildKeys returns the content of keys.idx.
func BuildKeys(b *block.Block) []byte {
	hashes := make([]uint64, b.Key.Strings.Len())
	eachHashes(&b.Key.Strings, func(first int, batch []uint64) { copy(hashes[first:], batch) })
	return EncodeKeys(hashes)
}

// EncodeKeys is BuildKeys from the row.Hash of each of a block's keys, in order.
func EncodeKeys(hashes []uint64) []byte {
	l := layoutFor(len(hashes))
	room, release := zeros(1<<l + 1 + len(hashes))
	defer release()
	next, entries := room[:1<<l+1], room[1<<l+1:]
	for _, hash := range hashes {
		next[l.bucket(hash)+1]++
	}
	starts := make([]uint32, 0, 1<<(l-sectionBits)+1)
	var sum uint32
	for bucket, count := range next {
		sum += count
		if next[bucket] = sum; bucket%(1<<sectionBits) == 0 {
			starts = append(starts, sum)
		}
	}
	for code, hash := range hashes {
		at := &next[l.bucket(hash)]
		entries[*at] = l.entry(hash, code)
		*at++
	}

	words := (1<<l + len(hashes) + 63) / 64
	size := 64 + 3*len(starts) + 4*len(entries) + 8*words
	out := column.AppendArray(column.AppendArray(newFile(size), entries), starts)
	// Each bucket is a 0 for each of its entries, then a 1. By now next has the buckets' ends.
	marks := out[len(out) : len(out)+8*words]
	clear(marks)
	for bucket, end := range next[:1<<l] {
		bit := uint(bucket) + uint(end)
		marks[bit/8] |= 1 << (bit % 8)
	}
	return out[:len(out)+len(marks)]
}

// Keys reads what BuildKeys made.
type Keys struct {
	keyLayout
	file            *pages.File
	entries, starts column.Array
	marks           int
}

// OpenKeys reads the headers of keys.idx.
func OpenKeys(file *pages.File) Keys {
	k := Keys{file: file}
	k.entries, k.marks = column.OpenArray(file, 0)
	k.starts, k.marks = column.OpenArray(file, k.marks)
	k.keyLayout = layoutFor(k.entries.Len())
	return k
}

// Len is the number of keys.
func (k *Keys) Len() int { return k.entries.Len() }

func (k *Keys) word(i int) uint64 { return binary.LittleEndian.Uint64(k.file.Bytes(k.marks+8*i, 8)) }

// seek returns the number of the first entry that is not in an earlier bucket.
func (k *Keys) seek(bucket int) int {
	section, skip := bucket>>sectionBits, bucket%(1<<sectionBits)
	first := int(k.starts.At(section))
	if skip == 0 {
		return first
	}
	bit := section<<sectionBits + first
	at := bit / 64
	word := k.word(at) >> (bit % 64) << (bit % 64)
	for bits.OnesCount64(word) < skip {
		skip -= bits.OnesCount64(word)
		at++
		word = k.word(at)
	}
	return 64*at + nthBit(word, skip-1) + 1 - bucket
}

// nthBit returns the place of the set bit that has n others below it.
func nthBit(word uint64, n int) int {
	for range n {
		word &= word - 1
	}
	return bits.TrailingZeros64(word)
}

// Stretches appends, once each, the stretches that may have the key with a hash.
func (k *Keys) Stretches(dst []int, hash uint64) []int {
	bucket, found := k.bucket(hash), len(dst)
	for i := k.seek(bucket); k.word((bucket+i)/64)>>((bucket+i)%64)&1 == 0; i++ {
		if rest, stretch := k.split(k.entries.At(i)); rest == k.rest(hash) && (len(dst) == found || dst[len(dst)-1] != stretch) {
			dst = append(dst, stretch)
		}
	}
	return dst
}

// KeptBits masks the part of a hash that the index has.
const KeptBits uint64 = (1<<hashBits - 1) << (64 - hashBits)

// Hashes appends the KeptBits of every hash from low through high, and of a few beside those.
func (k *Keys) Hashes(dst []uint64, low, high uint64) []uint64 {
	from, to := k.seek(k.bucket(low)), k.seek(k.bucket(high)+1)
	if from == to {
		return dst
	}
	dst = slices.Grow(dst, to-from)
	out := dst[len(dst) : len(dst)+to-from]
	entries, first := k.entries.Range(from, to)
	bit := k.bucket(low) + from
	at := bit / 64
	word := ^k.word(at) >> (bit % 64) << (bit % 64)
	for i := range out {
		for ; word == 0; word = ^k.word(at) {
			at++
		}
		bucket := 64*at + bits.TrailingZeros64(word) - (from + i)
		word &= word - 1
		rest, _ := k.split(entries.At(first + i))
		out[i] = uint64(bucket)<<((64-k.keyLayout)&63) | uint64(rest)<<(64-hashBits)
	}
	return dst[:len(dst)+len(out)]
}

// KeyRows appends the rows that have a key, among those of a stretch.
func KeyRows(dst []int, b *block.Block, stretch int, key []byte) []int {
	found, keys := len(dst), b.Key.Strings.Len()
	dst = b.Key.Strings.Find(dst, key, stretch<<stretchBits, min((stretch+1)<<stretchBits, keys))
	for i := found; i < len(dst) && keys < b.Rows; i++ {
		dst[i] = nthPresent(&b.Key.Codes, dst[i])
	}
	return dst
}

// nthPresent returns the row of a column's n-th value. No two rows share a key's code, so that is the row of a code.
func nthPresent(c *column.Ints, n int) int {
	r := 0
	for ; n >= c.Span(r).Count; r++ {
		n -= c.Span(r).Count
	}
	var run column.Run
	var present column.Bitmap
	c.Load(r, &run)
	run.Present(&present)
	at := 0
	for ; n >= bits.OnesCount64(present[at]); at++ {
		n -= bits.OnesCount64(present[at])
	}
	return r*column.RunRows + 64*at + nthBit(present[at], n)
}

// Package bloom is the sidecar that rules a block out for an equality. It is a
// split-block Bloom filter, so a probe reads one cache line.
package bloom

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/value"
	"github.com/daybook/daybook/internal/zone"
)

const (
	lineSize     = 64 // eight words, with one bit of a hash in each
	bitsPerValue = 10 // about one false "maybe" in a hundred
	golden       = 0x9e3779b97f4a7c15
)

// Hashes returns what to ask MayHold for a value under a key. The block is ruled
// out only if every answer is no.
func Hashes(key zone.Key, v value.Value) []uint64 {
	if _, isNumber := v.AsNumber(); isNumber {
		return []uint64{hash(key, v), unlisted(key)}
	}
	return []uint64{hash(key, v)}
}

func hash(key zone.Key, v value.Value) uint64 {
	high, low := bits.Mul64(uint64(key)^value.Hash(v), golden)
	return high ^ low
}

// unlisted stands for all the numbers under a key that were left out.
func unlisted(key zone.Key) uint64 { return hash(key, value.AnObject()) }

// place returns the offset of a hash's line, and six bits for each word of it.
func place(hash uint64, size int) (offset int, choices uint64) {
	return int(hash>>32*uint64(size/lineSize)>>32) * lineSize, hash * golden >> 16
}

// MayHold reports false only if nothing with the hash was added. It needs a pages.Guard.
func MayHold(file *pages.File, hash uint64) bool {
	offset, choices := place(hash, file.Size())
	for line := file.Bytes(offset, lineSize); len(line) > 0; line, choices = line[8:], choices>>6 {
		if binary.LittleEndian.Uint64(line)>>(choices%64)&1 == 0 {
			return false
		}
	}
	return true
}

// Build returns the content of bloom.idx. It needs a pages.Guard.
func Build(b *block.Block) []byte {
	c := collectors.Get().(*collector)
	defer collectors.Put(c)
	c.reset(b.Rows)
	zone.Walk(b, c)
	size := (distinct(c.hashes)*bitsPerValue/(8*lineSize) + 1) * lineSize
	out := make([]byte, size, size+pages.Overhead(size))
	for _, h := range c.hashes {
		offset, choices := place(h, size)
		line := (*[lineSize]byte)(out[offset:])
		for at := 0; at <= lineSize-8; at, choices = at+8, choices>>6 {
			word := line[at : at+8]
			binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|1<<(choices%64))
		}
	}
	return out
}

// distinct estimates how many different hashes there are, from a sample of a few thousand.
func distinct(hashes []uint64) int {
	shift := bits.Len(uint(len(hashes)) / 8192)
	var sample []uint64
	for _, h := range hashes {
		if h&(1<<shift-1) == 0 {
			sample = append(sample, h)
		}
	}
	slices.Sort(sample)
	return len(slices.Compact(sample)) << shift
}

// A collector lists hashes. Numbers have no dictionary, so it remembers recent ones to skip most repeats.
type collector struct {
	hashes  []uint64
	recent  []number
	columns int32
	values  [column.RunRows]int64
}

var collectors = sync.Pool{New: func() any { return new(collector) }}

func (c *collector) reset(rows int) {
	if cap(c.hashes) < rows/2 {
		c.hashes = make([]uint64, 0, rows)
	}
	size := 1 << min(bits.Len(uint(rows)), 16)
	c.hashes, c.recent, c.columns = c.hashes[:0], slices.Grow(c.recent[:0], size)[:size], 0
	clear(c.recent)
}

type number struct {
	mant        int64
	exp, column int32
}

func (c *collector) add(h uint64) { c.hashes = append(c.hashes, h) }

func (c *collector) Value(key zone.Key, v value.Value) bool {
	if kind := v.Kind(); kind != value.None && kind != value.Object {
		c.add(hash(key, v))
	}
	return true
}

func (c *collector) Numbers(key zone.Key, numbers *column.Ints) {
	c.columns++
	recent, mask := c.recent, uint64(len(c.recent)-1)
	var run column.Run
	for r := range column.Runs(numbers.Rows()) {
		// Measurements to full precision seldom repeat and are seldom looked up.
		if numbers.Load(r, &run); run.Mixed {
			c.add(unlisted(key))
			continue
		}
		run.Values.Unpack(c.values[:run.Count])
		for _, mant := range c.values[:run.Count] {
			n := number{mant, int32(run.Exp), c.columns}
			if slot := &recent[uint64(mant^mant>>16^mant>>32)&mask]; *slot != n {
				*slot = n
				c.add(hash(key, value.Decimal(mant, run.Exp)))
			}
		}
	}
}

package stages

import (
	"bytes"
	"context"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
)

// bucketSubjects is about how many names are matched at a time, in a table that fits a core's cache.
const bucketSubjects = 8192

// A census finds each subject's rows in all parts. Every subject of every source
// has a slot, and the slots of one subject form a chain.
type census struct {
	sources []source
	next    []uint32 // the subject's slot in a later source, or 0
	follows []bool   // whether an earlier source has the subject
}

func takeCensus(ctx context.Context, l *lens, program *fold.Program) (*census, error) {
	c := &census{}
	for _, p := range l.Parts() {
		if p.MinAt <= l.asOf && p.MinID < l.below {
			c.sources = append(c.sources, source{Part: p})
		}
	}
	if err := each(ctx, len(c.sources), func(i int) error { return c.sources[i].open(l, program) }); err != nil {
		return nil, err
	}
	slots := 0
	for i := range c.sources {
		c.sources[i].slot = slots
		slots += c.sources[i].subjects
	}
	if uint64(slots) > math.MaxUint32 {
		return nil, apierr.Errorf(api.ErrTooLarge, "the blocks list more than %d subjects in all: narrow the clocks", uint32(math.MaxUint32))
	}
	c.next, c.follows = make([]uint32, slots), make([]bool, slots)
	if len(c.sources) < 2 {
		return c, nil
	}
	return c, c.link(ctx)
}

// sourceOf returns the number of the source that has a slot.
func (c *census) sourceOf(slot uint32) int {
	return sort.Search(len(c.sources), func(i int) bool { return c.sources[i].slot > int(slot) }) - 1
}

// A tagged is 32 bits of a name's hash above its slot.
type tagged uint64

// buckets divides one source's subjects by the top bits of their hashes.
type buckets struct {
	starts []uint32
	slots  []tagged
}

func (b *buckets) get(i int) []tagged { return b.slots[b.starts[i]:b.starts[i+1]] }

// link chains the slots that have the same name.
func (c *census) link(ctx context.Context) error {
	width := bits.Len(uint(len(c.next) / bucketSubjects))
	divided := make([]buckets, len(c.sources))
	err := inParallel(ctx, len(c.sources), func() func(int) error {
		var hashes []uint64
		return func(i int) error {
			hashes = c.sources[i].appendHashes(hashes[:0])
			divided[i] = divide(hashes, c.sources[i].slot, width)
			return nil
		}
	})
	if err != nil {
		return err
	}
	err = inParallel(ctx, 1<<width, func() func(int) error {
		var table []tagged
		return func(bucket int) error {
			table = c.match(divided, bucket, table)
			return nil
		}
	})
	if err != nil {
		return err
	}
	return c.confirm(ctx)
}

func (s *source) appendHashes(dst []uint64) []uint64 {
	dst = slices.Grow(dst, s.subjects)
	s.block.Subject.Strings.Each(0, s.subjects, func(_ int, name []byte) bool {
		dst = append(dst, row.Hash(name))
		return true
	})
	return dst
}

func divide(hashes []uint64, firstSlot, width int) buckets {
	b := buckets{starts: make([]uint32, 1<<width+2), slots: make([]tagged, len(hashes))}
	shift := 64 - width
	for _, hash := range hashes {
		b.starts[hash>>shift+2]++
	}
	for i := 2; i < len(b.starts); i++ {
		b.starts[i] += b.starts[i-1]
	}
	for code, hash := range hashes {
		place := &b.starts[hash>>shift+1]
		b.slots[*place] = tagged(hash|1<<31)<<32 | tagged(firstSlot+code) // never 0
		*place++
	}
	return b
}

// match chains a bucket's slots by their hashes alone. It reuses a table, and returns it.
func (c *census) match(divided []buckets, bucket int, table []tagged) []tagged {
	n := 0
	for i := range divided {
		n += len(divided[i].get(bucket))
	}
	size := 4 << bits.Len(uint(n))
	table = slices.Grow(table[:0], size)[:size] // each hash's latest slot
	clear(table)
	for i := range divided {
		for _, t := range divided[i].get(bucket) {
			at := int(t>>32) & (size - 1)
			for ; table[at] != 0; at = (at + 1) & (size - 1) {
				if earlier := table[at]; earlier>>32 == t>>32 {
					c.next[uint32(earlier)], c.follows[uint32(t)] = uint32(t), true
					break
				}
			}
			table[at] = t
		}
	}
	return table
}

// confirm compares the names along each chain, and splits the few whose hashes
// only collided. Taking them in the order of slots keeps the reads close together.
func (c *census) confirm(ctx context.Context) error {
	const taskSlots = 16384
	mixed := make([][]uint32, (len(c.next)+taskSlots-1)/taskSlots)
	err := each(ctx, len(mixed), func(task int) error {
		var name, other []byte
		for head := task * taskSlots; head < min(len(c.next), (task+1)*taskSlots); head++ {
			if c.next[head] == 0 || c.follows[head] {
				continue
			}
			name = c.appendName(name[:0], uint32(head))
			for slot := c.next[head]; slot != 0; slot = c.next[slot] {
				if other = c.appendName(other[:0], slot); !bytes.Equal(name, other) {
					mixed[task] = append(mixed[task], uint32(head))
					break
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return pages.Guard(func() {
		for _, head := range slices.Concat(mixed...) {
			c.split(head)
		}
	})
}

// split makes one chain for each name in a chain.
func (c *census) split(slot uint32) {
	latest := map[string]uint32{}
	for more := true; more; more = slot != 0 {
		name, next := string(c.appendName(nil, slot)), c.next[slot]
		earlier, follows := latest[name]
		if c.next[slot], c.follows[slot] = 0, follows; follows {
			c.next[earlier] = slot
		}
		latest[name], slot = slot, next
	}
}

func (c *census) appendName(dst []byte, slot uint32) []byte {
	s := &c.sources[c.sourceOf(slot)]
	return s.block.Subject.Strings.Append(dst, int(slot)-s.slot)
}

package importer

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
)

// Made keys are stored, so nothing here may ever change what a row's key is.

const keyLength = 32

type digest = xxh3.Uint128

// An unkeyed is a row whose key the import makes.
type unkeyed struct {
	digest   digest
	item     int
	timeless bool
}

// identityDigest leaves out the row's data and the instant that its time was
// read as, so that a row which comes back changed meets its earlier self.
func identityDigest(scratch []byte, source string, f *row.Fields, timeText []byte) (digest, []byte) {
	scratch = doc.AppendSized(doc.AppendSized(doc.AppendSized(scratch[:0], source), f.Subject), f.Type)
	scratch = append(scratch, timeText...)
	return xxh3.Hash128(scratch), scratch
}

// contentDigest covers a row as written, whatever its layout and line ends. The
// subject may have been written outside it.
func contentDigest(scratch, subject, text []byte) (digest, []byte) {
	scratch = doc.AppendSized(scratch[:0], subject)
	for _, c := range text {
		if c > ' ' {
			scratch = append(scratch, c)
		}
	}
	return xxh3.Hash128(scratch), scratch
}

func combine(a, b digest) digest {
	var both [32]byte
	for i, word := range [...]uint64{a.Hi, a.Lo, b.Hi, b.Lo} {
		binary.LittleEndian.PutUint64(both[8*i:], word)
	}
	return xxh3.Hash128(both[:])
}

func writeKey(dst []byte, d digest) {
	raw := d.Bytes()
	hex.Encode(dst, raw[:])
}

func isID(text []byte) bool {
	if len(text) != id.Len {
		return false
	}
	_, err := id.Parse(string(text))
	return err == nil
}

// A keyMaker finishes the keys that depend on earlier rows. Rows that could not
// be read count for nothing, so taking them out of a file changes no key.
type keyMaker struct {
	history digest // of every row so far
	repeats repeats
}

func newKeyMaker(source string) keyMaker { return keyMaker{history: xxh3.HashString128(source)} }

func (k *keyMaker) finish(c *chunk) {
	rest := c.unkeyed
	for i := range c.batch.Items {
		item := &c.batch.Items[i]
		if len(rest) == 0 || rest[0].item != i {
			if item.Malformed() == "" {
				k.history = combine(k.history, digest{Lo: item.KeyHash})
			}
			continue
		}
		u := &rest[0]
		rest = rest[1:]
		if k.history = combine(k.history, u.digest); u.timeless {
			setKey(&c.batch, i, k.history)
		}
	}
	// In a loop of their own, the table's cache misses overlap.
	for i := range c.unkeyed {
		if u := &c.unkeyed[i]; !u.timeless {
			if before := k.repeats.count(u.digest.Lo); before > 0 {
				setKey(&c.batch, u.item, combine(u.digest, digest{Lo: before}))
			}
		}
	}
}

func setKey(b *row.Batch, item int, d digest) {
	var f row.Fields
	b.Row(item).Split(&f)
	writeKey(f.Key, d)
	b.Items[item].KeyHash = row.Hash(f.Key)
}

// repeats counts fingerprints in 8 bytes a slot. If two rows shared one by
// chance, the second would be numbered higher, and still get a key of its own.
type repeats struct {
	// Shards grow one at a time, so the table is never in memory twice.
	shards [256]struct {
		slots []uint64
		used  int
	}
	again map[uint64]uint64 // only those seen more than once
}

// count returns how often the fingerprint has been counted before.
func (r *repeats) count(print uint64) uint64 {
	print = max(print, 1)
	shard := &r.shards[print>>56]
	if 4*shard.used >= 3*len(shard.slots) {
		grown := make([]uint64, max(16, 2*len(shard.slots)))
		for _, held := range shard.slots {
			if held != 0 {
				*slotOf(grown, held) = held
			}
		}
		shard.slots = grown
	}
	if slot := slotOf(shard.slots, print); *slot == 0 {
		*slot = print
		shard.used++
		return 0
	}
	if r.again == nil {
		r.again = map[uint64]uint64{}
	}
	r.again[print]++
	return r.again[print]
}

func slotOf(slots []uint64, print uint64) *uint64 {
	for i := print; ; i++ {
		if slot := &slots[i&uint64(len(slots)-1)]; *slot == 0 || *slot == print {
			return slot
		}
	}
}

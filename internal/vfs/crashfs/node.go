package crashfs

import (
	"maps"
	"slices"
)

// SectorSize is the unit in which writes are torn.
const SectorSize = 512

// A node is a file, or a directory if it has entries.
type node struct {
	data    []byte   // what reads see
	durable []byte   // what the disk holds
	dirty   []change // between the two, oldest first

	entries        map[string]*node
	durableEntries map[string]entry
}

// A change writes sectors at offset or, if it has none, truncates there.
type change struct {
	offset  int
	sectors []byte
}

// An entry is a name in a directory. A nil target is its removal.
type entry struct {
	dir     *node
	name    string
	target  *node
	version int
}

// A link is entries that become durable together.
type link []entry

func newDir() *node {
	return &node{entries: map[string]*node{}, durableEntries: map[string]entry{}}
}

func (n *node) isDir() bool { return n.entries != nil }

func (n *node) used() int64 {
	total := int64(len(n.data))
	for _, child := range n.entries {
		total += child.used()
	}
	return total
}

func resize(b []byte, size int) []byte {
	if size <= len(b) {
		return b[:size]
	}
	return append(b, make([]byte, size-len(b))...)
}

func put(b []byte, offset int, p []byte) []byte {
	b = resize(b, max(len(b), offset+len(p)))
	copy(b[offset:], p)
	return b
}

func (n *node) write(offset int, p []byte) {
	if len(p) == 0 {
		return
	}
	n.data = put(n.data, offset, p)
	from := offset / SectorSize * SectorSize
	to := min(len(n.data), (offset+len(p)+SectorSize-1)/SectorSize*SectorSize)
	n.dirty = append(n.dirty, change{from, slices.Clone(n.data[from:to])})
}

func (n *node) truncate(size int) {
	n.data = resize(n.data, size)
	n.dirty = append(n.dirty, change{offset: size})
}

// flush makes durable the sectors and truncations that are chosen, and forgets the rest.
func (n *node) flush(keepSector, keepTruncation func() bool) {
	for _, c := range n.dirty {
		if c.sectors == nil && keepTruncation() {
			n.durable = resize(n.durable, c.offset)
		}
		for at := 0; at < len(c.sectors); at += SectorSize {
			if keepSector() {
				n.durable = put(n.durable, c.offset+at, c.sectors[at:min(at+SectorSize, len(c.sectors))])
			}
		}
	}
	n.dirty = nil
}

func (n *node) dirtySectors() int {
	count := 0
	for _, c := range n.dirty {
		count += len(c.sectors)/SectorSize + 1
	}
	return count
}

func (n *node) sync() {
	n.flush(always, always)
	n.durable = resize(n.durable, len(n.data))
}

func (d *disk) failSync(n *node) {
	n.flush(d.luck(n.dirtySectors()), always)
	if d.rng.IntN(2) == 0 { // the pages are dropped from the cache as well
		n.data = resize(slices.Clone(n.durable), len(n.data))
	}
}

func always() bool { return true }

// luck returns a judge of which of about count changes survive: all, none, the
// first few, all but one, or each by the toss of a coin.
func (d *disk) luck(count int) func() bool {
	point := d.rng.IntN(count + 1)
	switch d.rng.IntN(5) {
	case 0:
		return always
	case 1:
		return func() bool { return false }
	case 2:
		return func() bool { point--; return point >= 0 }
	case 3:
		return func() bool { point--; return point != -1 }
	}
	return func() bool { return d.rng.IntN(2) == 0 }
}

// survivor returns what a power cut leaves of n.
func (d *disk) survivor(n *node) *node {
	if !n.isDir() {
		if len(n.dirty) > 0 {
			keep := d.luck(n.dirtySectors())
			n.flush(keep, keep)
			if len(n.data) > len(n.durable) && d.rng.IntN(4) == 0 { // the length, but not the bytes
				n.durable = resize(n.durable, len(n.data))
			}
		}
		return &node{data: slices.Clone(n.durable), durable: slices.Clone(n.durable)}
	}
	dir := newDir()
	for _, name := range slices.Sorted(maps.Keys(n.durableEntries)) {
		if target := n.durableEntries[name].target; target != nil {
			child := d.survivor(target)
			dir.entries[name] = child
			dir.durableEntries[name] = entry{target: child}
		}
	}
	return dir
}

// link changes names as reads see them.
func (d *disk) link(entries ...entry) {
	for i, e := range entries {
		d.version++
		entries[i].version = d.version
		if e.target == nil {
			delete(e.dir.entries, e.name)
		} else {
			e.dir.entries[e.name] = e.target
		}
	}
	d.links = append(d.links, entries)
}

func (l link) persist() {
	for _, e := range l {
		// A later rename may have become durable first, through its other directory.
		if e.version > e.dir.durableEntries[e.name].version {
			e.dir.durableEntries[e.name] = e
		}
	}
}

func (d *disk) syncDir(dir *node) {
	d.links = slices.DeleteFunc(d.links, func(l link) bool {
		touches := slices.ContainsFunc(l, func(e entry) bool { return e.dir == dir })
		if touches {
			l.persist()
		}
		return touches
	})
}

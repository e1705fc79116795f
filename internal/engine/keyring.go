package engine

import (
	"bytes"
	"sort"

	"github.com/daybook/daybook/internal/index"
	"github.com/daybook/daybook/internal/keys"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
)

// A keyring finds the events that may have a key. Keys from loadedFrom on are in
// memory. Older ones are looked up in each block's index, which suits a command
// that appends once; under sustained writes an atlas is made, which tells where to look.
type keyring struct {
	set        keys.Set
	seed       uint64 // odd; it keeps writers from choosing slots
	loadedFrom uint64
	// patience is how many lookups in blocks may pass before an atlas is made, and probes how many have.
	patience, probes int
	atlas            *atlas
	charting         <-chan *atlas // nil unless one is being made

	hints     pages.Hints
	positions []uint64
	parts     []*part.Part
	rows      []int
}

// newKeyring returns a keyring that has in memory none of the keys before a position.
func (b *Book) newKeyring(identity, next uint64) keyring {
	return keyring{seed: identity | 1, loadedFrom: next, patience: b.opts.KeyProbes}
}

// follow frees the keys that a durable schedule has forgotten.
func (k *keyring) follow(schedule *keys.Schedule) {
	k.set.Follow(schedule)
	if k.atlas != nil && k.atlas.mostlyForgotten(schedule) {
		k.atlas, k.probes = nil, 0
	}
}

func (k *keyring) bytes() int {
	if k.atlas == nil {
		return k.set.Bytes()
	}
	return k.set.Bytes() + k.atlas.directory.Bytes()
}

func (k *keyring) add(hash, position uint64, flags row.Flags) {
	k.set.Add(hash*k.seed, position, flags&row.Lasting != 0)
}

func (k *keyring) remove(hash, position uint64) { k.set.Remove(hash*k.seed, position) }

// touch starts loading what the keys with some hashes will need, and spoils the hashes.
func (k *keyring) touch(hashes []uint64) {
	for i, hash := range hashes {
		if k.atlas != nil {
			k.atlas.directory.Hint(&k.hints, hash&index.KeptBits)
		}
		hashes[i] *= k.seed
	}
	k.set.Hint(&k.hints, hashes)
	k.hints.Flush()
}

// rowsPerProbe keeps a short command from starting an atlas, however large the book.
const rowsPerProbe = 2000

// tendAtlas starts an atlas once lookups have cost enough, and takes up one that is ready.
func (a *admission) tendAtlas() {
	k := &a.keyring
	if k.atlas == nil && k.charting == nil && k.probes > k.patience && k.probes > int(k.loadedFrom/rowsPerProbe) {
		k.charting = a.chart(a.durable, k.loadedFrom)
	}
	select {
	case k.atlas = <-k.charting:
		if k.charting = nil; k.atlas == nil {
			k.patience = 2 * k.probes
		}
	default:
	}
}

// partsBefore returns the blocks that start before a position.
func partsBefore(s *snapshot.Snapshot, position uint64) []*part.Part {
	parts := s.Blocks.Parts
	return parts[:sort.Search(len(parts), func(i int) bool { return parts[i].MinPosition >= position })]
}

// olderParts returns the blocks to ask for a key that is not in memory.
func (k *keyring) olderParts(s *snapshot.Snapshot, hash uint64) []*part.Part {
	if k.loadedFrom == 0 {
		return nil
	}
	if k.atlas != nil {
		k.parts = k.atlas.appendParts(k.parts[:0], s, hash)
		return k.parts
	}
	parts := partsBefore(s, k.loadedFrom)
	k.probes += len(parts)
	return parts
}

// findKey reads into stored an event that holds the given one's key, if any does,
// and says how they differ. After a sync several may, and one that is the same is preferred.
func (a *admission) findKey(hash uint64) (found bool, difference string, err error) {
	var other snapshot.Ref
	same := func(ref snapshot.Ref, position uint64) bool {
		if !a.holdsKey(ref, position) {
			return false
		}
		found, other, difference = true, ref, row.Difference(&a.stored, &a.given)
		return difference == ""
	}
	k := &a.keyring
	k.positions = k.set.Find(hash*k.seed, k.positions[:0])
	for _, position := range k.positions {
		// Few false candidates pass the block's own index too, so appends do not draw the blocks into memory.
		if p := a.durable.SealedAt(position); p != nil && p.LacksKey(hash) {
			continue
		}
		if ref, there, err := a.at(position); err != nil || there && same(ref, position) {
			return err == nil, "", err
		}
	}
	for _, p := range k.olderParts(a.durable, hash) {
		if k.rows, err = p.KeyRows(k.rows[:0], a.given.Key, hash); err != nil {
			return false, "", err
		}
		for _, i := range k.rows {
			if b, err := p.Block(); err != nil || same(snapshot.Ref{Block: b, Row: i}, b.Position(i)) {
				return err == nil, "", err
			}
		}
	}
	if found {
		a.reader.Fields(other, &a.stored)
	}
	return found, difference, nil
}

// at finds an event by position, among those of the group too.
func (a *admission) at(position uint64) (snapshot.Ref, bool, error) {
	if position >= a.head.First {
		r, _ := a.head.At(int(position - a.head.First))
		return snapshot.Ref{Raw: r}, true, nil
	}
	return a.durable.ByPosition(position)
}

// holdsKey confirms a candidate against the stored event, so that no collision can drop one.
func (a *admission) holdsKey(ref snapshot.Ref, position uint64) bool {
	a.reader.Fields(ref, &a.stored)
	return bytes.Equal(a.stored.Key, a.given.Key) && (a.stored.Flags&row.Lasting != 0 || a.state.Keys.Holds(position))
}

// A keyCount is how many keys some events have.
type keyCount struct{ writers, lasting int }

func (c *keyCount) add(flags row.Flags) {
	if flags&row.Lasting != 0 {
		c.lasting++
	} else {
		c.writers++
	}
}

func (s *state) count(c keyCount) {
	s.Keys.Count(c.writers)
	s.LastingKeys += int64(c.lasting)
}

// uncount is for a key whose event is removed.
func (s *state) uncount(flags row.Flags, position uint64) {
	if flags&row.Lasting != 0 {
		s.LastingKeys--
	} else {
		s.Keys.Uncount(position)
	}
}

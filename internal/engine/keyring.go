package engine

import (
	"bytes"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/keys"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
)

// A keyring finds the events that may have a key. Keys from loadedFrom on are in
// memory. Older ones are looked up in each block's index, which suits a command
// that appends once; under sustained writes they are loaded too, newest first.
type keyring struct {
	set        keys.Set
	seed       uint64 // odd; it keeps writers from choosing slots
	loadedFrom uint64
	// patience is how many lookups in blocks may pass before loading starts, and probes how many have.
	patience, probes int

	positions []uint64
	rows      []int
}

func (k *keyring) add(hash, position uint64, flags row.Flags) {
	k.set.Add(hash*k.seed, position, flags&row.Lasting != 0)
}

func (k *keyring) remove(hash, position uint64) { k.set.Remove(hash*k.seed, position) }

func (k *keyring) touch(hashes []uint64, items []row.Item) []uint64 {
	hashes = hashes[:0]
	for i := range items {
		hashes = append(hashes, items[i].KeyHash*k.seed)
	}
	k.set.Touch(hashes)
	return hashes
}

// rowsPerProbe is how many keys are loaded for each lookup in a block's index. That
// spreads the loading over the calls that it will speed up, at a few times their cost.
const rowsPerProbe = 8

func (k *keyring) loadSome(s *snapshot.Snapshot) {
	if k.probes <= k.patience {
		return
	}
	budget := uint64(k.probes-k.patience) * rowsPerProbe
	k.probes = k.patience
	for i := len(s.Blocks.Parts) - 1; i >= 0 && budget > 0; i-- {
		p := s.Blocks.Parts[i]
		end := min(k.loadedFrom, p.MaxPosition+1)
		if end <= p.MinPosition {
			continue
		}
		from := p.MinPosition
		if p.HasKeys {
			from = end - min(budget, end-from)
			budget -= end - from
			// A damaged block stays unloaded, and fails just the calls that need it.
			if p.Read(func(b *block.Block) { k.load(b, from, end) }) != nil {
				k.patience *= 2
				return
			}
		}
		k.loadedFrom = from
	}
}

// load adds the keys of the positions in [from, end).
func (k *keyring) load(b *block.Block, from, end uint64) {
	var key []byte
	var hashes, positions [touchRows]uint64
	var lasting [touchRows]bool
	for from < end {
		n := 0
		for ; from < end && n < touchRows; from++ {
			i, ok := b.RowAt(from)
			if !ok {
				continue
			}
			if key = b.Key.Append(key[:0], i); len(key) > 0 {
				hashes[n], positions[n], lasting[n] = row.Hash(key)*k.seed, from, row.Flags(b.Flags.Int(i))&row.Lasting != 0
				n++
			}
		}
		k.set.Touch(hashes[:n])
		for i := range n {
			k.set.Add(hashes[i], positions[i], lasting[i])
		}
	}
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
		if !a.mayHold(position, hash) {
			continue
		}
		if ref, there, err := a.at(position); err != nil || there && same(ref, position) {
			return err == nil, "", err
		}
	}
	for _, p := range a.durable.Blocks.Parts {
		if p.MinPosition >= k.loadedFrom {
			break
		}
		k.probes++
		if k.rows, err = p.KeyCandidates(k.rows[:0], hash); err != nil {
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

// mayHold asks a block's own index about a candidate. Few false ones pass both,
// so that appends do not draw the blocks themselves into memory.
func (a *admission) mayHold(position, hash uint64) bool {
	p := a.durable.SealedAt(position)
	if p == nil {
		return true
	}
	var err error
	a.keyring.rows, err = p.KeyCandidates(a.keyring.rows[:0], hash)
	return err != nil || len(a.keyring.rows) > 0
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

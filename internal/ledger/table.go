package ledger

import (
	"bytes"
	"hash/maphash"

	"github.com/daybook/daybook/internal/row"
)

// A table numbers pairs of account and asset. Unlike a map, it holds no pointers,
// and can load the places of many moves at once.
type table struct {
	// A slot is an entry's number plus one. Entries always go in by number, so
	// clearing the last one's slot undoes it.
	slots   []uint32
	entries []entry
	names   []byte // each entry's account, then its asset
	warmed  byte   // keeps warm's loads from being optimised away
}

type entry struct {
	total          Amount
	at             int
	hash           uint32
	account, asset uint16 // lengths
}

var seed = maphash.MakeSeed()

func hashOf(account, asset []byte) uint32 {
	return uint32(maphash.Bytes(seed, account) + 3*maphash.Bytes(seed, asset))
}

func (t *table) namesOf(e *entry) (account, asset []byte) {
	both := t.names[e.at:]
	return both[:e.account], both[e.account:][:e.asset]
}

// place finds or makes an entry.
func (t *table) place(account, asset []byte) int {
	if 2*len(t.entries) >= len(t.slots) {
		t.slots = make([]uint32, max(16, 2*len(t.slots)))
		for i := range t.entries {
			*t.slotOf(t.entries[i].hash, 0) = uint32(i + 1)
		}
	}
	hash, mask := hashOf(account, asset), uint32(len(t.slots)-1)
	i := hash & mask
	for ; t.slots[i] != 0; i = (i + 1) & mask {
		if e := &t.entries[t.slots[i]-1]; e.hash == hash {
			if hasAccount, hasAsset := t.namesOf(e); bytes.Equal(hasAccount, account) && bytes.Equal(hasAsset, asset) {
				return int(t.slots[i] - 1)
			}
		}
	}
	t.entries = append(t.entries, entry{at: len(t.names), hash: hash, account: uint16(len(account)), asset: uint16(len(asset))})
	t.names = append(append(t.names, account...), asset...)
	t.slots[i] = uint32(len(t.entries))
	return len(t.entries) - 1
}

// slotOf returns the first slot from a hash's own that holds a value.
func (t *table) slotOf(hash, holds uint32) *uint32 {
	mask := uint32(len(t.slots) - 1)
	for t.slots[hash&mask] != holds {
		hash++
	}
	return &t.slots[hash&mask]
}

func (t *table) removeLast() {
	last := t.entries[len(t.entries)-1]
	*t.slotOf(last.hash, uint32(len(t.entries))) = 0
	t.entries, t.names = t.entries[:len(t.entries)-1], t.names[:last.at]
}

// Warm loads the places that a few hundred moves will need, a step at a time, so that their cache misses overlap.
func (t *table) Warm(events []row.Moves) {
	if len(t.entries) == 0 {
		return
	}
	steps := make([]int, 0, 256)
	for _, moves := range events {
		for len(moves) > 0 && len(steps) < cap(steps) {
			var m row.Move
			m, moves = moves.Next()
			steps = append(steps, int(hashOf(m.From, m.Asset)), int(hashOf(m.To, m.Asset)))
		}
	}
	for i, hash := range steps {
		steps[i] = int(max(t.slots[hash&(len(t.slots)-1)], 1) - 1)
	}
	for i, number := range steps {
		steps[i] = t.entries[number].at
	}
	for _, at := range steps {
		t.warmed += t.names[at]
	}
}

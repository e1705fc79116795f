package ledger

import (
	"bytes"
	"hash/maphash"
)

// A table numbers pairs of account and asset. Unlike a map, it holds no pointers,
// and can load the places of many moves at once.
type table struct {
	// A slot is an entry's number plus one. Entries always go in by number, so
	// clearing the last one's slot undoes it.
	slots   []uint32
	entries []entry
	names   []byte // each entry's account, then its asset
}

type entry struct {
	total          Amount
	at             int
	hash           uint32
	account, asset uint16 // lengths
}

var seed = maphash.MakeSeed()

func hashOf(account []byte, asset uint64) uint32 { return uint32(maphash.Bytes(seed, account) + asset) }

func assetHash(asset []byte) uint64 { return 3 * maphash.Bytes(seed, asset) }

func (t *table) namesOf(e *entry) (account, asset []byte) {
	both := t.names[e.at:]
	return both[:e.account], both[e.account:][:e.asset]
}

func (t *table) isFor(e *entry, account, asset []byte) bool {
	hasAccount, hasAsset := t.namesOf(e)
	return bytes.Equal(hasAccount, account) && bytes.Equal(hasAsset, asset)
}

// place finds or makes an entry.
func (t *table) place(account, asset []byte) int {
	if 3*len(t.entries) >= len(t.slots) {
		t.slots = make([]uint32, max(16, 2*len(t.slots)))
		for i := range t.entries {
			*t.slotOf(t.entries[i].hash, 0) = uint32(i + 1)
		}
	}
	hash, mask := hashOf(account, assetHash(asset)), uint32(len(t.slots)-1)
	i := hash & mask
	for ; t.slots[i] != 0; i = (i + 1) & mask {
		if e := &t.entries[t.slots[i]-1]; e.hash == hash && t.isFor(e, account, asset) {
			return int(t.slots[i] - 1)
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

// guess replaces each of up to maxGuesses hashes with the entry that it probably has.
// It goes a step at a time, so that the cache misses overlap. There must be an entry.
func (t *table) guess(hashes []uint32) {
	mask := uint32(len(t.slots) - 1)
	var room [maxGuesses]uint32
	first := room[:len(hashes)]
	for i, hash := range hashes {
		first[i] = max(t.slots[hash&mask], 1) - 1
	}
	for i, number := range first {
		first[i] = uint32(t.names[t.entries[number].at])
	}
	for i, hash := range hashes {
		at := hash & mask
		for t.slots[at] != 0 && t.entries[t.slots[at]-1].hash != hash {
			at = (at + 1) & mask
		}
		hashes[i] = max(t.slots[at], 1) - 1
	}
}

package doc

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
	"sync"
)

// The seed is random, so that no input can be made to collide.
var keySeed = maphash.MakeSeed()

var keyTables = sync.Pool{New: func() any { return new(keyTable) }}

// A keyTable finds an object's members by key in constant time.
type keyTable struct {
	object Object
	slots  []uint32 // a member's offset plus 1, or 0
}

// newKeyTable indexes an object of count members. It stops at a repeated key, which it returns.
func newKeyTable(o Object, count int) (t *keyTable, repeated []byte, found bool) {
	t = keyTables.Get().(*keyTable)
	size := 2 << bits.Len(uint(count))
	t.object, t.slots = o, slices.Grow(t.slots[:0], size)[:size]
	clear(t.slots)
	for rest := o; len(rest) > 0; {
		key, _, after := rest.Next()
		slot := t.slot(key)
		if *slot != 0 {
			return t, key, true
		}
		*slot = uint32(len(o)-len(rest)) + 1
		rest = after
	}
	return t, nil, false
}

func (t *keyTable) release() {
	t.object = nil
	keyTables.Put(t)
}

// slot returns the slot that holds key, or else the empty one that would.
func (t *keyTable) slot(key []byte) *uint32 {
	for i := maphash.Bytes(keySeed, key); ; i++ {
		slot := &t.slots[i&uint64(len(t.slots)-1)]
		if *slot == 0 {
			return slot
		}
		if held, _ := Sized(t.object[*slot-1:]); bytes.Equal(held, key) {
			return slot
		}
	}
}

// get returns the value of key, or nil.
func (t *keyTable) get(key []byte) Value {
	slot := *t.slot(key)
	if slot == 0 {
		return nil
	}
	_, v, _ := t.object[slot-1:].Next()
	return v
}

func (o Object) repeatedKey(count int) (key []byte, found bool) {
	t, key, found := newKeyTable(o, count)
	t.release()
	return key, found
}

// RepeatedKey finds a key that a writer has appended twice.
func (o Object) RepeatedKey() (key []byte, found bool) { return o.repeatedKey(o.Len()) }

// Len counts the members.
func (o Object) Len() int {
	n := 0
	for ; len(o) > 0; n++ {
		_, _, o = o.Next()
	}
	return n
}

// Get returns the value of a key, or nil.
func (o Object) Get(key string) Value {
	for len(o) > 0 {
		held, v, rest := o.Next()
		if string(held) == key {
			return v
		}
		o = rest
	}
	return nil
}

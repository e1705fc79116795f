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

// newKeyTable indexes an object. It stops at a repeated key, which it returns.
func newKeyTable(o Object) (t *keyTable, repeated []byte, found bool) {
	t = keyTables.Get().(*keyTable)
	size := 2 << bits.Len(uint(o.Len()))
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

// keyMarks rules out a repeated key in most small objects: keys whose marks differ are different.
type keyMarks struct {
	seen    [4]uint64
	clashes uint64
}

// add takes a key with its length before it.
func (m *keyMarks) add(sized []byte) {
	mark := sized[0]*37 + sized[len(sized)/2]*11 + sized[len(sized)-1]
	m.clashes |= m.seen[mark/64] & (1 << (mark % 64))
	m.seen[mark/64] |= 1 << (mark % 64)
}

func (m *keyMarks) addAll(o Object) {
	for len(o) > 0 {
		_, v, after := o.Next()
		m.add(o[:len(o)-len(v)-len(after)])
		o = after
	}
}

// RepeatedKey finds a key that a writer has appended twice.
func (o Object) RepeatedKey() (key []byte, found bool) {
	var marks keyMarks
	if marks.addAll(o); marks.clashes != 0 {
		return o.searchRepeat()
	}
	return nil, false
}

func (o Object) searchRepeat() (key []byte, found bool) {
	t, key, found := newKeyTable(o)
	t.release()
	return key, found
}

// Len counts the members.
func (o Object) Len() int {
	n := 0
	for ; len(o) > 0; n++ {
		_, _, o = o.Next()
	}
	return n
}

package aggregate

import (
	"math/bits"
	"slices"

	"github.com/daybook/daybook/internal/value"
)

// A table numbers tuples of canonical values, each under a tag, in order of first sight.
type table struct {
	width  int
	meter  *meter
	values []value.Value
	tags   []int32
	slots  []uint64 // the top of a hash above a number plus one
	text   []byte   // room for the next texts, so that each is not an allocation
}

func (t *table) at(i int) []value.Value { return t.values[i*t.width:][:t.width] }

func (t *table) intern(tag int32, tuple []value.Value) (index int, added bool) {
	if 2*len(t.tags) >= len(t.slots) {
		t.grow(len(t.tags))
	}
	const mix = 0x9e3779b97f4a7c15
	hash := uint64(tag) * mix
	for _, v := range tuple {
		hash = (hash ^ value.Hash(v)) * mix
	}
	hash >>= 32
	mask := uint64(len(t.slots) - 1)
	i := hash & mask
	for ; t.slots[i] != 0; i = (i + 1) & mask {
		index := int(uint32(t.slots[i])) - 1
		if t.slots[i]>>32 == hash && t.tags[index] == tag && slices.Equal(t.at(index), tuple) {
			return index, false
		}
	}
	t.tags = append(t.tags, tag)
	t.slots[i] = hash<<32 | uint64(len(t.tags))
	for _, v := range tuple {
		t.values = append(t.values, t.keep(v))
	}
	t.meter.charge(40 + valueSize*t.width)
	return len(t.tags) - 1, true
}

func (t *table) keep(v value.Value) value.Value {
	if v.Kind() != value.Text {
		return v
	}
	text := v.Text()
	if cap(t.text) < len(text) {
		t.text = make([]byte, 0, max(len(text), min(16*len(t.slots), 64<<10)))
	}
	kept := append(t.text, text...)
	t.text = kept[len(kept):]
	t.meter.charge(len(text))
	return value.Borrow(kept)
}

// grow makes room for more than n tuples.
func (t *table) grow(n int) {
	slots := make([]uint64, max(16, 2<<bits.Len(uint(n))))
	mask := uint64(len(slots) - 1)
	for _, slot := range t.slots {
		if slot != 0 {
			i := slot >> 32 & mask
			for ; slots[i] != 0; i = (i + 1) & mask {
			}
			slots[i] = slot
		}
	}
	t.slots = slots
	room := max(n, 2*len(t.tags), 8) - len(t.tags)
	t.tags, t.values = slices.Grow(t.tags, room), slices.Grow(t.values, room*t.width)
}

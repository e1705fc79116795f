// Package zone is the sidecar that rules a block out by the range of each path.
package zone

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"sort"
	"strconv"

	"github.com/daybook/daybook/internal/value"
)

const (
	magic      = "DBZM"
	version    = 1
	headerSize = 16
	entrySize  = 40
	maxKeys    = 4096
)

// A Map is an open zone.idx. The nil Map rules nothing out.
type Map struct{ entries []byte }

// Open checks what Build made for the block with the given sum.
func Open(data []byte, sum uint64) (*Map, error) {
	switch {
	case len(data) < headerSize || string(data[:4]) != magic:
		return nil, errors.New("not a zone map")
	case data[4] != version:
		return nil, errors.New("a zone map of an unknown version")
	case uint64(len(data)) != headerSize+entrySize*uint64(binary.LittleEndian.Uint32(data[8:])):
		return nil, errors.New("the zone map has the wrong length")
	case binary.LittleEndian.Uint32(data[12:]) != checksum(data, sum):
		return nil, errors.New("the zone map is damaged, or another block's")
	}
	return &Map{entries: data[headerSize:]}, nil
}

// checksum starts from the block's sum, so that another block's file fails.
func checksum(data []byte, sum uint64) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Update(uint32(sum>>32)^uint32(sum), table, data[:12]), table, data[headerSize:])
}

// bounds is the numbers under a key. Either range is empty if its least is above its greatest.
type bounds struct {
	intMin, intMax     int64
	floatMin, floatMax float64
}

func (m *Map) find(key Key) (bounds, bool) {
	word := func(entry, i int) uint64 { return binary.LittleEndian.Uint64(m.entries[entry*entrySize+8*i:]) }
	n := len(m.entries) / entrySize
	e := sort.Search(n, func(e int) bool { return Key(word(e, 0)) >= key })
	if e == n || Key(word(e, 0)) != key {
		return bounds{}, false
	}
	return bounds{int64(word(e, 1)), int64(word(e, 2)), math.Float64frombits(word(e, 3)), math.Float64frombits(word(e, 4))}, true
}

// MayHave reports false only if the block has nothing under a key, not even a null.
func (m *Map) MayHave(key Key) bool {
	if m == nil {
		return true
	}
	_, found := m.find(key)
	return found
}

// MayHold reports false only if value.Holds(op, v, probe) for no v under a key.
func (m *Map) MayHold(key Key, op value.Op, probe value.Value) bool {
	if m == nil {
		return true
	}
	b, found := m.find(key)
	number, isNumber := probe.AsNumber()
	if !found || !isNumber || op == value.Ne || op > value.Ge {
		return found
	}
	if b.intMin <= b.intMax && mayAccept(op, value.Order(value.Int(b.intMin), number), value.Order(value.Int(b.intMax), number)) {
		return true
	}
	below, above := enclose(number)
	lower, higher := b.floatMin <= above, b.floatMax >= below
	return b.floatMin <= b.floatMax && (lower && op.Accepts(-1) || higher && op.Accepts(1) || lower && higher)
}

// mayAccept takes the orders of a range's ends against the probe.
func mayAccept(op value.Op, least, greatest int) bool {
	return op.Accepts(least) || op.Accepts(greatest) || least < 0 && greatest > 0
}

// enclose returns floats on either side of a number.
func enclose(number value.Value) (below, above float64) {
	f, _ := strconv.ParseFloat(number.Text(), 64) // past the range it gives an infinity, which serves
	return math.Nextafter(f, math.Inf(-1)), math.Nextafter(f, math.Inf(1))
}

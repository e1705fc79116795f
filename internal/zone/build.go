package zone

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/value"
)

// Build returns the whole of zone.idx, or nil if the block has too many paths.
// It needs a pages.Guard.
func Build(b *block.Block) []byte {
	all := builder{}
	all.Numbers(FieldKey("at"), &b.At)
	if Walk(b, all); len(all) > maxKeys {
		return nil
	}
	out := make([]byte, headerSize, headerSize+entrySize*len(all))
	copy(out, magic)
	out[4] = version
	binary.LittleEndian.PutUint32(out[8:], uint32(len(all)))
	for _, key := range slices.Sorted(maps.Keys(all)) {
		r := all[key].bounds()
		for _, word := range [...]uint64{
			uint64(key), uint64(r.intMin), uint64(r.intMax), math.Float64bits(r.floatMin), math.Float64bits(r.floatMax),
		} {
			out = binary.LittleEndian.AppendUint64(out, word)
		}
	}
	binary.LittleEndian.PutUint32(out[12:], checksum(out, b.File().Sum()))
	return out
}

type builder map[Key]*extent

// An extent keeps its numbers exact, and rounds only when it is written.
type extent struct {
	intMin, intMax  int64
	least, greatest value.Value // of the other numbers
	anything        bool        // there is text that is no number, and it orders by bytes
}

func (all builder) extent(key Key) *extent {
	e := all[key]
	if e == nil && len(all) <= maxKeys {
		e = &extent{intMin: math.MaxInt64, intMax: math.MinInt64}
		all[key] = e
	}
	return e
}

func (all builder) Numbers(key Key, c *column.Ints) {
	e := all.extent(key)
	for run := 0; e != nil && run < column.Runs(c.Rows()); run++ {
		span := c.Span(run)
		if span.Count == 0 {
			continue
		}
		// Fractions may lie between two ends that are whole.
		whole := !span.Mixed && span.Exp >= 0
		least, greatest := c.Extremes(run)
		whole = whole && isInt(least) && isInt(greatest)
		e.add(least, whole)
		e.add(greatest, whole)
	}
}

func (all builder) Value(key Key, v value.Value) bool {
	e := all.extent(key)
	if e == nil || e.anything {
		return false
	}
	if number, ok := v.AsNumber(); ok {
		e.add(number, isInt(number))
	} else if v.Kind() == value.Text {
		e.anything = true
	}
	return true
}

func isInt(number value.Value) bool {
	_, exp, ok := number.Decimal()
	return ok && exp == 0
}

func (e *extent) add(number value.Value, whole bool) {
	switch n, _, _ := number.Decimal(); {
	case whole:
		e.intMin, e.intMax = min(e.intMin, n), max(e.intMax, n)
	case e.least.Kind() == value.None:
		e.least, e.greatest = number, number
	case value.Holds(value.Lt, number, e.least):
		e.least = number
	case value.Holds(value.Gt, number, e.greatest):
		e.greatest = number
	}
}

func (e *extent) bounds() bounds {
	if e.anything {
		return bounds{math.MinInt64, math.MaxInt64, math.Inf(-1), math.Inf(1)}
	}
	b := bounds{e.intMin, e.intMax, math.Inf(1), math.Inf(-1)}
	if e.least.Kind() != value.None {
		b.floatMin, _ = enclose(e.least)
		_, b.floatMax = enclose(e.greatest)
	}
	return b
}

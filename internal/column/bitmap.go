package column

import "math/bits"

// Count is the number of rows that are set.
func (b *Bitmap) Count() (n int) {
	for _, word := range b {
		n += bits.OnesCount64(word)
	}
	return n
}

// Empty reports whether no row is set.
func (b *Bitmap) Empty() bool { return *b == Bitmap{} }

// Has reports whether a row is set.
func (b *Bitmap) Has(row int) bool { return b[uint(row)/64]>>(uint(row)%64)&1 != 0 }

// Set sets a row.
func (b *Bitmap) Set(row int) { b[uint(row)/64] |= 1 << (uint(row) % 64) }

// Clear clears a row.
func (b *Bitmap) Clear(row int) { b[uint(row)/64] &^= 1 << (uint(row) % 64) }

// SetRange sets the rows in [from, to).
func (b *Bitmap) SetRange(from, to int) {
	if from >= to {
		return
	}
	first, last := from/64, (to-1)/64
	head, tail := ^lowBits(uint(from%64)), lowBits(uint(to-64*last))
	if first == last {
		b[first] |= head & tail
		return
	}
	b[first] |= head
	copy(b[first+1:last], fullBitmap[:])
	b[last] |= tail
}

var fullBitmap = func() (b Bitmap) {
	b.Fill(RunRows)
	return b
}()

// And keeps the rows that are set in other.
func (b *Bitmap) And(other *Bitmap) {
	for i := range b {
		b[i] &= other[i]
	}
}

// AndNot clears the rows that are set in other.
func (b *Bitmap) AndNot(other *Bitmap) {
	for i := range b {
		b[i] &^= other[i]
	}
}

// Or sets the rows that are set in other.
func (b *Bitmap) Or(other *Bitmap) {
	for i := range b {
		b[i] |= other[i]
	}
}

// All yields the rows that are set, in order. The loop may clear the row that it is given.
func (b *Bitmap) All(yield func(row int) bool) {
	for i := range b {
		for word := b[i]; word != 0; word &= word - 1 {
			if !yield(64*i + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// Squeeze makes b the bits of from at the places set in mask, with no gaps between them.
func (b *Bitmap) Squeeze(from, mask *Bitmap) {
	var out [len(b) + 1]uint64
	var at uint
	for i, m := range mask {
		if m&from[i] != 0 {
			word := extract(from[i], m)
			out[at/64] |= word << (at % 64)
			out[at/64+1] |= word >> (64 - at%64)
		}
		at += uint(bits.OnesCount64(m))
	}
	*b = Bitmap(out[:])
}

// Spread undoes Squeeze: it moves b's first bits to the places set in mask.
func (b *Bitmap) Spread(mask *Bitmap) {
	var from [len(b) + 2]uint64
	copy(from[:], b[:])
	var at uint
	for i, m := range mask {
		word := from[at/64]>>(at%64) | from[at/64+1]<<(64-at%64)
		if word != 0 {
			word = deposit(word, m)
		}
		b[i] = word
		at += uint(bits.OnesCount64(m))
	}
}

func extractPlain(word, mask uint64) (out uint64) {
	for i := 0; mask != 0; i, mask = i+1, mask&(mask-1) {
		out |= word >> bits.TrailingZeros64(mask) & 1 << i
	}
	return out
}

func depositPlain(word, mask uint64) (out uint64) {
	for ; mask != 0; word, mask = word>>1, mask&(mask-1) {
		out |= mask & -mask & -(word & 1)
	}
	return out
}

// Keep copies to dst the elements of from whose places are set, and returns them. The two may be the same.
func Keep[T any](dst, from []T, places *Bitmap) []T {
	n := 0
	for i, word := range places {
		if word == 1<<64-1 {
			n += copy(dst[n:n+64], from[64*i:])
			continue
		}
		for ; word != 0; word &= word - 1 {
			dst[n] = from[64*i+bits.TrailingZeros64(word)]
			n++
		}
	}
	return dst[:n]
}

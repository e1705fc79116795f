package value

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Listing events is mostly spelling numbers, whose lengths are random. So these work
// on eight digits at once, without the loops and short copies that strconv would take.

const zeroDigits = 0x3030303030303030

// eightDigits spreads a number below 10^8 over the bytes of a word, its first digit lowest.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	high := fours * 10486 >> 20 & 0x7f0000007f // each half over 100
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000f000f000f000f // each quarter over 10
	return high | (twos-10*high)<<8
}

// appendShort appends n / 10^places, for n below 10^8 and fewer than 8 places.
func appendShort(dst []byte, n uint64, places uint) []byte {
	digits, whole := eightDigits(n), 8-places
	zeros := uint(bits.TrailingZeros64(digits|1<<(8*(whole-1)&63))) / 8
	dst = slices.Grow(dst, 17)
	out := dst[len(dst):][:17]
	binary.LittleEndian.PutUint64(out, (digits|zeroDigits)>>(8*zeros&63))
	end := whole - zeros
	if fraction := digits >> (8 * whole); fraction != 0 {
		out[end] = '.'
		binary.LittleEndian.PutUint64(out[end+1:], fraction|zeroDigits)
		end += 1 + uint(bits.Len64(fraction)+7)/8
	}
	return dst[:len(dst)+int(end)]
}

// appendLong appends n / 10^places, for n from 10^8 and at most 18 places. It keeps every place.
func appendLong(dst []byte, n uint64, places int) []byte {
	const size = 24
	var digits [2 * size]byte
	top, middle := eightDigits(n/1e16), eightDigits(n/1e8%1e8)
	binary.LittleEndian.PutUint64(digits[:], top|zeroDigits)
	binary.LittleEndian.PutUint64(digits[8:], middle|zeroDigits)
	binary.LittleEndian.PutUint64(digits[16:], eightDigits(n%1e8)|zeroDigits)
	zeros := bits.TrailingZeros64(top) / 8
	zeros += zeros / 8 * (bits.TrailingZeros64(middle) / 8)
	point := size - places
	zeros = min(zeros, point-1)

	dst = slices.Grow(dst, 2*size+1)
	out := dst[len(dst):][:2*size+1]
	*(*[size]byte)(out) = [size]byte(digits[zeros:])
	out[point-zeros] = '.'
	*(*[size]byte)(out[point-zeros+1:]) = [size]byte(digits[point:])
	return dst[:len(dst)+size-zeros+min(places, 1)]
}

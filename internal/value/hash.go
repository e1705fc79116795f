package value

import "github.com/zeebo/xxh3"

// Hash returns a hash under which all values that compare equal, by Holds or by
// Order, are equal. It is stored in files, so it must never change.
func Hash(v Value) uint64 {
	if n, ok := v.AsNumber(); ok {
		v = n
	}
	if v.kind == Text || v.text != "" {
		return xxh3.HashString(v.text)
	}
	// The finalizer of SplitMix64, over a stream that the kind and exponent choose.
	stream := uint64(uint16(v.exp))<<8 | uint64(v.kind)
	h := uint64(v.mant) + stream*0x9e3779b97f4a7c15
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

package id

import (
	"errors"
	"fmt"
)

const brandLen = 3

// ErrWrongBrand is wrapped by the error of [Brand.Gate].
var ErrWrongBrand = errors.New("wrong brand")

// A Brand is the three capital letters that say which book an id belongs to.
type Brand [brandLen]byte

// ParseBrand accepts exactly three letters from A to Z.
func ParseBrand(s string) (Brand, error) {
	var b Brand
	copy(b[:], s)
	if len(s) != brandLen || !b.valid() {
		return Brand{}, invalid("brand", s, "it must be three letters from A to Z, such as ORD")
	}
	return b, nil
}

func (b Brand) valid() bool {
	for _, c := range b {
		if c < 'A' || c > 'Z' {
			return false
		}
	}
	return true
}

// String returns the three letters, or "" for the zero Brand.
func (b Brand) String() string {
	if b == (Brand{}) {
		return ""
	}
	return string(b[:])
}

// MarshalText implements [encoding.TextMarshaler].
func (b Brand) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. Empty text is the zero Brand.
func (b *Brand) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*b = Brand{}
		return nil
	}
	parsed, err := ParseBrand(string(text))
	if err == nil {
		*b = parsed
	}
	return err
}

// Gate refuses an id of any other brand. The zero ID has no brand, and is refused too.
func (b Brand) Gate(id ID) error {
	if id.Brand != b {
		return fmt.Errorf("%w: id %q does not start with %s", ErrWrongBrand, id.String(), b.String())
	}
	return nil
}

// Package ledger keeps the balances that moves add up to.
package ledger

import (
	"math/big"
	"math/bits"
	"strconv"
)

// An Amount is a 128-bit total. Some of a book's moves, or all of them in
// another order, can add up to more than a balance ever held.
type Amount struct {
	high int64
	low  uint64
}

// AmountOf widens n.
func AmountOf(n int64) Amount { return Amount{high: n >> 63, low: uint64(n)} }

// Plus returns the sum.
func (a Amount) Plus(b Amount) Amount {
	low, carry := bits.Add64(a.low, b.low, 0)
	return Amount{high: a.high + b.high + int64(carry), low: low}
}

// Int64 returns the amount, if it fits.
func (a Amount) Int64() (int64, bool) { return int64(a.low), a.high == int64(a.low)>>63 }

// IsZero reports whether the amount is 0.
func (a Amount) IsZero() bool { return a == Amount{} }

func (a Amount) String() string {
	if n, ok := a.Int64(); ok {
		return strconv.FormatInt(n, 10)
	}
	n := big.NewInt(a.high)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(a.low)).String()
}

package value

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestDecimalsAreSpelledAsStrconvWould(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	mants := []int64{0, math.MaxInt64, math.MinInt64}
	for _, power := range powersOfTen {
		mants = append(mants, power-1, power, -power, power+1)
	}
	for range 20_000 {
		power := powersOfTen[r.IntN(3)*r.IntN(8)]
		mants = append(mants, int64(r.Uint64())>>r.IntN(64)/power*power)
	}
	for _, mant := range mants {
		for exp := -22; exp <= 2; exp++ {
			normal, scale := Normalize(mant, exp)
			want := []byte("x-")[:1+uint64(mant)>>63]
			want = appendScaled(want, strconv.AppendUint(nil, magnitude(normal), 10), scale)
			if got := AppendDecimal([]byte("x"), mant, exp); string(got) != string(want) {
				t.Fatalf("%de%d is spelled %s, want %s", mant, exp, got[1:], want[1:])
			}
		}
	}
}

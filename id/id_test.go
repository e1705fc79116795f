package id

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

var ord = Brand{'O', 'R', 'D'}

func TestKnownIDs(t *testing.T) {
	for _, c := range []struct {
		text  string
		n, ms int64
	}{
		{"USR0KHTOWnGLuC", 274557032793636864, 1769526697641},
		{"USR0NgWEfAEJfs", 320636799581945856, 1780512970164},
		{"FTR0tBfKgLQqTm", 747087062203775686, 1882186635835},
		{"ABC00000000000", 0, 1704067200000},
		{"USRAzL8n0Y58m7", math.MaxInt64, 3903090455551},
	} {
		got, err := Parse(c.text)
		if err != nil || got.N != c.n || got.Time().UnixMilli() != c.ms || got.String() != c.text || got.IsZero() {
			t.Errorf("%s: got %s = %d at %v, %v", c.text, got, got.N, got.Time(), err)
		}
	}
}

func TestInvalid(t *testing.T) {
	for _, s := range []string{"", "USRAzL8n0Y58m8", "USRzzzzzzzzzzz", "USRLygHa16AHYG", "usr0KHTOWnGLuC", "USR0KHTOWnGL!C", "USR0KHTOWnGLu", "USR0KHTOWnGLuCC"} {
		if _, err := Parse(s); !errors.Is(err, ErrInvalid) {
			t.Errorf("Parse(%q): %v", s, err)
		}
	}
	for _, s := range []string{"", "OR", "ORDS", "ord", "OR1", "OÖ"} {
		if _, err := ParseBrand(s); !errors.Is(err, ErrInvalid) {
			t.Errorf("ParseBrand(%q): %v", s, err)
		}
	}
	for _, bad := range []ID{{ord, -1}, {N: 1}} {
		if _, err := bad.MarshalText(); !errors.Is(err, ErrInvalid) {
			t.Errorf("MarshalText(%#v): %v", bad, err)
		}
	}
}

func TestTextKeepsValueAndOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var previous ID
	for range 10000 {
		text, err := previous.MarshalText()
		back := ID{ord, 1}
		if err := errors.Join(err, back.UnmarshalText(text)); err != nil || back != previous {
			t.Fatalf("%#v came back as %#v, %v", previous, back, err)
		}
		next := ID{ord, rng.Int64() >> rng.IntN(63)}
		if !previous.IsZero() && (next.N < previous.N) != (next.String() < previous.String()) {
			t.Fatalf("%s and %s sort unlike their integers", next, previous)
		}
		previous = next
	}
}

func TestFloorClamps(t *testing.T) {
	for at, want := range map[time.Time]int64{
		{}:                                   0,
		time.UnixMilli(epochMilli + 1):       1 << 22,
		time.UnixMilli(3903090455551):        maxMilli << 22,
		time.UnixMilli(3903090455552):        math.MaxInt64,
		time.Unix(math.MaxInt64/100, 0):      math.MaxInt64,
		time.Unix(-(math.MaxInt64 / 100), 0): 0,
	} {
		if got := Floor(ord, at).N; got != want {
			t.Errorf("Floor(%v) = %d, want %d", at, got, want)
		}
	}
}

func TestMinterAlwaysRisesOnItsNode(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	clocks := []time.Time{now, now.Add(-time.Hour), {}, now.AddDate(100, 0, 0), time.UnixMilli(epochMilli + maxMilli)}
	var last int64
	for _, node := range []int{5, 5, 900, 0, MaxNode, 3} {
		m := NewMinter(node, last)
		for i := range 10000 {
			got := ID{ord, m.Next(clocks[i%len(clocks)])}
			if got.N <= last || got.Node() != node || got.Time().Sub(now) > time.Second {
				t.Fatalf("after %d, node %d minted %d (node %d, %v)", last, node, got.N, got.Node(), got.Time())
			}
			last = m.Last()
		}
	}
	later := now.Add(time.Minute)
	if got := NewMinter(0, last).Next(later); got != Floor(ord, later).N {
		t.Errorf("the minter did not return to the clock: %d", got)
	}
}

func TestNoAllocations(t *testing.T) {
	m, now, buf := NewMinter(1, 0), time.Now(), make([]byte, 0, Len)
	allocs := testing.AllocsPerRun(100, func() {
		var back ID
		text, err := ID{ord, m.Next(now)}.AppendText(buf)
		if err != nil || back.UnmarshalText(text) != nil || ord.Gate(back) != nil {
			t.Fatal("round trip failed")
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

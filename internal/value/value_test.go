package value

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func number(t testing.TB, text string) Value {
	t.Helper()
	v, ok := ParseNumber([]byte(text))
	if !ok {
		t.Fatalf("%s is not a number", text)
	}
	return v
}

func exact(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func randomNumber(r *rand.Rand) string {
	digits := func(n int) string {
		var b strings.Builder
		for range n {
			b.WriteByte("0001234567899"[r.IntN(13)])
		}
		return b.String()
	}
	text := []string{"0", "1" + digits(r.IntN(4)), "9" + digits(r.IntN(24)), "922337203685477580" + digits(1)}[r.IntN(4)]
	if r.IntN(2) == 0 {
		text += "." + digits(1+r.IntN(1+r.IntN(20)))
	}
	if r.IntN(3) == 0 {
		text += fmt.Sprintf("e%+d", r.IntN(61)-30)
	}
	return []string{"", "-"}[r.IntN(2)] + text
}

func TestNumbersAgreeWithRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		x, y := randomNumber(r), randomNumber(r)
		a, b, p, q := number(t, x), number(t, y), exact(x), exact(y)
		if spelled := a.Text(); exact(spelled).Cmp(p) != 0 || number(t, spelled) != a {
			t.Fatalf("%s is spelled %s", x, spelled)
		}
		if Order(a, b) != p.Cmp(q) || (a == b) != (p.Cmp(q) == 0) || Hash(a) != Hash(String(x)) {
			t.Fatalf("%s and %s compare as %d", x, y, Order(a, b))
		}
		for op, result := range map[string][2]string{
			"+": {Add(a, String(y)).Text(), new(big.Rat).Add(p, q).FloatString(100)},
			"-": {Sub(a, b).Text(), new(big.Rat).Sub(p, q).FloatString(100)},
			"*": {Mul(a, b).Text(), new(big.Rat).Mul(p, q).FloatString(100)},
		} {
			if number(t, result[0]) != number(t, result[1]) {
				t.Fatalf("%s %s %s = %s", x, op, y, result[0])
			}
		}
	}
}

func TestSumIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		var halves [2]Sum
		want := new(big.Rat)
		for range r.IntN(60) {
			text := randomNumber(r)
			halves[r.IntN(2)].Add(String(text))
			want.Add(want, exact(text))
		}
		total := halves[0].Clone()
		before := halves[0].Value()
		total.Merge(&halves[1])
		total.Add(String("n/a"))
		if exact(total.Value().Text()).Cmp(want) != 0 || halves[0].Value() != before {
			t.Fatalf("got %s, want %s", total.Value().Text(), want.FloatString(60))
		}
	}
}

func TestSumOfSpreadNumbersDoesNotAllocate(t *testing.T) {
	var s Sum
	allocations := testing.AllocsPerRun(1000, func() {
		for exp := -30; exp < 10; exp++ {
			s.AddDecimal(12345678901234567, exp)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestWhatLooksLikeANumber(t *testing.T) {
	for _, text := range []string{"", "-", "007", " 5", "5 ", "NaN", "+1", "1.", ".5", "1e", "1e+", "0x10", "1_0", "--1", "1e1.5", "-01"} {
		if _, ok := String(text).AsNumber(); ok {
			t.Errorf("%q looks like a number", text)
		}
	}
}

func TestSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"-0.0": "0", "1.50": "1.5", "5.03e2": "503", "1e19": "10000000000000000000", "1E+300": "1e300", "0.000000001": "0.000000001",
		"12345678901234567890123": "12345678901234567890123", "-9223372036854775808": "-9223372036854775808", "12e-40": "1.2e-39",
		"10e999999999": "1e1000000000", "0e99999999999999999999999": "0", "1e0000000000000000000001": "10",
		"10e99999999999999999999999": "1e100000000000000000000000", "10e-100000000000000000000000": "1e-99999999999999999999999",
	} {
		if got := number(t, text).Text(); got != want {
			t.Errorf("%s is spelled %s, want %s", text, got, want)
		}
	}
}

func TestHugeNumbersAreOrderedButNotComputed(t *testing.T) {
	var values []Value
	for _, text := range []string{"-1e99999999999999999999", "-1e999999999", "-1", "-1e-999999999", "0", "1e-99999999999999999999", "1e-40000", "1e32767", "1e40000", "1e999999999"} {
		values = append(values, number(t, text))
	}
	for i, a := range values {
		for j, b := range values {
			if Holds(Lt, a, b) != (i < j) || Holds(Eq, a, b) != (i == j) {
				t.Errorf("%s and %s", a.Text(), b.Text())
			}
		}
	}
	var s, merged Sum
	s.Add(values[9])
	merged.Merge(&s)
	if Add(values[9], Int(1)).Kind() != None || merged.Value().Kind() != None {
		t.Error("a sum that cannot be exact has a value")
	}
}

func TestHolds(t *testing.T) {
	for _, c := range []struct {
		a, b Value
		ops  []Op
	}{
		{Int(503), String("503.0"), []Op{Eq, Le, Ge}},
		{String("503"), String("503.0"), []Op{Ne, Le, Ge}},
		{String("10"), String("9"), []Op{Ne, Gt, Ge}},
		{String("10"), String("9x"), []Op{Ne, Lt, Le}},
		{Int(7), String("007"), []Op{Ne}},
		{Int(503), String("50"), []Op{Ne, Gt, Ge}},
		{String("abc"), String("ab"), []Op{Ne, Gt, Ge, Contains, StartsWith}},
		{Boolean(true), Boolean(true), []Op{Eq}},
		{Boolean(true), Int(1), []Op{Ne}},
		{AnObject(), AnObject(), []Op{Ne}},
		{Instant(1), Instant(2), []Op{Ne, Lt, Le}},
		{Value{}, Int(0), nil},
		{Value{}, Value{}, nil},
	} {
		for op := Eq; op <= StartsWith; op++ {
			if got := Holds(op, c.a, c.b); got != slices.Contains(c.ops, op) {
				t.Errorf("%s %s %s is %v", c.a.AppendJSON(nil), op, c.b.AppendJSON(nil), got)
			}
		}
	}
}

func TestStoredHashesNeverChange(t *testing.T) {
	got := fmt.Sprintf("%x", []uint64{Hash(Int(503)), Hash(Decimal(-15, -1)), Hash(Int(math.MinInt64)), Hash(String("abc")), Hash(Boolean(true))})
	if want := "[c8267e7e9dd8731d 32323c5fa51a0295 c46fa638a6309012 78af5f94892f3950 910a2dec89025cc1]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAppendQuoted(t *testing.T) {
	for r := range rune(300) {
		for place := range 18 {
			text := strings.Repeat("x", place) + string(r) + strings.Repeat("y", 17-place)
			var back string
			if err := json.Unmarshal(AppendQuoted(nil, []byte(text)), &back); err != nil || back != text {
				t.Fatalf("%q comes back as %q: %v", text, back, err)
			}
		}
	}
	if got := string(AppendQuoted(nil, []byte("12345678\xff2345678"))); got != "\"12345678\ufffd2345678\"" {
		t.Errorf("invalid UTF-8 gives %q", got)
	}
}

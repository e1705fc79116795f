package ledger

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/row"
)

func move(from, to string, amount int64) row.Moves {
	return row.Moves(nil).Append(row.Move{From: []byte(from), To: []byte(to), Asset: []byte("EUR"), Amount: amount})
}

func TestAmountsAddExactly(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	var got Amount
	want := new(big.Int)
	for range 5000 {
		n := []int64{math.MaxInt64, math.MinInt64, 1, -1, int64(rng.Uint64())}[rng.IntN(5)]
		got = got.Plus(AmountOf(n))
		want.Add(want, big.NewInt(n))
		if _, fits := got.Int64(); got.String() != want.String() || fits != want.IsInt64() {
			t.Fatalf("got %v, which fits: %v; want %v", got, fits, want)
		}
	}
}

func TestAdmitJudgesTheNetEffect(t *testing.T) {
	for name, c := range map[string]struct {
		moves row.Moves
		want  api.Verdict
	}{
		"all of it":            {move("a", "b", 10), api.Applied},
		"one more":             {move("a", "b", 11), api.Insufficient},
		"out before in":        {slices.Concat(move("b", "c", 5), move("a", "b", 5)), api.Applied},
		"twice":                {slices.Concat(move("a", "b", 6), move("a", "c", 6)), api.Insufficient},
		"world itself":         {move("world", "b", 1), api.Insufficient},
		"like world":           {move("worldly/x", "b", 1), api.Insufficient},
		"up to the limit":      {move("world/y", "a", math.MaxInt64-10), api.Applied},
		"past it":              {move("world/y", "a", math.MaxInt64-9), api.Malformed},
		"past it and back":     {slices.Concat(move("world/y", "a", math.MaxInt64), move("a", "b", 10)), api.Applied},
		"past the lower limit": {move("world/x", "b", math.MaxInt64), api.Malformed},
		"wrapping round":       {slices.Concat(move("b", "c", math.MaxInt64), move("b", "d", math.MaxInt64), move("b", "e", 2)), api.Insufficient},
	} {
		var b Balances
		b.Admit(move("world/x", "a", 10))
		before := b.Lines("")
		if got, detail := b.Admit(c.moves); got != c.want || (detail == "") != got.OK() || slices.Equal(b.Lines(""), before) == got.OK() {
			t.Errorf("%s: got %s (%s) and %v, want %s", name, got, detail, b.Lines(""), c.want)
		}
	}
}

func TestWhatIsRefusedOrUndoneTakesNoMemory(t *testing.T) {
	var b Balances
	b.Admit(move("world/x", "a", 10))
	b.Settle()
	for i := range 100 {
		b.Admit(move("a", fmt.Sprint("kept-", i), 1))
		b.Admit(move(fmt.Sprint("empty-", i), "a", 1))
	}
	b.Undo(0)
	if lines := b.Lines("a"); len(b.entries) != 2 || usedSlots(&b.table) != 2 || lines[0].Total != AmountOf(10) {
		t.Errorf("%d places and the lines %v are left", usedSlots(&b.table), b.Lines(""))
	}
}

func TestAnAccountAndItsAssetNeverRunTogether(t *testing.T) {
	var s Sheet
	s.add([]byte("ab"), []byte("c"), AmountOf(1))
	s.add([]byte("a"), []byte("bc"), AmountOf(2))
	if got, want := s.Lines(""), []Line{{"a", "bc", AmountOf(2)}, {"ab", "c", AmountOf(1)}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func usedSlots(t *table) (n int) {
	for _, slot := range t.slots {
		n += int(min(slot, 1))
	}
	return n
}

func TestRemovingTheLastEntriesKeepsTheOthers(t *testing.T) {
	var accounts table
	place := func(i int) int { return accounts.place(fmt.Append(nil, "a", i/2), fmt.Append(nil, i%2)) }
	for i := range 5000 {
		place(i)
	}
	for range 4900 { // back through several growths
		accounts.removeLast()
	}
	for i := range 200 {
		if got := place(i); got != i {
			t.Fatalf("entry %d is found at %d", i, got)
		}
	}
}

package lookup

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestATableHasEveryRowAndFewOthers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, 5, 3000} {
		hashes, entries := make([]uint64, size), make([]Entry, size)
		for row := range hashes {
			hashes[row] = r.Uint64()
			entries[row] = NewEntry(hashes[row], rowMask-row)
		}
		table, found := newTable(entries), 0
		for row, hash := range hashes {
			rows := table.Bucket(hash).AppendRows(nil, hash)
			if found += len(rows); !slices.Contains(rows, rowMask-row) {
				t.Fatalf("of %d rows, %d is missing", size, row)
			}
		}
		if found > size+size/100 {
			t.Errorf("%d lookups gave %d rows", size, found)
		}
	}
}

func TestTheIdlestIndexMakesRoom(t *testing.T) {
	var set Set
	admit := func(name string) { shared.admit(set.Open(0, name), newTable(make([]Entry, 100)), 2*tableSize(100)) }
	admit("a")
	admit("b")
	set.Find(0, "a").Table()
	admit("c")
	for name, want := range map[string]bool{"a": true, "b": false, "c": true} {
		if got := set.Find(0, name).Table() != nil; got != want {
			t.Errorf("%s has an index: %v", name, got)
		}
	}
	for i := range 3 * maxColumns {
		set.Open(0, strconv.Itoa(i))
	}
	if n := len(*set.columns.Load()); n != maxColumns || set.Find(0, "a").Table() == nil {
		t.Errorf("made-up names left %d accounts, or pushed out an index", n)
	}
}

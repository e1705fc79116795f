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
	earn := func(name string) { set.Open(0, name).Spend(1) }
	admit := func(name string) { shared.admit(set.Open(0, name), newTable(make([]Entry, 100)), 2*tableSize(100)) }
	shared.built = nil
	admit("a")
	admit("b")
	earn("c")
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

func TestSearchesOverMoreThanFitsKeepTheirIndexes(t *testing.T) {
	shared.built = nil
	room, builds := 5*tableSize(100), 0
	search := func(blocks []Set) (indexed int) {
		for i := range blocks {
			c := blocks[i].Open(0, "customer")
			if c.Table() != nil {
				indexed++
			} else if c.Spend(1); c.Claim(3, 100) && shared.hasRoom(c, tableSize(100), room) {
				shared.admit(c, newTable(make([]Entry, 100)), room)
				builds++
			}
		}
		return indexed
	}
	// Once the searches move on to another book, so do the indexes.
	for book := range 2 {
		blocks := make([]Set, 8)
		for range 30 {
			search(blocks)
		}
		if indexed := search(blocks); indexed != 5 || builds != 5*(book+1) {
			t.Errorf("book %d has %d indexes after %d builds", book, indexed, builds)
		}
	}
}

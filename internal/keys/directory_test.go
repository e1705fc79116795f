package keys

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestADirectoryNamesEveryOwnerAndFewOthers(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	const each = 2000
	d := NewDirectory(MaxOwners * each)
	var hashes [MaxOwners][]uint64
	for owner := range hashes {
		// One that all share overflows its line, and others lie where slices meet.
		_, edge := d.Bounds(owner % d.Slices())
		hashes[owner] = []uint64{0, math.MaxUint64, edge - 1, edge, edge + 1}
		for range each {
			hashes[owner] = append(hashes[owner], r.Uint64())
		}
	}
	for slice := range d.Slices() {
		d.Begin(slice)
		low, high := d.Bounds(slice)
		for owner := range hashes {
			d.Fill(slice, byte(owner), slices.DeleteFunc(slices.Clone(hashes[owner]), func(hash uint64) bool { return hash < low || hash > high }))
		}
	}
	wrong := 0
	for owner := range hashes {
		for _, hash := range hashes[owner] {
			if found := d.Find(hash); !slices.Contains(slices.Collect(found.All), owner) {
				t.Fatalf("the owner %d of %x is missing", owner, hash)
			}
			found := d.Find(r.Uint64())
			wrong += len(slices.Collect(found.All))
		}
	}
	if wrong > MaxOwners*each/10 || d.Bytes() > 4*MaxOwners*each {
		t.Errorf("%d hashes take %d bytes, and as many others find %d owners", MaxOwners*each, d.Bytes(), wrong)
	}
}

package spare

import (
	"runtime"
	"testing"
)

func TestAValueIsTakenOnceAndNotKeptForEver(t *testing.T) {
	var slot Slot[[]byte]
	kept := new(make([]byte, 1<<20))
	slot.Keep(kept)
	if slot.Take() != kept || *slot.Take() != nil {
		t.Error("the value was not taken exactly once")
	}
	slot.Keep(new(make([]byte, 1<<20)))
	for range 3 {
		runtime.GC()
	}
	if *slot.Take() != nil {
		t.Error("an unused value outlived three collections")
	}
}

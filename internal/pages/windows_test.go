package pages

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/must"
)

func TestWindowsGiveWhatAMappingWould(t *testing.T) {
	const limit = 3 * windowSize
	random := rand.NewChaCha8([32]byte{})
	for _, size := range []int{0, 1, pageSize, windowSize, 10*windowSize + 5} {
		content, windows, choose := make([]byte, size), NewWindows(limit), rand.New(random)
		must.Get(random.Read(content))
		sealed := Seal(slices.Clone(content), 7)
		file := must.Get(windows.Open("file", bytes.NewReader(sealed), len(sealed)))
		first := file.Bytes(0, min(size, 100))
		for range 500 {
			offset := choose.IntN(size + 1)
			n := choose.IntN(size-offset+1) >> choose.IntN(16)
			if got := file.Bytes(offset, n); !bytes.Equal(got, content[offset:offset+n]) || cap(got) < n+Slack || windows.held > limit {
				t.Fatalf("%d bytes at %d of %d are wrong, or %d bytes are held", n, offset, size, windows.held)
			}
		}
		if !bytes.Equal(first, content[:len(first)]) {
			t.Error("a slice did not outlive its window")
		}
		if err := Guard(func() { file.Bytes(size, 1) }); !errors.Is(err, api.ErrDamaged) {
			t.Errorf("a read past the end gives %v", err)
		}
	}
}

func TestWindowsAreChecked(t *testing.T) {
	sealed := Seal(make([]byte, 3*windowSize), 7)
	sealed[windowSize+pageSize]++
	file := must.Get(NewWindows(1<<20).Open("file", bytes.NewReader(sealed), len(sealed)))
	must.Pass(t, Guard(func() { file.Bytes(0, windowSize) }))
	if err := Guard(func() { file.Bytes(windowSize+pageSize, 1) }); !errors.Is(err, api.ErrDamaged) {
		t.Errorf("a changed byte gives %v", err)
	}
}

package column_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/daybook/daybook/internal/column"
)

// nearlyAlike returns a maker of strings that share a form, or just fail to.
func nearlyAlike(r *rand.Rand) func() string {
	constants := []string{"", "-", "/", "e", "node", "F", "g0", "0", "é", "\x00", strings.Repeat("x", 120)}
	var pieces []func() string
	for range r.IntN(7) {
		text, format := constants[r.IntN(len(constants))], []string{"%0*d", "%0*x", "%0*X"}[r.IntN(5)/2]
		digits, shift, base := r.IntN(2)*r.IntN(19), r.IntN(2)*r.IntN(66), r.Uint64()>>r.IntN(128)
		pieces = append(pieces, func() string { return text + fmt.Sprintf(format, digits, base+r.Uint64()>>shift>>r.IntN(3)) })
	}
	last, oddOneIn := constants[r.IntN(len(constants))], []int{3, 50, 1 << 30, 1 << 30}[r.IntN(4)]
	return func() string {
		var text string
		for _, piece := range pieces {
			text += piece()
		}
		if r.IntN(oddOneIn) == 0 {
			return altered(r, text+last)
		}
		return text + last
	}
}

func altered(r *rand.Rand, text string) string {
	at := r.IntN(len(text) + 1)
	return text[:at] + []string{"", "0", "f", "A", "g", "\xb0"}[r.IntN(6)] + text[min(at+r.IntN(2), len(text)):]
}

func TestNearlyAlikeStringsReadBackAndAreFound(t *testing.T) {
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 3))
		want := make([]string, 1+r.IntN(40))
		if seed%100 == 0 {
			want = make([]string, column.GroupSize+len(want))
		}
		w, next := column.TextWriter{Sharing: column.Never}, nearlyAlike(r)
		for row := range want {
			want[row] = next()
			w.Add(row, []byte(want[row]))
		}
		f, offsets := lay(t, w.Finish(len(want)))
		c := column.OpenText(f, [4]int(offsets), len(want), w.Layout())
		var cursor column.Cursor
		for row := range want {
			if got := string(cursor.Append(nil, &c, row)); got != want[row] {
				t.Fatalf("seed %d: row %d is %q, want %q", seed, row, got, want[row])
			}
		}
		for range 6 {
			from := r.IntN(len(want))
			to := from + 1 + r.IntN(len(want)-from)
			if text, ends := c.Strings.AppendAll(nil, nil, from, to); string(text) != strings.Join(want[from:to], "") || len(ends) != to-from {
				t.Fatalf("seed %d: the strings from %d to %d differ when read together", seed, from, to)
			}
			hit := want[r.IntN(len(want))]
			for _, probe := range []string{hit, want[from], altered(r, hit), next()} {
				var places []int
				for i := from; i < to; i++ {
					if want[i] == probe {
						places = append(places, i)
					}
				}
				if got := c.Strings.Find(nil, []byte(probe), from, to); !slices.Equal(got, places) {
					t.Fatalf("seed %d: %q is found at %v, want %v", seed, probe, got, places)
				}
			}
		}
	}
}

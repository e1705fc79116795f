package column

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/daybook/daybook/internal/pages"
)

func TestKernelsAtEveryWidth(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for trial := range 65 * 4 {
		rows, density := 1+r.IntN(RunRows), []int{1, 1, 3, 40}[trial%4]
		var w IntsWriter
		var at []int
		var values []int64
		for row := range rows {
			if row == 0 || r.IntN(density) == 0 {
				at, values = append(at, row), append(values, int64(r.Uint64()&lowBits(uint(trial/4)))-1000)
				w.AddInt(row, values[len(values)-1])
			}
		}
		pieces := w.Finish(rows)
		file, err := pages.Open("column", pages.Seal(slices.Concat(pieces...), 0))
		if err != nil {
			t.Fatal(err)
		}
		var run Run
		ints := OpenInts(file, [2]int{0, len(pieces[0])}, rows)
		ints.Load(0, &run)

		low, high := values[r.IntN(len(values))], values[r.IntN(len(values))]
		low, high = min(low, high), max(low, high)
		var wantRows, places, present Bitmap
		var want []int64
		for i, v := range values {
			if low <= v && v <= high {
				wantRows.Set(at[i])
				want = append(want, v)
			}
		}
		run.Between(&places, low, high)
		if got := run.Values.Gather(new([RunRows]int64), &places, places.Count(), run.Count); !slices.Equal(got, want) {
			t.Fatalf("width %d: gathered %d values, want %d", trial/4, len(got), len(want))
		}
		gotRows := places
		run.ToRows(&gotRows)
		run.Present(&present)
		var squeezed Bitmap
		if squeezed.Squeeze(&wantRows, &present); gotRows != wantRows || squeezed != places {
			t.Fatalf("width %d: the rows in [%d, %d] are wrong", trial/4, low, high)
		}
		if word, mask := r.Uint64(), r.Uint64(); extract(word, mask) != extractPlain(word, mask) || deposit(word, mask) != depositPlain(word, mask) {
			t.Fatalf("the two ways to move the bits %x under %x differ", word, mask)
		}
	}
}

func TestASurveyClassifiesEveryByte(t *testing.T) {
	for c := range 256 {
		for _, length := range []int{1, 9, 32, 45} {
			var group texts
			text := slices.Repeat([]byte("7"), length)
			group.add(text)
			place := c % length
			text[place] = byte(c)
			group.add(text)
			group.bytes = slices.Grow(group.bytes, surveyed)
			for _, take := range []func(*survey, *texts, int){(*survey).take, (*survey).takePlain} {
				var s survey
				take(&s, &group, place/surveyed*surveyed)
				i := place % surveyed
				got := [...]bool{s.varies[i] == 0, s.notLower[i] == 0, s.notUpper[i] == 0}
				if want := [...]bool{c == '7', slices.Contains([]byte("0123456789abcdef"), byte(c)), slices.Contains([]byte("0123456789ABCDEF"), byte(c))}; got != want {
					t.Fatalf("%q at %d of %d: constant, lower and upper are %v", byte(c), place, length, got)
				}
			}
		}
	}
}

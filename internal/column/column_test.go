package column_test

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/value"
)

func file(t *testing.T, content []byte) *pages.File {
	t.Helper()
	f, err := pages.Open("test", pages.Seal(content, 1))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// lay puts a column's pieces in a file, apart and in reverse order.
func lay(t *testing.T, pieces [][]byte) (*pages.File, []int) {
	t.Helper()
	var content []byte
	offsets := make([]int, len(pieces))
	for i, piece := range slices.Backward(pieces) {
		offsets[i] = len(content)
		content = append(append(content, piece...), 0xff)
	}
	return file(t, content), offsets
}

type decimal struct {
	mant int64
	exp  int
}

var decimals = map[string]func(r *rand.Rand, row int) decimal{
	"constant":   func(*rand.Rand, int) decimal { return decimal{7, 0} },
	"counting":   func(_ *rand.Rand, row int) decimal { return decimal{int64(row) - 100, 0} },
	"wrapping":   func(_ *rand.Rand, row int) decimal { return decimal{math.MaxInt64 - 2 + int64(row), 0} },
	"any width":  func(r *rand.Rand, row int) decimal { return decimal{int64(r.Uint64()) >> (row / 4096 * 3), 0} },
	"cents":      func(r *rand.Rand, _ int) decimal { return decimal{r.Int64N(1e6) - 1e3, -r.IntN(3)} },
	"full float": func(r *rand.Rand, _ int) decimal { return decimal{r.Int64N(1e17), 20 - r.IntN(340)} },
}

func TestIntsReadBack(t *testing.T) {
	for name, next := range decimals {
		for _, density := range []float64{0, 0.01, 0.0625, 0.5, 1} {
			r := rand.New(rand.NewPCG(1, uint64(density*1000)))
			rows := 1 + r.IntN(5*column.RunRows)
			want := map[int]decimal{}
			var w column.IntsWriter
			for row := range rows {
				if r.Float64() < density {
					want[row] = next(r, row)
					w.AddDecimal(row, want[row].mant, want[row].exp)
				}
			}
			f, offsets := lay(t, w.Finish(rows))
			c := column.OpenInts(f, [2]int(offsets), rows)
			var run column.Run
			var present column.Bitmap
			unpacked := make([]int64, column.RunRows)
			for row := range rows {
				in := row % column.RunRows
				if in == 0 {
					c.Load(row/column.RunRows, &run)
					run.Present(&present)
					run.Values.Unpack(unpacked[:run.Count])
				}
				d, has := want[row]
				mant, exp, ok := c.Decimal(row)
				i, inRun := run.Index(in)
				if ok != has || inRun != has || (present[in/64]>>(in%64)&1 == 1) != has {
					t.Fatalf("%s at %v: row %d has a value: %v, want %v", name, density, row, ok, has)
				}
				if has && (value.Decimal(mant, exp) != value.Decimal(d.mant, d.exp) || unpacked[i] != mant ||
					run.Values.At(i) != mant || int(run.Exps.At(i)) != exp || mant < run.Min || mant > run.Max) {
					t.Fatalf("%s at %v: row %d is %de%d, want %v", name, density, row, mant, exp, d)
				}
			}
		}
	}
}

// The sizes are the most bytes a string that each kind may take.
var texts = map[string]struct {
	size float64
	next func(r *rand.Rand) string
}{
	"uuid": {15.6, func(r *rand.Rand) string {
		return fmt.Sprintf("%08x-%04x-4%03x-%x%03x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), 8+r.IntN(4), r.IntN(1<<12), r.Uint64()>>16)
	}},
	"upper hex":  {8.1, func(r *rand.Rand) string { return fmt.Sprintf("1Z%016X", r.Uint64()) }},
	"numbered":   {5.1, func(r *rand.Rand) string { return fmt.Sprint("cus-", r.Int64N(1e12)>>r.IntN(8)) }},
	"padded":     {4.1, func(r *rand.Rand) string { return fmt.Sprintf("SKU-%07d", r.IntN(1e7)) }},
	"two counts": {4.3, func(r *rand.Rand) string { return fmt.Sprintf("node%d/receipt-%d", r.IntN(20), r.IntN(1e4)) }},
	"hashes": {18.6, func(r *rand.Rand) string {
		return fmt.Sprintf("%d.%03d/%x/%016x!", r.IntN(2), r.IntN(2000), r.Uint64()>>r.IntN(64)|1<<r.IntN(2)<<4, r.Uint64())
	}},
	"uneven zeros": {7, func(r *rand.Rand) string { return fmt.Sprintf("%0*d-1", r.IntN(4), r.IntN(200)) }},
	"few":          {0.4, func(r *rand.Rand) string { return []string{"", "a", "007", "Zürich", "7"}[r.IntN(5)] }},
	"any bytes": {11.1, func(r *rand.Rand) string {
		b := make([]byte, 11)
		for i := range b {
			b[i] = "/09:@AFG`afg\x00\xb0\xe1"[r.IntN(15)]
		}
		return string(b)
	}},
	"prefixed": {30, func(r *rand.Rand) string {
		return "https://example.com/" + strings.Repeat("x", r.IntN(20)) + fmt.Sprint(r.Uint32())
	}},
}

func TestTextReadsBackAndIsFound(t *testing.T) {
	const rows = 3*column.GroupSize + 17
	for name, kind := range texts {
		r := rand.New(rand.NewPCG(2, 0))
		want := make([]string, rows)
		var w column.TextWriter
		for row := range want {
			want[row] = kind.next(r)
			w.Add(row, []byte(want[row]))
		}
		f, offsets := lay(t, w.Finish(rows))
		if size := float64(f.Size()) / rows; size > kind.size {
			t.Errorf("%s takes %.2f bytes a string, want at most %v", name, size, kind.size)
		}
		c := column.OpenText(f, [4]int(offsets), rows, w.Layout())
		var list []string
		c.Strings.Each(0, c.Strings.Len(), func(_ int, text []byte) bool {
			list = append(list, string(text))
			return true
		})
		from := len(list) / 3
		if text, ends := c.Strings.AppendAll([]byte("x"), nil, from, len(list)); string(text) != "x"+strings.Join(list[from:], "") ||
			len(ends) != len(list)-from || int(ends[0]) != 1+len(list[from]) || int(ends[len(ends)-1]) != len(text) {
			t.Fatalf("%s: the strings differ when read together", name)
		}
		for row := range want {
			if got := string(c.Append([]byte("x"), row)); got != "x"+want[row] {
				t.Fatalf("%s: row %d is %q, want %q", name, row, got[1:], want[row])
			}
		}
		for range 20 {
			hit := want[r.IntN(rows)]
			for _, probe := range []string{hit, hit + "0", strings.ToUpper(hit), kind.next(r)} {
				var places []int
				for i, text := range list {
					if text == probe {
						places = append(places, i)
					}
				}
				if got := c.Strings.Find(nil, []byte(probe), 0, len(list)); !slices.Equal(got, places) {
					t.Fatalf("%s: %q is found at %v, want %v", name, probe, got, places)
				}
			}
		}
	}
}

// randomForm returns a source of strings that share their constants, and differ in runs of digits of any length.
func randomForm(r *rand.Rand) func() string {
	type piece struct {
		text, digits  string
		fewest, extra int
	}
	pieces := make([]piece, 1+r.IntN(4))
	for i := range pieces {
		pieces[i] = piece{
			text:   []string{"", "-", "k", "node", "a", "0", "/é", strings.Repeat("x", 130)}[r.IntN(8)],
			digits: []string{"0123456789", "123456789", "0123456789abcdef", "0123456789ABCDEF", "0f", "7", "az09"}[r.IntN(7)],
			fewest: []int{0, 1, 1, 4, 14, 16, 18}[r.IntN(7)], extra: []int{0, 0, 2, 15}[r.IntN(4)],
		}
	}
	return func() string {
		var text []byte
		for _, p := range pieces {
			text = append(text, p.text...)
			for range p.fewest + r.IntN(p.extra+1) {
				text = append(text, p.digits[r.IntN(len(p.digits))])
			}
		}
		return string(text)
	}
}

// A key is looked for in a stretch of strings, and one that was missed would let a retry apply twice.
func TestAStringOfAnyFormIsFoundInItsStretch(t *testing.T) {
	const stretch = 64
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 7))
		next, list := randomForm(r), make([]string, []int{1, 2, 9, 70, 600}[r.IntN(5)])
		w := column.TextWriter{Sharing: column.Never}
		for i := range list {
			list[i] = next()
			w.Add(i, []byte(list[i]))
		}
		f, offsets := lay(t, w.Finish(len(list)))
		c := column.OpenText(f, [4]int(offsets), len(list), w.Layout())
		for range 20 {
			i := r.IntN(len(list))
			from, to := i/stretch*stretch, min((i/stretch+1)*stretch, len(list))
			for _, probe := range []string{list[i], next()} {
				var want []int
				for at := from; at < to; at++ {
					if list[at] == probe {
						want = append(want, at)
					}
				}
				if got := c.Strings.Find(nil, []byte(probe), from, to); !slices.Equal(got, want) || string(c.Append(nil, i)) != list[i] {
					t.Fatalf("seed %d: %q is found at %v, want %v; %q came back as %q", seed, probe, got, want, list[i], c.Append(nil, i))
				}
			}
		}
	}
}

// The bytes are those that docs/format/block.md explains.
func TestEncodings(t *testing.T) {
	var ints column.IntsWriter
	ints.AddDecimal(0, 15, -1)
	ints.AddDecimal(2, 2, 0)
	list := func(texts ...string) []byte {
		var w column.StringsWriter
		for _, text := range texts {
			w.Add([]byte(text))
		}
		return slices.Concat(w.Finish()...)
	}
	for _, c := range []struct {
		got  []byte
		want string
	}{
		{column.AppendArray(nil, []int64{10, 13, 11}), "03000000 02 0a00000000000000 1c"},
		{slices.Concat(ints.Finish(3)...), "0f00000000000000 1400000000000000 00000000 0200 ffff 03 00 00 0000000000 00000200 28"},
		{list("ab", "acd"), "00000000 00000000 0100 00 00 02000000 0000000000000000 61 34 626364"},
		{list("n9", "n12"), "00000000 00000000 0100 01 00 02000000 0900000000000000 6e 0c"},
		{list("x0f", "xa1"), "00000000 00000000 0700 02 00 08000000 0000000000000000 03783066010201 f01a"},
		{list(slices.Repeat([]string{"till9/1", "till10/2"}, 4)...), "00000000 00000000 1c00 03 00 04000000 0000000000000000" +
			"0474696c6c 01 03 0900000000000000 012f 01 01 0100000000000000 00 f0f0f0f0"},
	} {
		if got := hex.EncodeToString(c.got); got != strings.ReplaceAll(c.want, " ", "") {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

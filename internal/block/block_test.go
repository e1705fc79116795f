package block_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/row"
)

// rows gives each event a position that differs from its row.
type rows struct{ row.Batch }

func (r *rows) Len() int { return len(r.Items) }

func (r *rows) At(i int) (row.Row, uint64) { return r.Row(i), uint64(100 + i ^ 5) }

func parse(t testing.TB, lines []byte) *rows {
	t.Helper()
	var r rows
	if err := r.AddCall(lines); err != nil {
		t.Fatal(err)
	}
	for i := range r.Items {
		if problem := r.Items[i].Malformed(); problem != "" {
			t.Fatal(problem)
		}
		r.Row(i).SetID(int64(i/7)<<22 + int64(i%7))
	}
	return &r
}

func open(data []byte) (*block.Block, error) {
	file, err := pages.Open("test", data)
	if err != nil {
		return nil, err
	}
	return block.Open(file)
}

func generated(t testing.TB, seed uint64, n int) *rows {
	return parse(t, reference.JSONLines(reference.NewGen(seed).Events(n)))
}

// listedData returns a row's data as a list spells it, or {} if it has none.
func listedData(reader *block.Reader, b *block.Block, i int) []byte {
	entries := []block.Entry{{Block: b, Row: i}}
	reader.Prepare(entries, false)
	var listing block.Listing
	if data := reader.Read(nil, &entries[0], false, &listing)[listing.Ends[3]:]; len(data) > 0 {
		return data
	}
	return []byte("{}")
}

func checkWhole(t *testing.T, source *rows) *block.Block {
	t.Helper()
	data := block.Build(source)
	if !bytes.Equal(data, block.Build(source)) {
		t.Fatal("two builds differ")
	}
	b, err := open(data)
	if err != nil {
		t.Fatal(err)
	}
	var reader block.Reader
	var got, want row.Fields
	for i := range source.Len() {
		r, position := source.At(i)
		r.Split(&want)
		reader.Fields(b, i, &got)
		if d := row.Difference(&want, &got); d != "" || got.ID != want.ID || got.At != want.At || got.Flags != want.Flags || !bytes.Equal(got.Key, want.Key) {
			t.Fatalf("row %d differs: %s", i, d)
		}
		if text := listedData(&reader, b, i); !reference.SameJSON(text, want.Data.AppendJSON(nil)) {
			t.Fatalf("row %d has the data %s, want %s", i, text, want.Data.AppendJSON(nil))
		}
		if at, ok := b.RowAt(position); !ok || at != i || b.Search(want.ID) != i {
			t.Fatalf("row %d is not found by its position and id", i)
		}
	}
	return b
}

func TestEventsComeBackWhole(t *testing.T) {
	for seed := range uint64(60) {
		checkWhole(t, generated(t, seed, 1+int(seed)*3))
	}
	checkWhole(t, generated(t, 99, 9000))
}

func TestRarePathsShareAColumn(t *testing.T) {
	var lines []byte
	for i := range 20000 {
		late := ""
		if i > 10000 {
			late = `,"late":1`
		}
		lines = fmt.Appendf(lines, `{"type":"t","data":{"k%d":1,"in":{"k%d":{"x":[2]},"n":3},%q:4%s}}`+"\n", i, i, strings.Repeat("long", 80), late)
	}
	b := checkWhole(t, parse(t, lines))
	var paths []string
	for i := range b.Columns {
		paths = append(paths, b.Columns[i].Path)
	}
	if len(paths) > 10 || !slices.Contains(paths, "late") {
		t.Errorf("there are %d columns; want few, with one for the common path that comes late", len(b.Columns))
	}
}

// Sparse rows are listed from their echoes, and read from their columns.
func TestSparseRowsComeBackWhole(t *testing.T) {
	values := []string{`1`, `-2.50`, `1e400`, `"a\"b"`, `null`, `true`, `[1,{"a":null}]`, `{}`, `{"in":7}`, `"` + strings.Repeat("long", 9) + `"`}
	r := rand.New(rand.NewPCG(3, 3))
	var lines []byte
	for i := range 3000 {
		members := []string{fmt.Sprintf(`"own%d":{"x":%d}`, i, i), `"common":1`}[:r.IntN(3)]
		for _, path := range r.Perm(200)[:r.IntN(16)] {
			members = append(members, fmt.Sprintf(`"p%d":%s`, path, values[r.IntN(len(values))]))
		}
		lines = fmt.Appendf(lines, `{"type":"t","data":{%s}}`+"\n", strings.Join(members, ","))
	}
	if !checkWhole(t, parse(t, lines)).HasEchoes() {
		t.Error("the block has no echoes")
	}
	if checkWhole(t, parse(t, []byte(`{"type":"t","data":{"a":1,"b":2,"c":3,"d":4,"e":5}}`))).HasEchoes() {
		t.Error("a dense block has echoes")
	}
}

func TestABlockIsPlannedAgainIfItsFirstEventsMislead(t *testing.T) {
	var sparse, dense []byte
	for i := range 10000 {
		sparse = append(sparse, `{"type":"t","data":{"n":0`...)
		for j := range 12 {
			sparse = fmt.Appendf(sparse, `,"k%d":1`, (i+j)%400)
		}
		sparse = append(sparse, "}}\n"...)
		dense = fmt.Appendf(dense, `{"type":"t","data":{"text":"%x"}}`+"\n", strings.Repeat(fmt.Sprint(i), 20))
	}
	first, last := len(block.Build(parse(t, slices.Concat(sparse, dense)))), len(block.Build(parse(t, slices.Concat(dense, sparse))))
	if max(first, last) > min(first, last)*21/20 {
		t.Errorf("the block takes %d bytes with its sparse events first, and %d with them last", first, last)
	}
}

func TestProjectionKeepsWhatAPathReaches(t *testing.T) {
	for seed := range uint64(40) {
		source := generated(t, seed, 60)
		b := checkWhole(t, source)
		for i := range b.Columns {
			c := &b.Columns[i]
			for _, path := range []string{c.Path, c.Path + ".n", strings.Split(c.Path, ".")[0]} {
				p := b.Project([]string{path})
				var f row.Fields
				for i := range b.Rows {
					source.Row(i).Split(&f)
					if got, want := doc.Object(p.Append(nil, i)).Reach(path, nil), f.Data.Reach(path, nil); !slices.Equal(got, want) {
						t.Fatalf("seed %d: %q in %s is %v, want %v", seed, path, f.Data.AppendJSON(nil), got, want)
					}
				}
			}
		}
	}
}

func readAll(data []byte) (all []byte, err error) {
	b, err := open(data)
	if err != nil {
		return nil, err
	}
	err = pages.Guard(func() {
		var reader block.Reader
		for i := range min(b.Rows, 1000) {
			if from, to := b.Moves.Of(i); to-from < 1000 {
				all = append(reader.AppendRow(all, b, i), listedData(&reader, b, i)...)
			}
		}
	})
	return all, err
}

func TestAFlippedBitIsAnError(t *testing.T) {
	data := block.Build(generated(t, 1, 300))
	want, _ := readAll(data)
	r := rand.New(rand.NewPCG(1, 1))
	for i := range 500 {
		bad := slices.Clone(data)
		bad[[]int{r.IntN(len(bad)), len(bad) - 1 - i%64}[i%2]] ^= 1 << r.IntN(8)
		if got, err := readAll(bad); !errors.Is(err, api.ErrDamaged) && !bytes.Equal(got, want) {
			t.Fatalf("other rows came back, with the error %v", err)
		}
	}
}

// FuzzBlock gives any content good checksums: reading it must end, in rows or an error.
func FuzzBlock(f *testing.F) {
	for seed := range uint64(4) {
		file, _ := pages.Open("seed", block.Build(generated(f, seed, 1+2*int(seed))))
		f.Add(file.Bytes(0, file.Size()))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if _, err := readAll(pages.Seal(slices.Clone(content), 1)); err != nil && !errors.Is(err, api.ErrDamaged) {
			t.Fatal(err)
		}
	})
}

// FuzzData checks that whatever data is accepted comes back whole from a block.
func FuzzData(f *testing.F) {
	f.Add(`{"a":{"b":1.50,"c":{}},"a.b":[null]}`, `{"a":"x","":{"":1e400}}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		var r rows
		for i, data := range []string{first, second, first} {
			if r.AddEvent(&api.Event{Type: "t", Data: []byte(data)}); r.Items[i].Malformed() != "" {
				return
			}
			r.Row(i).SetID(int64(i))
		}
		b, err := open(block.Build(&r))
		if err != nil {
			t.Fatal(err)
		}
		var want row.Fields
		for i := range r.Len() {
			r.Row(i).Split(&want)
			got, err := doc.ParseObject(nil, listedData(new(block.Reader), b, i))
			if err != nil || !doc.Equal(got, want.Data) {
				t.Fatalf("%s came back as %s: %v", want.Data.AppendJSON(nil), got.AppendJSON(nil), err)
			}
		}
	})
}

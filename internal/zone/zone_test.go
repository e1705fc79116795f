package zone_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/bloom"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/value"
	"github.com/daybook/daybook/internal/zone"
)

type rows []row.Row

func (r rows) Len() int                   { return len(r) }
func (r rows) At(i int) (row.Row, uint64) { return r[i], uint64(i) }

// sidecars are both sidecars of a block, which are built by one walk and so are tested together.
type sidecars struct {
	data  []doc.Object
	sum   uint64
	bytes []byte
	zone  *zone.Map
	bloom *pages.File
}

func build(t testing.TB, data ...string) (s sidecars) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var source rows
	for i, text := range data {
		object, err := doc.ParseObject(nil, []byte(text))
		check(err)
		f := row.Fields{ID: int64(i), Subject: []byte("s"), Type: []byte("t"), Flags: row.HasData, Data: object}
		source, s.data = append(source, f.Append(nil)), append(s.data, object)
	}
	file, err := pages.Open("block", block.Build(source))
	check(err)
	b, err := block.Open(file)
	check(err)
	if s.sum, s.bytes = file.Sum(), zone.Build(b); s.bytes != nil {
		s.zone, err = zone.Open(s.bytes, s.sum)
		check(err)
	}
	s.bloom, err = pages.Open("bloom", pages.Seal(bloom.Build(b), 0))
	check(err)
	return s
}

func (s sidecars) mayEqual(path string, v value.Value) bool {
	return slices.ContainsFunc(bloom.Hashes(zone.PathKey(path), v), func(h uint64) bool { return bloom.MayHold(s.bloom, h) })
}

func number(text string) value.Value {
	v, _ := value.ParseNumber([]byte(text))
	return v
}

func TestRules(t *testing.T) {
	s := build(t, `{"code":"503","big":9007199254740993,"f":0.1,"mixed":1,"deep":[{"x":[7]}],"type":1,"huge":1e400,"b":true}`,
		`{"code":200,"f":2,"mixed":"abc"}`)
	for _, c := range []struct {
		path  string
		op    value.Op
		probe value.Value
		want  bool
	}{
		{"code", value.Ge, value.Int(500), true},
		{"code", value.Gt, value.Int(503), false},
		{"code", value.Lt, value.String("200"), false},
		{"code", value.Lt, value.String("abc"), true},
		{"code", value.Ne, value.Int(900), true},
		{"big", value.Gt, number("9007199254740992"), true},
		{"big", value.Gt, number("9007199254740993"), false},
		{"f", value.Le, number("0.1"), true},
		{"f", value.Eq, number("1.5"), true},
		{"f", value.Lt, number("0.09"), false},
		{"mixed", value.Gt, value.Int(1e9), true},
		{"deep.x", value.Eq, value.Int(7), true},
		{"deep.x", value.Eq, value.Int(8), false},
		{"type", value.Gt, value.Int(1), false},
		{"huge", value.Gt, number("1e399"), true},
		{"b", value.Eq, value.Boolean(true), true},
		{"absent", value.Lt, value.String("abc"), false},
	} {
		if got := s.zone.MayHold(zone.PathKey(c.path), c.op, c.probe); got != c.want {
			t.Errorf("%s %s %s: got %v", c.path, c.op, c.probe.Text(), got)
		}
	}
}

// paths lists every dotted path in a JSON value.
func paths(dst []string, prefix string, v any) []string {
	switch v := v.(type) {
	case map[string]any:
		for key, member := range v {
			dst = paths(append(dst, prefix+key), prefix+key+".", member)
		}
	case []any:
		for _, item := range v {
			dst = paths(dst, prefix, item)
		}
	}
	return dst
}

func TestNoFalseNo(t *testing.T) {
	for seed := range uint64(150) {
		g := reference.NewGen(seed)
		var data, names []string
		for range 1 + g.IntN(6) {
			object := g.Data()
			data, names = append(data, string(reference.JSON(object))), paths(names, "", map[string]any(object))
		}
		s := build(t, data...)
		var probes []value.Value
		for _, path := range names {
			probes = s.data[g.IntN(len(data))].Reach(path, probes)
		}
		for _, path := range names {
			var values []value.Value
			for _, object := range s.data {
				values = object.Reach(path, values)
			}
			if !s.zone.MayHave(zone.PathKey(path)) {
				t.Fatalf("seed %d: %q is missing", seed, path)
			}
			for _, probe := range slices.Concat(values, probes[:min(30, len(probes))]) {
				for op := range value.StartsWith + 1 {
					if slices.ContainsFunc(values, func(v value.Value) bool { return value.Holds(op, v, probe) }) &&
						(!s.zone.MayHold(zone.PathKey(path), op, probe) || op == value.Eq && !s.mayEqual(path, probe)) {
						t.Fatalf("seed %d: %q %s %s is ruled out", seed, path, op, probe.Text())
					}
				}
			}
		}
	}
}

func TestManyKeys(t *testing.T) {
	var members []string
	for i := range 5000 {
		members = append(members, fmt.Sprintf(`"k%d":%d`, i, i))
	}
	s := build(t, "{"+strings.Join(members, ",")+"}")
	if s.bytes != nil || !s.zone.MayHave(zone.PathKey("anything")) {
		t.Error("a block with too many keys must have no zone map, and be scanned")
	}
	wrong := 0
	for i := range members {
		if !s.mayEqual(fmt.Sprint("k", i), value.String(fmt.Sprint(i, ".0"))) {
			t.Fatalf("k%d is ruled out", i)
		}
		if s.mayEqual(fmt.Sprint("k", i), value.String("other")) {
			wrong++
		}
	}
	if wrong > len(members)/50 {
		t.Errorf("%d of %d absent values pass the Bloom filter", wrong, len(members))
	}
}

func TestOpenRefuses(t *testing.T) {
	s := build(t, `{"a":1}`)
	if _, err := zone.Open(s.bytes, s.sum+1); err == nil {
		t.Error("another block's file opened")
	}
	for i := range s.bytes {
		damaged := bytes.Clone(s.bytes)
		damaged[i] ^= 1
		for _, data := range [][]byte{damaged, s.bytes[:i]} {
			if _, err := zone.Open(data, s.sum); err == nil {
				t.Fatalf("a file that is changed or cut at byte %d opened", i)
			}
		}
	}
}

// FuzzReaders mends the checksums, so that the readers meet the nonsense under them.
func FuzzReaders(f *testing.F) {
	s := build(f, `{"a":1,"b":"x","c":0.5}`)
	f.Add(s.bytes, "a", "1")
	f.Add(s.bloom.Bytes(0, s.bloom.Size()), "b", "x")
	f.Fuzz(func(t *testing.T, data []byte, path, text string) {
		data = bytes.Clone(data)
		if table := crc32.MakeTable(crc32.Castagnoli); len(data) >= 16 {
			binary.LittleEndian.PutUint32(data[12:], crc32.Update(crc32.Checksum(data[:12], table), table, data[16:]))
		}
		key, probe := zone.PathKey(path), value.String(text)
		if m, err := zone.Open(data, 0); err == nil && m.MayHold(key, value.Ge, probe) && !m.MayHave(key) {
			t.Error("an absent key may hold a value")
		}
		file, err := pages.Open("bloom", pages.Seal(data, 0))
		if err != nil {
			t.Fatal(err)
		}
		err = pages.Guard(func() { bloom.MayHold(file, bloom.Hashes(key, probe)[0]) })
		if (err != nil) != (len(data) < 64) {
			t.Errorf("a filter of %d bytes gave %v", len(data), err)
		}
	})
}

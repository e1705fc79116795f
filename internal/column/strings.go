package column

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/daybook/daybook/internal/pages"
)

// GroupSize is how many strings share one encoding, so that an odd one costs only its neighbours.
const GroupSize = 4096

// A group's entry: data offset (4), form offset (4), form length (2), kind (1),
// unused (1), bits per string (4), base (8). The form is what its strings share.
const groupSize = 24

// The kinds of group.
const (
	plain     = iota // the form is a prefix; the data is packed offsets, then the remainders
	numbered         // the form is a prefix; the data is the packed numbers that follow it
	templated        // the form is a template; the data is the bits that vary
	patterned        // the form is a pattern; the data is the bits of its numbers
)

// Strings is a list of byte strings. One piece has an entry for each group and then
// the groups' forms, and the other has their data.
type Strings struct {
	file             *pages.File
	dir, forms, data int
	n                int
}

func openStrings(file *pages.File, pieces [2]int, n int) Strings {
	forms := pieces[0] + (n+GroupSize-1)/GroupSize*groupSize
	if forms > file.Size() {
		file.Fail("a list is longer than the file")
	}
	return Strings{file: file, dir: pieces[0], forms: forms, data: pieces[1], n: n}
}

// Len is the number of strings.
func (s *Strings) Len() int { return s.n }

type group struct {
	form  []byte
	data  int // an offset in the file
	n     int
	width uint
	base  int64
	kind  byte
}

type groupEntry [groupSize]byte

func (e *groupEntry) dataOffset() int { return int(binary.LittleEndian.Uint32(e[:])) }
func (e *groupEntry) formOffset() int { return int(binary.LittleEndian.Uint32(e[4:])) }
func (e *groupEntry) formSize() int   { return int(binary.LittleEndian.Uint16(e[8:])) }
func (e *groupEntry) kind() byte      { return e[10] }
func (e *groupEntry) width() uint     { return uint(binary.LittleEndian.Uint32(e[12:])) }
func (e *groupEntry) base() int64     { return int64(binary.LittleEndian.Uint64(e[16:])) }

func (s *Strings) entry(index int) *groupEntry {
	return (*groupEntry)(s.file.Bytes(s.dir+index*groupSize, groupSize))
}

func (s *Strings) load(index int, g *group) {
	e := s.entry(index)
	g.data, g.form = s.data+e.dataOffset(), s.file.Bytes(s.forms+e.formOffset(), e.formSize())
	g.kind, g.width, g.base = e.kind(), e.width(), e.base()
	g.n = min(GroupSize, s.n-index*GroupSize)
}

// Append appends the i-th string.
func (s *Strings) Append(dst []byte, i int) []byte {
	var g group
	s.load(i/GroupSize, &g)
	return s.appendFrom(dst, &g, i%GroupSize)
}

func (s *Strings) appendFrom(dst []byte, g *group, i int) []byte {
	bit := uint(i) * g.width
	switch g.kind {
	case numbered:
		return strconv.AppendInt(append(dst, g.form...), g.base+int64(readBits(s.file, g.data, bit, g.width)), 10)
	case templated:
		return template(g.form).expand(dst, s.record(g, bit), bit%8)
	case patterned:
		return pattern(g.form).expand(dst, s.record(g, bit), bit%8)
	default:
		return append(append(dst, g.form...), s.file.Bytes(s.remainderAt(g, i))...)
	}
}

// record returns the bytes that hold the string whose bits start at a bit, and pages.Slack.
func (s *Strings) record(g *group, bit uint) []byte {
	record := s.file.Bytes(g.data+int(bit/8), int(bit%8+g.width+7)/8)
	return record[:len(record)+pages.Slack]
}

func (s *Strings) remainderAt(g *group, i int) (offset, size int) {
	var start, end int
	if bit := uint(i) * g.width; 2*g.width <= loadBits {
		both := readBits(s.file, g.data, bit, 2*g.width)
		start, end = int(both&lowBits(g.width)), int(both>>g.width)
	} else {
		start, end = int(readBits(s.file, g.data, bit, g.width)), int(readBits(s.file, g.data, bit+g.width, g.width))
	}
	return g.data + packedSize(g.n+1, g.width) + start, end - start
}

// Each calls visit for the strings in [from, to), until it returns false. The
// text is valid only during the call.
func (s *Strings) Each(from, to int, visit func(i int, text []byte) bool) {
	var g group
	var text []byte
	for i := from; i < to; i++ {
		if i == from || i%GroupSize == 0 {
			s.load(i/GroupSize, &g)
		}
		if text = s.appendFrom(text[:0], &g, i%GroupSize); !visit(i, text) {
			return
		}
	}
}

// AppendAll appends the strings in [from, to) end to end, and where each ends. It is quicker than Each.
func (s *Strings) AppendAll(text []byte, ends []uint32, from, to int) ([]byte, []uint32) {
	var g group
	for from < to {
		s.load(from/GroupSize, &g)
		first := from % GroupSize
		count := min(to-from, GroupSize-first)
		if from += count; g.kind == templated {
			t, bit := template(g.form), uint(first)*g.width
			for i := range count {
				ends = append(ends, uint32(len(text)+(i+1)*len(t.text())))
			}
			records := s.file.Bytes(g.data+int(bit/8), int(bit%8+uint(count)*g.width+7)/8)
			text = t.expandAll(text, records[:len(records)+pages.Slack], bit%8, count)
			continue
		}
		for i := range count {
			text = s.appendFrom(text, &g, first+i)
			ends = append(ends, uint32(len(text)))
		}
	}
	return text, ends
}

// Find appends the places in [from, to) that hold exactly text. It compares
// encoded forms, so it is much faster than Each.
func (s *Strings) Find(dst []int, text []byte, from, to int) []int {
	var g group
	for from < to {
		first := from / GroupSize * GroupSize
		s.load(from/GroupSize, &g)
		found := len(dst)
		dst = s.findIn(dst, &g, text, from-first, min(to-first, g.n))
		for i := found; i < len(dst); i++ {
			dst[i] += first
		}
		from = first + GroupSize
	}
	return dst
}

func (s *Strings) findIn(dst []int, g *group, text []byte, from, to int) []int {
	switch g.kind {
	case templated:
		return s.findByLead(dst, g, text, template(g.form).lead, from, to)
	case patterned:
		return s.findByLead(dst, g, text, pattern(g.form).lead, from, to)
	}
	rest, ok := bytes.CutPrefix(text, g.form)
	if !ok {
		return dst
	}
	if g.kind == numbered {
		if number, ok := parseNumber(rest); ok {
			return s.findBits(dst, g, uint64(number-g.base), g.width, from, to)
		}
		return dst
	}
	// Most strings differ in length, and their bytes need not be touched.
	offsets := newPacked(s.file.Bytes(g.data, packedSize(g.n+1, g.width)), 0, g.width)
	texts, start := g.data+packedSize(g.n+1, g.width), int(offsets.At(from))
	for i := from; i < to; i++ {
		end := int(offsets.At(i + 1))
		if end-start == len(rest) && bytes.Equal(s.file.Bytes(texts+start, len(rest)), rest) {
			dst = append(dst, i)
		}
		start = end
	}
	return dst
}

// findByLead spells out only the strings whose first bits are those that text would have.
func (s *Strings) findByLead(dst []int, g *group, text []byte, leadOf func([]byte) (uint64, uint, bool), from, to int) []int {
	lead, width, ok := leadOf(text)
	if !ok {
		return dst
	}
	found := len(dst)
	candidates := s.findBits(dst, g, lead, width, from, to)
	dst = candidates[:found]
	var buf [maxTemplate + 8]byte
	for _, i := range candidates[found:] {
		if bytes.Equal(s.appendFrom(buf[:0], g, i), text) {
			dst = append(dst, i)
		}
	}
	return dst
}

// findBits appends the strings whose first width bits are want.
func (s *Strings) findBits(dst []int, g *group, want uint64, width uint, from, to int) []int {
	if width == g.width && width <= loadBits && 8*(to-from) > g.n {
		var found Bitmap
		packed := newPacked(s.file.Bytes(g.data, packedSize(g.n, g.width)), 0, width)
		packed.between(&found, to, want, 0)
		for i := range found.All {
			if i >= from {
				dst = append(dst, i)
			}
		}
		return dst
	}
	start := from &^ 7 // which is on a byte's boundary
	data := s.file.Bytes(g.data+packedSize(start, g.width), packedSize(to-start, g.width))
	data = data[:len(data)+pages.Slack]
	mask, stride := lowBits(width), g.width
	for i, bit := from, uint(from-start)*stride; i < to; i, bit = i+1, bit+stride {
		if binary.LittleEndian.Uint64(data[bit/8:bit/8+8])>>(bit%8)&mask == want {
			dst = append(dst, i)
		}
	}
	return dst
}

// parseNumber accepts only digits that strconv would write the same way again.
func parseNumber(digits []byte) (n int64, ok bool) {
	if len(digits) == 0 || len(digits) > 18 || digits[0] == '0' && len(digits) > 1 {
		return 0, false
	}
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, true
}

package stages

import (
	"encoding/binary"

	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/pages"
)

const (
	fileName = "stages.idx"
	// format must change with the layout, and whenever the fold comes to give other answers.
	format = 1
)

const (
	isPostdated = 1 << iota
	isTimed
)

func appendUvarints(dst []byte, values ...uint64) []byte {
	for _, v := range values {
		dst = binary.AppendUvarint(dst, v)
	}
	return dst
}

func appendVarints(dst []byte, values ...int64) []byte {
	for _, v := range values {
		dst = binary.AppendVarint(dst, v)
	}
	return dst
}

// fileSize estimates the size of the version's file.
func (v *version) fileSize() int { return int(v.subjects)*5/4 + 160*len(v.pages) }

// marshal returns the version's file, which docs/format/stages.md describes.
func (v *version) marshal() []byte {
	out := appendUvarints(make([]byte, 0, v.fileSize()), format, v.history, v.rules, v.end)
	out = appendVarints(out, v.lastID)
	for _, p := range v.pages {
		out = appendUvarints(out, p.number, uint64(len(p.classes)))
		out = appendVarints(out, p.minID, p.maxID-p.minID, p.from, p.until)
		for i := range p.classes {
			out = p.classes[i].marshal(out, len(v.reached))
		}
		for stage := range p.listed().All {
			out = appendVarints(out, p.earliest[stage]-p.from)
		}
		out = doc.AppendSized(out, p.entries)
	}
	return pages.Seal(out, pages.Sum(out))
}

func (c *class) marshal(dst []byte, stages int) []byte {
	var flags uint64
	if c.postdated {
		flags |= isPostdated
	}
	if c.timed {
		flags |= isTimed
	}
	return appendUvarints(appendUvarints(dst, uint64(c.count), flags), c.reached[:wordsFor(stages)]...)
}

func wordsFor(stages int) int { return (stages + 63) / 64 }

// listed returns the stages that any of the page's subjects is listed under.
func (p *page) listed() (all fold.Set) {
	for i := range p.classes {
		for w, word := range p.classes[i].listed {
			all[w] |= word
		}
	}
	return all
}

// A cursor reads varints. Past its end it fails as an index out of range does.
type cursor []byte

func (c *cursor) uvarint() uint64 {
	if first := (*c)[0]; first < 0x80 {
		*c = (*c)[1:]
		return uint64(first)
	}
	n, width := binary.Uvarint(*c)
	_ = (*c)[width-1] // Uvarint gives no positive width for a broken number
	*c = (*c)[width:]
	return n
}

func (c *cursor) varint() int64 {
	n := c.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

// unmarshal reads a file, which the version goes on using. It returns nil for a
// sound file that was made from other events, or under other rules.
func unmarshal(name string, data []byte, l *lens) (*version, error) {
	file, err := pages.Open(name, data)
	if err != nil {
		return nil, err
	}
	v := &version{tally: newTally(l.rules)}
	usable := false
	err = pages.Guard(func() {
		c := cursor(file.Bytes(0, file.Size()))
		if c.uvarint() != format {
			return
		}
		v.history, v.rules, v.end, v.lastID = c.uvarint(), c.uvarint(), c.uvarint(), c.varint()
		for usable = v.leadsTo(l); usable && len(c) > 0; {
			p := c.page(l.rules)
			v.pages = append(v.pages, p)
			v.add(p.classes, 1)
		}
	})
	if err != nil || !usable {
		return nil, err
	}
	if lastID, err := l.lastID(v.end); err != nil || lastID != v.lastID {
		return nil, err
	}
	v.span()
	return v, nil
}

func (c *cursor) page(r *rules) *page {
	p := &page{number: c.uvarint(), bounds: noBounds(r)}
	p.classes = make([]class, min(c.uvarint(), pagePositions))
	p.minID = c.varint()
	p.maxID, p.from, p.until = p.minID+c.varint(), c.varint(), c.varint()
	for i := range p.classes {
		class := &p.classes[i]
		class.count = int64(c.uvarint())
		flags := c.uvarint()
		class.postdated, class.timed = flags&isPostdated != 0, flags&isTimed != 0
		for w := range wordsFor(len(r.stages())) {
			class.reached[w] = c.uvarint()
		}
		class.listed = r.listedUnder(class.reached)
	}
	for stage := range p.listed().All {
		p.earliest[stage] = p.from + c.varint()
	}
	p.entries, *c = doc.Sized(*c)
	return p
}

package part

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/index"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/vfs"
)

const (
	groupFile    = "group.idx"
	groupVersion = 0x601
	// minGroup is the fewest parts that are slower to ask one by one.
	minGroup = 4
)

// A Group is neighbouring parts, which one index tells a subject's place among. It lies
// beside the last of them, and is made in the background. Without it, each part is asked.
type Group struct {
	Parts []*Part
	// sum binds the index to these very parts. It is 0 if they are to have none.
	sum uint64
}

// A groupIndex is what was last found of the index with a sum. It has no file if that was missing or bad.
type groupIndex struct {
	sum  uint64
	file *pages.File
}

// Groups divides a book's parts by ranges of positions, so that a change to one part affects only its own group.
func Groups(parts []*Part) (groups []Group) {
	for len(parts) > 0 {
		if !parts[0].isLocal() || parts[0].shelf.GroupRows == 0 {
			return append(groups, Group{Parts: parts})
		}
		span, n := parts[0].shelf.GroupRows, 1
		for n < min(len(parts), index.MaxGroup) && parts[n].MinPosition/span == parts[0].MinPosition/span {
			n++
		}
		g := Group{Parts: parts[:n]}
		if parts = parts[n:]; n >= minGroup && len(parts) > 0 { // the last group is still growing
			sums := binary.LittleEndian.AppendUint64(nil, groupVersion)
			for _, p := range g.Parts {
				sums = binary.LittleEndian.AppendUint64(sums, p.Sum)
			}
			g.sum = pages.Sum(sums)
		}
		groups = append(groups, g)
	}
	return groups
}

func (g *Group) last() *Part { return g.Parts[len(g.Parts)-1] }

// file returns the index, or nil. It does not wait for the disk.
func (g *Group) file() *pages.File {
	if g.sum == 0 {
		return nil
	}
	p := g.last()
	known := p.group.Load()
	if known != nil && known.sum == g.sum {
		return known.file
	}
	// A snapshot from before a change may overlap with one from after. The later group's index wins, once it is built.
	if known != nil {
		return nil
	}
	file, _ := p.openFile(groupFile, expecting(g.sum)) // the parts' own indexes will do
	p.group.CompareAndSwap(nil, &groupIndex{g.sum, file})
	return file
}

// Hint notes what AppendCandidates will read, or else has the disk start on the parts' own indexes.
func (g *Group) Hint(h *pages.Hints, hash uint64) {
	if file := g.file(); file != nil {
		index.HintGroup(h, file, len(g.Parts), hash)
		return
	}
	for _, p := range g.Parts {
		p.ExpectSubjects()
	}
}

// AppendCandidates appends the parts that the index does not rule out for the subject with a hash.
func (g *Group) AppendCandidates(dst []*Part, hash uint64) []*Part {
	maybe, ok := g.search(hash)
	if !ok {
		return append(dst, g.Parts...)
	}
	for ; maybe != 0; maybe &= maybe - 1 {
		dst = append(dst, g.Parts[bits.TrailingZeros64(maybe)])
	}
	return dst
}

func (g *Group) search(hash uint64) (maybe uint64, ok bool) {
	file := g.file()
	if file == nil {
		return 0, false
	}
	if pages.Guard(func() { maybe = index.SearchGroup(file, len(g.Parts), hash) }) != nil {
		g.last().group.Store(&groupIndex{sum: g.sum})
		return 0, false
	}
	return maybe, true
}

// Index builds the group's index unless it seems sound.
func (g *Group) Index() error {
	if _, sound := g.search(0); sound {
		return nil
	}
	_, err := g.Verify()
	return err
}

// Verify replaces the index if it is not what the parts give, and then returns its name.
func (g *Group) Verify() (rebuilt []string, err error) {
	if g.sum == 0 {
		return nil, nil
	}
	blocks := make([]*block.Block, len(g.Parts))
	for i, p := range g.Parts {
		if blocks[i], err = p.Block(); err != nil {
			return nil, err
		}
	}
	var want []byte
	if err := pages.Guard(func() { want = pages.Seal(index.BuildGroup(blocks), g.sum) }); err != nil {
		return nil, err
	}
	p := g.last()
	if got, err := p.shelf.fs.ReadFile(p.path(groupFile)); err != nil || !bytes.Equal(got, want) {
		if err := vfs.ReplaceDerived(p.shelf.fs, p.path(groupFile), want); err != nil {
			return nil, err
		}
		rebuilt = []string{p.path(groupFile)}
	} else if _, sound := g.search(0); sound {
		return nil, nil
	}
	file, err := p.openFile(groupFile, expecting(g.sum))
	p.group.Store(&groupIndex{g.sum, file})
	return rebuilt, err
}

package block

import "slices"

const standIn = kinds

// A Projection reads just the part of each row's data that bears on some paths:
// what is at or below them, and whatever stands in the place of an object above
// them. So filters and merge patches see the same at those paths as in the whole.
// It is for one goroutine.
type Projection struct {
	block  *Block
	wanted map[*Column]*Column // itself, or a stand-in that only opens its object
	reader Reader
	// The wanted columns of each shape met so far, if shapes repeat.
	byShape [][]*Column
}

// Project prepares to read the given dotted paths.
func (b *Block) Project(paths []string) *Projection {
	p := &Projection{block: b, wanted: map[*Column]*Column{}}
	for i := range b.Columns {
		switch c := &b.Columns[i]; {
		case slices.ContainsFunc(paths, c.bearsOn):
			p.wanted[c] = c
		case slices.ContainsFunc(paths, c.beside):
			p.wanted[c] = &Column{Kind: standIn, parent: c.parent}
		}
	}
	if b.shapes.Distinct {
		p.byShape = make([][]*Column, b.shapes.Strings.Len())
	}
	return p
}

func (c *Column) bearsOn(path string) bool {
	_, above := below(path, c.Path)
	_, under := below(c.Path, path)
	return c.Top || c.Path == path || above || under
}

// beside reports whether the column is in an object above the path. A patch that
// puts an object there replaces an array, through which the path may have reached.
func (c *Column) beside(path string) bool {
	for o := c.parent; o != nil; o = o.parent {
		if _, ok := below(path, o.path); ok {
			return true
		}
	}
	return false
}

// Empty reports whether no row of the block has anything at the paths.
func (p *Projection) Empty() bool { return len(p.wanted) == 0 }

// Route returns the keys that lead to what is read of one of the block's columns,
// if anything is. That is the column's value, or else just an object.
func (p *Projection) Route(c *Column) (keys [][]byte, isValue, isRead bool) {
	read := p.wanted[c]
	if read == nil {
		return nil, false, false
	}
	if isValue = read == c && c.Kind != Rest; isValue {
		keys = append(keys, c.key)
	}
	for o := c.parent; o != nil; o = o.parent {
		keys = append(keys, o.key)
	}
	slices.Reverse(keys)
	return keys, isValue, true
}

// Append appends a row's projected data as a doc.Object.
func (p *Projection) Append(dst []byte, i int) []byte {
	if p.Empty() {
		return dst
	}
	return p.reader.appendColumns(dst, p.columnsOf(i), i)
}

func (p *Projection) columnsOf(i int) []*Column {
	if p.byShape == nil {
		return p.filter(i)
	}
	shape, _ := p.block.shapes.Code(i)
	if p.byShape[shape] == nil {
		p.byShape[shape] = append([]*Column{}, p.filter(i)...)
	}
	return p.byShape[shape]
}

func (p *Projection) filter(i int) []*Column {
	p.reader.columns = p.reader.columns[:0]
	all := p.reader.columnsOf(p.block, i)
	kept := p.reader.columns[:0] // at most as long as what has been read of all
	for _, c := range all {
		if c = p.wanted[c]; c != nil {
			kept = append(kept, c)
		}
	}
	return kept
}

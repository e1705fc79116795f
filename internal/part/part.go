// Package part gives access to one block and its sidecars, opening each only
// when it is needed. A part is either sealed, in a directory, or a stretch of
// the head that is laid out in memory on demand.
package part

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/lookup"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/zone"
)

// DataFile is the name of the block in a part's directory.
const DataFile = "data"

// Info is what the manifest says of a block. The bounds are inclusive.
type Info struct {
	// Name is the directory's. It is empty for a part of the head.
	Name  string `json:"name"`
	Sum   uint64 `json:"sum"`
	Rows  int    `json:"rows"`
	MinID int64  `json:"min_id"`
	MaxID int64  `json:"max_id"`
	MinAt int64  `json:"min_at"`
	MaxAt int64  `json:"max_at"`
	// A book's parts hold ranges of positions that do not overlap. Their ids may.
	MinPosition uint64 `json:"min_position"`
	MaxPosition uint64 `json:"max_position"`
	// RowBytes is the size of its events as rows, which is what a merge must hold.
	RowBytes int  `json:"row_bytes"`
	HasKeys  bool `json:"has_keys,omitempty"`
	HasMoves bool `json:"has_moves,omitempty"`
	// Shuffled tells that its events did not arrive in id order.
	Shuffled bool `json:"shuffled,omitempty"`
	// NoZone tells that it has too many paths for a zone map.
	NoZone bool `json:"no_zone,omitempty"`
	// Edition is the number of the manifest that added it to a cluster's book.
	Edition uint64 `json:"edition,omitempty"`
	// Bytes is the size of its block in a cluster's bucket.
	Bytes int `json:"bytes,omitempty"`
}

// BlockName is the name that the block's content gives it.
func (i *Info) BlockName() string { return fmt.Sprintf("%012d-%016x", i.MinPosition, i.Sum) }

// A Part is safe for concurrent use. What it returns is valid while the caller holds a snapshot with it.
type Part struct {
	Info
	// Lookups holds the indexes that queries have built of the block's columns.
	Lookups lookup.Set

	shelf  *Shelf       // nil in the head
	source block.Source // nil when sealed
	refs   atomic.Int32
	// retired tells that no manifest names the part, so that its files go with the last reader.
	retired atomic.Bool
	// renewal is the part that has taken this one's place in a cache.
	renewal atomic.Pointer[Part]

	block    atomic.Pointer[block.Block]
	zone     atomic.Pointer[zone.Map]
	sidecars [sidecarCount]atomic.Pointer[pages.File]
	group    atomic.Pointer[groupIndex] // of the Group that ends here
	// subjectSlots is the size of the subject index's table, once that is known.
	subjectSlots atomic.Int32
	opening      sync.Mutex // of the block
	loading      sync.Mutex // of sidecars
	mu           sync.Mutex
	mappings     []vfs.Mapping
}

// InMemory returns a part of events that are not sealed, in any order.
func InMemory(source block.Source) *Part {
	d := newDescription()
	block.Walk(source, 0, source.Len(), d.add)
	if d.unsorted {
		source = sortByID(source)
	}
	return &Part{Info: d.Info, source: source}
}

// Copy is InMemory, but lays the events out at once and does not keep the source.
func Copy(source block.Source) (*Part, error) {
	p := InMemory(source)
	_, err := p.Block()
	p.source = nil
	return p, err
}

// A description is the Info of the events that have been added.
type description struct {
	Info
	unsorted bool // by id
}

func newDescription() description {
	return description{Info: Info{MinID: math.MaxInt64, MinAt: math.MaxInt64, MaxAt: math.MinInt64, MinPosition: math.MaxUint64}}
}

func (d *description) add(events []row.Fields, positions []uint64) {
	d.Rows += len(events)
	for i, position := range positions {
		f := &events[i]
		d.unsorted = d.unsorted || f.ID < d.MaxID
		d.Shuffled = d.Shuffled || d.unsorted || position < d.MaxPosition
		d.MinID, d.MaxID = min(d.MinID, f.ID), max(d.MaxID, f.ID)
		d.MinAt, d.MaxAt = min(d.MinAt, f.At), max(d.MaxAt, f.At)
		d.MinPosition, d.MaxPosition = min(d.MinPosition, position), max(d.MaxPosition, position)
		d.RowBytes += f.Size()
		d.HasKeys = d.HasKeys || len(f.Key) > 0
		d.HasMoves = d.HasMoves || len(f.Moves) > 0
	}
}

type reordered struct {
	block.Source
	order []int
}

func (r reordered) At(i int) (row.Row, uint64) { return r.Source.At(r.order[i]) }

func sortByID(source block.Source) block.Source {
	order := make([]int, source.Len())
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, _ := source.At(i)
		b, _ := source.At(j)
		return cmp.Compare(a.ID(), b.ID())
	})
	return reordered{Source: source, order: order}
}

// Sealed reports whether the part is on disk.
func (p *Part) Sealed() bool { return p.shelf != nil }

func (p *Part) path(file string) string { return filepath.Join(p.shelf.dir, p.Name, file) }

// Block opens the block.
func (p *Part) Block() (*block.Block, error) {
	if b := p.block.Load(); b != nil {
		return b, nil
	}
	p.opening.Lock()
	defer p.opening.Unlock()
	if b := p.block.Load(); b != nil {
		return b, nil
	}
	b, err := p.openBlock()
	if err == nil {
		p.block.Store(b)
	}
	return b, err
}

func (p *Part) openBlock() (*block.Block, error) {
	if !p.Sealed() {
		return parseBlock("the head", block.Build(p.source))
	}
	name := p.path(DataFile)
	file, err := p.openFile(DataFile, pages.OpenMapping)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, apierr.Errorf(api.ErrDamaged, "%s is missing", name)
	}
	if err != nil {
		return nil, err
	}
	b, err := block.Open(file)
	if err == nil && (b.File().Sum() != p.Sum || b.Rows != p.Rows) {
		return nil, apierr.Errorf(api.ErrDamaged, "%s is not the block that the manifest names", name)
	}
	return b, err
}

func parseBlock(name string, data []byte) (*block.Block, error) {
	file, err := pages.Open(name, data)
	if err != nil {
		return nil, err
	}
	return block.Open(file)
}

// isLocal reports whether the part's files are all on this machine's disk.
func (p *Part) isLocal() bool { return p.Sealed() && p.shelf.cache == nil }

// An opener makes a pages.File of a mapping.
type opener func(name string, data []byte) (*pages.File, error)

func (p *Part) openFile(file string, open opener) (*pages.File, error) {
	if p.shelf.cache != nil {
		return p.openCached(file)
	}
	mapping, err := p.shelf.fs.Map(p.path(file))
	if err != nil {
		return nil, err
	}
	return p.openMapping(file, mapping, open)
}

func (p *Part) openMapping(file string, mapping vfs.Mapping, open opener) (*pages.File, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mappings = append(p.mappings, mapping)
	return open(p.path(file), mapping.Bytes())
}

// Read runs read on the block, under a pages.Guard.
func (p *Part) Read(read func(b *block.Block)) error {
	b, err := p.Block()
	if err != nil {
		return err
	}
	return pages.Guard(func() { read(b) })
}

// Hold keeps a sealed part open until Release.
func (p *Part) Hold() { p.refs.Add(1) }

// Retire has the part's files removed at the last Release. It opens the
// block now, since an erasure does not wait for readers before it removes them.
func (p *Part) Retire() {
	if p.shelf.cache == nil {
		_, _ = p.Block() // a reader that needs it will meet the same error
	}
	p.retired.Store(true)
	p.shelf.retiring.Store(p.Name, nil)
}

// Release undoes Hold.
func (p *Part) Release() {
	if p.refs.Add(-1) > 0 {
		return
	}
	for _, mapping := range p.mappings {
		_ = mapping.Close() // nothing was written through it
	}
	for later := p; later != nil; later = later.renewal.Load() {
		if later.retired.Load() {
			_ = p.shelf.removeAll(p.path("")) // the next open sweeps up what is left
			p.shelf.retiring.Delete(p.Name)
		}
	}
}

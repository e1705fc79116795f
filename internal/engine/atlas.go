package engine

import (
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/index"
	"github.com/daybook/daybook/internal/keys"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
)

// An atlas tells which blocks may have a key, so that only their indexes are
// asked. It is made from those indexes alone. It names blocks by their
// positions, which merges and erasures keep, so it never needs to follow them.
type atlas struct {
	directory *keys.Directory
	regions   []region // by owner
}

// A region is the positions of some neighbouring blocks.
type region struct {
	low, high uint64
	keys      int
	// lasting tells that it may have keys which no horizon forgets.
	lasting bool
}

// A survey is the making of an atlas.
type survey struct {
	book     *Book
	parts    []*part.Part
	schedule keys.Schedule
	// lasting tells that the book has keys which no horizon forgets.
	lasting bool
}

// chart starts making an atlas of the blocks before a position. The result is
// nil if one cannot be read. The caller holds committing.
func (b *Book) chart(s *snapshot.Snapshot, before uint64) <-chan *atlas {
	job := survey{book: b, parts: partsBefore(s, before), schedule: b.state.Keys.Clone(), lasting: b.state.LastingKeys > 0}
	result := make(chan *atlas, 1)
	s.Blocks.Hold()
	b.behind(func() {
		defer s.Release()
		made, err := job.run()
		if err != nil {
			made = nil // the calls that need the block will report it
		}
		result <- made
	})
	return result
}

func (s *survey) run() (*atlas, error) {
	groups, regions, err := s.divide()
	if err != nil {
		return nil, err
	}
	total := 0
	for _, r := range regions {
		total += r.keys
	}
	directory := keys.NewDirectory(total)
	// Appends crawl until this is done, so it takes every core.
	var workers errgroup.Group
	count := min(runtime.GOMAXPROCS(0), directory.Slices())
	for first := range count {
		workers.Go(func() (err error) {
			var hashes []uint64
			for slice := first; slice < directory.Slices() && err == nil; slice += count {
				hashes, err = s.fill(directory, slice, groups, hashes)
			}
			return err
		})
	}
	return &atlas{directory: directory, regions: regions}, workers.Wait()
}

// divide gives an owner to each block whose keys are still held.
func (s *survey) divide() (groups [][]*part.Part, regions []region, err error) {
	perOwner := (len(s.parts) + keys.MaxOwners - 1) / keys.MaxOwners
	for _, p := range s.parts {
		held := s.schedule.HoldsAny(p.MinPosition, p.MaxPosition)
		lasting := p.HasKeys && s.lasting && mayHaveLasting(p)
		if !p.HasKeys || !held && !lasting {
			continue
		}
		if len(groups) == 0 || len(groups[len(groups)-1]) == perOwner {
			groups, regions = append(groups, nil), append(regions, region{low: p.MinPosition})
		}
		count := 0
		if err := p.ReadKeys(func(k index.Keys) { count = k.Len() }); err != nil {
			return nil, nil, err
		}
		last := len(groups) - 1
		r := &regions[last]
		groups[last], r.high, r.keys, r.lasting = append(groups[last], p), p.MaxPosition, r.keys+count, r.lasting || lasting
	}
	return groups, regions, nil
}

func mayHaveLasting(p *part.Part) (may bool) {
	damage := p.Read(func(b *block.Block) {
		for run := range column.Runs(b.Rows) {
			span := b.Flags.Span(run)
			for flags := span.Min; flags <= span.Max && !may; flags++ {
				may = row.Flags(flags)&row.Lasting != 0
			}
		}
	})
	return may || damage != nil
}

func (s *survey) fill(directory *keys.Directory, slice int, groups [][]*part.Part, hashes []uint64) ([]uint64, error) {
	runtime.Gosched() // as block.GiveWay does
	directory.Begin(slice)
	low, high := directory.Bounds(slice)
	for owner, parts := range groups {
		for _, p := range parts {
			if err := p.ReadKeys(func(k index.Keys) { hashes = k.Hashes(hashes[:0], low, high) }); err != nil {
				return nil, err
			}
			directory.Fill(slice, byte(owner), hashes)
		}
	}
	return hashes, s.book.writable() // a book that closes does not wait for the rest
}

// mostlyForgotten reports whether a new atlas would take at most half the memory.
func (a *atlas) mostlyForgotten(schedule *keys.Schedule) bool {
	held, forgotten := 0, 0
	for _, r := range a.regions {
		if r.lasting || schedule.HoldsAny(r.low, r.high) {
			held += r.keys
		} else {
			forgotten += r.keys
		}
	}
	return forgotten > 0 && forgotten >= held
}

// appendParts appends the blocks that may have the key with a hash.
func (a *atlas) appendParts(dst []*part.Part, s *snapshot.Snapshot, hash uint64) []*part.Part {
	owners := a.directory.Find(hash & index.KeptBits)
	for owner := range owners.All {
		r, parts := &a.regions[owner], partsBefore(s, a.regions[owner].high+1)
		for i := len(parts) - 1; i >= 0 && parts[i].MaxPosition >= r.low; i-- {
			dst = append(dst, parts[i])
		}
	}
	return dst
}

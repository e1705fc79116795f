package stages

import (
	"context"
	"math"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/part"
)

// Each source's slots start at a multiple of slotStride, so that a small table tells whose a slot is.
const slotStride = 256

// A census finds each subject's rows in all parts. Every subject of every source
// has a slot, and the slots of one subject form a chain. No subject has slot 0.
type census struct {
	sources []source
	runs    []run    // of all the sources
	owners  []uint32 // the source of each slotStride slots
	next    []uint32 // the subject's slot in a later source, or 0
	// followers has a bit for each slot whose subject an earlier source has.
	followers []uint64

	events int
	// idsRise tells that each source's ids are above those of the sources before it.
	idsRise bool
}

// takeCensus only links the names if there is no program.
func takeCensus(ctx context.Context, l *lens, parts []*part.Part, program *fold.Program) (*census, error) {
	c, runs := &census{idsRise: true, owners: []uint32{0}}, 0
	for _, p := range parts {
		c.idsRise = c.idsRise && (len(c.sources) == 0 || c.sources[len(c.sources)-1].MaxID < p.MinID)
		c.sources = append(c.sources, source{Part: p, firstRun: runs})
		runs, c.events = runs+column.Runs(p.Rows), c.events+p.Rows
	}
	c.runs = make([]run, runs)
	err := each(ctx, len(c.sources), func(i int) error {
		s := &c.sources[i]
		s.runs = c.runs[s.firstRun:][:column.Runs(s.Rows)]
		return s.open(l, program)
	})
	if err != nil {
		return nil, err
	}
	for i := range c.sources {
		s := &c.sources[i]
		s.slot = len(c.owners) * slotStride
		for range (s.subjects + slotStride - 1) / slotStride {
			c.owners = append(c.owners, uint32(i))
		}
	}
	slots := len(c.owners) * slotStride
	if uint64(slots) > math.MaxUint32 {
		return nil, apierr.Errorf(api.ErrTooLarge, "the blocks list more than %d subjects in all: narrow the clocks", uint32(math.MaxUint32))
	}
	c.next, c.followers = make([]uint32, slots), make([]uint64, slots/64)
	if len(c.sources) < 2 {
		return c, nil
	}
	return c, c.link(ctx)
}

func (c *census) follows(slot int) bool { return c.followers[uint(slot)/64]>>(uint(slot)%64)&1 != 0 }

// locate returns the source that has a slot, and the subject's code there.
func (c *census) locate(slot uint32) (s *source, code int) {
	s = &c.sources[c.owners[slot/slotStride]]
	return s, int(slot) - s.slot
}

// Package snapshot is a book at one moment: what every read works from.
package snapshot

import (
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/head"
	"github.com/daybook/daybook/internal/part"
)

// Blocks is one manifest's sealed parts, which stay open while it is held.
type Blocks struct {
	Parts  []*part.Part // in order of position
	Groups []part.Group // the same parts
	// Serial tells the set from any other in this process.
	Serial uint64
	// lastID is the highest id's integer, or the most there is if some arrived out of order.
	lastID int64
	refs   atomic.Int64
	gone   func()
	rows   int
	asked  atomic.Pointer[asked]
}

var serials atomic.Uint64

// NewBlocks returns the parts, held once. The last Release calls gone.
func NewBlocks(parts []*part.Part, gone func()) *Blocks {
	b := &Blocks{Parts: parts, Groups: part.Groups(parts), Serial: serials.Add(1), gone: gone, lastID: -1}
	for _, p := range parts {
		p.Hold()
		b.rows += p.Rows
		if p.Shuffled || p.MinID <= b.lastID {
			b.lastID = math.MaxInt64
		}
		b.lastID = max(b.lastID, p.MaxID)
	}
	b.Hold()
	return b
}

// Hold must be called only while another hold is certain.
func (b *Blocks) Hold() { b.refs.Add(1) }

// Shared reports whether it is held more than once.
func (b *Blocks) Shared() bool { return b.refs.Load() > 1 }

// Release undoes one Hold.
func (b *Blocks) Release() {
	if b.refs.Add(-1) == 0 {
		for _, p := range b.Parts {
			p.Release()
		}
		b.gone()
	}
}

// A Snapshot never changes, and is safe for concurrent use. Whoever took it must
// Release it, and must copy what is to outlive it.
type Snapshot struct {
	// Identity tells the book from any other, and is the same in its replicas.
	Identity uint64
	Brand    id.Brand
	Zone     *time.Location
	// Processes holds every definition that the book was given, the latest last.
	Processes []api.ProcessVersion
	// History names the book's events so far. While it stays the same, events are
	// only added, so what was derived from those before a position still holds.
	History uint64
	// Retain is how long the book keeps events, or 0 for ever.
	Retain time.Duration
	// Originals maps each event that repeats another under its key to that other.
	Originals func() map[int64]int64

	Blocks *Blocks
	// Heads follow the blocks: any that is being sealed, then the one being written.
	Heads []head.View
}

// Release ends the use of the snapshot.
func (s *Snapshot) Release() { s.Blocks.Release() }

// End is the position that the next event will have.
func (s *Snapshot) End() uint64 { return s.Heads[len(s.Heads)-1].End() }

// InOrder reports true only if the events arrived in id order, as they do until a replica brings some.
func (s *Snapshot) InOrder() bool {
	for i := range s.Heads {
		if s.Heads[i].Len() > 0 { // heads hold only this store's ids, which rise
			first, _ := s.Heads[i].At(0)
			return first.ID() > s.Blocks.lastID
		}
	}
	return s.Blocks.lastID < math.MaxInt64
}

// Events is the number of events.
func (s *Snapshot) Events() (n int64) {
	n = int64(s.Blocks.rows)
	for i := range s.Heads {
		n += int64(s.Heads[i].Len())
	}
	return n
}

// Parts returns every event, in parts in order of position. The slice must not be changed.
func (s *Snapshot) Parts() []*part.Part {
	parts := slices.Clip(s.Blocks.Parts)
	for i := range s.Heads {
		if s.Heads[i].Len() > 0 {
			parts = append(parts, s.Heads[i].Parts()...)
		}
	}
	return parts
}

// Bound returns the id's integer that a bound stands for, or open for the zero
// Bound. It refuses an id of another brand.
func (s *Snapshot) Bound(b api.Bound, open int64) (int64, error) {
	switch {
	case !b.ID.IsZero():
		if err := s.Brand.Gate(b.ID); err != nil {
			return 0, apierr.Errorf(api.ErrInvalid, "%w", err)
		}
		return b.ID.N, nil
	case !b.Time.IsZero():
		return id.Floor(s.Brand, b.Time).N, nil
	default:
		return open, nil
	}
}

// Process returns the last definition whose id is below a bound's integer.
func (s *Snapshot) Process(below int64) (api.ProcessVersion, bool) {
	for _, version := range slices.Backward(s.Processes) {
		if version.ID.N < below {
			return version, true
		}
	}
	return api.ProcessVersion{}, false
}

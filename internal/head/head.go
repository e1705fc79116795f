// Package head holds, as rows in memory, the events that are in the log but in no block yet.
package head

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/spare"
	"github.com/daybook/daybook/internal/value"
)

const (
	minChunk = 16 << 10
	maxChunk = 8 << 20
)

// A View is the first events of a head. Those never change, so a View needs no lock.
type View struct {
	// First is the position of the first event. The others follow without gaps.
	First  uint64
	chunks [][]byte
	places []place
	caches *caches
	// No event's id is outside these.
	minID, maxID int64
}

// MayHave reports false only if no event has an id's integer.
func (v *View) MayHave(id int64) bool { return v.minID <= id && id <= v.maxID }

// A place holds no pointer, so that the collector need not read a million of them.
type place struct{ chunk, start, end uint32 }

// Len is the number of events.
func (v *View) Len() int { return len(v.places) }

// End is the position after the last event.
func (v *View) End() uint64 { return v.First + uint64(len(v.places)) }

// At returns the i-th event to arrive.
func (v *View) At(i int) (r row.Row, position uint64) {
	p := v.places[i]
	return v.chunks[p.chunk][p.start:p.end:p.end], v.First + uint64(i)
}

// Slice returns the events in [from, to).
func (v *View) Slice(from, to int) block.Source {
	return &View{First: v.First + uint64(from), chunks: v.chunks, places: v.places[from:to]}
}

// A Head is written by one goroutine at a time. Its rows lie in the form of log
// records, so that the same bytes serve both.
type Head struct {
	View
	// Draft, unless nil, is the block that the first events are being made into.
	Draft *part.Draft

	bytes        int // of all rows
	record, used int // in the last chunk
}

// New returns an empty head whose first event will have the given position.
func New(first uint64) *Head {
	return &Head{View: View{First: first, caches: new(caches), minID: math.MaxInt64}}
}

// Begin starts a record with a prefix and room for so many rows of so many bytes in all.
func (h *Head) Begin(prefix byte, rows, bytes int) {
	need := 1 + rows*binary.MaxVarintLen32 + bytes
	if last := len(h.chunks) - 1; last < 0 || len(h.chunks[last])-h.used < need {
		h.chunks = append(h.chunks, newChunk(max(need, min(h.bytes, maxChunk), minChunk)))
		h.used = 0
	}
	h.record = h.used
	h.chunks[len(h.chunks)-1][h.used] = prefix
	h.used++
}

// chunks holds those of sealed heads: fresh memory costs more than filling it does.
var chunks = sync.Pool{New: func() any { return new([maxChunk]byte) }}

func newChunk(size int) []byte {
	if size <= maxChunk && size > maxChunk/8 {
		return chunks.Get().(*[maxChunk]byte)[:]
	}
	return make([]byte, size)
}

var sealedPlaces spare.Slot[[]place]

// manyPlaces is when a head is taken to be on its way to a full block.
const manyPlaces = 1 << 15

func grown(places []place) []place {
	size := 2 * len(places) // append would grow it in smaller steps
	if len(places) >= manyPlaces {
		if room := sealedPlaces.Take(); cap(*room) > len(places) {
			return append((*room)[:0], places...)
		}
		size = max(size, block.MaxRows/2) // its pages cost nothing until they are written
	}
	return append(make([]place, 0, max(size, 8)), places...)
}

// Recycle gives a whole head's memory to later ones. Nothing may read any view of it again.
func (v *View) Recycle() {
	if cap(v.places) > manyPlaces {
		sealedPlaces.Keep(new(v.places))
	}
	for _, chunk := range v.chunks {
		if len(chunk) == maxChunk {
			chunks.Put((*[maxChunk]byte)(chunk))
		}
	}
}

// Add copies a row into the record, and returns the copy.
func (h *Head) Add(r row.Row) row.Row {
	last := len(h.chunks) - 1
	chunk := doc.AppendSized(h.chunks[last][:h.used], []byte(r))
	h.bytes += len(chunk) - h.used
	h.used = len(chunk)
	h.minID, h.maxID = min(h.minID, r.ID()), max(h.maxID, r.ID())
	if len(h.places) == cap(h.places) {
		h.places = grown(h.places)
	}
	h.places = append(h.places, place{chunk: uint32(last), start: uint32(h.used - len(r)), end: uint32(h.used)})
	return chunk[h.used-len(r):]
}

// Record returns the record: its prefix, then each row after a uvarint length.
func (h *Head) Record() []byte { return h.chunks[len(h.chunks)-1][h.record:h.used] }

// A Mark is a state of the head to go back to.
type Mark struct{ Rows, chunks, record, used, bytes int }

// Mark names the present state.
func (h *Head) Mark() Mark {
	return Mark{Rows: len(h.places), chunks: len(h.chunks), record: h.record, used: h.used, bytes: h.bytes}
}

// Undo drops what was added since a mark. No View of it may have been shared.
func (h *Head) Undo(m Mark) {
	(&View{chunks: h.chunks[m.chunks:]}).Recycle()
	clear(h.chunks[m.chunks:])
	h.places, h.chunks = h.places[:m.Rows], h.chunks[:m.chunks]
	h.record, h.used, h.bytes = m.record, m.used, m.bytes
}

// caches are filled by readers, so that writes which nobody reads do not pay for them.
type caches struct {
	subjectsMu sync.Mutex
	subjects   map[string][]uint32
	indexed    int

	partsMu sync.Mutex
	parts   []*part.Part
}

// SubjectRows returns the numbers of a subject's events, in order. They must not be changed.
func (v *View) SubjectRows(subject []byte) []uint32 {
	if v.Len() == 0 {
		return nil
	}
	c := v.caches
	c.subjectsMu.Lock()
	defer c.subjectsMu.Unlock()
	if c.subjects == nil {
		c.subjects = map[string][]uint32{}
	}
	for ; c.indexed < v.Len(); c.indexed++ {
		r, _ := v.At(c.indexed)
		name := value.Borrow(r.Subject()).Text()
		c.subjects[name] = append(c.subjects[name], uint32(c.indexed))
	}
	rows := c.subjects[string(subject)]
	n, _ := slices.BinarySearch(rows, uint32(v.Len()))
	return rows[:n]
}

// Parts divides the events into parts, each of which builds its columns on first
// use. The large ones stay the same as the head grows, so only its end is built again.
func (v *View) Parts() []*part.Part {
	c := v.caches
	c.partsMu.Lock()
	defer c.partsMu.Unlock()
	var parts []*part.Part
	for start := 0; start < v.Len(); {
		size := partSize(v.Len() - start)
		first := v.First + uint64(start)
		if i := len(parts); i < len(c.parts) && c.parts[i].MinPosition == first && c.parts[i].Rows == size {
			parts = append(parts, c.parts[i])
		} else {
			parts = append(parts, part.InMemory(v.Slice(start, start+size)))
		}
		start += size
	}
	if n := len(c.parts); n == 0 || c.parts[n-1].MaxPosition < v.End() {
		c.parts = parts
	}
	return parts
}

func partSize(rows int) int {
	for _, size := range [...]int{32768, 4096, 512} {
		if rows >= size {
			return size
		}
	}
	return rows
}

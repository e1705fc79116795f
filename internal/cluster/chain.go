package cluster

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/daybook/daybook/internal/wal"
)

// A frame is the records of one Append. It is sent in pieces, one to a message,
// and counts only if no other message of the log comes between them.
// docs/format/cluster.md gives the bytes.
type frame struct {
	id         uint64
	after, end wal.Mark
	// start is the stream's sequence number of its first piece.
	start   uint64
	body    []byte
	records []wal.Record
}

// A header starts each piece.
type header struct {
	Version uint8
	// ID is random, so that a writer that got no answer can know its own frame.
	ID uint64
	// Previous is the stream's sequence number of the piece before, of whichever frame.
	Previous     uint64
	After, End   wal.Mark
	Index, Count uint32
}

const formatVersion = 1

var headerBytes = binary.Size(header{})

// A message is a piece or a barrier, as the stream has stored it.
type message struct {
	seq     uint64
	barrier bool
	data    []byte
}

// A chain is one reading of a stream, from its oldest message on.
type chain struct {
	// It has taken every piece up to the sequence number through. The last had the number fence.
	through, fence uint64
	first, end     wal.Mark
	partial        *frame
	pieces         uint32
	// frames have not been read yet, and places are all that have not been trimmed.
	frames []*frame
	places []place
	// err ends the chain.
	err error
}

type place struct {
	id, start uint64
	after     wal.Mark
}

// take adds a message, and reports false if there may be others before it. With
// next, the stream has said that there are none.
func (c *chain) take(m message, next bool) bool {
	if m.seq <= c.through || c.err != nil {
		return true
	}
	next = next || m.seq == c.through+1
	if m.barrier {
		// It holds its writer's fence, and so shows a loss at the end of the log.
		if next && len(m.data) == 8 && binary.LittleEndian.Uint64(m.data) > c.fence {
			c.miss(m)
		} else if next {
			c.through = m.seq
		}
		return next
	}
	var h header
	if _, err := binary.Decode(m.data, binary.LittleEndian, &h); err != nil || h.Version != formatVersion {
		c.err = fmt.Errorf("%w: message %d is not Daybook's, or is from a newer version", wal.ErrDamaged, m.seq)
		return true
	}
	if c.fence == 0 && next {
		c.fence, c.first, c.end = h.Previous, h.After, h.After
	}
	if h.Previous != c.fence {
		if next {
			c.miss(m)
		}
		return next
	}
	c.through, c.fence = m.seq, m.seq
	c.addPiece(&h, m)
	return true
}

func (c *chain) miss(m message) {
	c.err = fmt.Errorf("%w: message %d does not follow message %d", wal.ErrUnknownMark, m.seq, c.fence)
}

func (c *chain) addPiece(h *header, m message) {
	piece := m.data[headerBytes:]
	switch {
	case h.Index == 0:
		c.partial, c.pieces = &frame{id: h.ID, after: h.After, end: h.End, start: m.seq, body: slices.Clip(piece)}, 1
	case c.partial != nil && c.partial.id == h.ID && c.pieces == h.Index:
		c.partial.body = append(c.partial.body, piece...)
		c.pieces++
	default:
		c.err = fmt.Errorf("%w: message %d continues a write that has no start", wal.ErrDamaged, m.seq)
		return
	}
	if c.pieces < h.Count {
		return
	}
	f := c.partial
	if c.partial = nil; f.after != c.end || !f.split() {
		c.err = fmt.Errorf("%w: the hash chain breaks at message %d", wal.ErrDamaged, m.seq)
		return
	}
	c.end, c.frames = f.end, append(c.frames, f)
	c.places = append(c.places, place{id: f.id, start: f.start, after: f.after})
}

// split finds the records, and reports whether they lead to the frame's end.
func (f *frame) split() bool {
	mark := f.after
	for rest := f.body; len(rest) > 0; {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n) {
			return false
		}
		data := rest[n:][:size]
		mark, rest = mark.Next(data), rest[n:][size:]
		f.records = append(f.records, wal.Record{Mark: mark, Data: data})
	}
	return mark == f.end
}

// newFrame is the reverse of split.
func newFrame(id uint64, after wal.Mark, records [][]byte) *frame {
	size := 0
	for _, record := range records {
		size += binary.MaxVarintLen32 + len(record)
	}
	f := &frame{id: id, after: after, end: after, body: make([]byte, 0, size)}
	for _, record := range records {
		f.body = append(binary.AppendUvarint(f.body, uint64(len(record))), record...)
		f.end = f.end.Next(record)
	}
	return f
}

// forget drops the frames up to a mark.
func (c *chain) forget(through wal.Mark) {
	c.frames = slices.DeleteFunc(c.frames, func(f *frame) bool { return f.end.Seq <= through.Seq })
}

// placeAfter finds the frame that follows a mark, or returns -1.
func (c *chain) placeAfter(mark wal.Mark) int {
	for i, p := range slices.Backward(c.places) {
		if p.after == mark {
			return i
		}
	}
	return -1
}

// continues reports whether nothing that an earlier reading saw has been lost or changed, as far as the two overlap.
func (c *chain) continues(end wal.Mark) bool {
	return end.Seq < c.first.Seq || end == c.end || c.placeAfter(end) >= 0
}

package wal

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/zeebo/xxh3"
)

const (
	headerSize  = 32
	checkOffset = 24
)

// A header precedes each record. It has a checksum of its own, so that one can
// be recognised beyond damage, where the chain is lost.
type header struct {
	length int
	mark   Mark
	synced uint64 // the last record that was durable when this one was written
}

// put writes the header of a frame at offset. The salt and the offset go into
// the checksum so that a record's data cannot pass for a frame.
func (h header) put(b *[headerSize]byte, salt uint64, offset int) {
	binary.LittleEndian.PutUint32(b[0:], uint32(h.length))
	binary.LittleEndian.PutUint32(b[4:], uint32(h.mark.Seq-h.synced))
	binary.LittleEndian.PutUint64(b[8:], h.mark.Seq)
	binary.LittleEndian.PutUint64(b[16:], h.mark.Hash)
	binary.LittleEndian.PutUint64(b[checkOffset:], xxh3.HashSeed(b[:checkOffset], salt+uint64(offset)))
}

// A cursor walks the frames of one segment.
type cursor struct {
	mapping io.Closer // of data
	data    []byte
	salt    uint64
	offset  int  // of the next frame
	mark    Mark // before the next frame
	batch   int  // the offset at which the last frame's Append began
}

func (c *cursor) headerAt(offset int) (header, bool) {
	b := c.data[offset:]
	if len(b) < headerSize || binary.LittleEndian.Uint64(b[checkOffset:]) != xxh3.HashSeed(b[:checkOffset], c.salt+uint64(offset)) {
		return header{}, false
	}
	length, seq := binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint64(b[8:])
	return header{
		length: int(length),
		mark:   Mark{seq, binary.LittleEndian.Uint64(b[16:])},
		synced: seq - uint64(binary.LittleEndian.Uint32(b[4:])),
	}, length <= MaxRecord
}

// next steps over one frame, or stays put and returns false if there is no
// sound one. Unless verify is set, it trusts the header and reads no data.
func (c *cursor) next(verify bool) ([]byte, bool) {
	h, ok := c.headerAt(c.offset)
	from := c.offset + headerSize
	if !ok || h.mark.Seq != c.mark.Seq+1 || h.length > len(c.data)-from {
		return nil, false
	}
	to := from + h.length
	data := c.data[from:to:to]
	if verify && c.mark.Next(data) != h.mark {
		return nil, false
	}
	if h.synced == c.mark.Seq {
		c.batch = c.offset
	}
	c.offset, c.mark = to, h.mark
	return data, true
}

// seek steps to the mark of record seq, and reports whether it got there.
func (c *cursor) seek(seq uint64) bool {
	for c.mark.Seq < seq {
		if _, ok := c.next(false); !ok {
			return false
		}
	}
	return true
}

// tail returns the bytes that follow the cursor, less the zeros written ahead.
func (c *cursor) tail() []byte {
	var zeros [1024]byte
	rest := c.data[c.offset:]
	for bytes.HasSuffix(rest, zeros[:]) {
		rest = rest[:len(rest)-len(zeros)]
	}
	return bytes.TrimRight(rest, "\x00")
}

// findHeader reports whether any header in the tail, at any offset, satisfies match.
func (c *cursor) findHeader(match func(header) bool) bool {
	end := min(c.offset+len(c.tail()), len(c.data)-headerSize+1)
	mostFrames := uint64(len(c.data) / headerSize)
	for offset := c.offset; offset < end; offset++ {
		// An impossible record number rules out most offsets without a hash.
		if binary.LittleEndian.Uint64(c.data[offset+8:])-c.mark.Seq-1 > mostFrames {
			continue
		}
		if h, ok := c.headerAt(offset); ok && match(h) {
			return true
		}
	}
	return false
}

package wal

import (
	"github.com/daybook/daybook/internal/vfs"
)

const (
	// A sync that need not record a new length costs about a third less, so
	// zeros are written ahead, in steps that grow with the segment.
	minAhead = 16 << 10
	maxAhead = 1 << 20
	// For a batch above this size, writing twice costs more than it saves.
	largeBatch = 256 << 10
	// A batch above this size goes out in several writes, before its one sync.
	maxBuffer = 4 << 20
)

// A writer adds frames to one segment, in whole blocks. It writes the last,
// partial block again each time with the same leading bytes, so whichever of
// its sectors a crash keeps, earlier frames are unchanged.
type writer struct {
	file vfs.File
	salt uint64
	size int    // of the file, with the zeros ahead
	base int    // the offset of buf, at a block boundary
	buf  []byte // between batches, the partial block
}

// newWriter continues a file of the given size that starts with frames.
func newWriter(file vfs.File, salt uint64, frames []byte, size int) *writer {
	base := len(frames) / vfs.BlockSize * vfs.BlockSize
	buf := append(vfs.AlignedBuffer(vfs.BlockSize), frames[base:]...)
	return &writer{file: file, salt: salt, size: size, base: base, buf: buf}
}

func (w *writer) offset() int { return w.base + len(w.buf) }

func wholeBlocks(n int) int { return (n + vfs.BlockSize - 1) / vfs.BlockSize * vfs.BlockSize }

// append writes and syncs a batch. After an error the writer is of no use.
func (w *writer) append(after Mark, records [][]byte) (Mark, error) {
	start, length := w.offset(), 0
	for _, record := range records {
		length += headerSize + len(record)
	}
	ahead := 0
	if start+length > w.size && length <= largeBatch {
		ahead = min(max(w.size, minAhead), maxAhead)
	}
	if need := wholeBlocks(len(w.buf) + length + ahead); cap(w.buf) < min(need, maxBuffer) {
		w.buf = append(vfs.AlignedBuffer(min(2*need, maxBuffer)), w.buf...)
	}
	end, err := w.putFrames(after, records)
	if err == nil {
		err = w.flush(ahead)
	}
	if err == nil {
		err = w.file.Sync()
	}
	if err != nil {
		// The cache may hold frames that the disk never will. A writer's Open
		// mends that, but a reader's cannot, so try to take them away.
		_ = w.file.Truncate(int64(start))
	}
	return end, err
}

func (w *writer) putFrames(after Mark, records [][]byte) (Mark, error) {
	mark := after
	var head [headerSize]byte
	for _, record := range records {
		mark = mark.Next(record)
		header{len(record), mark, after.Seq}.put(&head, w.salt, w.offset())
		for _, part := range [...][]byte{head[:], record} {
			if err := w.put(part); err != nil {
				return Mark{}, err
			}
		}
	}
	return mark, nil
}

func (w *writer) put(p []byte) error {
	for {
		n := min(len(p), cap(w.buf)-len(w.buf))
		w.buf, p = append(w.buf, p[:n]...), p[n:]
		if len(p) == 0 {
			return nil
		}
		if err := w.flush(0); err != nil {
			return err
		}
	}
}

// flush writes the buffer and some zeros, and keeps the partial block.
func (w *writer) flush(zeros int) error {
	blocks := w.buf[:wholeBlocks(len(w.buf)+zeros)]
	clear(blocks[len(w.buf):])
	if _, err := w.file.WriteAt(blocks, int64(w.base)); err != nil {
		return err
	}
	w.size = max(w.size, w.base+len(blocks))
	if done := len(w.buf) / vfs.BlockSize * vfs.BlockSize; done > 0 {
		w.base += done
		w.buf = w.buf[:copy(w.buf, w.buf[done:])]
	}
	return nil
}

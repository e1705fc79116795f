package wal

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"sync"

	"github.com/daybook/daybook/internal/vfs"
)

// local is the log in a directory of segments.
type local struct {
	fs       vfs.FS
	dir      string
	readOnly bool

	// trimming is held, before mu, across the removal of files, which is slow.
	trimming sync.Mutex

	mu       sync.Mutex
	state    state    // its salt never changes after Open
	start    Mark     // records through here are given up
	end      Mark     // records through here are durable
	segments []uint64 // the first record of each, rising
	writer   *writer  // of the last segment; nil if the next Append starts one
	spare    []byte   // the buffer of the writer before
	broken   error
	closed   bool
}

func (l *local) path(name string) string { return filepath.Join(l.dir, name) }

func segmentName(first uint64) string { return fmt.Sprintf("%016x.log", first) }

func (l *local) segmentPath(first uint64) string { return l.path(segmentName(first)) }

func (l *local) writable() error {
	switch {
	case l.closed:
		return ErrClosed
	case l.readOnly:
		return ErrReadOnly
	}
	return l.broken
}

func (l *local) Append(after Mark, records [][]byte) (Mark, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.writable(); err != nil {
		return Mark{}, err
	}
	if after != l.end {
		return Mark{}, ErrBehind
	}
	for _, record := range records {
		if len(record) > MaxRecord {
			return Mark{}, fmt.Errorf("a log record of %d bytes is over the limit of %d", len(record), MaxRecord)
		}
	}
	if len(records) == 0 {
		return l.end, nil
	}
	if err := l.append(records); err != nil {
		l.end = after
		l.broken = fmt.Errorf("the log takes no more writes until the store is reopened: %w", err)
		return Mark{}, l.broken
	}
	return l.end, nil
}

func (l *local) append(records [][]byte) (err error) {
	if l.writer == nil {
		if err := l.startSegment(); err != nil {
			return err
		}
	}
	first := l.writer.offset() == 0
	if l.end, err = l.writer.append(l.end, records); err != nil {
		return err
	}
	if first {
		return l.recordEnd() // or this segment could go missing unnoticed
	}
	return nil
}

func (l *local) startSegment() error {
	first := l.end.Seq + 1
	file, err := l.fs.Create(l.segmentPath(first))
	if err != nil {
		return err
	}
	l.writer = newWriter(vfs.Direct(file), l.state.salt, nil, 0)
	l.writer.buf, l.spare = l.spare, nil
	l.segments = append(l.segments, first)
	return l.fs.SyncDir(l.dir)
}

func (l *local) Cut() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.writable(); err != nil {
		return err
	}
	if l.writer == nil || l.writer.offset() == 0 {
		return nil
	}
	return l.closeWriter()
}

func (l *local) closeWriter() error {
	w := l.writer
	if w == nil {
		return nil
	}
	l.writer, l.spare = nil, w.buf[:0]
	return w.file.Close()
}

// holding returns the index of the segment in which record seq is or would be,
// or -1 if all of them start later.
func holding(segments []uint64, seq uint64) int {
	i, found := slices.BinarySearch(segments, seq)
	if found {
		return i
	}
	return i - 1
}

func (l *local) Trim(through Mark) error {
	l.trimming.Lock()
	defer l.trimming.Unlock()
	unwanted, err := l.giveUp(through)
	return errors.Join(err, l.remove(unwanted))
}

// giveUp moves the start, and returns the segments that hold nothing after it.
// None has the name of a future segment, so they can be removed without mu.
func (l *local) giveUp(through Mark) (unwanted []uint64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.writable(); err != nil {
		return nil, err
	}
	if through.Seq >= l.end.Seq && through != l.end {
		return nil, unknownMark(through)
	}
	if through.Seq < l.start.Seq {
		return nil, nil
	}
	l.start = through
	n := holding(l.segments, through.Seq+1)
	if n >= 0 && through == l.end && l.segments[n] <= through.Seq {
		n, err = n+1, l.closeWriter()
	}
	n = max(n, 0)
	unwanted, l.segments = l.segments[:n], l.segments[n:]
	return unwanted, err
}

func (l *local) remove(segments []uint64) error {
	if len(segments) == 0 {
		return nil
	}
	var errs []error
	for _, first := range segments {
		errs = append(errs, l.fs.Remove(l.segmentPath(first)))
	}
	return errors.Join(append(errs, l.fs.SyncDir(l.dir))...)
}

func (l *local) Close() error {
	l.trimming.Lock()
	defer l.trimming.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	if l.writable() == nil {
		err = l.recordEnd()
	}
	l.closed = true
	return errors.Join(err, l.closeWriter())
}

func (l *local) Read(after Mark) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if err := l.read(after, yield); err != nil && !errors.Is(err, errStopped) {
			yield(Record{}, err)
		}
	}
}

var errStopped = errors.New("the reader has had enough")

func (l *local) read(at Mark, yield func(Record, error) bool) error {
	l.mu.Lock()
	start, end, segments, closed := l.start, l.end, l.segments, l.closed
	l.mu.Unlock()
	switch {
	case closed:
		return ErrClosed
	case at == end:
		return nil
	case at.Seq < start.Seq || at.Seq >= end.Seq:
		return unknownMark(at)
	}
	for i := holding(segments, at.Seq+1); at.Seq < end.Seq; i++ {
		last := end.Seq
		if i+1 < len(segments) {
			last = segments[i+1] - 1
		}
		err := l.withSegment(segments[i], at, func(c *cursor) error {
			if c.seek(at.Seq) && c.mark != at {
				return unknownMark(at)
			}
			for c.mark.Seq < last {
				data, ok := c.next(true)
				if !ok {
					return l.badFrame(segments[i], c)
				}
				if !yield(Record{c.mark, data}, nil) {
					return errStopped
				}
			}
			at = c.mark
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// withSegment runs body with a cursor at the start of a segment. The cursor's
// hash is that of known, which is right if the segment starts just after it.
func (l *local) withSegment(first uint64, known Mark, body func(*cursor) error) error {
	mapping, err := l.fs.Map(l.segmentPath(first))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("records from %d were trimmed or removed while the log was open: %w", first, err)
	}
	if err != nil {
		return err
	}
	defer func() { _ = mapping.Close() }() // it was only read
	return body(&cursor{mapping: mapping, data: mapping.Bytes(), salt: l.state.salt, mark: Mark{first - 1, known.Hash}})
}

func (l *local) badFrame(first uint64, c *cursor) error {
	seq := c.mark.Seq + 1
	if len(c.tail()) == 0 {
		return damaged(l.segmentPath(first), c.offset, "record %d was synced, but this file ends before it and %s is missing", seq, segmentName(seq))
	}
	return damaged(l.segmentPath(first), c.offset, "record %d was synced, but is cut short or fails its checksum", seq)
}

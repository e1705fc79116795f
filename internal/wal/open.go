package wal

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/daybook/daybook/internal/vfs"
)

// TornSuffix ends the name of a file of bytes that Open cut from the log's
// tail. The log never reads or removes such a file.
const TornSuffix = ".torn"

// Open opens the log in dir, of which the records after start are wanted. It
// checks all of those, and fails with [ErrDamaged] if one that was synced is
// bad or missing. If start.Seq is 0, a missing log is a new one.
//
// A writer sets aside a torn tail and removes segments from before start. A
// reader changes nothing. The caller's lock must keep a writer apart from all
// other users of dir.
func Open(fsys vfs.FS, dir string, start Mark, readOnly bool) (Log, error) {
	l := &local{fs: fsys, dir: filepath.Clean(dir), readOnly: readOnly, start: start, end: start}
	if err := l.open(); err != nil {
		return nil, errors.Join(err, l.closeWriter())
	}
	return l, nil
}

func (l *local) open() error {
	all, err := l.listSegments()
	if err != nil {
		return err
	}
	l.state, err = readState(l.fs, l.path(stateName))
	if errors.Is(err, fs.ErrNotExist) {
		if len(all) > 0 || l.start.Seq > 0 {
			return damaged(l.path(stateName), 0, "the file is missing")
		}
		return l.create()
	}
	if err != nil {
		return err
	}
	if err := l.checkChain(l.start, l.path(stateName), 0); err != nil {
		return err
	}
	l.segments = all[max(holding(all, l.start.Seq+1), 0):]
	if err := l.scan(); err != nil {
		return err
	}
	if l.readOnly {
		return nil
	}
	// The process before may have died before it synced a name that we rely on:
	// a segment's, or that of the manifest beside dir, from which start came.
	if err := errors.Join(l.fs.SyncDir(l.dir), l.fs.SyncDir(filepath.Dir(l.dir))); err != nil {
		return err
	}
	if err := l.remove(all[:len(all)-len(l.segments)]); err != nil {
		return err
	}
	if err := l.recordEnd(); err != nil {
		return err
	}
	return l.Trim(l.start)
}

func (l *local) create() error {
	l.state = state{salt: l.start.Hash, synced: l.start}
	if l.readOnly {
		return nil
	}
	if err := vfs.MkdirSynced(l.fs, l.dir); err != nil {
		return err
	}
	return vfs.Replace(l.fs, l.path(stateName), l.state.encode())
}

func (l *local) listSegments() ([]uint64, error) {
	names, err := l.fs.List(l.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var segments []uint64
	for _, name := range names {
		first, err := strconv.ParseUint(strings.TrimSuffix(name, ".log"), 16, 64)
		if err == nil && first > 0 && name == segmentName(first) {
			segments = append(segments, first)
		}
	}
	return segments, nil
}

// checkChain refuses a mark that is at the place of the start or of the synced
// mark and has another hash.
func (l *local) checkChain(m Mark, name string, offset int) error {
	for _, known := range [...]Mark{l.start, l.state.synced} {
		if m.Seq == known.Seq && m != known {
			return damaged(name, offset, "the chain differs at record %d, so the book's files are not all of one history", m.Seq)
		}
	}
	return nil
}

// scan checks every record after the start, and finds the end.
func (l *local) scan() error {
	for i, first := range l.segments {
		if first > l.end.Seq+1 {
			return l.missingSegment()
		}
		err := l.withSegment(first, l.end, func(c *cursor) error {
			if i+1 == len(l.segments) {
				return l.scanLast(first, c)
			}
			last := l.segments[i+1] - 1
			if err := l.advance(first, c, last); err != nil || c.mark.Seq == last {
				return err
			}
			if c.mark.Seq < l.start.Seq && len(c.tail()) == 0 {
				return l.missingSegment()
			}
			return l.badFrame(first, c)
		})
		if err != nil {
			return err
		}
	}
	if l.end.Seq < l.state.synced.Seq {
		return l.missingSegment()
	}
	return nil
}

func (l *local) missingSegment() error {
	return damaged(l.segmentPath(l.end.Seq+1), 0, "record %d was synced, but the segment that holds it is missing", l.end.Seq+1)
}

// advance moves the cursor and the end over sound frames, as far as record last.
func (l *local) advance(first uint64, c *cursor, last uint64) error {
	if !c.seek(l.end.Seq) {
		return nil
	}
	for {
		if err := l.checkChain(c.mark, l.segmentPath(first), c.offset); err != nil {
			return err
		}
		l.end = c.mark
		if c.mark.Seq == last {
			return nil
		}
		if _, ok := c.next(true); !ok {
			return nil
		}
	}
}

// scanLast decides whether what stops the last segment is damage or a torn tail.
func (l *local) scanLast(first uint64, c *cursor) error {
	if err := l.advance(first, c, ^uint64(0)); err != nil {
		return err
	}
	// A segment that stops before the start is left over from a Trim, unless
	// it has wanted records that are now out of reach.
	leftover := c.mark.Seq < l.start.Seq
	promised := func(h header) bool {
		return h.synced > l.end.Seq || leftover && h.mark.Seq > l.end.Seq
	}
	switch {
	case l.state.synced.Seq > l.end.Seq || c.findHeader(promised):
		return l.badFrame(first, c)
	case leftover:
		return nil
	case l.readOnly:
		return l.syncForReading(first)
	}
	return l.resume(first, c)
}

// syncForReading keeps a reader from showing the last batch of a killed writer,
// only for a power cut to take it back.
func (l *local) syncForReading(first uint64) error {
	if l.end == l.state.synced {
		return nil
	}
	file, err := l.fs.Open(l.segmentPath(first))
	if vfs.IsReadOnly(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// resume makes the last segment durable up to the cursor and blank after it,
// and readies it for appends.
func (l *local) resume(first uint64, c *cursor) error {
	name, size := l.segmentPath(first), len(c.data)
	// Linux marks pages clean when it fails to write them, so a sync alone would
	// skip them. No frame vouches for the last batch: write it again.
	rewriteFrom, rewrite := c.offset, []byte(nil)
	if l.end.Seq > l.state.synced.Seq {
		rewriteFrom, rewrite = c.batch, slices.Clone(c.data[c.batch:c.offset])
	}
	if torn := c.tail(); len(torn) > 0 {
		aside := fmt.Sprintf("%s.%d.%016x%s", name, c.offset, xxh3.Hash(torn), TornSuffix)
		if err := vfs.Replace(l.fs, aside, torn); err != nil {
			return fmt.Errorf("set aside the log's torn tail: %w", err)
		}
		size = c.offset
	}
	file, err := l.fs.Open(name)
	if err != nil {
		return err
	}
	w := newWriter(file, l.state.salt, c.data[:c.offset], size)
	l.writer = w
	mustTruncate := size < len(c.data)
	if err := c.mapping.Close(); err != nil { // Windows cannot truncate a mapped file
		return err
	}
	if mustTruncate {
		err = file.Truncate(int64(size))
	}
	if err == nil && len(rewrite) > 0 {
		_, err = file.WriteAt(rewrite, int64(rewriteFrom))
	}
	if err == nil {
		err = file.Sync()
	}
	w.file = vfs.Direct(file)
	return err
}

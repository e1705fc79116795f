// Package wal is a book's write-ahead log: a chain of records, each durable
// before it is acknowledged. docs/format/log.md describes the files.
package wal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/zeebo/xxh3"
)

// MaxRecord is the length of the longest record.
const MaxRecord = 1 << 30

var (
	// ErrBehind is returned by an Append that is not at the log's end. Nothing
	// was written: read what is new, and decide again.
	ErrBehind = errors.New("the log has records that the writer has not seen")
	// ErrUnknownMark is wrapped by the error for a mark that was trimmed away,
	// lies past the end, or is of another chain.
	ErrUnknownMark = errors.New("the mark is not in the log")
	// ErrDamaged is wrapped by every error that says synced bytes are bad or gone.
	ErrDamaged = errors.New("the log is damaged")
	// ErrReadOnly is returned for a change to a log that was opened to read.
	ErrReadOnly = errors.New("the log is open for reading only")
	// ErrClosed is returned after Close.
	ErrClosed = errors.New("the log is closed")
)

// A Mark is the place after record Seq, with the hash of the chain up to there.
// A new log starts at Seq 0 with a random Hash, which sets it apart from others.
type Mark struct {
	Seq, Hash uint64
}

// Next returns the mark of a record that follows m.
func (m Mark) Next(data []byte) Mark {
	var link [24]byte
	binary.LittleEndian.PutUint64(link[0:], m.Hash)
	binary.LittleEndian.PutUint64(link[8:], m.Seq+1)
	binary.LittleEndian.PutUint64(link[16:], xxh3.Hash(data))
	return Mark{m.Seq + 1, xxh3.Hash(link[:])}
}

// A Record is one atomic entry, and the mark after it.
type Record struct {
	Mark Mark
	Data []byte
}

// Log is safe for concurrent use.
type Log interface {
	// Append adds records after the given mark, which must be the end, and
	// returns the new end once they are durable. It does not retain them. After
	// a crash or an I/O error, the first few may turn out to be stored, each one
	// whole. After an I/O error every Append fails until the log is reopened.
	Append(after Mark, records [][]byte) (Mark, error)
	// Read yields the records from a mark to the present end, checking the
	// chain. An error is the last thing yielded. Data must not be changed, and
	// is valid until the next iteration.
	Read(after Mark) iter.Seq2[Record, error]
	// Cut makes the next Append start a new segment, so that a Trim through the
	// present end frees all the space before it.
	Cut() error
	// Trim gives up the records through a mark, which the caller must have made
	// durable elsewhere. It does not hold up Append.
	Trim(through Mark) error
	// Close records that the log ends where it does, and releases it.
	Close() error
}

// A Checker is a Log that keeps more than its records, and can read that again.
type Checker interface{ Check() error }

func damaged(name string, offset int, format string, args ...any) error {
	return fmt.Errorf("%w: %s at offset %d: %s; restore the book from a backup",
		ErrDamaged, name, offset, fmt.Sprintf(format, args...))
}

func unknownMark(m Mark) error {
	return fmt.Errorf("%w: record %d with hash %016x", ErrUnknownMark, m.Seq, m.Hash)
}

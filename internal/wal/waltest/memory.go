// Package waltest has an in-memory log, for testing writers that race.
package waltest

import (
	"iter"
	"slices"
	"sync"

	"github.com/daybook/daybook/internal/wal"
)

// Memory is a [wal.Log] that several writers may share. Whoever appends after
// another gets [wal.ErrBehind] until it has read what is new. Close does
// nothing, so that one writer's leaving does not stop the others.
type Memory struct {
	mu      sync.Mutex
	records []wal.Record // the first holds only the mark at which the log starts
}

var _ wal.Log = (*Memory)(nil)

// NewMemory returns an empty log that starts at the given mark.
func NewMemory(start wal.Mark) *Memory {
	return &Memory{records: []wal.Record{{Mark: start}}}
}

// Append implements [wal.Log].
func (m *Memory) Append(after wal.Mark, records [][]byte) (wal.Mark, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if after != m.records[len(m.records)-1].Mark {
		return wal.Mark{}, wal.ErrBehind
	}
	for _, data := range records {
		after = after.Next(data)
		m.records = append(m.records, wal.Record{Mark: after, Data: slices.Clone(data)})
	}
	return after, nil
}

// from returns the records from the one at mark on.
func (m *Memory) from(mark wal.Mark) ([]wal.Record, error) {
	i := mark.Seq - m.records[0].Mark.Seq
	if i >= uint64(len(m.records)) || m.records[i].Mark != mark {
		return nil, wal.ErrUnknownMark
	}
	return m.records[i:], nil
}

// Read implements [wal.Log]. It wipes each record's Data after the iteration,
// so that a reader who keeps it is found out.
func (m *Memory) Read(after wal.Mark) iter.Seq2[wal.Record, error] {
	return func(yield func(wal.Record, error) bool) {
		m.mu.Lock()
		records, err := m.from(after)
		m.mu.Unlock()
		if err != nil {
			yield(wal.Record{}, err)
			return
		}
		for _, record := range records[1:] {
			record.Data = slices.Clone(record.Data)
			more := yield(record, nil)
			clear(record.Data)
			if !more {
				return
			}
		}
	}
}

// Trim implements [wal.Log]. A writer that has not read that far can no longer catch up.
func (m *Memory) Trim(through wal.Mark) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if through.Seq < m.records[0].Mark.Seq {
		return nil
	}
	kept, err := m.from(through)
	if err == nil {
		m.records = slices.Clone(kept)
	}
	return err
}

// Cut implements [wal.Log].
func (m *Memory) Cut() error { return nil }

// Close implements [wal.Log].
func (m *Memory) Close() error { return nil }

package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/snapshot"
)

// A feed appends up to n more events of a list, and fewer only at its end.
type feed func(dst []snapshot.Ref, n int) ([]snapshot.Ref, error)

func feedOf(refs []snapshot.Ref) feed {
	return func(dst []snapshot.Ref, n int) ([]snapshot.Ref, error) {
		n = min(n, len(refs))
		dst, refs = append(dst, refs[:n]...), refs[n:]
		return dst, nil
	}
}

// A stream gives one part's matches in order, and scans no further ahead than it has come.
type stream struct {
	segment // what is left to scan
	// place is at or before the next match's. A place is an id's integer, negated for newest first.
	place, end int64
	block      *block.Block
	wave       int // how many runs to scan next; 0 until the part has been pruned
	hits       []*hit
	rows       []int
	next       int
}

type hit struct {
	run  int
	rows column.Bitmap
}

// A merger lists matches in id order, though the ids of parts may overlap.
type merger struct {
	*scan
	sign      int64
	firstWave int
	streams   []*stream // by place
}

func (s *scan) inOrder(newest, limited bool) *merger {
	m := &merger{scan: s, sign: 1, firstWave: math.MaxInt32}
	if newest {
		m.sign = -1
	}
	if limited {
		m.firstWave = 1
	}
	streams := make([]stream, len(s.parts))
	for i, p := range s.parts {
		first, last := m.sign*p.MinID, m.sign*p.MaxID
		streams[i] = stream{segment: whole(p), place: min(first, last), end: max(first, last)}
		m.streams = append(m.streams, &streams[i])
	}
	slices.SortStableFunc(m.streams, func(a, b *stream) int { return cmp.Compare(a.place, b.place) })
	return m
}

func (m *merger) feed(dst []snapshot.Ref, n int) ([]snapshot.Ref, error) {
	err := pages.Try(func() error {
		for want := len(dst) + n; len(dst) < want && len(m.streams) > 0; {
			s := m.streams[0]
			if s.next == len(s.rows) {
				if more, err := m.refill(s); err != nil {
					return err
				} else if !more {
					*s, m.streams = stream{}, m.streams[1:]
					continue
				}
			}
			dst = m.drain(dst, s, want)
		}
		return nil
	})
	return dst, err
}

// drain takes the first stream's rows until another stream may have an earlier one.
func (m *merger) drain(dst []snapshot.Ref, s *stream, want int) []snapshot.Ref {
	overlaps := len(m.streams) > 1 && m.streams[1].place < s.end
	for ; s.next < len(s.rows) && len(dst) < want; s.next++ {
		row := s.rows[s.next]
		if overlaps {
			if s.place = m.sign * s.block.ID(row); s.place > m.streams[1].place {
				for i := 1; i < len(m.streams) && m.streams[i].place < s.place; i++ {
					m.streams[i-1], m.streams[i] = m.streams[i], s
				}
				break
			}
		}
		dst = append(dst, snapshot.Ref{Block: s.block, Row: row})
	}
	return dst
}

// refill lists the rows of a stream's next run with a match, if there is one.
func (m *merger) refill(s *stream) (more bool, err error) {
	if s.wave == 0 {
		if s.wave = m.firstWave; m.filter.prune(s.part) == never {
			return false, nil
		}
		if s.block, err = s.part.Block(); err != nil {
			return false, err
		}
	}
	for len(s.hits) == 0 {
		if s.from == s.to {
			return false, nil
		}
		if s.hits, err = m.hitsIn(s.nextWave(m.sign < 0)); err != nil {
			return false, err
		}
		if m.sign < 0 {
			slices.Reverse(s.hits)
		}
	}
	first := s.hits[0]
	s.hits, s.rows, s.next = s.hits[1:], slices.Grow(s.rows[:0], first.rows.Count()), 0
	for row := range first.rows.All {
		s.rows = append(s.rows, first.run*column.RunRows+row)
	}
	if m.sign < 0 {
		slices.Reverse(s.rows)
	}
	return true, nil
}

func (s *stream) nextWave(backwards bool) segment {
	wave, runs := s.segment, min(s.wave, s.to-s.from)
	if backwards {
		s.to -= runs
		wave.from = s.to
	} else {
		s.from += runs
		wave.to = s.from
	}
	s.wave = 4 * runs
	return wave
}

// hitsIn returns, in order, the runs of a segment that have a match.
func (s *scan) hitsIn(wave segment) ([]*hit, error) {
	hits := make([]*hit, wave.to-wave.from)
	err := s.each([]segment{wave}, func(w *worker, run int) error {
		hits[run-wave.from] = &hit{run, w.rows}
		return nil
	})
	return slices.DeleteFunc(hits, func(h *hit) bool { return h == nil }), err
}

// matchesIn returns all of a part's matches, in id order.
func (s *scan) matchesIn(p *part.Part) (rows []int, err error) {
	if s.filter.prune(p) == never {
		return nil, nil
	}
	hits, err := s.hitsIn(whole(p))
	for _, h := range hits {
		for row := range h.rows.All {
			rows = append(rows, h.run*column.RunRows+row)
		}
	}
	return rows, err
}

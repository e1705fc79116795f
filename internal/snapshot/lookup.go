package snapshot

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/head"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
)

// A Ref is where one event is: a row of a block or, with no Block, a Raw row of the head.
type Ref struct {
	Block *block.Block
	Row   int
	Raw   row.Row

	position uint64 // of a Raw row
}

// ID returns the id's integer. It needs a pages.Guard.
func (r Ref) ID() int64 {
	if r.Block == nil {
		return r.Raw.ID()
	}
	return r.Block.ID(r.Row)
}

// At returns the claimed time. It needs a pages.Guard.
func (r Ref) At() int64 {
	if r.Block == nil {
		return r.Raw.At()
	}
	return r.Block.At.Int(r.Row)
}

// Position returns the place in the order of arrival, for a Ref that a Snapshot
// made. It needs a pages.Guard.
func (r Ref) Position() uint64 {
	if r.Block == nil {
		return r.position
	}
	return r.Block.Position(r.Row)
}

// mayHave appends the parts that may have the subject with a hash, and starts
// loading its rows' numbers. All the parts take each step together, so that their waits overlap.
func (b *Blocks) mayHave(dst []*part.Part, hash uint64) []*part.Part {
	if len(b.Parts) == 1 && b.Parts[0].Rows < block.LargeRows {
		return b.Parts // it has few waits, and no other part to overlap them with
	}
	damage := pages.Guard(func() {
		var hints pages.Hints
		for i := range b.Groups {
			b.Groups[i].Hint(&hints, hash)
		}
		hints.Flush()
		var partsRoom [64]*part.Part
		candidates := partsRoom[:0]
		for i := range b.Groups {
			candidates = b.Groups[i].AppendCandidates(candidates, hash)
		}
		for _, p := range candidates {
			p.ExpectSubjects()
		}
		for _, p := range candidates {
			p.HintSubject(&hints, hash)
		}
		hints.Flush()
		var codesRoom [16]int
		codes := codesRoom[:0]
		for _, p := range candidates {
			if code, maybe := p.GuessSubject(&hints, hash); maybe {
				dst, codes = append(dst, p), append(codes, code)
			}
		}
		hints.Flush()
		for i, p := range dst {
			p.HintRows(&hints, codes[i])
		}
		hints.Flush()
	})
	if damage != nil {
		return b.Parts // a full lookup meets the damage again, and mends it
	}
	return dst
}

// Subject appends a subject's events, less the first skip of them, and also
// returns how many it has in all. They are in order of arrival.
func (s *Snapshot) Subject(dst []Ref, subject []byte, skip int) (refs []Ref, total int, err error) {
	if dst, total, err = s.Blocks.Subject(dst, subject, skip); err != nil {
		return nil, 0, err
	}
	dst, unsealed := s.Unsealed(dst, subject, max(skip-total, 0))
	return dst, total + unsealed, nil
}

// Subject is Snapshot.Subject for the sealed events.
func (b *Blocks) Subject(dst []Ref, subject []byte, skip int) (refs []Ref, total int, err error) {
	hash := row.Hash(subject)
	var room [16]int
	var few [16]*part.Part
	for _, p := range b.mayHave(few[:0], hash) {
		code, err := p.SubjectCode(subject, hash)
		if err != nil {
			return nil, 0, err
		}
		if code < 0 {
			continue
		}
		rows, n, err := arrivals(room[:0], p, code, max(skip-total, 0))
		if err != nil {
			return nil, 0, err
		}
		opened, _ := p.Block() // SubjectCode has opened it
		opened.ExpectRows(len(rows))
		dst, total = slices.Grow(dst, len(rows)), total+n
		for _, i := range rows {
			dst = append(dst, Ref{Block: opened, Row: i})
		}
	}
	return dst, total, nil
}

// Unsealed is Subject for the events in the heads.
func (s *Snapshot) Unsealed(dst []Ref, subject []byte, skip int) (refs []Ref, total int) {
	for h := range s.Heads {
		rows := s.Heads[h].SubjectRows(subject)
		for _, i := range rows[min(max(skip-total, 0), len(rows)):] {
			r, position := s.Heads[h].At(int(i))
			dst = append(dst, Ref{Raw: r, position: position})
		}
		total += len(rows)
	}
	return dst, total
}

// arrivals is Part.SubjectRows in order of arrival.
func arrivals(dst []int, p *part.Part, code, skip int) (rows []int, total int, err error) {
	rows, total, err = p.SubjectRows(dst, code, skip)
	if !p.Shuffled || len(rows) == 0 {
		return rows, total, err
	}
	if rows, _, err = p.SubjectRows(dst, code, 0); err != nil {
		return nil, 0, err
	}
	err = p.Read(func(b *block.Block) {
		slices.SortFunc(rows, func(i, j int) int { return cmp.Compare(b.Position(i), b.Position(j)) })
	})
	return rows[skip:], total, err
}

// CountSubject returns how many events a subject has, at a cost that does not grow with them.
func (s *Snapshot) CountSubject(subject []byte) (int, error) {
	_, total, err := s.Subject(nil, subject, math.MaxInt)
	return total, err
}

// ByID finds the event whose id has the integer n or, if that was a duplicate, the one that stands for it.
func (s *Snapshot) ByID(n int64) (ref Ref, found bool, err error) {
	if ref, found, err = s.Exactly(n); found || err != nil || s.Original(n) == n {
		return ref, found, err
	}
	return s.Exactly(s.Original(n))
}

// Original returns the id's integer that stands for n, which is n unless that is a duplicate.
func (s *Snapshot) Original(n int64) int64 { return Follow(s.Originals(), n) }

// Follow goes from duplicate to original until it ends, as it must, since ids fall.
func Follow(originals map[int64]int64, n int64) int64 {
	for originals[n] != 0 {
		n = originals[n]
	}
	return n
}

// Exactly finds the event whose id has the integer n.
func (s *Snapshot) Exactly(n int64) (ref Ref, found bool, err error) {
	parts := s.Blocks.Parts
	if slices.ContainsFunc(s.Heads, func(h head.View) bool { return h.MayHave(n) }) {
		parts = s.Parts()
	}
	for _, p := range parts {
		if n < p.MinID || n > p.MaxID {
			continue
		}
		err = p.Read(func(b *block.Block) {
			ref = Ref{Block: b, Row: b.Search(n)}
			found = ref.Row < b.Rows && ref.ID() == n
		})
		if found || err != nil {
			break
		}
	}
	return ref, found, err
}

// ByPosition finds the event at a position.
func (s *Snapshot) ByPosition(position uint64) (ref Ref, found bool, err error) {
	for i := range s.Heads {
		if h := &s.Heads[i]; position >= h.First && position < h.End() {
			r, _ := h.At(int(position - h.First))
			return Ref{Raw: r, position: position}, true, nil
		}
	}
	if p := s.SealedAt(position); p != nil {
		err = p.Read(func(b *block.Block) {
			ref.Block = b
			ref.Row, found = b.RowAt(position)
		})
	}
	return ref, found, err
}

// SealedAt returns the sealed part whose range has a position, or nil.
func (s *Snapshot) SealedAt(position uint64) *part.Part {
	parts := s.Blocks.Parts
	i := sort.Search(len(parts), func(i int) bool { return parts[i].MaxPosition >= position })
	if i == len(parts) || parts[i].MinPosition > position {
		return nil
	}
	return parts[i]
}

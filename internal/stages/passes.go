package stages

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
)

// A fold has the columns that it reads at hand for all its blocks. That is free for a mapped
// block, but takes memory for one that a cluster's cache has no room for. Tests lower these.
var (
	// heldRows is the most events that are held so, which is about 1 GiB of columns.
	heldRows int64 = 64 << 20
	// passBytes is about how much a pass takes otherwise, counted in whole rows, of which it keeps a fraction.
	passBytes int64 = 2 << 30
)

// eachCensus calls use at least once, and has every subject in just one call, with all its events.
func (l *lens) eachCensus(ctx context.Context, program *fold.Program, use func(*census) error) error {
	parts := slices.DeleteFunc(slices.Clone(l.Parts()), func(p *part.Part) bool { return p.MinAt > l.asOf || p.MinID >= l.below })
	pass := func(parts []*part.Part) error {
		c, err := takeCensus(ctx, l, parts, program)
		if err != nil {
			return err
		}
		return use(c)
	}
	if fits, err := l.fitsMemory(ctx, parts); err != nil {
		return err
	} else if fits {
		return pass(parts)
	}
	l.inPasses = true
	names, err := takeCensus(ctx, l, parts, nil)
	if err != nil {
		return err
	}
	sizes, err := names.countRows(ctx)
	for head, more := 1, true; more && err == nil; more = head < len(sizes) {
		var chosen []bool
		chosen, head = names.choose(sizes, head)
		if parts, err = names.copyOut(ctx, chosen, program); err == nil {
			err = pass(parts)
		}
	}
	return err
}

// keepName returns an event that has at least the given one's id and subject, and is cheap to keep and to read later.
func (l *lens) keepName(event snapshot.Ref) snapshot.Ref {
	if event.Block == nil || !l.inPasses && event.Block.File().Mapped() {
		return event
	}
	f := row.Fields{ID: event.ID(), Subject: appendSubject(nil, event)}
	return snapshot.Ref{Raw: f.Append(nil)}
}

func (l *lens) fitsMemory(ctx context.Context, parts []*part.Part) (bool, error) {
	if l.Events() <= heldRows {
		return true, nil
	}
	var unmapped atomic.Int64
	err := each(ctx, len(parts), func(i int) error {
		b, err := parts[i].Block()
		if err == nil && !b.File().Mapped() {
			unmapped.Add(int64(b.Rows))
		}
		return err
	})
	return unmapped.Load() <= heldRows, err
}

// countRows returns how many rows each slot has.
func (c *census) countRows(ctx context.Context) ([]uint32, error) {
	sizes := make([]uint32, len(c.next))
	return sizes, each(ctx, len(c.sources), func(i int) error {
		s := &c.sources[i]
		starts, _, err := s.BySubject()
		for code := 0; code < s.subjects && err == nil; code++ {
			sizes[s.slot+code] = uint32(starts.At(code+1) - starts.At(code))
		}
		return err
	})
}

// choose marks the slots of the next subjects, from a slot on, and returns where to go on.
// Subjects that start together mostly end together, so a pass seldom needs every block.
func (c *census) choose(sizes []uint32, head int) (chosen []bool, next int) {
	chosen = make([]bool, len(sizes))
	for room := passBytes; head < len(sizes) && room > 0; head++ {
		if sizes[head] == 0 || c.follows(head) {
			continue
		}
		for slot := uint32(head); slot != 0; slot = c.next[slot] {
			s, _ := c.locate(slot)
			chosen[slot], room = true, room-int64(sizes[slot])*int64(s.RowBytes/s.Rows)
		}
	}
	return chosen, head
}

// copyOut makes parts in memory of what a program reads of the chosen slots' events.
func (c *census) copyOut(ctx context.Context, chosen []bool, program *fold.Program) ([]*part.Part, error) {
	parts := make([]*part.Part, len(c.sources))
	err := each(ctx, len(parts), func(i int) error {
		s := &c.sources[i]
		codes := chosen[s.slot:][:s.subjects]
		if !slices.Contains(codes, true) {
			return nil
		}
		starts, rows, err := s.BySubject()
		if err != nil {
			return err
		}
		wanted := make([]bool, s.Rows)
		for code, isChosen := range codes {
			for at := starts.At(code); isChosen && at < starts.At(code+1); at++ {
				wanted[rows.At(int(at))] = true
			}
		}
		parts[i], err = part.Copy(copyRows(s.block, wanted, program))
		return err
	})
	return slices.DeleteFunc(parts, func(p *part.Part) bool { return p == nil }), err
}

func copyRows(b *block.Block, wanted []bool, program *fold.Program) (rows block.List) {
	needs, projection := &program.Needs, b.Project(program.Needs.Paths)
	var reader block.Reader
	var f row.Fields
	for i, isWanted := range wanted {
		if !isWanted {
			continue
		}
		f.ID, f.At, f.Flags = reader.ID(b, i), b.At.Int(i), row.Flags(b.Flags.Int(i))
		f.Subject, f.Type = b.Subject.Append(f.Subject[:0], i), b.Type.Append(f.Type[:0], i)
		if len(needs.Paths) > 0 {
			f.Data = projection.Append(f.Data[:0], i)
		}
		if needs.Actor {
			f.Actor = b.Actor.Append(f.Actor[:0], i)
		}
		if needs.Moves {
			f.Moves = reader.Moves(b, i)
		}
		rows = append(rows, block.Listed{Row: f.Append(make([]byte, 0, f.Size())), Position: b.Position(i)})
	}
	return rows
}

package replica

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
)

// comparisons is how often two stores must seem at odds. Another sync, or an
// erasure, between the reads of one comparison can make sound stores seem so.
const comparisons = 5

// Sync gives each of two stores what it lacks. It first checks every book, and
// fails with api.ErrInvalid before any write if one cannot be merged. With a
// later error, it still reports what was done.
func Sync(ctx context.Context, here, there Peer, options api.SyncOptions) (reports []api.Synced, err error) {
	var pairs []*pair
	for range comparisons {
		if pairs, err = compare(ctx, here, there, options); !errors.Is(err, errStop) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	for _, p := range pairs {
		m := merge{pair: p, report: api.Synced{Book: p.name}, subjects: map[string]bool{}, clashed: map[[2]id.ID]bool{}}
		err := m.run(ctx)
		if reports = append(reports, m.report); err != nil {
			return reports, fmt.Errorf("the book %q: %w", p.name, err)
		}
	}
	return reports, nil
}

// A merge is the sync of one book.
type merge struct {
	*pair
	report   api.Synced
	subjects map[string]bool
	// Each side finds the same clashes.
	clashed map[[2]id.ID]bool
}

func (m *merge) run(ctx context.Context) error {
	for _, s := range [...]*side{&m.here, &m.there} {
		if s.missing {
			if _, err := s.Create(ctx, about(m.pair, m.origin)); err != nil {
				return err
			}
		}
	}
	if err := m.pour(ctx, &m.here, &m.there, &m.report.Sent); err != nil {
		return err
	}
	found := m.report.Duplicates + m.report.Erasures
	if err := m.pour(ctx, &m.there, &m.here, &m.report.Received); err != nil {
		return err
	}
	// What this side has found to be duplicates, or has erased as one, the other must hear of.
	if m.report.Duplicates+m.report.Erasures > found {
		parcel, err := m.here.Decrees(ctx, about(m.pair, m.there.Holding))
		if err == nil {
			_, err = m.there.Receive(ctx, about(m.pair, parcel))
		}
		if err != nil {
			return err
		}
	}
	const subjectsAtOnce = 4096
	for subjects := range slices.Chunk(slices.Sorted(maps.Keys(m.subjects)), subjectsAtOnce) {
		breaches, err := m.here.Breaches(ctx, about(m.pair, subjects))
		if err != nil {
			return err
		}
		m.report.Breaches = append(m.report.Breaches, breaches...)
	}
	return nil
}

// pour sends parcels one way. Each is durable by itself, so an interruption loses only the one in flight.
func (m *merge) pour(ctx context.Context, from, to *side, events *int64) error {
	for {
		parcel, err := from.Parcel(ctx, about(m.pair, to.Holding))
		if err != nil || len(parcel.Rows)+len(parcel.Decrees) == 0 {
			return err
		}
		receipt, err := to.Receive(ctx, about(m.pair, parcel))
		if err != nil {
			return err
		}
		stalled := maps.Equal(receipt.Seen, to.Seen)
		to.Holding = receipt.Holding
		*events += int64(receipt.Events)
		m.report.Duplicates += int64(receipt.Duplicates)
		m.report.Erasures += int64(receipt.Erasures)
		for _, subject := range receipt.Subjects {
			m.subjects[subject] = true
		}
		for _, clash := range receipt.Clashes {
			if !m.clashed[clash.IDs] {
				m.clashed[clash.IDs], m.report.Clashes = true, append(m.report.Clashes, clash)
			}
		}
		switch {
		case !parcel.More:
			return nil
		case stalled:
			return apierr.Errorf(api.ErrInvalid, "%s keeps sending events that are not new", from.store)
		}
	}
}

// Package shop plays a made-up web shop in real time, for the demo's pages.
//
// Time is cut into slots, and a slot's order, with its whole future, follows from
// the slot's number. So a shop that is started again goes on where it stopped.
package shop

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
)

// Process is the YAML definition of the stages that the orders go through.
//
//go:embed shop.yaml
var Process string

// KeyPrefix starts the key of every event of the shop.
const KeyPrefix = "daybook-shop/"

const (
	// history is how far back a new shop's orders go.
	history = 7 * 24 * time.Hour
	// mostEvents is the size of book at which the shop takes no more orders.
	mostEvents = 2_000_000
	callEvents = 10_000
)

// A Shop appends to one book. It is not safe for concurrent use.
type Shop struct {
	book api.Book
	// next is the first slot whose order has not been planned.
	next   int64
	coming []api.Event
}

// Open brings the shop's book up to now. It gives a book with no process the shop's.
func Open(ctx context.Context, book api.Book, now time.Time) (*Shop, error) {
	s := &Shop{book: book}
	for e, err := range book.Events(ctx, api.Query{Where: `key startswith "` + KeyPrefix + `"`, List: api.List{Newest: true, Limit: 1}}) {
		if err != nil {
			return nil, err
		}
		done := e.At
		for slot := slotAt(done.Add(-longestOrder)); slot <= slotAt(done); slot++ {
			for _, e := range order(slot) {
				if e.Type != "placed" {
					e.If = `seen("placed")` // the shop may have been shut in that slot
				}
				if !e.At.Before(done) {
					s.coming = append(s.coming, e)
				}
			}
		}
		s.next = slotAt(done) + 1
	}
	if err := s.Advance(ctx, now); err != nil {
		return nil, err
	}
	_, err := book.Process(ctx, api.Bound{})
	if errors.Is(err, api.ErrNotFound) {
		_, err = book.SetProcess(ctx, Process)
	}
	return s, err
}

// Advance appends what has happened by now.
func (s *Shop) Advance(ctx context.Context, now time.Time) error {
	info, err := s.book.Info(ctx)
	if err != nil {
		return err
	}
	for s.next = max(s.next, slotAt(now.Add(-history))); s.next <= slotAt(now) && info.Events < mostEvents; s.next++ {
		s.coming = append(s.coming, order(s.next)...)
	}
	slices.SortFunc(s.coming, func(a, b api.Event) int { return a.At.Compare(b.At) })
	due, _ := slices.BinarySearchFunc(s.coming, now, func(e api.Event, now time.Time) int { return e.At.Compare(now) })
	for call := range slices.Chunk(s.coming[:due], callEvents) {
		// A refusal is no fault here: the book's user may have moved money or changed the process.
		if _, err := s.book.AppendEach(ctx, call...); err != nil {
			return err
		}
	}
	s.coming = slices.Delete(s.coming, 0, due)
	return nil
}

// Run advances the shop every second, until ctx ends or an append fails.
func (s *Shop) Run(ctx context.Context) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case now := <-ticker.C:
			if err := s.Advance(ctx, now); err != nil {
				return err
			}
		}
	}
}

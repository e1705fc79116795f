package web

import (
	"context"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/daybook/daybook/api"
)

// rateWindow is what a book's rate is averaged over.
const rateWindow = 5 * time.Minute

type bookCard struct {
	Name string
	Info api.BookInfo
	// PerMinute is the rate at which events have lately been recorded.
	PerMinute float64
	// Err is why the book cannot be read. The others are still listed.
	Err error
}

func (w *site) books(p *page) error {
	p.Title, p.Live = "Books", true
	names, err := w.server.Store.Engine.Names()
	if err != nil {
		return err
	}
	var cards []bookCard
	for _, name := range names {
		if p.call.Allow(api.Read, name) == nil {
			card := bookCard{Name: name}
			card.Err = w.describe(p.call.Context(), &card, p.Wall)
			cards = append(cards, card)
		}
	}
	return p.render("books", struct {
		*page
		Books []bookCard
	}{p, cards})
}

func (w *site) describe(ctx context.Context, card *bookCard, now time.Time) error {
	book, err := w.server.Store.Open(card.Name)
	if err != nil {
		return err
	}
	if card.Info, err = book.Info(ctx); err != nil {
		return err
	}
	recent, err := book.Count(ctx, api.Query{List: api.List{FromID: api.Bound{Time: now.Add(-rateWindow)}}})
	card.PerMinute = float64(recent.Count) / rateWindow.Minutes()
	return err
}

// Rate spells the events a minute.
func (c bookCard) Rate() string {
	if c.PerMinute < 10 {
		return humanize.FtoaWithDigits(c.PerMinute, 1)
	}
	return humanize.Comma(int64(c.PerMinute))
}

package web

import (
	"context"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/stages"
)

// A card is one stage as the board shows it.
type card struct {
	api.StageCount
	Hint, Link string
	// Subjects is the size of the whole board.
	Subjects int64
	// End tells that subjects come to rest in the stage.
	End bool
	// Dwell is nil until it is known.
	Dwell *stages.Dwell
	// Change is the difference from the same stage of another board.
	Change int64
}

// Count is how many subjects the stage lists.
func (c *card) Count() int64 {
	if c.Flag {
		return c.Reached
	}
	return c.Current
}

// A boardView is a board, ready to draw.
type boardView struct {
	api.Board
	Cards []*card
}

func newBoardView(board api.Board, definition *fold.Definition) boardView {
	view := boardView{Board: board}
	for _, stage := range board.Stages {
		c := &card{StageCount: stage, Subjects: board.Subjects}
		if i, err := definition.StageIndex(stage.Name); err == nil { // the process may just have changed
			c.Hint, c.End = definition.Stages[i].Hint, isEnd(definition, i)
		}
		view.Cards = append(view.Cards, c)
	}
	return view
}

// isEnd reports whether a stage is final, or the last of a chain.
func isEnd(definition *fold.Definition, i int) bool {
	stage := &definition.Stages[i]
	followed := slices.ContainsFunc(definition.Stages, func(other fold.Stage) bool {
		return !other.Flag && !other.Final && slices.Contains(other.After, i)
	})
	return !stage.Flag && (stage.Final || len(stage.After) > 0 && !followed)
}

// Flags returns the cards that mark subjects without moving them.
func (v boardView) Flags() []*card {
	return slices.DeleteFunc(slices.Clone(v.Cards), func(c *card) bool { return !c.Flag })
}

// Graph lays the other cards out, so many to a line.
func (v boardView) Graph(columns int) *graph { return layOut(v.Cards, columns) }

func board(p *page) error {
	p.Title, p.Tab, p.Live = "Board", "board", p.AsOf.IsZero()
	definition, err := p.definition()
	if err != nil {
		return err
	}
	view := struct {
		*page
		Board    part[boardView]
		Dwell    part[[]stages.Dwell]
		Latest   part[[]api.Event]
		Activity part[*histogram]
	}{page: p}
	if p.HasProcess() {
		view.Board = load(p, func(ctx context.Context) (boardView, error) {
			board, err := p.book.Board(ctx, p.clocks())
			return newBoardView(board, definition), err
		})
	}
	view.Latest = load(p, func(ctx context.Context) ([]api.Event, error) {
		return lists.Collect(p.book.Events(ctx, api.Query{Until: p.until(), List: api.List{Newest: true, Limit: 7}}))
	})
	if view.Board.Ready {
		view.Dwell = load(p, func(ctx context.Context) ([]stages.Dwell, error) {
			return local.Read(p.book, func(s *snapshot.Snapshot, now int64) ([]stages.Dwell, error) {
				return p.book.Stages.Dwell(ctx, s, p.clocks(), now)
			})
		})
	}
	for i, c := range view.Board.Value.Cards {
		c.Link = p.Link("/subjects", "stage", c.Name)
		if dwells := view.Dwell.Value; i < len(dwells) && dwells[i].Stage == c.Name && dwells[i].Sample > 0 {
			c.Dwell = &dwells[i]
			c.Dwell.Median = c.Dwell.Median.Truncate(time.Second)
		}
	}
	view.Activity = load(p, func(ctx context.Context) (*histogram, error) {
		// It stops at now, or one event postdated by a century would squeeze all the others together.
		return p.histogram(ctx, api.Query{Until: p.Now.Add(time.Nanosecond)}, func(pairs ...string) string { return p.Link("/events", pairs...) })
	})
	return p.render("board", view)
}

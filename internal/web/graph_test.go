package web

import (
	"fmt"
	"image"
	"math/rand/v2"
	"testing"

	"github.com/daybook/daybook/api"
)

func TestAnyProcessIsDrawnAtFullSizeWithNoOverlap(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		cards, stages := make([]*card, 1+random.IntN(60)), 0
		for i := range cards {
			cards[i] = &card{StageCount: api.StageCount{Name: fmt.Sprint(i), Flag: random.IntN(8) == 0}}
			for range min(i, random.IntN(4)) {
				cards[i].After = append(cards[i].After, fmt.Sprint(i-1-random.IntN(min(i, 1+int(seed%12)))))
			}
			if !cards[i].Flag {
				stages++
			}
		}
		random.Shuffle(len(cards), func(i, j int) { cards[i], cards[j] = cards[j], cards[i] })
		columns := 2 + random.IntN(4)
		g := layOut(cards, columns)
		if len(g.Nodes) != stages || g.Width > columns*(cardWidth+g.gapX)+2*turnRoom {
			t.Fatalf("seed %d: %d of %d stages, in a width of %d", seed, len(g.Nodes), stages, g.Width)
		}
		box := func(n *node) image.Rectangle { return image.Rect(n.X, n.Y, n.X+g.CardWidth, n.Y+g.CardHeight) }
		for i, n := range g.Nodes {
			if !box(n).In(image.Rect(0, 0, g.Width, g.Height)) {
				t.Fatalf("seed %d: stage %s is outside the graph", seed, n.Card.Name)
			}
			for _, other := range g.Nodes[:i] {
				if box(n).Overlaps(box(other)) {
					t.Fatalf("seed %d: stages %s and %s overlap", seed, n.Card.Name, other.Card.Name)
				}
			}
			for _, from := range n.from {
				if from.rank != n.rank-1 {
					t.Fatalf("seed %d: an edge into stage %s skips a rank", seed, n.Card.Name)
				}
			}
		}
	}
}

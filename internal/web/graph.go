package web

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// The sizes of a graph, in the units of its view box.
const (
	cardWidth, cardHeight = 196, 126
	// A name of more than nameLine characters takes a second line.
	nameLine, nameHeight = 20, 18
	// The gap between columns grows with their number, since a narrow graph is for a narrow screen.
	gapPerColumn, gapY = 13, 30
	gutterMargin       = 18
	laneHeight         = 8
	// turnRoom is beside a graph that wraps, for the edges that go on to the next line.
	turnRoom = 26
	// Past maxTurns, the edges between two lines share their tracks.
	maxTurns, turnPitch = 4, 4
)

// A graph is a process drawn from left to right. A long one wraps as text does,
// rather than shrinking, so it stays legible at any size.
type graph struct {
	Width, Height         int
	CardWidth, CardHeight int
	Nodes                 []*node
	Edges                 []edge
	// LooseY is where the stages with no edge begin, or 0 if they need no heading.
	LooseY, Left int
	gapX         int
}

// A node is a card or, without one, the lane by which a card's edges pass a rank.
type node struct {
	Card       *card
	X, Y       int
	height     int
	rank, turn int
	from       []*node
}

func (n *node) middle() int { return n.Y + n.height/2 }

type edge struct {
	Path string
	// Head is the arrow, if the edge ends at a card.
	Head string
}

func layOut(cards []*card, columns int) *graph {
	g := &graph{CardWidth: cardWidth, CardHeight: cardHeight, Left: 4, gapX: gapPerColumn * columns}
	if slices.ContainsFunc(cards, func(c *card) bool { return !c.Flag && utf8.RuneCountInString(c.Name) > nameLine }) {
		g.CardHeight += nameHeight
	}
	ranks, loose := rank(cards, g.CardHeight)
	if len(ranks) > columns {
		g.Left = turnRoom
	}
	bottom := 0
	for line := range slices.Chunk(ranks, columns) {
		bottom = g.placeLine(line, bottom)
	}
	bottom = max(bottom, g.placeLoose(loose, ranks, columns))
	g.Width = g.columnX(min(columns, max(len(ranks), len(loose), 1))) - g.gapX + g.Left
	g.Height = bottom + 4
	return g
}

// placeLoose puts the stages with no edge as high as their columns allow, and returns where they end.
func (g *graph) placeLoose(loose []*node, ranks [][]*node, columns int) (bottom int) {
	const headingGap = 8
	top := 4
	if len(ranks) > 0 && len(loose) > 0 {
		for _, n := range slices.Concat(ranks...) {
			if n.X < g.columnX(len(loose)) {
				g.LooseY = max(g.LooseY, n.Y+n.height+gapY-headingGap)
			}
		}
		top = g.LooseY + headingGap
	}
	for i, n := range loose {
		n.X, n.Y = g.columnX(i%columns), top+i/columns*(g.CardHeight+gapY)
		bottom = n.Y + n.height
	}
	g.Nodes = append(g.Nodes, loose...)
	return bottom
}

func (g *graph) columnX(column int) int { return g.Left + column*(cardWidth+g.gapX) }

// rank puts each stage one rank past its furthest predecessor, and sets aside those with no edge.
// Flags are left out, but a chain still runs through them.
func rank(cards []*card, height int) (ranks [][]*node, loose []*node) {
	byName := map[string]*node{}
	for _, c := range cards {
		byName[c.Name] = &node{Card: c, height: height, rank: -1}
	}
	followed := map[*node]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		if n.rank >= 0 {
			return
		}
		n.rank = 0
		linked := map[*node]bool{}
		for _, name := range n.Card.After {
			before := []*node{byName[name]}
			if visit(before[0]); before[0].Card.Flag {
				before = before[0].from
			}
			for _, from := range before {
				if !linked[from] {
					linked[from], followed[from] = true, followed[from] || !n.Card.Flag
					n.from, n.rank = append(n.from, from), max(n.rank, from.rank+1)
				}
			}
		}
	}
	for _, c := range cards {
		visit(byName[c.Name])
	}
	for _, c := range cards {
		switch n := byName[c.Name]; {
		case c.Flag:
		case len(n.from) == 0 && !followed[n]:
			loose = append(loose, n)
		default:
			for len(ranks) <= n.rank {
				ranks = append(ranks, nil)
			}
			ranks[n.rank] = append(ranks[n.rank], n)
		}
	}
	addLanes(ranks)
	return ranks, loose
}

// addLanes makes every edge join adjacent ranks. All edges from one card share its lanes.
func addLanes(ranks [][]*node) {
	onward := map[*node]*node{}
	for _, nodes := range ranks {
		for _, n := range nodes {
			for i, from := range n.from {
				for ; from.rank+1 < n.rank; from = onward[from] {
					if onward[from] == nil {
						lane := &node{height: laneHeight, rank: from.rank + 1, from: []*node{from}}
						onward[from], ranks[lane.rank] = lane, append(ranks[lane.rank], lane)
					}
				}
				n.from[i] = from
			}
		}
	}
}

// placeLine places some ranks below all that is above, and returns where they end.
func (g *graph) placeLine(line [][]*node, above int) (bottom int) {
	top := 4
	if above > 0 {
		top = above + 2*gutterMargin + maxTurns*turnPitch/2
	}
	for column, nodes := range line {
		slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(a.pull(), b.pull()) })
		free := top
		for i, n := range nodes {
			n.X, n.Y, n.turn = g.columnX(column), free, i%maxTurns
			if column > 0 && len(n.from) > 0 {
				n.Y = max(free, n.pull()-n.height/2)
			}
			free, bottom = n.Y+n.height+gapY, max(bottom, n.Y+n.height)
			if n.Card != nil {
				g.Nodes = append(g.Nodes, n)
			}
			g.join(n, above)
		}
	}
	return bottom
}

// pull is the height at which a node would like to be: level with its highest
// predecessor, so that the main path runs straight along the top.
func (n *node) pull() int {
	if len(n.from) == 0 {
		return math.MaxInt
	}
	return slices.MinFunc(n.from, func(a, b *node) int { return cmp.Compare(a.middle(), b.middle()) }).middle()
}

// join draws the edges into a node. Those from the line before run back along the gutter under it.
func (g *graph) join(n *node, above int) {
	const radius, arrow = 8, 7
	var path strings.Builder
	x, y := n.X, n.middle()
	if n.Card != nil {
		x -= arrow
	}
	for _, from := range n.from {
		fromX, fromY := from.X+cardWidth, from.middle()
		if from.X < n.X {
			half := (fromX + x) / 2
			fmt.Fprintf(&path, "M%d %dC%d %d %d %d %d %d", fromX, fromY, half, fromY, half, y, x, y)
			continue
		}
		shift := from.turn * turnPitch
		right, gutter, left := fromX+turnRoom-4-shift, above+gutterMargin+shift, 2+shift
		fmt.Fprintf(&path, "M%d %dH%dq%[4]d 0 %[4]d %[4]d", fromX, fromY, right-radius, radius)
		fmt.Fprintf(&path, "V%dq0 %[2]d -%[2]d %[2]d", gutter-radius, radius)
		fmt.Fprintf(&path, "H%dq-%[2]d 0 -%[2]d %[2]d", left+radius, radius)
		fmt.Fprintf(&path, "V%dq0 %[2]d %[2]d %[2]dH%d", y-radius, radius, x)
	}
	switch {
	case len(n.from) == 0:
	case n.Card == nil:
		g.Edges = append(g.Edges, edge{Path: fmt.Sprintf("%sh%d", &path, cardWidth)})
	default:
		g.Edges = append(g.Edges, edge{Path: path.String(), Head: fmt.Sprintf("M%d %dl%[3]d 4l-%[3]d 4z", x, y-4, arrow)})
	}
}

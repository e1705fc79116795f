package fold

import (
	"slices"

	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/value"
)

// Mentions are the names in expressions that a book is expected to hold, sorted.
type Mentions struct {
	Paths []string
	Types []string
	// Anchors are those of Paths that must hold a time.
	Anchors []string
}

// Mentions lists what the definition's guards name.
func (d *Definition) Mentions() Mentions {
	guards := slices.Clone(d.Require)
	for _, stage := range d.Stages {
		if stage.When != nil {
			guards = append(guards, stage.When)
		}
	}
	return MentionsOf(guards...)
}

// MentionsOf lists what expressions name, whether they are over events or subjects.
func MentionsOf(expressions ...*expr.Node) Mentions {
	var m Mentions
	for _, root := range expressions {
		for n := range root.All() {
			m.add(n)
		}
	}
	for _, names := range []*[]string{&m.Paths, &m.Types, &m.Anchors} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	return m
}

func (m *Mentions) add(n *expr.Node) {
	namesTypes := false
	switch n.Kind {
	case expr.Path:
		m.Paths = append(m.Paths, n.Name)
	case expr.Call:
		namesTypes = slices.Contains([]string{"seen", "count", "sum", "first", "last"}, n.Name)
		if n.Name == "elapsed" && len(n.Args) > 0 && n.Args[0].Kind == expr.Path {
			m.Anchors = append(m.Anchors, n.Args[0].Name)
		}
	case expr.Compare, expr.In:
		namesTypes = (n.Op == value.Eq || n.Op == value.Ne) &&
			slices.ContainsFunc(n.Args, func(arg *expr.Node) bool { return arg.Kind == expr.Field && arg.Name == "type" })
	default:
	}
	for _, arg := range n.Args {
		if namesTypes && arg.Value.Kind() == value.Text {
			m.Types = append(m.Types, arg.Value.Text())
		}
	}
}

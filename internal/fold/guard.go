package fold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/value"
)

// Guard is a compiled condition that can say why it fails.
type Guard struct {
	Node   *expr.Node
	parts  []part // all must hold
	inputs []*wakeMask
}

type part struct {
	holds    func(*State) bool
	node     *expr.Node
	readings []reading
}

// reading is one thing about a subject that a guard looks at.
type reading struct {
	values   func(dst []value.Value, s *State) []value.Value
	describe func(*State) string
	deadline *deadline // if it is one
}

// Holds evaluates the guard.
func (g *Guard) Holds(s *State) bool {
	for i := range g.parts {
		if !g.parts[i].holds(s) {
			return false
		}
	}
	return true
}

// ReadsSame reports whether all that the guard looks at is the same in two States.
func (g *Guard) ReadsSame(a, b *State) bool {
	for _, part := range g.parts {
		for _, r := range part.readings {
			if !slices.Equal(r.values(nil, a), r.values(nil, b)) {
				return false
			}
		}
	}
	return true
}

// Missing explains each part of the guard that fails in a finished State.
func (g *Guard) Missing(s *State) []api.Missing {
	var missing []api.Missing
	for _, part := range g.parts {
		if part.holds(s) {
			continue
		}
		m := api.Missing{Guard: strings.TrimSpace(part.node.Text()), Reason: part.reason(s)}
		if due := part.waitEnds(s); due != never {
			m.Due = calendar.Time(due)
		}
		missing = append(missing, m)
	}
	return missing
}

func (p *part) reason(s *State) string {
	const enough = 16
	var reasons []string
	for _, r := range p.readings {
		if len(reasons) == enough {
			break
		}
		if reason := r.describe(s); !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	if reasons == nil {
		return "it is never true"
	}
	return strings.Join(reasons, "; ")
}

// waitEnds returns the first of its deadlines at which the part would hold, if
// nothing else changed.
func (p *part) waitEnds(s *State) int64 {
	later, first := *s, int64(never)
	for _, r := range p.readings {
		if r.deadline == nil {
			continue
		}
		if later.passed = s.due[r.deadline.index]; s.passed < later.passed && later.passed < first && p.holds(&later) {
			first = later.passed
		}
	}
	return first
}

func plainReading(n *expr.Node, t term) reading {
	return reading{values: t.AppendValues, describe: func(s *State) string {
		if t.Test == nil {
			return describeValues(n, t.AppendValues(nil, s))
		}
		name, holds := textArg(n, 0), t.Test(s)
		switch {
		case n.Name == "seen" && holds:
			return fmt.Sprintf("there has been a %q event", name)
		case n.Name == "seen":
			return fmt.Sprintf("no %q event yet", name)
		case holds:
			return name + " is reached"
		}
		return name + " is not reached"
	}}
}

func describeValues(n *expr.Node, values []value.Value) string {
	const enough = 100
	if len(values) == 0 {
		return n.Text() + " has no value"
	}
	text := []rune(string(appendValues(nil, values[:min(len(values), enough)])))
	if len(text) > enough {
		text = append(text[:enough], '…')
	}
	return n.Text() + " is " + string(text)
}

func giverReading(n *expr.Node, fact int) reading {
	values := func(dst []value.Value, s *State) []value.Value {
		return append(append(dst, s.facts[fact].values...), value.Borrow(s.facts[fact].givenBy()))
	}
	return reading{values: values, describe: func(s *State) string {
		switch f := &s.facts[fact]; {
		case len(f.values) == 0:
			return describeValues(n, nil)
		case len(f.giver) == 0:
			return n.Text() + " was last given by an event with no actor"
		default:
			return fmt.Sprintf("%s was last given by %q", n.Text(), f.giver)
		}
	}}
}

func deadlineReading(n *expr.Node, d *deadline) reading {
	values := func(dst []value.Value, s *State) []value.Value { return append(dst, value.Instant(s.due[d.index])) }
	return reading{values: values, deadline: d, describe: func(s *State) string {
		from, due := n.Args[0], s.due[d.index]
		if _, anchored := d.anchor(s); !anchored && from.Kind == expr.Path {
			return from.Text() + " holds no time"
		} else if !anchored {
			return from.Text() + " has not happened"
		}
		when := calendar.AppendRFC3339(nil, due)
		if due <= s.passed {
			return fmt.Sprintf("the deadline passed at %s", when)
		}
		return fmt.Sprintf("the deadline is %s", when)
	}}
}

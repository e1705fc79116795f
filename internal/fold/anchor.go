package fold

import (
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/value"
)

// anchor gives the instant that a deadline counts from, if there is one yet.
type anchor func(*State) (nanos int64, ok bool)

func (a anchor) term() term {
	return term{IsTime: true, One: func(s *State) value.Value {
		if nanos, ok := a(s); ok {
			return value.Instant(nanos)
		}
		return value.Value{}
	}}
}

func isAnchor(n *expr.Node) bool {
	return n.Kind == expr.Call && (n.Name == "opened" || n.Name == "first" || n.Name == "last" || n.Name == "entered")
}

// anchor compiles an anchor, and returns the input that moves it.
func (c *compiler) anchor(n *expr.Node) (anchor, *triggers, error) {
	if n.Kind == expr.Path {
		p, zone := c.fact(n), c.zone
		return func(s *State) (int64, bool) {
			if values := s.facts[p.index].values; len(values) == 1 {
				return expr.AsTime(values[0], zone)
			}
			return 0, false
		}, &p.triggers, nil
	}
	if err := checkCall(n); err != nil {
		return nil, nil, err
	}
	switch {
	case n.Name == "entered":
		earlier, err := c.stageArg(n)
		if err != nil {
			return nil, nil, err
		}
		return func(s *State) (int64, bool) { return s.Entered(earlier.index) }, &earlier.triggers, nil
	case n.Name == "opened":
		return func(s *State) (int64, bool) { return s.all.first, s.all.count > 0 }, &c.firstEvent, nil
	case len(n.Args) == 0:
		return func(s *State) (int64, bool) { return s.all.last, s.all.count > 0 }, &c.everyEvent, nil
	}
	id := c.typeID(textArg(n, 0))
	if n.Name == "first" {
		return func(s *State) (int64, bool) { return s.types[id].first, s.types[id].count > 0 }, &c.types[id].first, nil
	}
	return func(s *State) (int64, bool) { return s.types[id].last, s.types[id].count > 0 }, &c.types[id].triggers, nil
}

func (c *compiler) elapsed(n *expr.Node) (term, error) {
	from, input, err := c.anchor(n.Args[0])
	if err != nil {
		return term{}, err
	}
	index := len(c.deadlines)
	d := &deadline{index: index, anchor: from, wait: n.Args[1].Duration}
	c.deadlines, input.anchors = append(c.deadlines, d), append(input.anchors, d)
	c.dependOn(&d.wakes)
	c.scope.readings = append(c.scope.readings, deadlineReading(n, d))
	return term{Test: func(s *State) bool { return s.due[index] <= s.passed }}, nil
}

package fold

import (
	"maps"
	"slices"
	"strings"

	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/value"
)

type term = expr.Term[*State]

// signature says what a function takes: in each form, a letter for each argument.
// T is quoted text, P a path, A an anchor and D a duration.
type signature struct{ forms, example string }

func signatureOf(name string) (signature, bool) {
	switch name {
	case "seen", "first":
		return signature{"T", name + `("paid")`}, true
	case "count", "last":
		return signature{",T", name + "() or " + name + `("paid")`}, true
	case "sum":
		return signature{"P,PT", `sum(amount) or sum(amount, "paid")`}, true
	case "net":
		return signature{"TT", `net("escrow", "EUR")`}, true
	case "reached", "entered":
		return signature{"T", name + `("shipped")`}, true
	case "by":
		return signature{"PT", `by(approved, "finance")`}, true
	case "separate":
		return signature{"PP", "separate(requested, approved)"}, true
	case "elapsed":
		return signature{"AD", "elapsed(opened(), 48h)"}, true
	case "opened", "stage", "path":
		return signature{"", name + "()"}, true
	}
	return signature{}, false
}

func checkCall(n *expr.Node) error {
	sig, ok := signatureOf(n.Name)
	if !ok {
		return n.Errorf("unknown function %.40q: a guard has seen, count, sum, net, reached, by, separate, has and elapsed, "+
			"and the anchors opened, first, last and entered", n.Name)
	}
	forms := strings.Split(sig.forms, ",")
	i := slices.IndexFunc(forms, func(form string) bool { return len(form) == len(n.Args) })
	if i < 0 {
		return n.Errorf("wrong number of arguments: write %s", sig.example)
	}
	for j, arg := range n.Args {
		var wanted string
		switch letter := forms[i][j]; {
		case letter == 'T' && arg.Value.Kind() != value.Text:
			wanted = "text in quotes"
		case letter == 'P' && arg.Kind != expr.Path:
			wanted = "a path into data"
		case letter == 'D' && arg.Kind != expr.Duration && arg.Value != value.Int(0):
			wanted = "a duration"
		case letter == 'A' && arg.Kind != expr.Path && !isAnchor(arg):
			wanted = "opened(), first(), last(), entered() or a fact that holds a time"
		default:
			continue
		}
		return arg.Errorf("expected %s, as in %s", wanted, sig.example)
	}
	return nil
}

func textArg(n *expr.Node, i int) string { return n.Args[i].Value.Text() }

// leaf compiles a name or a call, and notes it for explanations.
func (c *compiler) leaf(n *expr.Node) (t term, err error) {
	switch n.Kind {
	case expr.Path:
		index := c.fact(n).index
		t.Many = func(s *State) []value.Value { return s.facts[index].values }
	case expr.Field:
		t, err = c.field(n)
	default:
		if err = checkCall(n); err != nil {
			return t, err
		}
		if n.Name == "elapsed" || n.Name == "by" || n.Name == "separate" {
			return c.compound(n)
		}
		t, err = c.call(n)
	}
	c.scope.readings = append(c.scope.readings, plainReading(n, t))
	return t, err
}

func (c *compiler) fact(n *expr.Node) *path {
	p := c.path(n.Name)
	p.isFact = true
	c.dependOn(&p.wakes)
	return p
}

func (c *compiler) field(n *expr.Node) (term, error) {
	c.dependOn(&c.everyEvent.wakes)
	switch {
	case n.Name == "type":
		c.keepsLast, c.Needs.TypeName = true, true
		return term{One: func(s *State) value.Value { return textOrNone(s.lastType) }}, nil
	case n.Name == "actor":
		c.keepsLast, c.Needs.Actor = true, true
		return term{One: func(s *State) value.Value { return textOrNone(s.lastActor) }}, nil
	case n.Name == "subject":
		c.Needs.Subject = true
		return term{One: func(s *State) value.Value { return textOrNone(s.Subject) }}, nil
	case n.Name == "id" && c.scope.query:
		c.Needs.ID = true
		return term{One: func(s *State) value.Value { return textOrNone(s.ID) }}, nil
	case n.Name == "at":
		return term{}, n.Errorf("a subject has no single at: use opened() or last(), or data.at for a fact of that name")
	}
	return term{}, n.Errorf("%s is a field of one event, not of a subject: write data.%[1]s for a fact of that name", n.Name)
}

func textOrNone(text []byte) value.Value {
	if len(text) == 0 {
		return value.Value{}
	}
	return value.Borrow(text)
}

func (c *compiler) call(n *expr.Node) (term, error) {
	switch n.Name {
	case "seen":
		id := c.typeID(textArg(n, 0))
		c.dependOn(&c.types[id].first.wakes)
		return term{Test: func(s *State) bool { return s.types[id].count > 0 }}, nil
	case "count":
		if len(n.Args) == 0 {
			c.dependOn(&c.everyEvent.wakes)
			return term{One: func(s *State) value.Value { return value.Int(s.all.count) }}, nil
		}
		id := c.typeID(textArg(n, 0))
		c.dependOn(&c.types[id].wakes)
		return term{One: func(s *State) value.Value { return value.Int(s.types[id].count) }}, nil
	case "sum":
		return c.total(c.sum(n)), nil
	case "net":
		return c.total(c.net(textArg(n, 0), textArg(n, 1))), nil
	case "reached":
		earlier, err := c.stageArg(n)
		if err != nil {
			return term{}, err
		}
		index := earlier.index
		return term{Test: func(s *State) bool { return s.reached.Has(index) }}, nil
	}
	return c.queryCall(n)
}

// queryCall compiles what has a value only in a query over subjects.
func (c *compiler) queryCall(n *expr.Node) (term, error) {
	switch {
	case !c.scope.query && isAnchor(n):
		return term{}, n.Errorf("in a guard, an anchor may stand only inside elapsed: elapsed(%s, 48h)", n.Text())
	case !c.scope.query:
		return term{}, n.Errorf("%s() exists only in queries over subjects: a guard has reached and seen", n.Name)
	case n.Name == "stage":
		c.allStages()
		return term{One: (*State).stageText}, nil
	case n.Name == "path":
		c.keepsTrail, c.Needs.TypeName = true, true
		return term{One: func(s *State) value.Value { return textOrNone(s.trail) }}, nil
	}
	anchor, _, err := c.anchor(n)
	return anchor.term(), err
}

func (c *compiler) total(slot *sumSlot) term {
	c.dependOn(&slot.wakes)
	index := slot.index
	return term{One: func(s *State) value.Value { return s.sums[index].Value() }}
}

func (c *compiler) sum(n *expr.Node) *sumSlot {
	p, only := c.path(n.Args[0].Name), TypeID(0)
	if len(n.Args) == 2 {
		only = c.typeID(textArg(n, 1))
	}
	if i := slices.IndexFunc(p.sums, func(slot *sumSlot) bool { return slot.only == only }); i >= 0 {
		return p.sums[i]
	}
	slot := &sumSlot{index: c.sums, only: only}
	c.sums, p.sums = c.sums+1, append(p.sums, slot)
	return slot
}

func (c *compiler) net(prefix, asset string) *sumSlot {
	c.Needs.Moves = true
	if i := slices.IndexFunc(c.nets, func(slot *netSlot) bool { return slot.prefix == prefix && slot.asset == asset }); i >= 0 {
		return &c.nets[i].sumSlot
	}
	slot := &netSlot{sumSlot{index: c.sums}, prefix, asset}
	c.sums, c.nets = c.sums+1, append(c.nets, slot)
	return &slot.sumSlot
}

// stageArg compiles the stage that a call names, and depends on it.
func (c *compiler) stageArg(n *expr.Node) (*stage, error) {
	index, err := c.Definition.StageIndex(textArg(n, 0))
	if err != nil {
		return nil, n.Args[0].Errorf("%v", err)
	}
	earlier := c.stage(index)
	if earlier == nil {
		return nil, n.Errorf("%s", c.describeCycle(index))
	}
	c.dependOn(&earlier.wakes)
	return earlier, nil
}

// compound compiles a condition that reads more than its own truth shows.
func (c *compiler) compound(n *expr.Node) (term, error) {
	if n.Name == "elapsed" {
		return c.elapsed(n)
	}
	a := c.givenFact(n.Args[0])
	if n.Name == "separate" {
		b := c.givenFact(n.Args[1])
		return term{Test: func(s *State) bool {
			x, y := s.facts[a].givenBy(), s.facts[b].givenBy()
			return len(x) > 0 && len(y) > 0 && string(x) != string(y)
		}}, nil
	}
	members, ok := c.Definition.roles[textArg(n, 1)]
	if !ok {
		known := slices.Sorted(maps.Keys(c.Definition.roles))
		return term{}, n.Args[1].Errorf("unknown role %.60q: %s", textArg(n, 1), choices("roles", known))
	}
	return term{Test: func(s *State) bool { return members[string(s.facts[a].givenBy())] }}, nil
}

// givenFact tracks a fact and who gave it, and returns its index.
func (c *compiler) givenFact(n *expr.Node) int {
	p := c.fact(n)
	p.keepsGiver, c.Needs.Actor = true, true
	c.scope.readings = append(c.scope.readings, giverReading(n, p.index))
	return p.index
}

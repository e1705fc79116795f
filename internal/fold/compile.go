package fold

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/daybook/daybook/internal/expr"
)

// fewPaths is how many paths are matched against a key in turn.
const fewPaths = 8

type compiler struct {
	*Program
	exprs expr.Compiler[*State]
	// report takes the faults in stages' guards. A checked Definition has none.
	report func(stage int, err error)

	pathsByName map[string]*path
	open        []int  // the stages being compiled, outermost first
	scope       *scope // of the expression being compiled
}

// scope gathers what one expression reads.
type scope struct {
	query    bool // anchors are values, and stage(), path() and id exist
	inputs   []*wakeMask
	readings []reading
}

func newCompiler(d *Definition, options Options) *compiler {
	c := &compiler{pathsByName: map[string]*path{}, report: func(int, error) {}, Program: &Program{
		Definition:   d,
		eager:        math.MaxUint64,
		eagerWhenDue: math.MaxUint64,
		Where:        func(*State) bool { return true },
		zone:         cmp.Or(options.Zone, time.UTC),
		byIndex:      make([]*stage, len(d.Stages)),
		stagesPerBit: (len(d.Stages) + 63) / 64,
		typeIDs:      map[string]TypeID{},
		types:        []*eventType{{}},
	}}
	c.exprs = expr.Compiler[*State]{Leaf: c.leaf, Zone: c.zone, Now: options.Now}
	return c
}

func (c *compiler) allStages() {
	for i := range c.Definition.Stages {
		c.stage(i)
	}
}

// stage compiles a stage after all that it depends on, which yields the order of
// evaluation. It returns nil for a stage that is already being compiled.
func (c *compiler) stage(index int) *stage {
	if c.byIndex[index] != nil || slices.Contains(c.open, index) {
		return c.byIndex[index]
	}
	c.open = append(c.open, index)
	defer func() { c.open = c.open[:len(c.open)-1] }()

	source := &c.Definition.Stages[index]
	s := &stage{index: index, sticky: source.Sticky, after: source.After}
	var inputs []*wakeMask
	for _, i := range source.After {
		earlier := c.stage(i)
		if earlier == nil {
			source.nameSource.Failf("%s", c.describeCycle(i))
			continue
		}
		s.ancestors = s.ancestors.union(earlier.ancestors)
		s.ancestors.Add(i)
		inputs = append(inputs, &earlier.wakes)
	}
	var err error
	if s.guard, err = c.guard(source.When); err != nil {
		c.report(index, err)
	}
	for _, input := range append(inputs, s.guard.inputs...) {
		*input |= 1 << (len(c.stages) / c.stagesPerBit)
	}
	if !source.Flag {
		c.unflagged.Add(index)
		if source.Final {
			c.finals.Add(index)
		}
	}
	c.stages, c.byIndex[index] = append(c.stages, s), s
	return s
}

func (c *compiler) describeCycle(start int) string {
	var names []string
	for _, i := range slices.Concat(c.open[slices.Index(c.open, start):], []int{start}) {
		names = append(names, c.Definition.Stages[i].Name)
	}
	return "stages depend on each other in a cycle: " + strings.Join(names, " needs ")
}

// guard compiles a condition, part by part. It is never nil, and nil is true.
func (c *compiler) guard(n *expr.Node) (*Guard, error) {
	outer, timeArithmetic := c.scope, c.exprs.TimeArithmetic
	defer func() { c.scope, c.exprs.TimeArithmetic = outer, timeArithmetic }()
	c.exprs.TimeArithmetic = false
	g := &Guard{Node: n}
	for _, node := range conjuncts(nil, n) {
		c.scope = &scope{}
		holds, err := c.exprs.Condition(node)
		if err != nil {
			return g, err
		}
		g.parts = append(g.parts, part{c.quicken(node, holds), node, c.scope.readings})
		g.inputs = append(g.inputs, c.scope.inputs...)
	}
	return g, nil
}

func conjuncts(dst []*expr.Node, n *expr.Node) []*expr.Node {
	if n == nil {
		return dst
	}
	if n.Kind != expr.And {
		return append(dst, n)
	}
	for _, arg := range n.Args {
		dst = conjuncts(dst, arg)
	}
	return dst
}

func (c *compiler) queries(options Options) (err error) {
	c.scope = &scope{query: true}
	c.exprs.TimeArithmetic = true
	if options.Where != nil {
		if c.Where, err = c.exprs.Condition(options.Where); err != nil {
			return err
		}
	}
	for _, n := range options.Values {
		var e Expression
		if e.Term, err = c.exprs.Term(n); err != nil {
			return err
		}
		if n.Kind == expr.Path {
			e.fact = c.path(n.Name)
			e.fact.keepsAll = true
		}
		c.Values = append(c.Values, e)
	}
	return nil
}

// prepare fills in the fields that speed up the stages' evaluation.
func (c *compiler) prepare() {
	for i, s := range slices.Backward(c.stages) {
		s.sharing, c.byBit[i/c.stagesPerBit] = c.byBit[i/c.stagesPerBit], s
		if s.word, s.bit = uint8(s.index/64), 1<<(s.index%64); s.sticky {
			s.stickyBit = s.bit
		}
		for _, earlier := range s.after {
			if earlier < 64 {
				s.afterMask |= 1 << earlier
			} else {
				s.afterRest = append(s.afterRest, earlier)
			}
		}
		if n := s.guard.Node; n != nil && n.Kind == expr.Call && n.Name == "seen" {
			s.seen, s.seenBit = c.typeID(textArg(n, 0)), s.bit
		}
	}
}

// finish prepares the tables that Apply reads.
func (c *compiler) finish() {
	c.prepare()
	// The first step need only look at the stages that hold before any event.
	// The others cannot change until one of their inputs does.
	empty := c.NewState()
	empty.Reset(0)
	for i, s := range c.stages {
		if len(s.after) == 0 && s.guard.Holds(empty) {
			c.firstEvent.wakes |= 1 << (i / c.stagesPerBit)
		}
	}
	for _, t := range c.types {
		every := c.everyEvent.and(t.triggers)
		c.steps = append(c.steps, eventType{triggers: every, first: every.and(t.first)})
	}
	if len(c.paths) > fewPaths {
		c.pathIndex = map[string][]*path{}
		for _, p := range c.paths {
			head, _, _ := strings.Cut(p.name, ".")
			c.pathIndex[head] = append(c.pathIndex[head], p)
		}
	}
}

func (c *compiler) path(name string) *path {
	p := c.pathsByName[name]
	if p == nil {
		p = &path{name: name, index: len(c.paths), dotted: strings.Contains(name, ".")}
		c.pathsByName[name], c.paths = p, append(c.paths, p)
		c.Needs.Paths = append(c.Needs.Paths, name)
	}
	return p
}

func (c *compiler) typeID(name string) TypeID {
	if c.typeIDs[name] == 0 {
		c.typeIDs[name], c.types = TypeID(len(c.types)), append(c.types, &eventType{})
		c.Needs.Types = append(c.Needs.Types, name)
	}
	return c.typeIDs[name]
}

// dependOn notes that the expression being compiled changes with an input.
func (c *compiler) dependOn(input *wakeMask) { c.scope.inputs = append(c.scope.inputs, input) }

package query

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/value"
)

// A verdict is what is known of some rows before they are read.
type verdict int8

const (
	never  verdict = -1
	maybe  verdict = 0
	always verdict = 1
)

// A filter is a compiled condition. It is safe for concurrent use.
type filter interface {
	// prune judges a part by its Info and sidecars.
	prune(*part.Part) verdict
	// bind returns the test of the part that a worker is at.
	bind(*worker) test
}

// A test is a filter over one block, for one worker.
type test interface {
	// judge goes by what is known of a run without reading it.
	judge(run int) verdict
	// narrow clears the rows that fail, in a run that was just judged maybe.
	narrow(run int, rows *column.Bitmap)
}

// A verdict is also the filter and the test that always give it.
func (v verdict) prune(*part.Part) verdict   { return v }
func (v verdict) bind(*worker) test          { return v }
func (v verdict) judge(int) verdict          { return v }
func (v verdict) narrow(int, *column.Bitmap) {}

// queryFilter compiles all that a query asks of an event.
func (p *program) queryFilter(q api.Query) (filter, error) {
	if err := aggregate.CheckLimit(q.Limit); err != nil {
		return nil, err
	}
	from, err := p.snapshot.Bound(q.FromID, 0)
	if err != nil {
		return nil, err
	}
	to, err := p.snapshot.Bound(q.ToID, 0)
	if err != nil {
		return nil, err
	}
	window := idWindow{from, math.MaxInt64}
	if !q.ToID.IsZero() {
		window.high = to - 1
	}
	where, _, err := p.where(q.Where)
	if err != nil {
		return nil, err
	}
	all := []filter{window, atWindow(q.Since, q.Until)}
	if q.Subject != "" {
		subject := value.String(q.Subject)
		all = append(all, indexed{newMatch(name{"subject", true}, value.Eq, []value.Value{subject},
			func(v value.Value) bool { return value.Holds(value.Eq, v, subject) })})
	}
	return and(append(all, where)...), nil
}

// atWindow passes the events from since to just before until. A zero time is no bound.
func atWindow(since, until time.Time) filter {
	if since.IsZero() && until.IsZero() {
		return always
	}
	w := timeWindow{math.MinInt64, math.MaxInt64}
	if !since.IsZero() {
		w.low = calendar.Nanos(since)
	}
	if !until.IsZero() {
		if calendar.Nanos(until) <= w.low {
			return never
		}
		w.high = calendar.Nanos(until) - 1
	}
	return w
}

// where compiles a filter both for blocks and for single events.
func (p *program) where(source string) (filter, func(*cursor) bool, error) {
	if strings.TrimSpace(source) == "" {
		return always, nil, nil
	}
	root, err := expr.Parse(source)
	if err != nil {
		return nil, nil, aggregate.Invalid("where", err)
	}
	p.floorInstants(root)
	holds, err := p.Condition(root)
	if err != nil {
		return nil, nil, aggregate.Invalid("where", err)
	}
	return p.filter(root), holds, nil
}

// floorInstants lets a time stand for its floor where it bounds the id.
func (p *program) floorInstants(root *expr.Node) {
	for n := range root.All() {
		name, op, constants, ok := shapeOf(n)
		if !ok || !name.is("id") || op < value.Lt || op > value.Ge || constants[0].Value.Kind() != value.Text {
			continue
		}
		if nanos, err := constants[0].TimeLiteral(p.Zone, p.Now); err == nil {
			constants[0].Value = value.String(id.Floor(p.snapshot.Brand, calendar.Time(nanos)).String())
		}
	}
}

// shapeOf recognises a name that is compared with constants, and puts the name on the left.
func shapeOf(n *expr.Node) (_ name, op value.Op, constants []*expr.Node, ok bool) {
	if n.Kind != expr.Compare && n.Kind != expr.In {
		return name{}, 0, nil, false
	}
	left, constants, op, ok := n.Args[0], n.Args[1:], n.Op, true
	if n.Kind == expr.Compare && left.IsConstant() {
		left, constants = n.Args[1], n.Args[:1]
		op, ok = op.Mirror()
	}
	name, isName := nameOf(left)
	return name, op, constants, ok && isName && !slices.ContainsFunc(constants, func(c *expr.Node) bool { return !c.IsConstant() })
}

// filter compiles a node that Condition has accepted, so nothing in it can fail to compile.
func (p *program) filter(n *expr.Node) filter {
	switch n.Kind {
	case expr.Literal:
		if n.Value.Bool() {
			return always
		}
		return never
	case expr.Not:
		return negation{p.filter(n.Args[0])}
	case expr.And, expr.Or:
		members := make([]filter, len(n.Args))
		for i, arg := range n.Args {
			members[i] = p.filter(arg)
		}
		if n.Kind == expr.And {
			return and(members...)
		}
		return junction{members, always}
	case expr.Has:
		if name, ok := nameOf(n.Args[0]); ok && name.inColumns() {
			return presence{name}
		}
	default:
		if f := p.comparison(n); f != nil {
			return f
		}
	}
	return p.rowFilter(n)
}

// comparison returns nil if the node is too unusual for a test over columns.
func (p *program) comparison(n *expr.Node) filter {
	name, op, constants, ok := shapeOf(n)
	if !ok {
		return nil
	}
	if op == value.Ne {
		equal := *n
		equal.Op = value.Eq
		return and(p.filter(&expr.Node{Kind: expr.Has, Args: []*expr.Node{leafOf(n)}}), negation{p.filter(&equal)})
	}
	probes := make([]value.Value, len(constants))
	for i, c := range constants {
		if probes[i] = c.Value; name == atField {
			nanos, _ := c.TimeLiteral(p.Zone, p.Now)
			probes[i] = value.Int(nanos)
		}
	}
	if name.is("id") {
		return idFilter(p.snapshot.Brand, op, probes)
	}
	single := expr.Compiler[value.Value]{Zone: p.Zone, Now: p.Now, Leaf: func(*expr.Node) (expr.Term[value.Value], error) {
		return expr.Term[value.Value]{One: func(v value.Value) value.Value { return v }}, nil
	}}
	holds, _ := single.Condition(n)
	m := newMatch(name, op, probes, holds)
	switch {
	case !name.inColumns():
		return movesMatch{m}
	case m.exact != nil && (name.is("subject") || name.is("key")):
		return indexed{m}
	case name.isSought(op):
		return sought{m}
	}
	return m
}

func leafOf(comparison *expr.Node) *expr.Node {
	if comparison.Args[0].IsConstant() {
		return comparison.Args[1]
	}
	return comparison.Args[0]
}

// A rowFilter evaluates an expression for each row.
type rowFilter struct {
	holds func(*cursor) bool
	needs []name // it is false wherever one of them has no value
}

func (p *program) rowFilter(n *expr.Node) filter {
	holds, _ := p.Condition(n)
	operands := n.Args
	if n.Kind == expr.In {
		operands = operands[:1]
	}
	return rowFilter{holds, appendNeeds(nil, operands)}
}

func appendNeeds(needs []name, operands []*expr.Node) []name {
	for _, n := range operands {
		if name, ok := nameOf(n); ok {
			needs = append(needs, name)
		} else if n.Kind == expr.Add || n.Kind == expr.Sub || n.Kind == expr.Mul {
			needs = appendNeeds(needs, n.Args)
		}
	}
	return needs
}

func (f rowFilter) prune(p *part.Part) verdict {
	if slices.ContainsFunc(f.needs, func(n name) bool { return presence{n}.prune(p) == never }) {
		return never
	}
	return maybe
}

func (f rowFilter) bind(w *worker) test {
	var tests []test
	for _, n := range f.needs {
		if n.inColumns() {
			tests = append(tests, presence{n}.bind(w))
		}
	}
	return join(append(tests, &rowTest{w, f.holds}), never)
}

type rowTest struct {
	worker *worker
	holds  func(*cursor) bool
}

func (t *rowTest) judge(int) verdict { return maybe }

func (t *rowTest) narrow(run int, rows *column.Bitmap) {
	for row := range rows.All {
		if !t.holds(t.worker.point(run, row)) {
			rows.Clear(row)
		}
	}
}

// Package aggregate groups rows, aggregates each group and sorts lists. It knows
// nothing of where rows come from: callers evaluate a Plan's Inputs and feed it values.
package aggregate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/value"
)

// An Input is an expression whose values are wanted for every row.
type Input struct {
	Node *expr.Node
	// Bucketed says that Node was written inside day() or its like.
	Bucketed bool
	Unit     calendar.Unit
	// Needs is what is computed from the values. It is zero for a key.
	Needs Needs
	// isText marks a field such as subject, in which "7" is a name and not a number.
	isText bool
}

// Needs is a set of the summaries that aggregates are made from.
type Needs uint8

// The summaries.
const (
	Count Needs = 1 << iota
	Sum
	Extremes
	Distinct
	Ranks
)

// A Plan is a compiled StatsQuery, less its filter. It is safe for concurrent use.
type Plan struct {
	// Inputs holds the Keys expressions to group by, then the arguments of aggregates.
	Inputs []Input
	Keys   int

	zone    *time.Location
	columns []output
	sort    []output
	order   Order
	limit   int
}

// An output is a column of the result, or a key that sorts it.
type output struct {
	node  *expr.Node
	value func(group) value.Value
	local bool // its times are buckets, and so are shown in the book's zone
	key   int  // which of those grouped by it is, or notAKey
}

const notAKey = -1

type group struct {
	*Groups
	index int
}

// NewPlan compiles Select, By, Sort and Limit. Its errors are api.ErrInvalid.
func NewPlan(q api.StatsQuery, zone *time.Location, now int64) (*Plan, error) {
	if err := CheckLimit(q.Limit); err != nil {
		return nil, err
	}
	p := planner{Plan: &Plan{zone: zone, limit: q.Limit}}
	p.compiler = expr.Compiler[group]{Leaf: p.leaf, Zone: zone, Now: now, TimeArithmetic: true}
	if err := p.groupBy(q.By); err != nil {
		return nil, Invalid("by", err)
	}
	if err := p.selectList(cmp.Or(strings.TrimSpace(q.Select), "count()")); err != nil {
		return nil, Invalid("select", err)
	}
	if err := p.sortBy(q.Sort); err != nil {
		return nil, Invalid("sort", err)
	}
	return p.Plan, nil
}

// Invalid marks a mistake in the named part of a query.
func Invalid(part string, err error) error { return apierr.Errorf(api.ErrInvalid, "%s: %w", part, err) }

// CheckLimit refuses a negative limit.
func CheckLimit(limit int) error {
	if limit < 0 {
		return apierr.Errorf(api.ErrInvalid, "the limit is %d: give a positive one, or 0 for none", limit)
	}
	return nil
}

type planner struct {
	*Plan
	compiler expr.Compiler[group]
}

func (p *planner) groupBy(source string) error {
	if strings.TrimSpace(source) == "" {
		return nil
	}
	nodes, err := expr.ParseList(source)
	if err != nil {
		return err
	}
	for i, n := range nodes {
		input, err := InputOf(n)
		if err != nil {
			return err
		}
		p.Inputs = append(p.Inputs, input)
		p.columns = append(p.columns, output{n, func(g group) value.Value { return g.keys[i].at(g.codeOf(g.index, i)) }, input.Bucketed, i})
	}
	p.Keys = len(nodes)
	return nil
}

var textFields = []string{"subject", "type", "actor", "key", "moves.from", "moves.to", "moves.asset"}

// InputOf takes off the day() or its like that may be around an expression.
func InputOf(n *expr.Node) (Input, error) {
	unit, ok := calendar.ParseUnit(n.Name)
	if n.Kind != expr.Call || !ok {
		return Input{Node: n, isText: n.Kind == expr.Field && slices.Contains(textFields, n.Name)}, nil
	}
	if len(n.Args) != 1 {
		return Input{}, n.Errorf("%[1]s takes one time: %[1]s(at)", n.Name)
	}
	return Input{Node: n.Args[0], Bucketed: true, Unit: unit}, nil
}

func (p *planner) selectList(source string) error {
	nodes, err := expr.ParseList(source)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		if _, isKey := p.key(n); isKey {
			continue // SQL has people name the keys twice
		}
		column, err := p.output(n)
		if err != nil {
			return err
		}
		p.columns = append(p.columns, column)
	}
	return nil
}

func (p *planner) sortBy(source string) (err error) {
	if p.order, err = parseOrder(source); err != nil {
		return err
	}
	for _, key := range p.order {
		column, err := p.sortKey(key.Node)
		if err != nil {
			return err
		}
		p.sort = append(p.sort, column)
	}
	for _, key := range p.columns[:p.Keys] {
		p.sort, p.order = append(p.sort, key), append(p.order, expr.SortKey{Node: key.node})
	}
	return nil
}

func (p *planner) sortKey(n *expr.Node) (output, error) {
	if !n.IsConstant() {
		return p.output(n)
	}
	place, _ := strconv.Atoi(n.Text()) // 0 is refused below
	if place < 1 || place > len(p.columns) {
		return output{}, n.Errorf("sort by a column of the result, or by its number from 1 to %d", len(p.columns))
	}
	return p.columns[place-1], nil
}

func (p *planner) key(n *expr.Node) (output, bool) {
	for _, key := range p.columns[:p.Keys] {
		if same(key.node, n) {
			return key, true
		}
	}
	return output{}, false
}

func (p *planner) output(n *expr.Node) (output, error) {
	if key, ok := p.key(n); ok {
		return key, nil
	}
	term, err := p.compiler.Term(n)
	if err != nil {
		return output{}, err
	}
	local := false
	if n.Kind == expr.Call && len(n.Args) == 1 {
		input, _ := InputOf(n.Args[0]) // leaf has checked it
		local = input.Bucketed
	}
	return output{n, term.Single(), local, notAKey}, nil
}

func (p *planner) leaf(n *expr.Node) (expr.Term[group], error) {
	var none expr.Term[group]
	if key, ok := p.key(n); ok {
		return expr.Term[group]{One: key.value}, nil
	}
	needs, result := function(n.Name)
	switch {
	case n.Kind != expr.Call || result == nil:
		return none, n.Errorf("expected an aggregate (%s) or something that is grouped by, such as max(%s)", functionNames, n.Text())
	case n.Name == "count" && len(n.Args) == 0:
		return expr.Term[group]{One: func(g group) value.Value { return value.Int(g.rows[g.index]) }}, nil
	case len(n.Args) != 1:
		return none, n.Errorf("the aggregate %[1]s takes one expression, such as %[1]s(amount)", n.Name)
	case n.Args[0].Value.Kind() == value.Text:
		return none, n.Args[0].Errorf(`%s takes an expression, not text: put an odd name in backticks, `+
			`or total a subject's events as sum(count("paid"))`, n.Name)
	}
	input, err := InputOf(n.Args[0])
	if err != nil {
		return none, err
	}
	i := slices.IndexFunc(p.Inputs[p.Keys:], func(known Input) bool {
		return known.Bucketed == input.Bucketed && known.Unit == input.Unit && same(known.Node, input.Node)
	})
	if i < 0 {
		i, p.Inputs = len(p.Inputs)-p.Keys, append(p.Inputs, input)
	}
	p.Inputs[p.Keys+i].Needs |= needs
	return expr.Term[group]{One: func(g group) value.Value { return result(&g.measures[i], g.index) }}, nil
}

func same(a, b *expr.Node) bool {
	return a.Kind == b.Kind && a.Op == b.Op && a.Name == b.Name && a.Value == b.Value &&
		a.Duration == b.Duration && slices.EqualFunc(a.Args, b.Args, same)
}

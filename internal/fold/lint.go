package fold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/value"
	"github.com/daybook/daybook/internal/yamltree"
)

// Warnings names the stages that can never be reached.
//
// It searches for values of a stage's terms that satisfy its guard and those of
// the stages it depends on. Terms whose relation it does not know are taken to
// be independent, and a search that runs long is given up, so it can miss a
// stage. A fact that is compared with numbers is taken to hold one value.
func (d *Definition) Warnings() []yamltree.Fault {
	l := &linter{d: d, variables: map[string]*variable{}, formulas: make([]formula, len(d.Stages)), dead: map[int]bool{}}
	var warnings []yamltree.Fault
	for i, stage := range d.Stages {
		if l.stage(i); !l.dead[i] {
			continue
		}
		why := "its guard can never be true"
		if j := slices.IndexFunc(stage.After, func(earlier int) bool { return l.dead[earlier] }); j >= 0 {
			why = fmt.Sprintf("it comes after %q, which cannot be", d.Stages[stage.After[j]].Name)
		} else if len(stage.After) > 0 {
			why += " while the stages before it are reached"
		}
		warnings = append(warnings, stage.nameSource.Faultf("stage %q can never be reached: %s", stage.Name, why))
	}
	return warnings
}

// A formula gives its truth, or a variable that must be chosen first.
type formula func() (holds bool, undecided *variable)

// A variable is a term, with enough values to try every way it is compared.
type variable struct {
	candidates []value.Value
	chosen     *value.Value
}

type linter struct {
	d         *Definition
	variables map[string]*variable
	formulas  []formula // by stage: it is reached
	dead      map[int]bool
	budget    int
}

func (l *linter) satisfiable(f formula) bool {
	holds, v := f()
	if v == nil || l.budget <= 0 {
		return holds || l.budget <= 0
	}
	defer func() { v.chosen = nil }()
	for i := range v.candidates {
		if v.chosen = &v.candidates[i]; l.satisfiable(f) {
			return true
		}
	}
	return false
}

func (l *linter) stage(i int) formula {
	if l.formulas[i] != nil {
		return l.formulas[i]
	}
	stage := &l.d.Stages[i]
	var needs []formula
	if stage.When != nil {
		needs = append(needs, l.formula(stage.When))
	}
	for _, earlier := range stage.After {
		needs = append(needs, l.stage(earlier))
	}
	reached := l.join(expr.And, needs...)
	l.budget = 50_000
	if !l.satisfiable(reached) {
		l.dead[i], reached = true, fixed(false)
	} else if stage.Sticky {
		reached = l.join(expr.Or, l.free("was "+stage.Name), reached)
	}
	l.formulas[i] = reached
	return reached
}

func fixed(truth bool) formula { return func() (bool, *variable) { return truth, nil } }

func (l *linter) join(kind expr.Kind, parts ...formula) formula {
	decisive := kind == expr.Or
	return func() (holds bool, undecided *variable) {
		for _, part := range parts {
			if l.budget--; l.budget <= 0 {
				break
			}
			if holds, v := part(); v == nil && holds == decisive {
				return decisive, nil
			} else if undecided == nil {
				undecided = v
			}
		}
		return !decisive, undecided
	}
}

func (l *linter) formula(n *expr.Node) formula {
	switch n.Kind {
	case expr.Not:
		inner := l.formula(n.Args[0])
		return func() (bool, *variable) {
			holds, undecided := inner()
			return !holds, undecided
		}
	case expr.And, expr.Or:
		parts := make([]formula, len(n.Args))
		for i, arg := range n.Args {
			parts[i] = l.formula(arg)
		}
		return l.join(n.Kind, parts...)
	case expr.Call:
		return l.call(n)
	default:
	}
	constants := expr.Compiler[*State]{Leaf: func(n *expr.Node) (term, error) { return term{}, n.Errorf("not constant") }}
	if holds, err := constants.Condition(n); err == nil {
		return fixed(holds(nil))
	}
	if n.Kind == expr.Compare && n.Args[1].Value.Kind() == value.Number {
		return l.compared(n.Args[0], n.Op, n.Args[1].Value)
	}
	if n.Kind == expr.Has && n.Args[0].Kind == expr.Path {
		return l.test(identity(n.Args[0]), func(v value.Value) bool { return v.Kind() != value.None }, value.AnObject(), value.Value{})
	}
	return l.free(identity(n))
}

func (l *linter) call(n *expr.Node) formula {
	switch n.Name {
	case "reached":
		return l.stage(l.d.byName[textArg(n, 0)])
	case "seen":
		return l.compared(&expr.Node{Kind: expr.Call, Name: "count", Args: n.Args}, value.Gt, value.Int(0))
	case "by":
		if len(l.d.roles[textArg(n, 1)]) == 0 {
			return fixed(false)
		}
	case "separate":
		if n.Args[0].Name == n.Args[1].Name {
			return fixed(false)
		}
	case "elapsed":
		if from := n.Args[0]; from.Kind == expr.Call && len(from.Args) == 1 {
			happened := &expr.Node{Kind: expr.Call, Name: "seen", Args: from.Args}
			if from.Name == "entered" {
				happened.Name = "reached"
			}
			return l.join(expr.And, l.free(identity(n)), l.call(happened))
		}
	}
	return l.free(identity(n))
}

// compared tries a term at a bound and just either side of it.
func (l *linter) compared(n *expr.Node, op value.Op, bound value.Value) formula {
	holds := func(v value.Value) bool { return value.Holds(op, v, bound) }
	near := func(step value.Value) []value.Value {
		return []value.Value{bound, value.Add(bound, step), value.Sub(bound, step)}
	}
	if n.Kind != expr.Call || n.Name != "count" {
		return l.test(identity(n), holds, append(near(value.Decimal(1, -30)), value.AnObject(), value.Value{})...)
	}
	if _, exp, ok := bound.Decimal(); !ok || exp != 0 {
		return l.free(identity(n) + op.String() + bound.Text())
	}
	least := value.Int(int64(1 - len(n.Args))) // a step has at least one event
	counts := slices.DeleteFunc(near(value.Int(1)), func(v value.Value) bool { return value.Holds(value.Le, v, least) })
	return l.test(identity(n), holds, append(counts, least)...)
}

func (l *linter) free(name string) formula {
	return l.test(name, value.Value.Bool, value.Boolean(true), value.Boolean(false))
}

func (l *linter) test(name string, holds func(value.Value) bool, candidates ...value.Value) formula {
	v := l.variables[name]
	if v == nil {
		v = &variable{}
		l.variables[name] = v
	}
	// Only repeats of the latest candidates are worth the time to look for.
	for _, candidate := range candidates {
		if !slices.Contains(v.candidates[max(len(v.candidates)-16, 0):], candidate) {
			v.candidates = append(v.candidates, candidate)
		}
	}
	return func() (bool, *variable) {
		if v.chosen == nil {
			return false, v
		}
		return holds(*v.chosen), nil
	}
}

// identity is the same for nodes that differ only in spacing, case and quotes.
func identity(root *expr.Node) string {
	var b strings.Builder
	for n := range root.All() {
		fmt.Fprintf(&b, "%d %d %q %s %d %d;", n.Kind, n.Op, n.Name, n.Value.AppendJSON(nil), n.Duration.Days, len(n.Args))
	}
	return b.String()
}

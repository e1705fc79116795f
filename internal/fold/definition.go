package fold

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/yamltree"
)

// Definition is a process that has been read and checked. It is immutable. The
// zero Definition has no stages, and stands for a book without a process.
type Definition struct {
	Name    string
	Stages  []Stage
	Require []*expr.Node

	roles  map[string]map[string]bool
	byName map[string]int
}

// Stage is one stage of a Definition.
type Stage struct {
	Name, Hint          string
	After               []int      // indexes into the definition's stages
	When                *expr.Node // nil is true
	Sticky, Flag, Final bool

	nameSource, whenSource yamltree.Node
}

// DefinitionError lists what is wrong with a file, in order of place. It is an
// api.ErrInvalid.
type DefinitionError struct{ Faults []yamltree.Fault }

func (e *DefinitionError) Error() string {
	lines := make([]string, len(e.Faults))
	for i, f := range e.Faults {
		lines[i] = fmt.Sprintf("line %d, column %d: %s", f.Line, f.Column, f.Message)
	}
	return strings.Join(lines, "\n")
}

func (e *DefinitionError) Unwrap() error { return api.ErrInvalid }

// FaultsOf returns a document's faults as a *DefinitionError, or nil.
func FaultsOf(document *yamltree.Document) error {
	if len(document.Faults) == 0 {
		return nil
	}
	slices.SortStableFunc(document.Faults, func(a, b yamltree.Fault) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return &DefinitionError{slices.Compact(document.Faults)}
}

// Parse reads a YAML definition. Its error is a *DefinitionError.
func Parse(source []byte) (*Definition, error) {
	document := yamltree.Parse(source)
	if err := FaultsOf(document); err != nil {
		return nil, err
	}
	d := Read(document.Root)
	if err := FaultsOf(document); err != nil {
		return nil, err
	}
	return d, nil
}

// Read reads a definition that is part of a document. The result is of use only
// if the document then has no faults.
func Read(root yamltree.Node) *Definition {
	fields := root.Fields("name", "roles", "stages", "require")
	d := &Definition{Name: fields["name"].Text(), roles: map[string]map[string]bool{}, byName: map[string]int{}}
	for role, members := range fields["roles"].Pairs {
		actors := map[string]bool{}
		for _, member := range members.List() {
			actors[readName(member, "an actor")] = true
		}
		d.roles[readName(role, "a role")] = actors
	}
	stages, required := fields["stages"].List(), fields["require"].List()
	if len(stages) > MaxStages {
		stages[MaxStages].Failf("a process may have at most %d stages", MaxStages)
		return d
	}
	if len(stages)+len(required) == 0 && (root.IsMapping() || root.IsAbsent()) {
		root.Failf("a process needs stages: a list in which each has a name and a when")
	}
	d.readStages(stages)

	// Compiling is what finds unknown names and cycles.
	c := newCompiler(d, Options{})
	c.report = func(stage int, err error) { reportGuard(d.Stages[stage].whenSource, err) }
	c.allStages()
	for _, source := range required {
		if guard := readGuard(source); guard != nil {
			d.Require = append(d.Require, guard)
			_, err := c.guard(guard)
			reportGuard(source, err)
		}
	}
	return d
}

func (d *Definition) readStages(sources []yamltree.Node) {
	afters := make([]yamltree.Node, len(sources))
	for i, source := range sources {
		fields := source.Fields("name", "after", "when", "sticky", "flag", "final", "hint")
		stage := Stage{
			Name: readName(fields["name"], "a stage"), Hint: strings.TrimSpace(fields["hint"].Text()),
			Sticky: fields["sticky"].Bool(), Flag: fields["flag"].Bool(), Final: fields["final"].Bool(),
			nameSource: fields["name"], whenSource: fields["when"],
		}
		if !stage.whenSource.IsAbsent() {
			stage.When = readGuard(stage.whenSource)
		}
		if _, taken := d.byName[stage.Name]; taken && stage.Name != "" {
			stage.nameSource.Failf("there is already a stage named %.60q", stage.Name)
		}
		d.byName[stage.Name], afters[i] = i, fields["after"]
		d.Stages = append(d.Stages, stage)
	}
	for i, after := range afters {
		stage := &d.Stages[i]
		for _, source := range after.List() {
			if earlier, err := d.StageIndex(source.Text()); err != nil {
				source.Failf("%v", err)
			} else if !slices.Contains(stage.After, earlier) {
				stage.After = append(stage.After, earlier)
			}
		}
	}
}

func readName(source yamltree.Node, of string) string {
	name := source.Text()
	if name == "" {
		source.Failf("%s needs a name", of)
	} else if strings.ContainsFunc(name, unicode.IsControl) {
		source.Failf("the name of %s may not hold control characters", of)
	}
	return name
}

func readGuard(source yamltree.Node) *expr.Node {
	guard, err := expr.Parse(source.Text())
	reportGuard(source, err)
	return guard
}

func reportGuard(source yamltree.Node, err error) {
	if fault, ok := errors.AsType[*expr.Error](err); ok {
		source.Within(fault.Offset).Failf("%s", fault.Message)
	}
}

// StageIndex finds a stage by name. Its error lists the stages that there are.
func (d *Definition) StageIndex(name string) (int, error) {
	if i, ok := d.byName[name]; ok {
		return i, nil
	}
	names := make([]string, len(d.Stages))
	for i := range d.Stages {
		names[i] = d.Stages[i].Name
	}
	return 0, apierr.Errorf(api.ErrInvalid, "unknown stage %.60q: %s", name, choices("stages", names))
}

func choices(what string, names []string) string {
	if len(names) == 0 {
		return "no " + what + " are defined"
	}
	return fmt.Sprintf("the %s are %.300s", what, strings.Join(names, ", "))
}

// Names returns the names of a set's stages in the definition's order. It is
// never nil.
func (d *Definition) Names(set Set) []string {
	names := make([]string, 0, set.Len())
	for i := range set.All {
		names = append(names, d.Stages[i].Name)
	}
	return names
}

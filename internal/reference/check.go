package reference

import (
	"fmt"
	"strings"
)

// The kinds of expression, as the letters that signatures use.
const (
	kindCondition = 'c'
	kindValue     = 'v'
	kindPath      = 'p'
	kindText      = 't'
	kindDuration  = 'd'
)

// signature has one letter an argument. The last may be left out if optional.
type signature struct {
	result   byte
	args     string
	optional bool
}

var (
	comparing  = signature{result: kindCondition, args: "vv"}
	computing  = signature{result: kindValue, args: "vv"}
	truncating = signature{result: kindValue, args: "v"}
)

var operators = map[string]signature{
	"and": {result: kindCondition, args: "cc"},
	"or":  {result: kindCondition, args: "cc"},
	"not": {result: kindCondition, args: "c"},
	"has": {result: kindCondition, args: "p"},

	"==": comparing, "!=": comparing, "<": comparing, "<=": comparing, ">": comparing, ">=": comparing,
	"contains": comparing, "startswith": comparing,
	"+": computing, "-": computing, "*": computing,
	"minute": truncating, "hour": truncating, "day": truncating, "week": truncating, "month": truncating,
}

var subjectTerms = map[string]signature{
	"seen":     {result: kindCondition, args: "t"},
	"reached":  {result: kindCondition, args: "t"},
	"by":       {result: kindCondition, args: "pt"},
	"separate": {result: kindCondition, args: "pp"},
	"elapsed":  {result: kindCondition, args: "vd"},
	"count":    {result: kindValue, args: "t", optional: true},
	"sum":      {result: kindValue, args: "pt", optional: true},
	"net":      {result: kindValue, args: "tt"},
	"opened":   {result: kindValue},
	"first":    {result: kindValue, args: "t"},
	"last":     {result: kindValue, args: "t", optional: true},
	"entered":  {result: kindValue, args: "t"},
}

// check makes sure that a tree is of the wanted kind, so that evaluation cannot fail.
func check(n *node, want byte, terms bool) error {
	if n.op == "literal" || n.op == "path" {
		if strings.IndexByte(leafKinds(n), want) < 0 {
			return fmt.Errorf("misplaced %s", n.op)
		}
		return nil
	}
	sig, known := operators[n.op]
	if !known && terms {
		sig, known = subjectTerms[n.op]
	}
	if !known || sig.result != want {
		return fmt.Errorf("unknown or misplaced %s", n.op)
	}
	if missing := len(sig.args) - len(n.args); missing != 0 && (missing != 1 || !sig.optional) {
		return fmt.Errorf("%s takes %d arguments", n.op, len(sig.args))
	}
	for i, arg := range n.args {
		if err := check(arg, sig.args[i], terms); err != nil {
			return err
		}
	}
	return nil
}

func leafKinds(n *node) string {
	switch n.literal.(type) {
	case nil:
		return string(kindValue) + string(kindPath)
	case bool:
		return string(kindValue) + string(kindCondition)
	case string:
		return string(kindValue) + string(kindText)
	case duration:
		return string(kindValue) + string(kindDuration)
	}
	return string(kindValue)
}

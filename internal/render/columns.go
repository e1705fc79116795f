package render

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/expr"
)

// Columns holds, for each selected expression, the way to show its values.
type Columns []func(json.RawMessage) Span

// Columns shows a time bucket to its own precision, and the seconds between two anchors in larger units too.
func (s *Screen) Columns(expressions []string) Columns {
	columns := make(Columns, len(expressions))
	for i, expression := range expressions {
		columns[i] = s.Value
		if unit, ok := bucketUnit(expression); ok {
			columns[i] = func(raw json.RawMessage) Span {
				if t, ok := instant(raw); ok {
					return s.timeAs(t, bucketLayout(unit))
				}
				return s.Value(raw)
			}
		} else if node, err := expr.Parse(expression); err == nil && isWait(node) {
			columns[i] = s.seconds
		}
	}
	return columns
}

// Cells returns one row's values as cells.
func (c Columns) Cells(values []json.RawMessage) []Span {
	cells := make([]Span, len(values), len(values)+1)
	for i, raw := range values {
		cells[i] = c[i](raw)
	}
	return cells
}

// isWait reports whether an expression is one anchor less another, or an aggregate in the same unit.
func isWait(node *expr.Node) bool {
	if node.Kind == expr.Call && len(node.Args) == 1 && node.Name != "count" && node.Name != "distinct" {
		return isWait(node.Args[0])
	}
	isAnchor := func(n *expr.Node) bool {
		return n.Kind == expr.Call && slices.Contains([]string{"opened", "first", "last", "entered"}, n.Name)
	}
	return node.Kind == expr.Sub && isAnchor(node.Args[0]) && isAnchor(node.Args[1])
}

func (s *Screen) seconds(raw json.RawMessage) Span {
	seconds, ok := drawable(raw)
	if !ok {
		return s.Value(raw)
	}
	unit, length := "days", 86400.0
	if math.Abs(seconds) < 3600 {
		unit, length = "min", 60
	} else if math.Abs(seconds) < 2*86400 {
		unit, length = "hours", 3600
	}
	return Span{text: fmt.Sprintf("%s s (%.2f %s)", raw, seconds/length, unit), kind: sizeSpan}
}

func bucketUnit(expression string) (calendar.Unit, bool) {
	name, _, isCall := strings.Cut(expression, "(")
	unit, ok := calendar.ParseUnit(strings.ToLower(strings.TrimSpace(name)))
	return unit, ok && isCall
}

func bucketLayout(unit calendar.Unit) string {
	switch unit {
	case calendar.Month:
		return "2006-01"
	case calendar.Day, calendar.Week:
		return time.DateOnly
	default:
		return "2006-01-02 15:04"
	}
}

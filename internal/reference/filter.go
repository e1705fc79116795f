package reference

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"
	"time"
)

// Match reports whether an event of a book in UTC passes a filter.
func Match(filter string, event Event) (bool, error) {
	matches, err := Select(filter, []Event{event}, time.UTC)
	return len(matches) == 1, err
}

// Select returns the positions of the events that pass a filter. An empty filter passes all.
func Select(filter string, events []Event, zone *time.Location) ([]int, error) {
	condition, err := parseCondition(filter, false)
	if err != nil {
		return nil, err
	}
	var matches []int
	for i, event := range events {
		if (scope{event: event, zone: zone}).holds(condition) {
			matches = append(matches, i)
		}
	}
	return matches, nil
}

// scope is what an expression sees. For a guard, event is the last one folded,
// with the facts as its data.
type scope struct {
	event   Event
	zone    *time.Location
	subject *Subject
}

func (s scope) holds(n *node) bool {
	switch n.op {
	case "and":
		return s.holds(n.args[0]) && s.holds(n.args[1])
	case "or":
		return s.holds(n.args[0]) || s.holds(n.args[1])
	case "not":
		return !s.holds(n.args[0])
	case "has":
		return len(s.values(n.args[0])) > 0
	case "!=":
		left, right := s.values(n.args[0]), s.values(n.args[1])
		return len(left) > 0 && len(right) > 0 && !s.anyPair("==", left, right)
	case "==", "<", "<=", ">", ">=", "contains", "startswith":
		return s.anyPair(n.op, s.values(n.args[0]), s.values(n.args[1]))
	}
	return s.values(n)[0] == true
}

func (s scope) values(n *node) []any {
	switch n.op {
	case "literal":
		if d, ok := n.literal.(duration); ok {
			return []any{decimal(d.seconds())}
		}
		return []any{n.literal}
	case "path":
		return n.valuesIn(s.event)
	case "+", "-", "*":
		return s.compute(n.op, s.values(n.args[0]), s.values(n.args[1]))
	case "minute", "hour", "day", "week", "month":
		var starts []any
		for _, value := range s.values(n.args[0]) {
			if instant, ok := asInstant(value, s.zone); ok {
				starts = append(starts, bucket(n.op, instant, s.zone))
			}
		}
		return starts
	}
	return flatten(s.subject.term(n))
}

// valuesIn lists what a path node reaches in an event.
func (n *node) valuesIn(e Event) []any {
	fields := map[string]string{"id": e.ID, "subject": e.Subject, "type": e.Type, "actor": e.Actor, "key": e.Key}
	if text, isField := fields[n.path]; isField {
		if text == "" {
			return nil
		}
		return []any{text}
	}
	switch {
	case n.path == "at" && e.At.IsZero():
		return nil
	case n.path == "at":
		return []any{e.At.UTC()}
	case n.path == "moves" || strings.HasPrefix(n.path, "moves."):
		var moves []any
		for _, m := range e.Moves {
			moves = append(moves, map[string]any{"from": m.From, "to": m.To, "asset": m.Asset, "amount": integer(m.Amount)})
		}
		return reach(map[string]any{"moves": moves}, n.path)
	}
	return reach(map[string]any(e.Data), strings.TrimPrefix(n.path, "data."))
}

func (s scope) compute(op string, left, right []any) []any {
	if len(left) != 1 || len(right) != 1 {
		return nil
	}
	if a, b, ok := s.instants(left[0], right[0]); ok && op == "-" {
		return []any{decimal(new(big.Rat).Sub(unixSeconds(a), unixSeconds(b)))}
	}
	operands := fractions(slices.Concat(left, right))
	if len(operands) != 2 {
		return nil
	}
	result := new(big.Rat)
	switch op {
	case "+":
		result.Add(operands[0], operands[1])
	case "-":
		result.Sub(operands[0], operands[1])
	default:
		result.Mul(operands[0], operands[1])
	}
	return []any{decimal(result)}
}

// instants reads a pair as times. Text counts only opposite a true instant.
func (s scope) instants(a, b any) (first, second time.Time, ok bool) {
	if !is[time.Time](a) && !is[time.Time](b) {
		return first, second, false
	}
	first, firstOK := asInstant(a, s.zone)
	second, secondOK := asInstant(b, s.zone)
	return first, second, firstOK && secondOK
}

func (s scope) anyPair(op string, left, right []any) bool {
	for _, a := range left {
		for _, b := range right {
			if s.relates(op, a, b) {
				return true
			}
		}
	}
	return false
}

func (s scope) relates(op string, a, b any) bool {
	textA, okA := a.(string)
	textB, okB := b.(string)
	bothText := okA && okB
	switch {
	case op == "contains":
		return bothText && strings.Contains(textA, textB)
	case op == "startswith":
		return bothText && strings.HasPrefix(textA, textB)
	case op == "==" && (bothText || is[bool](a)):
		return a == b
	}
	order, ordered := s.order(a, b)
	if !ordered && bothText {
		order, ordered = strings.Compare(textA, textB), true
	}
	outcomes := map[string]bool{"==": order == 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}
	return ordered && outcomes[op]
}

// order compares two instants or two numbers.
func (s scope) order(a, b any) (int, bool) {
	if first, second, ok := s.instants(a, b); ok {
		return first.Compare(second), true
	}
	numberA, okA := asNumber(a)
	numberB, okB := asNumber(b)
	if !okA || !okB {
		return 0, false
	}
	return compareNumbers(numberA, numberB), true
}

func is[T bool | string | json.Number | time.Time | map[string]any](value any) bool {
	_, ok := value.(T)
	return ok
}

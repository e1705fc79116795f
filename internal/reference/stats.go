package reference

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"
)

// Query asks for stats in the words of the command line.
type Query struct {
	Select string // count(), sum(amount)
	By     string // country, day(at)
	Where  string
}

// Group is one row of stats, with a key for each expression of By and a value
// for each of Select. Each is nil, a bool, a json.Number, a string or a time.Time.
type Group struct {
	Keys   []any
	Values []any
}

// Stats aggregates events.
//
// Groups are ordered by key: null, booleans, numbers, instants, text. A row with
// several values for a key counts once in the group of each; an object is no key.
// Aggregates see every value of every row. With no numbers, sum is 0 and the
// others are nil. Besides numbers, min and max take instants. A percentile is
// the value of nearest rank. Without By there is always one group.
func Stats(query Query, events []Event, zone *time.Location) ([]Group, error) {
	rows := make([]scope, len(events))
	for i, event := range events {
		rows[i] = scope{event: event, zone: zone}
	}
	return stats(query, rows, false)
}

// SubjectStats is Stats with subjects for rows, so expressions may use the terms of guards.
func SubjectStats(query Query, subjects []*Subject) ([]Group, error) {
	rows := make([]scope, len(subjects))
	for i, subject := range subjects {
		rows[i] = subject.scope()
	}
	return stats(query, rows, true)
}

func stats(query Query, rows []scope, terms bool) ([]Group, error) {
	where, err := parseCondition(query.Where, terms)
	if err != nil {
		return nil, err
	}
	by, selected, err := parseColumns(query, terms)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(row scope) bool { return !row.holds(where) })
	return split(rows, nil, by, selected), nil
}

var (
	percentiles = map[string]int{"p50": 50, "p90": 90, "p95": 95, "p99": 99}
	aggregates  = []string{"sum", "min", "max", "avg", "distinct", "p50", "p90", "p95", "p99"}
)

func parseColumns(query Query, terms bool) (by, selected []*node, err error) {
	if by, err = parseList(query.By); err != nil {
		return nil, nil, err
	}
	if selected, err = parseList(query.Select); err != nil {
		return nil, nil, err
	}
	expressions := slices.Clone(by)
	for _, call := range selected {
		counts := call.op == "count" && len(call.args) == 0
		if !counts && (!slices.Contains(aggregates, call.op) || len(call.args) != 1) {
			return nil, nil, fmt.Errorf("%s: not a list of aggregates", query.Select)
		}
		expressions = append(expressions, call.args...)
	}
	for _, expression := range expressions {
		if err := check(expression, kindValue, terms); err != nil {
			return nil, nil, err
		}
	}
	return by, selected, nil
}

// split divides rows, which share keys, by each remaining expression in turn.
func split(rows []scope, keys []any, by, selected []*node) []Group {
	if len(by) == 0 {
		group := Group{Keys: keys}
		for _, call := range selected {
			group.Values = append(group.Values, aggregate(call, rows))
		}
		return []Group{group}
	}
	type member struct {
		key any
		row scope
	}
	var members []member
	for _, row := range rows {
		rowKeys := distinctKeys(row.values(by[0]))
		if len(rowKeys) == 0 {
			rowKeys = []any{nil}
		}
		for _, key := range rowKeys {
			members = append(members, member{key, row})
		}
	}
	slices.SortStableFunc(members, func(a, b member) int { return compareKeys(a.key, b.key) })
	var groups []Group
	for len(members) > 0 {
		key := members[0].key
		var part []scope
		for len(members) > 0 && same(members[0].key, key) {
			part, members = append(part, members[0].row), members[1:]
		}
		groups = append(groups, split(part, append(slices.Clone(keys), key), by[1:], selected)...)
	}
	return groups
}

// sortedKeys turns text that looks like a number into that number, and drops objects.
func sortedKeys(values []any) []any {
	var keys []any
	for _, value := range values {
		if number, ok := asNumber(value); ok {
			keys = append(keys, number)
		} else if !is[map[string]any](value) {
			keys = append(keys, value)
		}
	}
	slices.SortStableFunc(keys, compareKeys)
	return keys
}

func distinctKeys(values []any) []any {
	return slices.CompactFunc(sortedKeys(values), same)
}

func compareKeys(a, b any) int {
	rank := func(key any) int {
		return slices.Index([]bool{key == nil, key == false, key == true, is[json.Number](key), is[time.Time](key), true}, true)
	}
	if rank(a) != rank(b) {
		return cmp.Compare(rank(a), rank(b))
	}
	if order, ok := (scope{}).order(a, b); ok {
		return order
	}
	return strings.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

func aggregate(call *node, rows []scope) any {
	if call.op == "count" {
		return integer(len(rows))
	}
	var values []any
	for _, row := range rows {
		values = append(values, row.values(call.args[0])...)
	}
	switch call.op {
	case "sum":
		return decimal(total(values))
	case "distinct":
		return integer(len(distinctKeys(values)))
	}
	extreme := call.op == "min" || call.op == "max"
	values = slices.DeleteFunc(sortedKeys(values), func(value any) bool {
		return !is[json.Number](value) && (!extreme || !is[time.Time](value))
	})
	switch {
	case len(values) == 0:
		return nil
	case call.op == "min":
		return values[0]
	case call.op == "max":
		return values[len(values)-1]
	case call.op == "avg":
		return decimal(new(big.Rat).Quo(total(values), big.NewRat(int64(len(values)), 1)))
	}
	return values[(len(values)*percentiles[call.op]+99)/100-1]
}

package reference

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Filter makes a filter from the paths and values of some events. It prefers
// one that matches some of them but not all. There must be at least one event.
func (g *Gen) Filter(events []Event) string {
	sample := make([]Event, min(len(events), 50))
	for i := range sample {
		sample[i] = events[i*len(events)/len(sample)]
	}
	for {
		filter := g.combine(g.IntN(3), func() string { return g.comparison(sample) })
		matches := len(must(Select(filter, sample, g.Zone)))
		if matches > 0 && matches < len(sample) || g.oneIn(6) {
			return filter
		}
	}
}

// combine joins conditions, and sometimes leaves their grouping to precedence.
func (g *Gen) combine(depth int, condition func() string) string {
	var text string
	if depth == 0 {
		text = condition()
	} else {
		left, right := g.combine(depth-1, condition), g.combine(g.IntN(depth), condition)
		text = fmt.Sprintf(pick(g, "(%s %s %s)", "%s %s %s"), left, g.keyword(pick(g, "and", "or")), right)
	}
	if g.oneIn(5) {
		return g.keyword("not") + " " + text
	}
	return text
}

func (g *Gen) keyword(word string) string {
	if g.oneIn(6) {
		return pick(g, strings.ToUpper(word), strings.ToUpper(word[:1])+word[1:])
	}
	return word
}

func (g *Gen) comparator() string {
	return pick(g, "==", "==", "=", "!=", "<", "<=", ">", ">=")
}

func (g *Gen) comparison(events []Event) string {
	event := pick(g, events...)
	path := g.path(event)
	values := must(parseList(path))[0].valuesIn(event)
	near := func() string {
		if len(values) == 0 || g.oneIn(5) {
			return g.literal(g.scalar())
		}
		return g.literal(pick(g, values...))
	}
	switch g.IntN(12) {
	case 0:
		return fmt.Sprintf("%s(%s)", g.keyword("has"), path)
	case 1:
		return fmt.Sprintf("%s %s (%s, %s)", path, g.keyword("in"), near(), g.literal(g.scalar()))
	case 2:
		return g.search(path, values)
	case 3:
		return fmt.Sprintf("at %s %s", g.comparator(), g.literal(g.timeText(event.At)))
	case 4:
		amount := pick(g, "price + qty", "price * qty", "price - qty * 2", "(price - 0.1) * 3", "qty - 1 - 2", "moves.amount * 10", "status + 1")
		return fmt.Sprintf("%s %s %s", amount, g.comparator(), pick(g, "0", "0.3", "57.55", "20", "504", "price"))
	case 5:
		return fmt.Sprintf("%s %s %s", path, g.comparator(), g.path(event))
	case 6:
		return fmt.Sprintf("%s %s %s", near(), g.comparator(), path)
	}
	return fmt.Sprintf("%s %s %s", path, g.comparator(), near())
}

func (g *Gen) search(path string, values []any) string {
	text := []rune("50")
	for _, value := range values {
		if found, ok := value.(string); ok {
			text = []rune(found)
		}
	}
	end := g.IntN(len(text) + 1)
	if g.oneIn(2) {
		return fmt.Sprintf("%s %s %s", path, g.keyword("startswith"), g.literal(string(text[:end])))
	}
	return fmt.Sprintf("%s %s %s", path, g.keyword("contains"), g.literal(string(text[g.IntN(end+1):end])))
}

// literal spells a value. Null and objects have no spelling, and become 1.
func (g *Gen) literal(value any) string {
	if value == nil || is[map[string]any](value) {
		return "1"
	}
	text := string(JSON(value))
	if is[string](value) && !strings.ContainsAny(text, `'\`) && g.oneIn(4) {
		return "'" + text[1:len(text)-1] + "'"
	}
	return text
}

var (
	simpleKey   = regexp.MustCompile(`^[a-zA-Z]+(\.[a-z]+)*$`)
	quotableKey = regexp.MustCompile(`^[\pL\pN: -]+$`)
)

// path names a field, or takes a random walk into the event's data.
func (g *Gen) path(event Event) string {
	var steps []string
	object := map[string]any(event.Data)
	for len(object) > 0 && (len(steps) == 0 || !g.oneIn(6)) {
		key := pick(g, slices.Sorted(maps.Keys(object))...)
		if simpleKey.MatchString(key) && !slices.Contains(keywords, key) {
			steps = append(steps, key)
		} else if quotableKey.MatchString(key) {
			steps = append(steps, "`"+key+"`")
		} else {
			break
		}
		object, _ = pick(g, append(flatten(object[key]), object[key])...).(map[string]any)
	}
	if len(steps) == 0 || g.oneIn(5) {
		return pick(g, "subject", "type", "actor", "key", "moves.from", "moves.to", "moves.asset", "moves.amount", "m.n", "items.p", "absent")
	}
	if slices.Contains([]string{"type", "at", "moves", "data"}, steps[0]) || g.oneIn(10) {
		steps = slices.Insert(steps, 0, "data")
	}
	return strings.Join(steps, ".")
}

// Query makes stats over events that came from Events. Its keys have at most one
// value a row, and its sums are of money and small integers.
func (g *Gen) Query(events []Event) Query {
	some := func(count int, choices ...string) string {
		g.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
		return strings.Join(choices[:count], ", ")
	}
	unit := pick(g, "minute", "hour", "day", "week", "month")
	query := Query{
		By: some(g.IntN(3), "type", "actor", "subject", "country", "status", "qty", unit+"(at)"),
		Select: some(1+g.IntN(4), "count()", "sum(price)", "sum(qty)", "sum(price * qty)", "sum(moves.amount)", "min(price)",
			"max(price)", "min(qty)", "avg(price)", "distinct(status)", "distinct(subject)", "p50(price)", "p90(qty)", "p99(price)"),
	}
	if g.oneIn(2) {
		query.Where = g.Filter(events)
	}
	return query
}

// FilterCase makes a case for a book in UTC, in the form of the shared ones.
func (g *Gen) FilterCase(events, filters int) FilterCase {
	c := FilterCase{Events: g.Events(events)}
	for i := range c.Events {
		c.Events[i].Subject = fmt.Sprintf("e%d", i)
	}
	for range filters {
		answer := FilterAnswer{Where: g.Filter(c.Events)}
		for _, i := range must(Select(answer.Where, c.Events, time.UTC)) {
			answer.Want = append(answer.Want, c.Events[i].Subject)
		}
		c.Filters = append(c.Filters, answer)
	}
	return c
}

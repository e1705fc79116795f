package reference

import (
	"math/big"
	"slices"
	"strings"
	"time"
)

// Holds reports whether a guard is true of the subject now. The subject may have no events.
func (s *Subject) Holds(guard string) (bool, error) {
	condition, err := parseCondition(guard, true)
	if err != nil {
		return false, err
	}
	return s.scope().holds(condition), nil
}

// Violated lists the require guards that make it a conflict to append an event
// to a subject's history. A guard that is left false is excused if the subject
// existed and every path, term and anchor in the guard keeps its value.
func Violated(process Process, history []Event, event Event, now time.Time, zone *time.Location) ([]string, error) {
	before, err := Fold(process, history, now, zone)
	if err != nil {
		return nil, err
	}
	// The new event is the last to be recorded, whether or not it has an id yet.
	event.ID = "~"
	after, err := Fold(process, append(slices.Clone(history), event), now, zone)
	if err != nil {
		return nil, err
	}
	var violated []string
	for _, source := range process.Require {
		guard, err := parseCondition(source, true)
		if err != nil {
			return nil, err
		}
		excused := len(history) > 0 && same(before.readings(guard), after.readings(guard))
		if !excused && !after.scope().holds(guard) {
			violated = append(violated, source)
		}
	}
	return violated, nil
}

// readings lists the values that a guard takes from the subject.
func (s *Subject) readings(n *node) []any {
	if _, isOperator := operators[n.op]; isOperator {
		var readings []any
		for _, arg := range n.args {
			readings = append(readings, s.readings(arg))
		}
		return readings
	}
	if n.op == "by" || n.op == "separate" {
		var readings []any
		for _, arg := range n.args {
			if arg.op == "path" {
				readings = append(readings, s.scope().values(arg), s.giver(arg))
			}
		}
		return readings
	}
	if n.op == "elapsed" {
		return append(s.scope().values(n), s.readings(n.args[0]))
	}
	return s.scope().values(n)
}

func (s *Subject) scope() scope {
	var last Event
	if len(s.events) > 0 {
		last = s.events[len(s.events)-1]
	}
	last.Data = s.Facts
	return scope{event: last, zone: s.zone, subject: s}
}

// term evaluates one of subjectTerms, to nil if it has no value.
func (s *Subject) term(n *node) any {
	switch n.op {
	case "seen":
		return len(s.ofType(n.args)) > 0
	case "count":
		return integer(len(s.ofType(n.args)))
	case "sum":
		var values []any
		for _, event := range s.ofType(n.args[1:]) {
			values = append(values, n.args[0].valuesIn(event)...)
		}
		return decimal(total(values))
	case "net":
		return decimal(s.net(n.args[0].text(), n.args[1].text()))
	case "reached":
		return s.reached(n.args[0].text())
	case "by":
		giver := s.giver(n.args[0])
		return giver != "" && slices.Contains(s.process.Roles[n.args[1].text()], giver)
	case "separate":
		a, b := s.giver(n.args[0]), s.giver(n.args[1])
		return a != "" && b != "" && a != b
	case "elapsed":
		due, ok := s.deadline(n)
		return ok && s.passed(due)
	}
	return s.anchor(n)
}

func (s *Subject) anchor(n *node) any {
	if n.op == "entered" {
		if instant, ok := s.entered[n.args[0].text()]; ok {
			return instant
		}
		return nil
	}
	events := s.ofType(n.args)
	switch {
	case len(events) == 0:
		return nil
	case n.op == "last":
		return events[len(events)-1].At.UTC()
	}
	return events[0].At.UTC()
}

// ofType lists the folded events of the type that an optional argument names.
func (s *Subject) ofType(args []*node) []Event {
	return slices.DeleteFunc(slices.Clone(s.events), func(event Event) bool {
		return len(args) > 0 && event.Type != args[0].text()
	})
}

// giver names the actor who last gave a fact its value, if it has one.
func (s *Subject) giver(path *node) string {
	if len(s.scope().values(path)) == 0 {
		return ""
	}
	for _, event := range slices.Backward(s.events) {
		if len(path.valuesIn(event)) > 0 {
			return event.Actor
		}
	}
	return ""
}

func (s *Subject) net(prefix, asset string) *big.Rat {
	prefix = strings.TrimSuffix(prefix, "/")
	under := func(account string) bool {
		return prefix == "" || strings.HasPrefix(account+"/", prefix+"/")
	}
	net := new(big.Rat)
	for _, event := range s.events {
		for _, move := range event.Moves {
			if move.Asset == asset && under(move.To) {
				net.Add(net, big.NewRat(move.Amount, 1))
			}
			if move.Asset == asset && under(move.From) {
				net.Sub(net, big.NewRat(move.Amount, 1))
			}
		}
	}
	return net
}

// deadline gives the instant of an elapsed term, if its anchor is one time.
func (s *Subject) deadline(elapsed *node) (time.Time, bool) {
	anchors := s.scope().values(elapsed.args[0])
	if len(anchors) != 1 {
		return time.Time{}, false
	}
	anchor, ok := asInstant(anchors[0], s.zone)
	wait, _ := elapsed.args[1].literal.(duration)
	return wait.after(anchor, s.zone), ok
}

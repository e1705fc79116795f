package reference

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Process makes a process of two to seven stages, listed in no useful order.
// It has no require guards, so it refuses no history; Require makes some.
func (g *Gen) Process() Process {
	process := Process{Name: "generated", Roles: map[string][]string{"finance": {"ana", "raj"}, "lead": {"ana"}}}
	for i := range 2 + g.IntN(6) {
		stage := Stage{Name: fmt.Sprintf("s%d", i), Sticky: g.oneIn(4), Flag: g.oneIn(5)}
		stage.Final = !stage.Flag && g.oneIn(6)
		if !g.oneIn(8) {
			stage.When = g.Guard(process)
		}
		for _, earlier := range process.Stages {
			if g.oneIn(i + 1) {
				stage.After = append(stage.After, earlier.Name)
			}
		}
		process.Stages = slices.Insert(process.Stages, g.IntN(i+1), stage)
	}
	return process
}

// Require makes guards for Process.Require that a History breaks now and then.
func (g *Gen) Require() []string {
	guards := []string{
		`sum(refunded) <= sum(paid)`, `count("shipped") <= 1`, `seen("placed") or not seen("shipped")`,
		`not has(amount) or amount > 0.2`, `net("escrow", "EUR") <= 5`, `not has(approved) or by(approved, "finance")`,
	}
	first := g.IntN(len(guards) - 1)
	return guards[first : first+1+g.IntN(2)]
}

// Guard makes a guard over the facts of a History and the stages and roles of a generated process.
func (g *Gen) Guard(process Process) string {
	return g.combine(pick(g, 0, 0, 1, 1, 2), func() string { return g.term(process) })
}

func (g *Gen) term(process Process) string {
	eventType := g.literal(pick(g, eventTypes...))
	fact := func() string { return pick(g, "approved", "amount", "paid", "review.ok", "review") }
	anchors := []string{"opened()", "last()", "first(" + eventType + ")", "last(" + eventType + ")", "due"}
	stageTerm := "seen(" + eventType + ")"
	if len(process.Stages) > 0 {
		stage := g.literal(pick(g, process.Stages...).Name)
		stageTerm = "reached(" + stage + ")"
		anchors = append(anchors, "entered("+stage+")", "entered("+stage+")", "entered("+stage+")")
	}
	switch g.IntN(14) {
	case 0:
		return "seen(" + eventType + ")"
	case 1, 2:
		return stageTerm
	case 3:
		return fmt.Sprintf("count(%s) %s %d", pick(g, "", eventType), g.comparator(), 1+g.IntN(3))
	case 4:
		sum := pick(g, "sum(paid)", "sum(paid, "+eventType+")", "sum(lines.price)", "sum(paid) - sum(refunded)")
		return fmt.Sprintf("%s %s %s", sum, g.comparator(), pick(g, "amount", "0.3", "amount * 2 + 0.1"))
	case 5:
		prefix := pick(g, "escrow", "escrow/ord-1", "escrow/ord-17", "world", "shop")
		return fmt.Sprintf("net(%q, %q) %s %d", prefix, pick(g, assets...), g.comparator(), g.IntN(5)-1)
	case 6:
		return fmt.Sprintf("by(%s, %q)", fact(), pick(g, "finance", "lead"))
	case 7:
		return fmt.Sprintf("separate(%s, %s)", pick(g, "approved", "review.ok"), pick(g, "amount", "paid"))
	case 8:
		return pick(g, "has("+fact()+")", "type == "+eventType, `actor != "ana"`, `actor in ("raj", "psp")`, "has(actor)")
	case 9:
		return pick(g, "approved == true", "review.ok != false", "amount > 0.2", "paid == amount", "lines.price >= 1", `review.by startswith "a"`)
	}
	wait := pick(g, "0s", "30m", "1h", "1h", "2h", "1h30m", "24h", "48h", "1d", "1d", "2d", "1d2h", "1w")
	return fmt.Sprintf("elapsed(%s, %s)", pick(g, anchors...), wait)
}

// History makes one to ten events for a subject, in id order. They include
// ties, backdated events, and events on or a nanosecond off a deadline.
func (g *Gen) History(process Process, subject string) []Event {
	var events []Event
	at := g.Start.Add(time.Duration(g.IntN(8)) * 30 * time.Minute)
	for range 1 + g.IntN(10) {
		event := g.event(subject)
		event.At, event.Data = at, g.facts(at)
		events = append(events, event)
		if g.oneIn(3) {
			at = g.Now(process, events)
		} else {
			at = at.Add(pick(g, 0, 30*time.Minute, time.Hour, time.Hour, 2*time.Hour, day, -time.Hour, -3*time.Hour))
		}
	}
	return events
}

// Now picks a telling instant for one subject's history, which must not be empty:
// on or beside an event or a deadline, or after them all. Later events are postdated.
func (g *Gen) Now(process Process, history []Event) time.Time {
	timeline := must(Fold(process, history, g.Start.AddDate(1, 0, 0), g.Zone)).Timeline
	deadlines := slices.DeleteFunc(slices.Clone(timeline), func(step Step) bool { return step.Type != "" })
	switch {
	case g.oneIn(3):
		return timeline[len(timeline)-1].At.Add(pick(g, 0, time.Hour, 3*day))
	case len(deadlines) > 0 && !g.oneIn(3):
		timeline = deadlines
	}
	return pick(g, timeline...).At.Add(pick[time.Duration](g, 0, 0, 0, 1, -1))
}

// facts makes a patch over the few names that guards read.
func (g *Gen) facts(at time.Time) Object {
	if g.oneIn(8) {
		return nil
	}
	amount := func() any {
		return pick[any](g, json.Number("0.1"), json.Number("0.2"), json.Number("0.3"), "0.3", integer(1), integer(2), nil, "n/a")
	}
	data := Object{}
	for range g.IntN(5) {
		switch key := pick(g, "amount", "amount", "paid", "paid", "refunded", "approved", "review", "review.ok", "lines", "due"); key {
		case "approved", "review.ok":
			data[key] = pick[any](g, true, true, false, nil)
		case "review":
			data[key] = pick[any](g, map[string]any{"ok": pick[any](g, true, false, nil)}, map[string]any{"by": "ana"}, map[string]any{}, "skipped", nil)
		case "lines":
			data[key] = []any{map[string]any{"price": amount()}, []any{map[string]any{"price": amount()}}}[:g.IntN(3)]
		case "due":
			due := g.timeText(at.Add(time.Duration(g.IntN(8)-2) * time.Hour))
			data[key] = pick[any](g, due, due, due, due, "soon", nil)
		default:
			data[key] = amount()
		}
	}
	return data
}

// FoldCase makes a case in the form of the shared ones, with this package's answer.
func (g *Gen) FoldCase() FoldCase {
	c := FoldCase{Name: fmt.Sprintf("generated %d", g.serial), TZ: g.Zone.String(), Process: g.Process()}
	c.Events = g.History(c.Process, "s")
	c.Now = g.Now(c.Process, c.Events)
	c.Want = must(Fold(c.Process, c.Events, c.Now, g.Zone)).Result
	return c
}

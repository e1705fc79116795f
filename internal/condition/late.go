package condition

import (
	"bytes"
	"strings"

	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/row"
)

// Totals are the same in any order, and a fact is what its latest event made it.
// So under guards that read nothing else, a backdated event can be applied last,
// less the members of its data that later events have replaced.

// reads is what a set of guards reads.
type reads struct {
	// ordered is set by stages, anchors and the last event's fields.
	ordered bool
	// facts numbers the first segments of the facts' paths. summed holds those of the sums'.
	facts  map[string]int
	summed map[string]bool
}

func readsOf(nodes []*expr.Node) reads {
	r := reads{facts: map[string]int{}, summed: map[string]bool{}}
	for _, n := range nodes {
		r.add(n)
	}
	return r
}

func (r *reads) add(n *expr.Node) {
	switch n.Kind {
	case expr.Field:
		r.ordered = r.ordered || n.Name != "subject"
	case expr.Path:
		segment, _, _ := strings.Cut(n.Name, ".")
		if _, ok := r.facts[segment]; !ok {
			r.facts[segment] = len(r.facts)
		}
	case expr.Call:
		switch n.Name {
		case "sum":
			segment, _, _ := strings.Cut(n.Args[0].Name, ".")
			r.summed[segment] = true
			return
		case "seen", "count", "net", "by", "separate":
		default:
			r.ordered = true
		}
	default:
	}
	for _, arg := range n.Args {
		r.add(arg)
	}
}

// written tells when a subject's events wrote under one first segment.
type written struct {
	// latest is the last to write there, and replaced the last to leave nothing of the earlier ones.
	latest, replaced stamp
	// dotted tells that some key has more than the segment, so that no one key holds all of a fact.
	dotted bool
}

func firstSegment(key []byte) []byte {
	segment, _, _ := bytes.Cut(key, []byte("."))
	return segment
}

func (r *reads) noteWrites(all []written, event row.Row) {
	if r.ordered || len(r.facts) == 0 {
		return
	}
	var f row.Fields
	event.Split(&f)
	for members, at := f.Data, stampOf(event); len(members) > 0; {
		var key []byte
		var v doc.Value
		key, v, members = members.Next()
		segment := firstSegment(key)
		i, isFact := r.facts[string(segment)]
		if !isFact {
			continue
		}
		w := &all[i]
		if w.dotted = w.dotted || len(segment) < len(key); w.latest.before(at) {
			w.latest = at
		}
		if v.Tag() != doc.Nested && w.replaced.before(at) {
			w.replaced = at
		}
	}
}

// lateRow is where asLast builds its result.
type lateRow struct{ data, row []byte }

// asLast returns a row that, applied after a whole fold, does what the event
// would have done in its own place, if there is one. It is valid until the next call.
func (c *Checker) asLast(g *guards, history *folded, event row.Row) (_ row.Row, ok bool) {
	at := stampOf(event)
	if history.last.before(at) || !g.ordered && len(g.facts) == 0 {
		return event, true
	}
	if g.ordered {
		return nil, false
	}
	var f row.Fields
	event.Split(&f)
	c.late.data = c.late.data[:0]
	for members := f.Data; len(members) > 0; {
		key, _, rest := members.Next()
		segment := firstSegment(key)
		if i, isFact := g.facts[string(segment)]; !isFact || history.written[i].latest.before(at) {
			c.late.data = append(c.late.data, members[:len(members)-len(rest)]...)
		} else if w := &history.written[i]; w.dotted || len(segment) < len(key) || !at.before(w.replaced) || g.summed[string(segment)] {
			return nil, false
		}
		members = rest
	}
	f.Data = c.late.data
	c.late.row = f.Append(c.late.row[:0])
	return c.late.row, true
}

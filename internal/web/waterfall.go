package web

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/daybook/daybook/api"
)

const mostSpans, deepestIndent, serviceColours = 2000, 12, 8

// A waterfall draws the spans of a trace, each under its parent.
type waterfall struct {
	Spans    []*span
	Ticks    []tick
	Duration time.Duration
	// Hidden counts the spans past mostSpans.
	Hidden int64
}

type span struct {
	api.Step
	Duration     time.Duration
	Indent       int
	Colour       int
	X, Width     length
	Failed       bool
	Pairs        []pair
	name, parent string
	placed       bool
}

// readSpan returns nil for an event that is not a span.
func readSpan(step api.Step) *span {
	var data struct {
		Span     string          `json:"span_id"`
		Parent   string          `json:"parent_span_id"`
		Duration *time.Duration  `json:"duration_nano"`
		Status   json.RawMessage `json:"status"`
	}
	if !bytes.Contains(step.Data, []byte(`"span_id"`)) || json.Unmarshal(step.Data, &data) != nil || data.Span == "" || data.Duration == nil {
		return nil
	}
	var status struct{ Code string }
	_ = json.Unmarshal(data.Status, &status) // a span without one has not failed
	return &span{Step: step, Duration: max(*data.Duration, 0), Failed: status.Code == "error", name: data.Span, parent: data.Parent}
}

// waterfallOf returns nil for a subject that has no spans.
func waterfallOf(timeline []api.Step) *waterfall {
	var spans []*span
	known, children := map[string]bool{}, map[string][]*span{}
	w := new(waterfall)
	for _, step := range timeline {
		if s := readSpan(step); s != nil {
			spans, known[s.name], children[s.parent] = append(spans, s), true, append(children[s.parent], s)
			w.Duration = max(w.Duration, s.At.Add(s.Duration).Sub(spans[0].At))
		}
	}
	if len(spans) == 0 {
		return nil
	}
	colours := map[string]int{}
	var place func(s *span, depth int)
	place = func(s *span, depth int) {
		if s.placed || len(w.Spans) == mostSpans {
			return
		}
		if _, seen := colours[s.Actor]; !seen {
			colours[s.Actor] = len(colours) % serviceColours
		}
		s.placed, s.Indent, s.Colour = true, 12*min(depth, deepestIndent), colours[s.Actor]
		s.X, s.Width = share(int64(s.At.Sub(spans[0].At)), int64(w.Duration)), max(share(int64(s.Duration), int64(w.Duration)), 0.003)
		s.Pairs, _ = pairsOf(s.Data, 60, 200)
		w.Spans = append(w.Spans, s)
		for _, child := range children[s.name] {
			place(child, depth+1)
		}
	}
	for _, s := range spans {
		if !known[s.parent] {
			place(s, 0)
		}
	}
	for _, s := range spans { // those whose parents form a cycle
		place(s, 0)
	}
	w.Hidden = int64(len(spans) - len(w.Spans))
	for i := range 4 {
		w.Ticks = append(w.Ticks, tick{length(i) / 4, precisely(w.Duration / 4 * time.Duration(i))})
	}
	return w
}

// precisely spells a duration to about three digits.
func precisely(d time.Duration) string {
	unit := time.Nanosecond
	for d/unit >= 1000 && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit).String()
}

package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/expr"
)

// Books lists books. Like the other lists that are already in memory, it leaves a failed write for Flush.
func (s *Screen) Books(books []api.BookInfo) {
	headings := []string{"book", "brand", "zone", "events", "size", "retry window", "keys held", "forgotten", "key memory"}
	retains := slices.ContainsFunc(books, func(b api.BookInfo) bool { return b.Retain > 0 })
	if retains {
		headings = append(headings, "retains")
	}
	table := s.Table(headings...)
	for _, b := range books {
		window := "never"
		if b.Horizon.IsBounded() {
			window = calendar.Duration{Exact: b.Horizon.RetryWindow()}.String()
		}
		cells := []Span{Accent.Exact(b.Name), Plain.Text(b.Brand), Plain.Exact(cmp.Or(b.Zone, "UTC")), Count(b.Events), size(b.Bytes),
			Plain.Text(window), Count(b.KeysHeld), Count(b.KeysForgotten), size(b.KeyBytes)}
		if retains {
			cells = append(cells, Plain.Text(Retention(b.Retain)))
		}
		_ = table.Row(cells...)
	}
	table.End()
	for _, b := range books {
		if b.Elsewhere != "" {
			s.Line(Dim.Format("%s takes moves only at its home, node %d (%s).", b.Name, b.Home, b.Elsewhere))
		}
	}
}

func size(bytes int64) Span { return Span{text: humanize.Bytes(uint64(bytes)), kind: sizeSpan} }

// Fields lists event types, then data paths.
func (s *Screen) Fields(fields api.Fields) {
	types := s.Table("type", "events", "first", "last")
	for _, t := range fields.Types {
		_ = types.Row(Accent.Text(t.Type), Count(t.Count), s.Time(t.First), s.Time(t.Last))
	}
	types.End()
	if len(fields.Paths) > 0 {
		s.Line()
	}
	paths := s.Table("path", "kinds", "events", "min", "max")
	for _, p := range fields.Paths {
		// Each row has its own kind, so the ranges read best as plain text.
		low, high := s.Value(p.Min), s.Value(p.Max)
		low.kind, high.kind = textSpan, textSpan
		_ = paths.Row(Accent.Exact(expr.QuotePath(p.Path)), Plain.Text(strings.Join(p.Kinds, ", ")), Count(p.Count), low, high)
	}
	paths.End()
}

// Verification tells what a check of a book found.
func (s *Screen) Verification(found api.Verification) {
	state := Good.Text(" is sound")
	if len(found.Damaged) > 0 {
		state = Bad.Text(" is damaged")
	}
	s.Line(Bold.Text(found.Book), state, Plain.Format(": %s, %s", Plural(found.Events, "event"), Plural(int64(found.Blocks), "block")))
	for _, file := range found.Rebuilt {
		s.Line(Caution.Text("  rebuilt "), Plain.Text(file))
	}
	for _, fault := range found.Damaged {
		s.Line(Bad.Text("  damaged "), Plain.Text(fault))
	}
}

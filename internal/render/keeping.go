package render

import (
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
)

// Retention spells how long a book keeps events, as --retain takes it.
func Retention(keep time.Duration) string {
	const day = 24 * time.Hour
	if keep == 0 {
		return "forever"
	}
	return calendar.Duration{Days: int(keep / day), Exact: keep % day}.String()
}

// Synced tells what a sync did to a book. It lists every finding, since no later sync will.
func (s *Screen) Synced(r api.Synced) {
	line := []Span{Bold.Text(r.Book), Plain.Format(": sent %s, received %s", Plural(r.Sent, "event"), Plural(r.Received, "event"))}
	if r.Duplicates > 0 {
		line = append(line, Plain.Format("; %s counted once", Plural(r.Duplicates, "duplicate")))
	}
	if r.Erasures > 0 {
		line = append(line, Plain.Format("; %s passed on", Plural(r.Erasures, "erasure")))
	}
	s.Line(line...)
	for _, c := range r.Clashes {
		s.Line(Caution.Text("  clash  "), Plain.Format("the key %q names both %s and %s: %s", c.Key, c.IDs[0], c.IDs[1], c.Difference))
	}
	for _, b := range r.Breaches {
		s.Line(Caution.Text("  breach "), Plain.Format("%s now breaks require %s", b.Subject, b.Require))
	}
}

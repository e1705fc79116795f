package render

import (
	"strings"

	"github.com/daybook/daybook/api"
)

// An EventTable lists events, one a line.
type EventTable struct{ *Table }

// Events starts a table of events.
func (s *Screen) Events() *EventTable {
	return &EventTable{Table: s.Table("id", "at", "subject", "type", "actor", "data")}
}

// Event adds a row.
func (t *EventTable) Event(e api.Event) error {
	data := strings.Join(t.screen.details(e.Data, e.Moves), " ")
	return t.Row(Dim.Exact(e.ID.String()), t.screen.Time(e.At), Name(e.Subject), Accent.Text(e.Type), Plain.Text(e.Actor), Plain.Text(data))
}

// Name returns a subject or an account as a cell. People copy these into the
// next command, so only a long one may be shortened.
func Name(name string) Span {
	if len(name) > 40 {
		return Plain.Text(name)
	}
	return Plain.Exact(name)
}

// Event writes one event in full.
func (s *Screen) Event(e api.Event) {
	field := func(name, text string) {
		if text != "" {
			s.Line(Dim.Format("%-9s", name), Plain.Text(text))
		}
	}
	const layout = "2006-01-02 15:04:05.999999999 "
	field("id", e.ID.String())
	field("subject", e.Subject)
	field("type", e.Type)
	field("at", e.At.In(s.Zone).Format(layout)+s.Zone.String())
	field("recorded", e.ID.Time().In(s.Zone).Format(layout)+s.Zone.String())
	field("actor", e.Actor)
	field("key", e.Key)
	label := "data"
	for _, pair := range s.details(e.Data, nil) {
		field(label, pair)
		label = ""
	}
	label = "moves"
	for _, move := range s.details(nil, e.Moves) {
		field(label, move[1:len(move)-1])
		label = ""
	}
}

// Explanation tells how much of a book of so many events a count had to read.
func (s *Screen) Explanation(count api.Count, events int64) {
	s.Line(Dim.Text("matched  "), Bold.Text(Plural(count.Count, "event")))
	s.Line(Dim.Text("opened   "), Count(int64(count.BlocksOpened)), Plain.Text(" of "+Plural(int64(count.Blocks), "block")))
	s.Print(Dim.Text("scanned  "), Count(count.RowsScanned), Plain.Text(" of "+Plural(events, "row")))
	if count.RowsScanned < events {
		// Rounded down, so that 100% means that nothing was read.
		s.Print(Good.Format(" (%.1f%% skipped)", float64((events-count.RowsScanned)*1000/events)/10))
	}
	s.Line()
}

package render

import (
	"strings"

	"github.com/daybook/daybook/api"
)

// Update writes a line for an event or a stage change. It is no table, which would hold lines back.
func (s *Screen) Update(u api.Update) {
	gap := Plain.Text("  ")
	if e := u.Event; e != nil {
		s.Print(Dim.Exact(e.ID.String()), gap, s.Time(e.At), gap, Name(e.Subject), gap, Accent.Text(e.Type))
		for _, text := range []string{e.Actor, strings.Join(s.details(e.Data, e.Moves), " ")} {
			if text != "" {
				s.Print(gap, Plain.Text(text))
			}
		}
		s.Line()
	}
	if c := u.Change; c != nil {
		style := Good
		if c.Change == api.Left {
			style = Caution
		}
		s.Line(s.Time(c.At), gap, Name(c.Subject), gap, style.Format("%-7s ", c.Change), Accent.Text(c.Stage))
	}
}

// Hooks lists hooks.
func (s *Screen) Hooks(hooks []api.Hook) {
	table := s.Table("id", "book", "stream", "url", "where", "behind", "state")
	defer table.End()
	for _, h := range hooks {
		stream, state := "events", Good.Text("ok")
		if h.Stages {
			stream = "stages"
		}
		if !h.FailingSince.IsZero() {
			state = Bad.Format("%s (since %s)", h.Failure, h.FailingSince.In(s.Zone).Format("2006-01-02 15:04"))
		} else if h.Failure != "" {
			state = Bad.Text(h.Failure)
		}
		// The screen keeps a failure.
		_ = table.Row(Plain.Exact(h.ID), Plain.Text(h.Book), Plain.Text(stream), Plain.Text(h.URL), Plain.Text(h.Where), Count(h.Behind), state)
	}
}

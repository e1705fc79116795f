package render

import (
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/daybook/daybook/api"
)

// Results gives a line to each verdict of an append.
func (s *Screen) Results(results []api.Result) {
	for _, r := range results {
		switch {
		case r.Verdict.OK():
			s.Line(Good.Format("%-8s  ", r.Verdict), Plain.Text(r.ID.String()+"  "+r.Subject))
			if r.Detail != "" {
				s.Line(Dim.Text("  " + r.Detail))
			}
		case r.Detail == "":
			s.Line(Dim.Text(string(r.Verdict)))
		default:
			s.Message(Bad.Format("%-8s ", r.Verdict), r.Detail)
		}
	}
}

// Imported tells what the import of a file did, whether or not it finished.
func (s *Screen) Imported(book, file string, summary api.ImportSummary, finished bool) {
	s.Print(Bold.Text(book), Plain.Text(": "), Good.Text("added "+Plural(summary.Applied, "event")), Plain.Text(" from "+file))
	if summary.Replayed > 0 {
		s.Print(Plain.Text("; " + humanize.Comma(summary.Replayed) + " already there"))
	}
	if summary.Rejected > 0 {
		s.Print(Caution.Text("; " + humanize.Comma(summary.Rejected) + " rejected"))
	}
	if !finished {
		s.Print(Bad.Text(", then stopped"))
	}
	s.Line()
	s.columnsUsed(summary)
}

// Preview shows what a dry run of an import read.
func (s *Screen) Preview(file string, summary api.ImportSummary) {
	s.Line(Bold.Text(file), Plain.Text(": a dry run, so nothing was stored"))
	s.columnsUsed(summary)
	for _, e := range summary.Preview {
		s.Line()
		if !e.At.IsZero() {
			s.Print(Plain.Text(s.moment(e.At) + "  "))
		}
		s.Print(Plain.Text(e.Subject+"  "), Accent.Text(e.Type))
		if e.Actor != "" {
			s.Print(Plain.Text(" by " + e.Actor))
		}
		s.Line()
		s.wrap(2, Dim, s.details(e.Data, e.Moves))
	}
}

func (s *Screen) columnsUsed(summary api.ImportSummary) {
	var used []string
	for _, field := range []string{"subject", "type", "at", "actor", "key"} {
		if column, ok := summary.Columns[field]; column == field {
			used = append(used, field)
		} else if ok {
			used = append(used, field+" ← "+column)
		}
	}
	if len(used) > 0 {
		s.Line(Dim.Format("  read as %s: %s", summary.Format, strings.Join(used, ", ")))
	}
}

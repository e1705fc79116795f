package render

import (
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/daybook/daybook/api"
)

// Board draws a bar for each stage: solid for the subjects that are there now,
// and faint for the others that have reached it. Flags come after the stages.
func (s *Screen) Board(book string, board api.Board) {
	s.Line(Bold.Text(book), Plain.Text(": "+Plural(board.Subjects, "subject")), Dim.Text(" at "+s.moment(board.Now)))

	nameWidth, countWidth := len("stage"), max(len("current"), len(humanize.Comma(board.Subjects)))
	for _, stage := range board.Stages {
		nameWidth = max(nameWidth, width(Escape(stage.Name)))
	}
	room := max(s.columns()-nameWidth-2*countWidth-3*gutter-1, 10)
	row := func(style Style, name, current, reached string) {
		s.Print(style.Text(name))
		s.pad(nameWidth - width(Escape(name)))
		s.Print(style.Format("  %*s  %*s", countWidth, current, countWidth, reached))
	}
	section := func(flags bool, heading, currentHeading string) {
		for _, stage := range board.Stages {
			if stage.Flag != flags {
				continue
			}
			if heading != "" {
				s.Line()
				row(Bold, heading, currentHeading, "reached")
				s.Line()
				heading = ""
			}
			style, solid, current := Accent, stage.Current, humanize.Comma(stage.Current)
			if stage.Final {
				style = Good
			}
			if stage.Flag {
				style, solid, current = Caution, stage.Reached, ""
			}
			row(Plain, stage.Name, current, humanize.Comma(stage.Reached))
			if stage.Reached > 0 {
				s.pad(gutter)
				here := bar(float64(solid)/float64(board.Subjects), room)
				passed := 0
				if stage.Reached > solid {
					passed = max(int(math.Round(float64(stage.Reached)/float64(board.Subjects)*float64(room)))-width(here), 1)
				}
				s.Print(style.Text(here), Dim.Text(strings.Repeat("░", passed)))
			}
			s.Line()
		}
	}
	section(false, "stage", "current")
	section(true, "flag", "")

	if board.Postdated > 0 {
		s.Line()
		s.Line(Caution.Format("Postdated: this includes events dated later than that instant, in %s. --as-of leaves them out.",
			Plural(board.Postdated, "subject")))
	}
}

// bar returns a share of some columns in eighths. Any share above zero shows.
func bar(share float64, columns int) string {
	if !(share > 0) {
		return ""
	}
	eighths := max(int(math.Round(min(share, 1)*float64(columns*8))), 1)
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

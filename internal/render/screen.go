// Package render lays out Daybook's answers for people. All text reaches a
// [Screen] as a [Span], and is escaped on the way.
package render

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/daybook/daybook/internal/flat"
)

// A Terminal describes where a screen is shown. The zero Terminal is a file or a pipe.
type Terminal struct {
	Width, Height int
	// ANSI tells that escape sequences work, and Colour that colours are wanted too.
	ANSI, Colour bool
}

// A Screen is a buffered output. It keeps its first error for Err and Flush.
type Screen struct {
	Terminal
	// Zone is the one in which times are shown.
	Zone *time.Location

	// BeforeWrite, if set, is called once before anything more leaves the buffer, which may block.
	BeforeWrite func()

	out    *bufio.Writer
	raw    io.Writer
	json   *json.Encoder
	walker flat.Walker
	// These are reused by details.
	detailText  []byte
	detailEnds  []int
	detailWords []string
}

// NewScreen returns a screen that shows times in UTC.
func NewScreen(w io.Writer, terminal Terminal) *Screen {
	s := &Screen{Terminal: terminal, Zone: time.UTC}
	s.out = bufio.NewWriterSize(outlet{screen: s, to: w}, 64<<10)
	s.raw = s.out
	if s.IsTerminal() {
		s.raw = &lineEscaper{out: s.out}
	}
	s.json = json.NewEncoder(s.raw)
	s.json.SetEscapeHTML(false)
	return s
}

type outlet struct {
	screen *Screen
	to     io.Writer
}

func (o outlet) Write(p []byte) (int, error) {
	if before := o.screen.BeforeWrite; before != nil {
		o.screen.BeforeWrite = nil
		before()
	}
	return o.to.Write(p)
}

// IsTerminal reports whether a person is watching.
func (t Terminal) IsTerminal() bool { return t.Width > 0 }

// PageRows returns how many rows of a table fit on one page, or 0 for any number.
func (t Terminal) PageRows() int {
	if !t.IsTerminal() {
		return 0
	}
	return max(t.Height-5, 10)
}

// columns returns the width that a drawing may take.
func (t Terminal) columns() int {
	if !t.IsTerminal() {
		return 80
	}
	return min(t.Width, 120)
}

// Raw returns a writer for whole lines of a file format. They are written as
// they are, except that a terminal gets its controls escaped.
func (s *Screen) Raw() io.Writer { return s.raw }

// JSON writes a value as one line.
func (s *Screen) JSON(value any) error { return s.json.Encode(value) }

// Flush writes what is buffered.
func (s *Screen) Flush() error { return s.out.Flush() }

// Err returns the error of the first write that failed.
func (s *Screen) Err() error {
	_, err := s.out.Write(nil)
	return err
}

// A Style is the parameters of an ANSI graphics sequence.
type Style string

// The styles use only the basic colours, which follow the terminal's theme.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Bad     Style = "31"
	Good    Style = "32"
	Caution Style = "33"
	Accent  Style = "36"
)

// A Span is escaped text in one style.
type Span struct {
	text  string
	style Style
	kind  spanKind
}

// A spanKind tells a table how to treat a cell.
type spanKind uint8

const (
	textSpan   spanKind = iota
	numberSpan          // aligned on the decimal point, and never shortened
	sizeSpan            // aligned to the right
	exactSpan           // never shortened
	timeSpan            // never shortened, and its column's heading names the zone
)

// Text returns a span of any text.
func (style Style) Text(text string) Span { return Span{text: Escape(text), style: style} }

// Format returns a span as [fmt.Sprintf] makes it.
func (style Style) Format(format string, args ...any) Span {
	return style.Text(fmt.Sprintf(format, args...))
}

// Exact returns a span that a table never shortens, because people copy it.
func (style Style) Exact(text string) Span {
	return Span{text: Escape(text), style: style, kind: exactSpan}
}

// Number returns a span that a table aligns to the right.
func (style Style) Number(digits string) Span {
	return Span{text: Escape(digits), style: style, kind: numberSpan}
}

// Line writes spans and ends the line.
func (s *Screen) Line(spans ...Span) {
	s.Print(spans...)
	s.write("\n")
}

// Print writes spans.
func (s *Screen) Print(spans ...Span) {
	for _, span := range spans {
		if s.Colour && span.style != Plain && span.text != "" {
			s.write("\x1b[" + string(span.style) + "m" + span.text + "\x1b[0m")
		} else {
			s.write(span.text)
		}
	}
}

// Message writes a label and text that may have several lines. They are
// indented alike, so a caret stays under its place.
func (s *Screen) Message(label Span, text string) {
	first, rest, more := strings.Cut(escapeLines(strings.TrimRight(text, "\n")), "\n")
	s.Line(label, Span{text: " " + first})
	if more {
		for line := range strings.SplitSeq(rest, "\n") {
			s.Line(Span{text: "  " + line})
		}
	}
}

// wrap writes words after an indent, on as many lines as the screen needs.
func (s *Screen) wrap(indent int, style Style, words []string) {
	used := 0
	for _, word := range words {
		word = Escape(word)
		if s.IsTerminal() {
			word = shorten(word, max(s.columns()-indent, 20))
		}
		taken := width(word)
		if used > 0 && used+2+taken > s.columns() {
			s.Line()
			used = 0
		}
		gap := 2
		if used == 0 {
			gap = indent
		}
		s.pad(gap)
		s.Print(Span{text: word, style: style})
		used += gap + taken
	}
	if used > 0 {
		s.Line()
	}
}

func (s *Screen) pad(columns int) {
	const blanks = "                                "
	for ; columns > 0; columns -= len(blanks) {
		s.write(blanks[:min(columns, len(blanks))])
	}
}

func (s *Screen) write(text string) {
	_, _ = s.out.WriteString(text) // kept by the writer
}

package render

import (
	"slices"
	"strings"
	"time"
)

const (
	// sampleRows is how many rows set a table's widths. Later ones are streamed.
	sampleRows = 1000
	gutter     = 2
	// narrowest is the width below which a column is not squeezed.
	narrowest = 10
	// widestPadded keeps one long cell from padding every other row of a file.
	widestPadded = 120
)

// A Table aligns rows under headings, in bounded memory. On a terminal it
// shortens text to fit; in a file or a pipe it never does.
type Table struct {
	screen   *Screen
	headings []Span
	columns  []tableColumn // nil until the sample is measured
	sample   [][]Span
	// Rows is the number of rows so far.
	Rows int
}

type tableColumn struct {
	width    int
	fraction int // the widest part of a number from its point on
	numbers  bool
	floor    int // the width of its widest cell that cannot be shortened
}

// Table starts a table. Nothing is written for one without rows.
func (s *Screen) Table(headings ...string) *Table {
	t := &Table{screen: s}
	for _, heading := range headings {
		t.headings = append(t.headings, Bold.Text(heading))
	}
	return t
}

// Row adds a row with a cell for each heading, and reports the screen's error.
func (t *Table) Row(cells ...Span) error {
	t.Rows++
	if t.columns != nil {
		t.writeRow(cells)
	} else if t.sample = append(t.sample, slices.Clone(cells)); len(t.sample) == sampleRows {
		t.End()
	}
	return t.screen.Err()
}

// End writes the rows that are held back.
func (t *Table) End() {
	if len(t.sample) == 0 {
		return
	}
	t.columns = make([]tableColumn, len(t.headings))
	for i := range t.columns {
		t.measure(i)
	}
	if t.screen.IsTerminal() {
		t.squeeze()
	}
	t.writeRow(t.headings)
	for _, cells := range t.sample {
		t.writeRow(cells)
	}
	t.sample = nil
}

func (t *Table) measure(i int) {
	c := &t.columns[i]
	var whole int
	var times bool
	for _, cells := range t.sample {
		cell := cells[i]
		c.width = max(c.width, width(cell.text))
		if cell.kind != textSpan {
			c.floor = max(c.floor, width(cell.text))
		}
		if cell.kind == numberSpan {
			c.numbers = true
			c.fraction = max(c.fraction, fraction(cell.text))
			whole = max(whole, width(cell.text)-fraction(cell.text))
		}
		c.numbers = c.numbers || cell.kind == sizeSpan
		times = times || cell.kind == timeSpan
	}
	if times && t.screen.Zone != time.UTC {
		t.headings[i].text += " (" + t.screen.Zone.String() + ")"
	}
	c.floor = max(c.floor, whole+c.fraction)
	c.width = max(c.width, c.floor, width(t.headings[i].text))
	if !t.screen.IsTerminal() {
		c.width = min(c.width, widestPadded)
	}
}

func fraction(number string) int {
	if point := strings.IndexByte(number, '.'); point >= 0 {
		return len(number) - point
	}
	return 0
}

// squeeze narrows the widest columns that may be shortened until the table fits.
func (t *Table) squeeze() {
	excess := gutter*(len(t.columns)-1) - t.screen.Width
	for i := range t.columns {
		t.columns[i].width = min(t.columns[i].width, t.screen.Width)
		excess += t.columns[i].width
	}
	for ; excess > 0; excess-- {
		var widest *tableColumn
		for i := range t.columns {
			if c := &t.columns[i]; c.width > max(c.floor, narrowest) && (widest == nil || c.width >= widest.width) {
				widest = c
			}
		}
		if widest == nil {
			return
		}
		widest.width--
	}
}

func (t *Table) writeRow(cells []Span) {
	owed := 0 // blanks are written only when something follows them
	for i, cell := range cells {
		c := t.columns[i]
		if cell.kind == textSpan && t.screen.IsTerminal() {
			cell.text = shorten(cell.text, c.width)
		}
		spare := max(c.width-width(cell.text), 0)
		after := spare
		if cell.kind == numberSpan {
			after = min(spare, max(c.fraction-fraction(cell.text), 0))
		} else if c.numbers {
			after = 0
		}
		owed += spare - after
		if cell.text != "" {
			t.screen.pad(owed)
			t.screen.Print(cell)
			owed = 0
		}
		owed += after + gutter
	}
	t.screen.Line()
}

package importer

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"
)

const (
	maxDoubts = 20
	// maxAmountBytes is longer than any amount with its unit.
	maxAmountBytes = 32
)

// A doubt is a warning about a cell that was read by the rules, but perhaps not as it was meant.
// A column gets one.
type doubt struct {
	column  int
	warning string
}

func (d *tableDecoder) doubtf(column int, format string, args ...any) {
	if !d.doubted[column] {
		d.doubted[column] = true
		d.c.notes.doubts = append(d.c.notes.doubts, doubt{column, fmt.Sprintf(format, args...)})
	}
}

// doubtText warns of a cell that stays text and looks like an amount.
func (d *tableDecoder) doubtText(column int, cell []byte) {
	if !d.doubted[column] && looksLikeAmount(cell) {
		d.doubtf(column, "%s has numbers with a unit or a sign, such as %q: they are kept as text, which sums and comparisons with numbers pass over",
			d.t.names[column], cell)
	}
}

// looksLikeAmount recognizes $5, -$5, 5%, 5 EUR, (5), 5- and +5.
func looksLikeAmount(cell []byte) bool {
	first := cell[0]
	if len(cell) > maxAmountBytes || (!couldStartNumber(first) && first != '$' && first < utf8.RuneSelf) {
		return false
	}
	if isDigit(first) && isDigit(cell[len(cell)-1]) {
		return false
	}
	bare, sign := cutSign(cell)
	if sign == ledgerPlus && len(bare) > len("999999") {
		return false // a telephone number
	}
	bare = bytes.TrimPrefix(bare, []byte("-"))
	size := len(bare)
	if i := size - len(" EUR"); i > 0 && bare[i] == ' ' && len(bytes.TrimFunc(bare[i+1:], unicode.IsUpper)) == 0 {
		bare = bare[:i]
	}
	bare = bytes.TrimFunc(bare, func(r rune) bool { return r == '%' || unicode.Is(unicode.Sc, r) })
	if sign == plainSign && len(bare) == size {
		return false
	}
	_, isNumber, unsure := numberStyle{}.read(bytes.TrimSpace(bare))
	return isNumber || unsure
}

// doubtRow warns of damage that leaves a row well formed.
func (d *tableDecoder) doubtRow(at span, subject []byte) {
	if column := d.t.columns[subjectField]; len(subject) > 1 && !d.doubted[column] && isRounded(subject) {
		d.doubtf(column, "%q in %s looks like a long number that a spreadsheet rounded, which joins different subjects: export that column as text",
			subject, d.t.names[column])
	}
	column := d.t.columns[atField]
	if !d.reader.quoted || column < 0 || column >= d.t.width || d.doubted[column] {
		return
	}
	// Two stray quotes make one cell of all the rows between them.
	_, rest, _ := bytes.Cut(d.c.text(at), newline)
	// After a first cell of several lines, the row's own last line looks like a row.
	if len(rest) == 0 || bytes.Contains(d.reader.cells[0], newline) {
		return
	}
	r, start := csvReader{separator: d.t.separator}, at.end-len(rest)
	for line := range bytes.Lines(rest) {
		if bytes.Count(line, []byte{r.separator}) == d.t.width-1 && column < d.t.width {
			r.cells = r.cells[:0]
			r.splitPlain(line)
			if _, problem := d.clock.read(r.cells[column]); problem == "" {
				d.doubtf(column, "line %d looks like a row, but it is inside a quoted cell and was read as its text: if it is a row, mend the stray quote above it",
					d.c.lineAt(start))
				return
			}
		}
		start += len(line)
	}
}

// isRounded recognizes 1.23457E+11.
func isRounded(text []byte) bool {
	exponent := len(text) - len("E+11")
	return exponent > 1 && isDigit(text[0]) && (text[1] == '.' || text[1] == ',') && bytes.HasPrefix(text[exponent:], []byte("E+"))
}

package importer

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
)

const notUTF8 = "the text is not valid UTF-8: save the file as UTF-8"

// A table is the format of CSV and TSV.
type table struct {
	*header
	names []string
	// width is the number of cells that a row must have; unnamed columns at the end are optional.
	width int
	data  []dataColumn
	// idColumn may hold the ids of a book that was exported. It is -1 in other tables.
	idColumn int
}

type dataColumn struct {
	index int
	key   []byte // encoded
	style numberStyle
	// noTimes leaves its dates as text.
	noTimes bool
	seen    cellSurvey
}

func (t *table) name() string {
	if t.separator == '\t' {
		return "tsv"
	}
	return "csv"
}

// chunkBytes shrinks the chunks of a table with long column names, which each of its events repeats.
func (t *table) chunkBytes(usual int) int {
	const usualNameBytes = 32
	nameBytes := 0
	for i := range t.data {
		nameBytes += len(t.data[i].key)
	}
	return max(1, usual/max(1, nameBytes/len(t.names)/usualNameBytes))
}

// splitter notes in rows where a chunk's rows start, which in the first is after the header.
func (t *table) splitter() splitter {
	start := t.end
	return func(c *chunk) (length int, err error) {
		switch {
		case c.last:
			length = len(c.data)
		case len(c.data) > start:
			length = wholeRows(c.data, start, t.separator)
		}
		if length > 0 {
			c.rows, start = append(c.rows, span{min(start, length), length}), 0
		}
		return length, nil
	}
}

type tableDecoder struct {
	*builder
	t      *table
	reader csvReader
	data   []byte
}

func (t *table) decoder(b *builder) func() {
	return (&tableDecoder{builder: b, t: t, reader: csvReader{separator: t.separator}}).decode
}

func (d *tableDecoder) decode() {
	c := d.c
	for f, column := range d.t.columns {
		if column >= 0 {
			c.notes.columns[f] = d.t.names[column]
		}
	}
	allValid := utf8.Valid(c.data)
	for _, rows := range c.rows {
		for i := rows.start; i < rows.end; {
			at := span{i, d.reader.next(c.data, i)}
			i = at.end
			problem := d.reader.problem
			switch {
			case problem != "":
			case d.reader.blank() || d.repeatsHeader():
			case !allValid && !utf8.Valid(c.text(at)):
				problem = notUTF8
			default:
				problem = d.addRow(at)
			}
			if problem != "" {
				d.reject(at, problem)
			}
		}
	}
}

// repeatsHeader finds the header again where files were joined, or pages printed.
func (d *tableDecoder) repeatsHeader() bool {
	cells := d.reader.cells
	if len(cells) < d.t.width {
		return false
	}
	for i := d.t.width - 1; i >= 0; i-- {
		cell := trim(cells[i])
		if i == 0 {
			cell = bytes.Trim(cell, byteOrderMark+`"`)
		}
		if string(cell) != d.t.cells[i] {
			return false
		}
	}
	return true
}

func (d *tableDecoder) addRow(at span) (problem string) {
	t, cells := d.t, d.reader.cells
	for len(cells) > t.width && len(cells[len(cells)-1]) == 0 {
		cells = cells[:len(cells)-1]
	}
	if len(cells) < t.width {
		return fmt.Sprintf("the header has %d columns and this row has only %d: it is cut short, or no part of the table", t.width, len(cells))
	}
	if len(cells) > len(t.names) {
		return fmt.Sprintf("the header has %d columns and this row has %d: a cell that holds %q needs quotes",
			t.width, len(cells), t.separator)
	}
	var texts [fieldCount][]byte
	for f, column := range t.columns {
		if column >= 0 && column < len(cells) {
			texts[f] = cells[column]
		}
		if column >= 0 && len(texts[f]) == 0 && field(f) <= atField {
			return fmt.Sprintf("%s is missing: the cell in %s is empty", fields[f].name, t.names[column])
		}
	}
	f := row.Fields{Subject: texts[subjectField], Type: texts[typeField], Actor: texts[actorField], Key: texts[keyField]}
	if f.Subject == nil {
		f.Flags |= row.NoSubject
	}
	timeText := trim(texts[atField])
	if column := t.columns[atField]; column < 0 {
		f.Flags |= row.NoAt
	} else {
		problem = d.readTime(&f, t.names[column], timeText, at)
	}
	if d.survey != nil {
		d.surveyCells(cells, at)
		d.c.spans = append(d.c.spans, at)
		return ""
	}
	if problem != "" {
		return problem
	}
	var extra *row.Extra
	if t.idColumn >= 0 {
		extra = withPriorID(nil, cells[t.idColumn])
	}
	if problem = d.setData(&f, cells, extra != nil); problem == "" {
		d.add(at, &f, extra, timeText)
	}
	return problem
}

// setData fills in the data. In a row that was exported, id, key and moves are the event's own.
func (d *tableDecoder) setData(f *row.Fields, cells [][]byte, exported bool) (problem string) {
	d.data = d.data[:0]
	for i := range d.t.data {
		column := &d.t.data[i]
		if column.index >= len(cells) {
			break
		}
		cell := cells[column.index]
		if len(cell) == 0 || d.isNull(cell) {
			continue
		}
		if exported {
			switch name := d.t.names[column.index]; {
			case name == "id":
				continue
			case name == "key" && d.opts.Key == "":
				f.Key = cell
				continue
			case name == "moves":
				return "a table cannot bring moves back: export the book as JSON Lines"
			}
		}
		d.data = append(d.data, column.key...)
		if problem = d.appendCell(column, cell); problem != "" {
			return problem
		}
	}
	if f.Data = d.data; len(d.data) > 0 {
		f.Flags |= row.HasData
	}
	return ""
}

func (d *tableDecoder) appendCell(column *dataColumn, cell []byte) (problem string) {
	first := cell[0]
	if isDigit(first) || first == '-' {
		number, ok, unsure := column.style.read(cell)
		if ok {
			d.data = doc.AppendDecimal(d.data, number.mant, -number.places)
			return ""
		}
		if unsure && d.t.separator != ',' {
			return d.t.twoNumbers(column, string(cell))
		}
		if unsure && d.c.notes.unsureNumber == "" {
			d.c.notes.unsureNumber = fmt.Sprintf("%q in %s", cell, d.t.names[column.index])
		}
	} else if truth, ok := readBool(cell); ok {
		d.data = doc.AppendBool(d.data, truth)
		return ""
	}
	if len(cell) >= len("1/1/26") && !column.noTimes && d.clock.couldStart(first) {
		if nanos, ok := d.clock.readLike(cell); ok {
			d.data = appendTime(d.data, nanos)
			return ""
		}
	}
	d.data = doc.AppendText(d.data, cell)
	return ""
}

func readBool(text []byte) (truth, ok bool) {
	switch len(text) {
	case len("true"):
		return true, text[0]|0x20 == 't' && bytes.EqualFold(text, []byte("true"))
	case len("false"):
		return false, text[0]|0x20 == 'f' && bytes.EqualFold(text, []byte("false"))
	}
	return false, false
}

func appendTime(dst []byte, nanos int64) []byte {
	var buffer [len("2006-01-02T15:04:05.999999999Z")]byte
	return doc.AppendText(dst, calendar.AppendRFC3339(buffer[:0], nanos))
}

func (t *table) twoNumbers(column *dataColumn, cell string) string {
	return fmt.Sprintf("the comma of %q in %s may be a decimal mark or set off thousands: %s", cell, t.names[column.index], decimalAdvice)
}

package importer

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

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
	// joined is a date and a time of day from two columns.
	joined []byte
	// doubted marks the columns that this decoder has warned of.
	doubted []bool
}

func (t *table) decoder(b *builder) func() {
	d := &tableDecoder{builder: b, t: t, reader: csvReader{separator: t.separator}, doubted: make([]bool, len(t.names))}
	return d.decode
}

func (d *tableDecoder) decode() {
	c := d.c
	for f, column := range d.t.columns {
		if column >= 0 {
			c.notes.columns[f] = d.t.names[column]
		}
	}
	if d.t.clockColumn >= 0 {
		c.notes.columns[atField] += "+" + d.t.names[d.t.clockColumn]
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
			if problem != "" && d.startsOtherTable() {
				c.err = faultf(c.lineAt(at.start), "another header starts here, with other columns than on line %d: put each table in a file of its own", d.t.line)
				return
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
		if !d.t.isName(cells[i], i) {
			return false
		}
	}
	return true
}

// startsOtherTable reports whether a bad row names the columns of all the fields.
// The rows below it would be read under the wrong names.
func (d *tableDecoder) startsOtherTable() bool {
	named := 0
	for _, column := range d.t.columns[:atField+1] {
		if column < 0 {
			continue
		}
		if !slices.ContainsFunc(d.reader.cells, func(cell []byte) bool { return d.t.isName(cell, column) }) {
			return false
		}
		named++
	}
	return named > 1
}

func (t *table) isName(cell []byte, column int) bool {
	if bytes.HasPrefix(cell, []byte(byteOrderMark)) {
		cell = bytes.Trim(cell, byteOrderMark+`"`)
	}
	return string(trim(cell)) == t.cells[column]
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
			texts[f] = withoutTextFormula(cells[column])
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
	if t.clockColumn >= 0 && t.clockColumn < len(cells) && len(cells[t.clockColumn]) > 0 {
		d.joined = append(append(append(d.joined[:0], timeText...), ' '), trim(cells[t.clockColumn])...)
		timeText = d.joined
	}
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
	d.doubtRow(at, f.Subject)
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
		if len(cell) == 0 || string(cell) == `=""` || d.isNull(cell) {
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

package exporter

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/flat"
)

type csvFile struct {
	out     *csv.Writer
	columns *layout
	record  []string
}

func newCSV(out io.Writer, columns *layout) *csvFile {
	header := append([]string(nil), fieldNames...)
	if columns.moves {
		header = append(header, movesName)
	}
	for _, c := range columns.paths {
		header = append(header, defuse(c.name))
	}
	if columns.wholeData {
		header = append(header, wholeDataName)
	}
	file := &csvFile{out: csv.NewWriter(out), columns: columns}
	_ = file.out.Write(header) // the writer keeps its first error for finish
	return file
}

func (f *csvFile) encode(event *api.Event) error {
	cells, wholeData, err := f.columns.split(event)
	if err != nil {
		return err
	}
	record := append(f.record[:0], event.ID.String(), defuse(event.Subject), defuse(event.Type),
		event.At.UTC().Format(time.RFC3339Nano), defuse(event.Actor), defuse(event.Key))
	if f.columns.moves {
		var moves []byte
		if len(event.Moves) > 0 {
			if moves, err = json.Marshal(event.Moves); err != nil {
				return err
			}
		}
		record = append(record, string(moves))
	}
	for _, c := range cells {
		switch c.kind {
		case flat.Null:
			record = append(record, "")
		case flat.Text:
			record = append(record, defuse(string(c.text)))
		default:
			record = append(record, string(c.text))
		}
	}
	if f.columns.wholeData {
		record = append(record, string(wholeData))
	}
	f.record = record
	return f.out.Write(record)
}

func (f *csvFile) finish() error {
	f.out.Flush()
	return f.out.Error()
}

// defuse puts an apostrophe before text that a spreadsheet could take for a
// formula, even after trimming it. Such text that already starts with
// apostrophes gets one more, so that the change can be undone.
func defuse(text string) string {
	bare := strings.TrimLeft(text, "'")
	first, _ := utf8.DecodeRuneInString(bare)
	visible, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(bare, func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsGraphic(r)
	}))
	if first == '\t' || first == '\r' || first == '\n' || startsFormula(visible) {
		return "'" + text
	}
	return text
}

func startsFormula(r rune) bool {
	switch r {
	case '=', '+', '-', '@', '＝', '＋', '－', '＠':
		return true
	}
	return false
}

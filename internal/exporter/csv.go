package exporter

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/flat"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

func (j job) writeCSV(w io.Writer, columns *layout) (int64, error) {
	names := slices.Clone(fieldNames)
	if columns.moves {
		names = append(names, movesName)
	}
	for _, c := range columns.paths {
		names = append(names, c.name)
	}
	if columns.wholeData {
		names = append(names, wholeDataName)
	}
	var header []byte
	for _, name := range names {
		header = append(appendText(header, []byte(name)), ',')
	}
	if _, err := w.Write(endLine(header)); err != nil {
		return 0, err
	}
	return j.run(textTask, len(names), func() worker {
		return &csvWorker{textWorker: textWorker{out: w}, sheet: sheet{layout: columns, brand: j.Brand}}
	})
}

type csvWorker struct {
	textWorker
	sheet
}

func (w *csvWorker) add(s *stretch) error {
	if err := w.fill(s); err != nil {
		return err
	}
	line := w.buffer
	for slot := range s.rows {
		for c := range firstPath {
			if cell := w.cell(c, slot); c == atColumn {
				line = calendar.AppendRFC3339(line, cell.number)
			} else {
				line = appendText(line, w.text(cell))
			}
			line = append(line, ',')
		}
		if w.moves {
			if moves := snapshot.Moves(w.rows.Moves(s.block, s.row(slot))); len(moves) > 0 {
				text, _ := json.Marshal(moves) // nothing in a move can fail
				line = appendField(line, text)
			}
			line = append(line, ',')
		}
		for c := firstPath; c < w.width(); c++ {
			switch cell := w.cell(c, slot); {
			case cell.kind == flat.Null:
			case cell.isDecimal:
				line = value.AppendDecimal(line, cell.number, int(cell.size))
			case cell.kind == flat.Text:
				line = appendText(line, w.text(cell))
			default:
				line = appendField(line, w.text(cell))
			}
			line = append(line, ',')
		}
		line = endLine(line)
	}
	w.buffer = line
	return nil
}

func endLine(line []byte) []byte { return append(line[:len(line)-1], '\n') }

// appendText appends a user's text as a field that is no formula.
func appendText(dst, text []byte) []byte {
	// Only what starts otherwise can hide a formula.
	if len(text) > 0 && (text[0]|0x20)-'a' >= 26 && text[0]-'0' >= 10 {
		text = []byte(defuse(string(text)))
	}
	return appendField(dst, text)
}

// appendField quotes as encoding/csv does, which takes several times as long over strings.
func appendField(dst, text []byte) []byte {
	if !needsQuotes(text) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for piece := range bytes.SplitAfterSeq(text, []byte(`"`)) {
		if dst = append(dst, piece...); bytes.HasSuffix(piece, []byte(`"`)) {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

var special = [256]byte{',': 1, '"': 1, '\r': 1, '\n': 1}

func needsQuotes(text []byte) bool {
	var found byte
	for _, c := range text {
		found |= special[c]
	}
	first, _ := utf8.DecodeRune(text)
	return found != 0 || unicode.IsSpace(first) || string(text) == `\.`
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

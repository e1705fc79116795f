package importer

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/daybook/daybook/internal/doc"
)

// maxTitleRows is how far down a table's header is looked for.
const maxTitleRows = 50

// A header is a row that may be the one that names a table's columns.
type header struct {
	separator byte
	cells     []string
	end       int // of the row, in the file
	line      int64
	titleRows int
	// columns holds each field's column, or -1.
	columns [fieldCount]int
	// clockColumn holds the time of day under --at DATE+TIME, and is otherwise -1.
	clockColumn int
	missing     []field
}

// detectTable finds the separator and the header: the first row that has the
// columns that an import needs.
func (j *job) detectTable(head []byte) (format, error) {
	separators, start := []byte(",;\t|"), 0
	first, _, _ := bytes.Cut(head, newline)
	if hint := bytes.Trim(first, "\"\r"); len(hint) >= 5 && bytes.EqualFold(hint[:4], []byte("sep=")) {
		if hint[4] == '"' || hint[4] >= utf8.RuneSelf {
			return nil, faultf(1, "%.10q names a separator that is not supported: use a comma, a semicolon or a tab", hint)
		}
		separators, start = []byte{hint[4]}, min(len(first)+1, len(head))
	}
	var best *header
	for _, separator := range separators {
		r := csvReader{separator: separator}
		for i, rows := start, 0; i < len(head) && rows <= maxTitleRows; {
			rowStart := i
			if i = r.next(head, i); r.blank() {
				continue
			}
			h := j.naming.asHeader(&r)
			h.end, h.line, h.titleRows = i, 1+int64(bytes.Count(head[:rowStart], newline)), rows
			if best == nil || h.betterThan(best) {
				best = h
			}
			rows++
		}
	}
	switch {
	case best == nil:
		return nil, faultf(0, "the table has no header")
	case best.end == headBytes:
		return nil, faultf(best.line, "no header ends within the limit of 128 KiB")
	case len(best.missing) > 0:
		return nil, faultf(best.line, "%s", j.naming.lacking(best.missing, best.cells))
	case slices.ContainsFunc(best.cells, func(name string) bool { return !utf8.ValidString(name) }):
		return nil, faultf(best.line, notUTF8)
	}
	if best.titleRows > 0 {
		j.warnf("the header is on line %d, and what stands above it was skipped", best.line)
	}
	return j.newTable(best)
}

func (n *naming) asHeader(r *csvReader) *header {
	h := &header{separator: r.separator, columns: [fieldCount]int{-1, -1, -1, -1, -1}, clockColumn: -1}
	var ranks [fieldCount]uint8
	for i, cell := range r.cells {
		h.cells = append(h.cells, string(trim(cell)))
		for f, rank := range n.role(h.cells[i]).ranks {
			if rank > ranks[f] {
				ranks[f], h.columns[f] = rank, i
			}
		}
	}
	if h.isExport() {
		for f := range actorField + 1 {
			if n.flags[f] == "" && !n.role(fields[f].name).omit {
				h.columns[f] = slices.Index(h.cells, fields[f].name)
			}
		}
	}
	if date, clock, joined := strings.Cut(n.flags[atField], "+"); joined && h.columns[atField] < 0 {
		if dates, clocks := h.find(date), h.find(clock); min(dates, clocks) >= 0 {
			h.columns[atField], h.clockColumn = dates, clocks
		}
	}
	for f := range fieldCount {
		if h.columns[f] < 0 && n.named(f) { // it may name the second of two, as id_2
			h.columns[f] = slices.Index(h.names(), n.flags[f])
		}
		needed := n.named(f) || f == typeField || (f <= atField && n.flags[f] != noColumn)
		if h.columns[f] < 0 && needed {
			h.missing = append(h.missing, f)
		}
	}
	return h
}

// isExport recognizes a book's own CSV, whose data may have columns such as activity or case.
func (h *header) isExport() bool {
	own := []string{"id", "subject", "type", "at", "actor", "key"}
	return len(h.cells) >= len(own) && slices.Equal(h.cells[:len(own)], own)
}

func (h *header) find(name string) int {
	return slices.IndexFunc(h.cells, func(cell string) bool { return cell != "" && fold(cell) == fold(name) })
}

// names gives every column a name of its own.
func (h *header) names() []string {
	names := slices.Clone(h.cells)
	for i, name := range names {
		if name == "" {
			names[i] = "column_" + strconv.Itoa(i+1)
		}
	}
	numberRepeats(names)
	return names
}

// betterThan prefers the row with more of the fields, then a row of several cells, then the earlier.
func (h *header) betterThan(other *header) bool {
	switch {
	case len(h.missing) != len(other.missing):
		return len(h.missing) < len(other.missing)
	case h.line != other.line && (len(h.missing) == 0 || len(other.cells) > 2):
		return h.line < other.line && len(h.cells) >= len(other.cells)
	}
	return len(h.cells) > len(other.cells)
}

func (j *job) newTable(h *header) (*table, error) {
	t := &table{header: h, names: h.names(), idColumn: -1}
	for _, omit := range j.naming.omit {
		if !slices.ContainsFunc(t.names, func(name string) bool { return fold(name) == fold(omit) }) {
			return nil, faultf(h.line, "%s", unknownOmit(omit, t.names))
		}
	}
	for i, name := range t.names {
		if h.cells[i] != "" {
			t.width = i + 1
		}
		if !slices.Contains(h.columns[:], i) && i != h.clockColumn && !j.naming.role(name).omit {
			t.data = append(t.data, dataColumn{index: i, key: doc.AppendSized(nil, name)})
		}
	}
	if !slices.ContainsFunc([]string{"subject", "type", "at"}, func(name string) bool { return !slices.Contains(t.names, name) }) {
		t.idColumn = slices.Index(t.names, "id")
	}
	return t, nil
}

package importer

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// A csvReader cuts rows into cells. Spaces around a cell are not part of it,
// and a quote opens only at a cell's start, so 5" pipe needs no escape.
type csvReader struct {
	separator byte
	cells     [][]byte
	unquoted  []byte
	problem   string
	// quoted tells that the row may have quoted cells.
	quoted bool
}

// next reads the row at data[i:], and returns where the next one starts.
func (r *csvReader) next(data []byte, i int) int {
	r.cells, r.unquoted, r.problem = r.cells[:0], r.unquoted[:0], ""
	if n := bytes.IndexByte(data[i:], '\n'); n >= 0 && bytes.IndexByte(data[i:i+n], '"') < 0 {
		r.splitPlain(data[i : i+n])
		r.quoted = false
		return i + n + 1
	}
	r.quoted = true
	for {
		start := i
		for i < len(data) && data[i] != r.separator && data[i] != '\n' && data[i] != '"' {
			i++
		}
		cell := trim(data[start:i])
		if i < len(data) && data[i] == '"' {
			cell, i = r.withQuote(data, start, i)
		}
		r.cells = append(r.cells, cell)
		if i == len(data) {
			return i
		}
		if i++; data[i-1] == '\n' {
			return i
		}
	}
}

// splitPlain cuts a line without quotes, looking for separators eight bytes at a time.
func (r *csvReader) splitPlain(line []byte) {
	const ones, lows = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	cells, pattern := r.cells, ones*uint64(r.separator)
	start, i := 0, 0
	for ; i+8 <= len(line); i += 8 {
		w := binary.LittleEndian.Uint64(line[i:i+8]) ^ pattern
		for found := ^((w&lows + lows) | w | lows); found != 0; found &= found - 1 {
			end := i + bits.TrailingZeros64(found)>>3
			cells, start = append(cells, line[start:end]), end+1
		}
	}
	for ; i < len(line); i++ {
		if line[i] == r.separator {
			cells, start = append(cells, line[start:i]), i+1
		}
	}
	r.cells = append(cells, line[start:])
	for i, cell := range r.cells {
		if len(cell) > 0 && (cell[0] <= ' ' || cell[len(cell)-1] <= ' ') {
			r.cells[i] = trim(cell)
		}
	}
}

// withQuote reads a cell that has a quote in it, and returns where the cell ends.
func (r *csvReader) withQuote(data []byte, start, quote int) (cell []byte, end int) {
	if !opensCell(data[start:quote], r.separator) {
		end = r.cellEnd(data, quote)
		return trim(data[start:end]), end
	}
	closing := closingQuote(data, quote)
	if closing < 0 {
		r.problem = "a quote opens in this row and is never closed, so the rest of the file is part of it"
		return nil, len(data)
	}
	cell, end = data[quote+1:closing], r.cellEnd(data, closing+1)
	if len(trim(data[closing+1:end])) > 0 {
		if r.separator == '\t' && !bytes.ContainsAny(cell, "\t\n") {
			return trim(data[start:end]), end // many writers of TSV quote nothing
		}
		r.problem = `text follows a cell's closing quote: inside quotes, write a quote as ""`
	}
	if bytes.IndexByte(cell, '"') < 0 && bytes.IndexByte(cell, '\r') < 0 {
		return cell, end
	}
	held := len(r.unquoted)
	for i := 0; i < len(cell); i++ {
		if cell[i] == '"' || (cell[i] == '\r' && i+1 < len(cell)) {
			i++ // the second quote, or the LF
		}
		r.unquoted = append(r.unquoted, cell[i])
	}
	return r.unquoted[held:], end
}

func (r *csvReader) cellEnd(data []byte, i int) int {
	for i < len(data) && data[i] != r.separator && data[i] != '\n' {
		i++
	}
	return i
}

func (r *csvReader) blank() bool {
	for _, cell := range r.cells {
		if len(cell) > 0 {
			return false
		}
	}
	return r.problem == ""
}

// opensCell reports whether a quote after this text is at the start of a cell.
func opensCell(before []byte, separator byte) bool {
	i := len(before) - 1
	for i >= 0 && before[i] == ' ' {
		i--
	}
	return i < 0 || before[i] == separator || before[i] == '\n'
}

// closingQuote returns the place of the quote that ends a cell, or -1.
func closingQuote(data []byte, opening int) int {
	for i := opening + 1; ; i += 2 {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return -1
		}
		if i += n; i+1 == len(data) || data[i+1] != '"' {
			return i
		}
	}
}

// wholeRows returns the end of the last line from start on that does not end inside quotes.
func wholeRows(data []byte, start int, separator byte) int {
	end := 0
	for i := start; ; {
		quote := len(data)
		if n := bytes.IndexByte(data[i:], '"'); n >= 0 {
			quote = i + n
		}
		if n := bytes.LastIndexByte(data[i:quote], '\n'); n >= 0 {
			end = i + n + 1
		}
		if quote == len(data) {
			return end
		}
		if opensCell(data[:quote], separator) {
			if quote = closingQuote(data, quote); quote < 0 {
				return end
			}
		}
		i = quote + 1
	}
}

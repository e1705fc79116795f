package importer

import (
	"bytes"

	"github.com/daybook/daybook/internal/doc"
)

// A valueSplitter finds the rows of JSON arrays, and objects that follow one
// another over many lines. It goes by brackets and quotes alone, so a bad row
// spoils no other.
type valueSplitter struct {
	inArray bool
	// afterRow tells that a comma or the array's end must come next.
	afterRow bool
}

func (s *valueSplitter) split(c *chunk) (length int, err error) {
	data := c.data
	for i := skipSpace(data, 0); ; i = skipSpace(data, i) {
		if i == len(data) {
			if c.last && s.inArray {
				return i, faultf(c.lineAt(i), "the array is never closed: the file may be cut short")
			}
			return i, nil
		}
		switch b := data[i]; {
		case b == '[' && !s.inArray:
			s.inArray = true
		case b == ']' && s.inArray:
			s.inArray, s.afterRow = false, false
		case b == ',' && s.afterRow:
			s.afterRow = false
		case s.afterRow:
			return i, faultf(c.lineAt(i), "invalid JSON: expected ',' or ']' after a row")
		default:
			n := valueLength(data[i:])
			switch {
			case n == 0:
				return i, faultf(c.lineAt(i), "invalid JSON: the row that starts here has a quote or a value missing")
			case n < 0 && c.last:
				return i, faultf(c.lineAt(i), "invalid JSON: the row that starts here never ends: the file may be cut short")
			case n < 0:
				return i, nil
			}
			c.rows, s.afterRow = append(c.rows, span{i, i + n}), s.inArray
			i += n - 1
		}
		i++
	}
}

// valueLength is doc.Extent for any value.
func valueLength(data []byte) int {
	switch data[0] {
	case '{', '[':
		return doc.Extent(data)
	case '"':
		var s doc.Scanner
		s.Reset(data)
		if s.Text(); s.Err() == nil {
			return s.Offset()
		}
	}
	return bytes.IndexAny(data, ",]\n")
}

package yamltree

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Within returns the place of one byte of a single value's text. Quotes, escapes
// and folded lines only add characters, so it looks for the text's own in turn.
func (n Node) Within(offset int) Node {
	if len(n.doc.Faults) >= maxFaults {
		return n
	}
	_, width := utf8.DecodeRuneInString(n.text[offset:])
	wanted := []rune(strings.Join(strings.FieldsFunc(n.text[:offset+width], unicode.IsSpace), ""))
	skip := n.column - 1
	for line := n.line; line <= len(n.doc.lines) && len(wanted) > 0; line++ {
		for i, r := range []rune(n.doc.lines[line-1]) {
			if i < skip || r != wanted[0] {
				continue
			}
			if wanted = wanted[1:]; len(wanted) == 0 {
				// An offset at the end of the text lies one past its last character.
				return Node{doc: n.doc, line: line, column: i + 2 - min(width, 1)}
			}
		}
		skip = 0
	}
	return n
}

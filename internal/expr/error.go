package expr

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Error is a fault in an expression, with its place.
type Error struct {
	Source  string // the whole expression
	Offset  int    // the first byte at fault
	Message string
}

// Errorf returns an *Error that points at n.
func (n *Node) Errorf(format string, args ...any) error {
	return &Error{n.Source, n.Start, fmt.Sprintf(format, args...)}
}

// Column returns the place in characters, counted from 1.
func (e *Error) Column() int { return utf8.RuneCountInString(e.Source[:e.Offset]) + 1 }

// Error gives the column and the message, then the lines of Caret.
func (e *Error) Error() string {
	return fmt.Sprintf("column %d: %s\n%s", e.Column(), e.Message, e.Caret())
}

// Caret returns two lines: the text around the fault, and a ^ under it. They
// hold no control characters.
func (e *Error) Caret() string {
	const context = 60
	before, after := []rune(e.Source[:e.Offset]), []rune(e.Source[e.Offset:])
	if len(before) > context {
		before = append([]rune("…"), before[len(before)-context:]...)
	}
	if len(after) > context {
		after = append(after[:context], '…')
	}
	line := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, string(before)+string(after))
	return "  " + line + "\n  " + strings.Repeat(" ", len(before)) + "^"
}

package render

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// Escape spells out every character that could steer a terminal or reorder a
// line. The spellings are JSON's, so escaped JSON keeps its meaning.
func Escape(text string) string { return escape(text, "") }

// escapeLines is Escape for text whose line breaks and tabs are meant.
func escapeLines(text string) string {
	return escape(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t")
}

func escape(text, allowed string) string {
	if printableASCII(text) {
		return text
	}
	var safe strings.Builder
	for _, r := range text { // invalid UTF-8 arrives as U+FFFD
		switch {
		case !steers(r) || strings.ContainsRune(allowed, r):
			safe.WriteRune(r)
		case r == '\n':
			safe.WriteString(`\n`)
		case r == '\r':
			safe.WriteString(`\r`)
		case r == '\t':
			safe.WriteString(`\t`)
		default:
			fmt.Fprintf(&safe, `\u%04x`, r)
		}
	}
	return safe.String()
}

func steers(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func printableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// width returns the number of terminal columns that escaped text takes.
func width(text string) int {
	if printableASCII(text) {
		return len(text)
	}
	return uniseg.StringWidth(text)
}

// cut splits escaped text after as many whole characters as fit in some columns.
func cut(text string, columns int) (head, tail string) {
	tail = text
	for state := -1; tail != ""; {
		_, rest, taken, next := uniseg.FirstGraphemeClusterInString(tail, state)
		if taken > columns {
			break
		}
		tail, columns, state = rest, columns-taken, next
	}
	return text[:len(text)-len(tail)], tail
}

// shorten fits escaped text in some columns, with an ellipsis if it loses any.
func shorten(text string, columns int) string {
	if width(text) <= columns {
		return text
	}
	head, _ := cut(text, columns-1)
	return head + "…"
}

// lineEscaper passes on whole lines, escaped. It waits for a line's end so that
// it never sees half a character.
type lineEscaper struct {
	out     io.Writer
	pending []byte
}

func (e *lineEscaper) Write(p []byte) (int, error) {
	end := bytes.LastIndexByte(p, '\n') + 1
	if end > 0 {
		if _, err := io.WriteString(e.out, escapeLines(string(e.pending)+string(p[:end]))); err != nil {
			return 0, err
		}
		e.pending = e.pending[:0]
	}
	e.pending = append(e.pending, p[end:]...)
	return len(p), nil
}

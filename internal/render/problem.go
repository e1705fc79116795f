package render

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/daybook/daybook/process"
)

// Problem gives the place and message of a fault in a file, then its line with a caret under the place.
func Problem(file string, source []byte, problem process.Problem) string {
	text := fmt.Sprintf("%s:%d:%d: %s", file, problem.Line, problem.Column, problem.Message)
	number := 0
	for line := range bytes.Lines(source) {
		if number++; number != problem.Line {
			continue
		}
		const context = 60 // characters on either side
		characters := bytes.Runes(bytes.TrimRight(line, "\r\n"))
		place := min(max(problem.Column-1, 0), len(characters))
		before := Escape(string(characters[max(place-context, 0):place]))
		after := Escape(string(characters[place:min(place+context, len(characters))]))
		return text + "\n" + before + after + "\n" + strings.Repeat(" ", width(before)) + "^"
	}
	return text
}

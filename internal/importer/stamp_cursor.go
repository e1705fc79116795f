package importer

import (
	"bytes"
	"strings"
)

// A cursor reads the parts of a time.
type cursor struct {
	text []byte
	i    int
}

func (c *cursor) peek() byte {
	if c.i < len(c.text) {
		return c.text[c.i]
	}
	return 0
}

func (c *cursor) take(b byte) bool {
	if c.i == len(c.text) || c.text[c.i] != b {
		return false
	}
	c.i++
	return true
}

// number reads up to so many digits.
func (c *cursor) number(most int) (n, digits int) {
	for _, b := range c.text[c.i:] {
		if !isDigit(b) || digits == most {
			break
		}
		n, digits = n*10+int(b-'0'), digits+1
	}
	c.i += digits
	return n, digits
}

// fraction reads digits as nanoseconds of a second.
func (c *cursor) fraction() (nanos int, ok bool) {
	nanos, digits := c.number(9)
	for range 9 - digits {
		nanos *= 10
	}
	for isDigit(c.peek()) {
		c.i++
	}
	return nanos, digits > 0
}

func (c *cursor) word() []byte {
	start := c.i
	for (c.peek()|0x20)-'a' < 26 {
		c.i++
	}
	return c.text[start:c.i]
}

// takeWord reads the next word if it is this one, in any case.
func (c *cursor) takeWord(word string) bool {
	start := c.i
	if bytes.EqualFold(c.word(), []byte(word)) {
		return true
	}
	c.i = start
	return false
}

// skip passes spaces, no-break ones too, and any of the marks.
func (c *cursor) skip(marks string) {
	for c.i < len(c.text) {
		switch rest := c.text[c.i:]; {
		case isDigit(rest[0]):
			return
		case rest[0] == ' ' || strings.IndexByte(marks, rest[0]) >= 0:
			c.i++
		default:
			width := wideSpace(rest)
			if c.i += width; width == 0 {
				return
			}
		}
	}
}

// wideSpace returns the length of the no-break space that text starts with, or 0.
func wideSpace(text []byte) int {
	for _, space := range [...]string{"\u00a0", "\u202f"} {
		if bytes.HasPrefix(text, []byte(space)) {
			return len(space)
		}
	}
	return 0
}

// name reads one of the names, or three or more of its first letters, and returns its place from 1.
func (c *cursor) name(names []string) int {
	start := c.i
	if word := c.word(); len(word) >= 3 {
		for i, name := range names {
			if len(word) <= len(name) && strings.EqualFold(string(word), name[:len(word)]) {
				return i + 1
			}
		}
	}
	c.i = start
	return 0
}

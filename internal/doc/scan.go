package doc

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"github.com/daybook/daybook/internal/value"
)

// A SyntaxError tells why JSON was refused, and where.
type SyntaxError struct {
	Offset int // in bytes, from 0
	Cause  string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s, at offset %d", e.Cause, e.Offset) }

// ParseObject appends to dst the members of the JSON object that is the whole
// of json, and returns all of dst. It refuses repeated keys, invalid UTF-8, lone
// surrogates and nesting past MaxDepth. An error is a [*SyntaxError].
func ParseObject(dst, json []byte) (Object, error) {
	s := Scanner{src: json}
	out := s.Object(dst)
	if s.End(); s.err != nil {
		return dst, s.err
	}
	return out, nil
}

// A Scanner reads strict JSON piece by piece. After its first error it stands
// at the end of the input, and what it has returned is to be thrown away.
type Scanner struct {
	src       []byte
	pos       int
	err       *SyntaxError
	unescaped []byte
}

// Reset starts on new input.
func (s *Scanner) Reset(json []byte) {
	s.src, s.pos, s.err, s.unescaped = json, 0, nil, s.unescaped[:0]
}

// Err returns the first error, or nil.
func (s *Scanner) Err() *SyntaxError { return s.err }

// Offset returns the number of bytes that have been read.
func (s *Scanner) Offset() int { return s.pos }

// Peek skips white space and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.pos < len(s.src); s.pos++ {
		if c := s.src[s.pos]; c > ' ' || !isSpace(c) {
			return c
		}
	}
	return 0
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// Take reads c if it comes next.
func (s *Scanner) Take(c byte) bool {
	if s.Peek() != c {
		return false
	}
	s.pos++
	return true
}

// End fails unless only white space is left.
func (s *Scanner) End() {
	if s.Peek(); s.pos < len(s.src) {
		s.Expected("nothing after the object")
	}
}

// Expected fails, saying what should have come next.
func (s *Scanner) Expected(what string) {
	found := "the end"
	if s.pos < len(s.src) {
		r, size := utf8.DecodeRune(s.src[s.pos:])
		found = fmt.Sprintf("%q", r)
		if r == utf8.RuneError && size == 1 {
			found = "invalid UTF-8"
		}
	}
	s.fail(s.pos, "expected "+what+" but found "+found)
}

func (s *Scanner) fail(offset int, cause string) {
	if s.err == nil {
		s.err = &SyntaxError{Offset: offset, Cause: cause}
	}
	s.pos = len(s.src)
}

// Object reads an object and appends its members.
func (s *Scanner) Object(dst []byte) []byte {
	if s.Peek() != '{' {
		s.Expected("an object")
		return dst
	}
	return s.members(dst, 1)
}

// Value reads any value and appends it.
func (s *Scanner) Value(dst []byte) []byte { return s.value(dst, 0) }

func (s *Scanner) value(dst []byte, depth int) []byte {
	switch c := s.Peek(); {
	case c == '"':
		return s.sized(append(dst, byte(Text)))
	case c-'0' <= 9 || c == '-':
		return s.number(dst)
	case c == '{' || c == '[':
		return s.container(dst, c, depth+1)
	case c == 't' && s.word("true"):
		return append(dst, byte(True))
	case c == 'f' && s.word("false"):
		return append(dst, byte(False))
	case c == 'n' && s.word("null"):
		return append(dst, byte(Null))
	}
	s.Expected("a value")
	return dst
}

// Null reads null if it comes next.
func (s *Scanner) Null() bool { return s.Peek() == 'n' && s.word("null") }

func (s *Scanner) word(word string) bool {
	end := s.pos + len(word)
	if end > len(s.src) || string(s.src[s.pos:end]) != word {
		return false
	}
	s.pos = end
	return true
}

func (s *Scanner) container(dst []byte, bracket byte, depth int) []byte {
	if depth > MaxDepth {
		s.fail(s.pos, fmt.Sprintf("nested deeper than the limit of %d", MaxDepth))
		return dst
	}
	var start int
	if bracket == '{' {
		dst, start = Open(dst, Nested)
		dst = s.members(dst, depth)
	} else {
		dst, start = Open(dst, Array)
		dst = s.items(dst, depth)
	}
	Close(dst, start)
	return dst
}

func (s *Scanner) items(dst []byte, depth int) []byte {
	s.pos++
	if s.Take(']') {
		return dst
	}
	for more := true; more; more = s.Take(',') {
		dst = s.value(dst, depth)
	}
	if !s.Take(']') {
		s.Expected("',' or ']'")
	}
	return dst
}

func (s *Scanner) members(dst []byte, depth int) []byte {
	opening, start := s.pos, len(dst)
	s.pos++
	if s.Take('}') {
		return dst
	}
	// Keys whose marks all differ cannot repeat, which settles most small objects.
	var marks [4]uint64
	var clashes uint64
	count := 0
	for more := true; more; more = s.Take(',') {
		if s.Peek() != '"' {
			s.Expected("a key in double quotes")
			return dst
		}
		keyStart := len(dst)
		dst = s.sized(dst)
		if !s.Take(':') {
			s.Expected("':'")
			return dst
		}
		key := dst[keyStart:]
		mark := key[0]*37 + key[len(key)/2]*11 + key[len(key)-1]
		clashes |= marks[mark/64] & (1 << (mark % 64))
		marks[mark/64] |= 1 << (mark % 64)
		count++
		dst = s.value(dst, depth)
	}
	if !s.Take('}') {
		s.Expected("',' or '}'")
	} else if clashes != 0 {
		if key, found := Object(dst[start:]).repeatedKey(count); found {
			s.fail(opening, fmt.Sprintf("the key %.80q is repeated in an object", string(key)))
		}
	}
	return dst
}

// number reads decimals of up to 18 digits itself, and leaves the rest to longNumber.
func (s *Scanner) number(dst []byte) []byte {
	src, i := s.src, s.pos
	negative := src[i] == '-'
	if negative {
		i++
	}
	first := i
	var mant int64
	for ; i < len(src) && src[i]-'0' <= 9; i++ {
		mant = mant*10 + int64(src[i]-'0')
	}
	whole, places := i-first, 0
	if i+1 < len(src) && src[i] == '.' && src[i+1]-'0' <= 9 {
		for i++; i < len(src) && src[i]-'0' <= 9; i++ {
			mant = mant*10 + int64(src[i]-'0')
			places++
		}
	}
	if whole == 0 || whole+places > 18 || (whole > 1 && src[first] == '0') || (i < len(src) && inNumber(src[i])) {
		return s.longNumber(dst)
	}
	s.pos = i
	if negative {
		mant = -mant
	}
	if places == 0 {
		return binary.AppendVarint(append(dst, byte(Integer)), mant)
	}
	return AppendDecimal(dst, mant, -places)
}

func inNumber(c byte) bool { return c-'0' <= 9 || c == '.' || c|0x20 == 'e' || c == '-' || c == '+' }

func (s *Scanner) longNumber(dst []byte) []byte {
	start := s.pos
	for s.pos < len(s.src) && inNumber(s.src[s.pos]) {
		s.pos++
	}
	number, ok := value.ParseNumber(s.src[start:s.pos])
	if !ok {
		s.fail(start, fmt.Sprintf("%.40q is not a JSON number", string(s.src[start:s.pos])))
		return dst
	}
	return AppendNumber(dst, number)
}

// Extent returns the length of the object or array that json starts with,
// going by its brackets and quotes alone, so that a bad value can be stepped
// over. It is -1 if json ends first, and 0 if a line ends inside a string.
func Extent(json []byte) int {
	depth := 0
	for i := 0; i < len(json); i++ {
		switch json[i] {
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		case '"':
			for i = plainEnd(json, i+1); i < len(json) && json[i] != '"'; i = plainEnd(json, i+1) {
				if json[i] == '\n' {
					return 0
				}
				if json[i] == '\\' {
					i++
				}
			}
		}
	}
	return -1
}

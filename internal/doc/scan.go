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
	var s Scanner
	return s.ParseObject(dst, json)
}

// ParseObject is [ParseObject] with what the scanner has learnt.
func (s *Scanner) ParseObject(dst, json []byte) (Object, error) {
	s.Reset(json)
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
	guesses   *guesses // nil unless it learns
}

// Reset starts on new input.
func (s *Scanner) Reset(json []byte) {
	s.src, s.pos, s.err, s.unescaped = json, 0, nil, s.unescaped[:0]
}

// Err returns the first error, or nil.
func (s *Scanner) Err() *SyntaxError { return s.err }

// Offset returns the number of bytes that have been read.
func (s *Scanner) Offset() int { return s.pos }

// Rest returns what has not been read.
func (s *Scanner) Rest() []byte { return s.src[s.pos:] }

// Skip passes n bytes that the caller has checked.
func (s *Scanner) Skip(n int) { s.pos += n }

// Peek skips white space and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() (c byte) {
	c, s.pos = token(s.src, s.pos)
	return c
}

// token returns the first byte from i on that is not white space, or 0, and its place.
func token(src []byte, i int) (byte, int) {
	for ; uint(i) < uint(len(src)); i++ {
		if c := src[i]; c > ' ' || !isSpace(c) {
			return c, i
		}
	}
	return 0, i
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
func (s *Scanner) Expected(what string) { s.pos = s.expected(s.pos, what) }

// Object reads an object and appends its members.
func (s *Scanner) Object(dst []byte) []byte {
	if s.Peek() != '{' {
		s.Expected("an object")
		return dst
	}
	dst, s.pos = s.members(dst, s.pos, 1)
	return dst
}

// Value reads any value and appends it.
func (s *Scanner) Value(dst []byte) []byte {
	dst, s.pos = s.value(dst, s.pos, 0)
	return dst
}

// Null reads null if it comes next.
func (s *Scanner) Null() bool {
	if s.Peek() != 'n' || !s.hasWord(s.pos, "null") {
		return false
	}
	s.pos += len("null")
	return true
}

// The methods below take the place to read at and return the place after what
// they read, which keeps it in a register.

func (s *Scanner) fail(i int, cause string) int {
	if s.err == nil {
		s.err = &SyntaxError{Offset: i, Cause: cause}
	}
	return len(s.src)
}

func (s *Scanner) expected(i int, what string) int {
	found := "the end"
	if i < len(s.src) {
		r, size := utf8.DecodeRune(s.src[i:])
		found = fmt.Sprintf("%q", r)
		if r == utf8.RuneError && size == 1 {
			found = "invalid UTF-8"
		}
	}
	return s.fail(i, "expected "+what+" but found "+found)
}

func (s *Scanner) value(dst []byte, i, depth int) ([]byte, int) {
	c, i := token(s.src, i)
	switch {
	case c == '"':
		return s.sized(append(dst, byte(Text)), i)
	case c-'0' <= 9 || c == '-':
		return s.number(dst, i)
	case (c == '{' || c == '[') && depth == MaxDepth:
		return dst, s.fail(i, fmt.Sprintf("nested deeper than the limit of %d", MaxDepth))
	case c == '{':
		dst, start := Open(dst, Nested)
		dst, i = s.members(dst, i, depth+1)
		Close(dst, start)
		return dst, i
	case c == '[':
		dst, start := Open(dst, Array)
		dst, i = s.items(dst, i, depth+1)
		Close(dst, start)
		return dst, i
	case c == 't' && s.hasWord(i, "true"):
		return append(dst, byte(True)), i + len("true")
	case c == 'f' && s.hasWord(i, "false"):
		return append(dst, byte(False)), i + len("false")
	case c == 'n' && s.hasWord(i, "null"):
		return append(dst, byte(Null)), i + len("null")
	}
	return dst, s.expected(i, "a value")
}

func (s *Scanner) hasWord(i int, word string) bool {
	return i+len(word) <= len(s.src) && string(s.src[i:i+len(word)]) == word
}

func (s *Scanner) items(dst []byte, opening, depth int) ([]byte, int) {
	c, i := token(s.src, opening+1)
	if c == ']' {
		return dst, i + 1
	}
	for ; ; i++ {
		dst, i = s.value(dst, i, depth)
		if c, i = token(s.src, i); c == ']' {
			return dst, i + 1
		} else if c != ',' {
			return dst, s.expected(i, "',' or ']'")
		}
	}
}

func (s *Scanner) members(dst []byte, opening, depth int) ([]byte, int) {
	c, i := token(s.src, opening+1)
	if c == '}' {
		return dst, i + 1
	}
	start := len(dst)
	// While the keys follow the guesses, link leads to the next. Otherwise marks has them all.
	var link **guess
	var marks keyMarks
	var peers *level
	if s.guesses != nil {
		peers = &s.guesses.depths[min(depth, len(s.guesses.depths))-1]
		link = peers.start()
	}
	for {
		var known *guess
		if link != nil {
			known = (*link).find(s.src, i)
		}
		if known != nil {
			dst, i, link = append(dst, known.sized...), i+len(known.text), &known.next
		} else if dst, i, link = s.key(dst, i, start, link, &marks); s.err != nil {
			return dst, i
		}
		dst, i = s.value(dst, i, depth)
		if c, i = token(s.src, i); c != ',' {
			break
		}
		_, i = token(s.src, i+1)
	}
	if c != '}' {
		return dst, s.expected(i, "',' or '}'")
	}
	if link != nil {
		peers.since = 0
	} else if marks.clashes != 0 {
		if key, found := Object(dst[start:]).searchRepeat(); found {
			return dst, s.fail(opening, fmt.Sprintf("the key %.80q is repeated in an object", string(key)))
		}
	}
	return dst, i + 1
}

// key reads a key that was not guessed, and its colon. The object's members begin at start in dst.
func (s *Scanner) key(dst []byte, opening, start int, link **guess, marks *keyMarks) (_ []byte, end int, next **guess) {
	if opening == len(s.src) || s.src[opening] != '"' {
		return dst, s.expected(opening, "a key in double quotes"), nil
	}
	at := len(dst)
	dst, end = s.sized(dst, opening)
	c, end := token(s.src, end)
	if c != ':' {
		return dst, s.expected(end, "':'"), nil
	}
	if link != nil {
		if g := s.guesses.add(link, dst[start:at], s.src[opening:end+1], dst[at:]); g != nil {
			return dst, end + 1, &g.next
		}
		marks.addAll(dst[start:at])
	}
	marks.add(dst[at:])
	return dst, end + 1, nil
}

// number reads decimals of up to 18 digits itself, and leaves the rest to longNumber.
func (s *Scanner) number(dst []byte, start int) ([]byte, int) {
	src, i := s.src, start
	negative := src[i] == '-'
	if negative {
		i++
	}
	first := i
	var mant int64
	for ; uint(i) < uint(len(src)) && src[i]-'0' <= 9; i++ {
		mant = mant*10 + int64(src[i]-'0')
	}
	whole, places := i-first, 0
	if i+1 < len(src) && src[i] == '.' && src[i+1]-'0' <= 9 {
		for i++; uint(i) < uint(len(src)) && src[i]-'0' <= 9; i++ {
			mant = mant*10 + int64(src[i]-'0')
			places++
		}
	}
	if whole == 0 || whole+places > 18 || (src[first] == '0' && whole > 1) || (i < len(src) && inNumber(src[i])) {
		return s.longNumber(dst, start)
	}
	if negative {
		mant = -mant
	}
	if places == 0 {
		return binary.AppendVarint(append(dst, byte(Integer)), mant), i
	}
	if src[i-1] == '0' {
		return AppendDecimal(dst, mant, -places), i
	}
	// Without a trailing zero it is normalized as it is. The last byte is the varint of -places.
	return append(binary.AppendVarint(append(dst, byte(Decimal)), mant), byte(2*places-1)), i
}

func inNumber(c byte) bool { return c-'0' <= 9 || c == '.' || c|0x20 == 'e' || c == '-' || c == '+' }

func (s *Scanner) longNumber(dst []byte, start int) ([]byte, int) {
	end := start
	for end < len(s.src) && inNumber(s.src[end]) {
		end++
	}
	number, ok := value.ParseNumber(s.src[start:end])
	if !ok {
		return dst, s.fail(start, fmt.Sprintf("%.40q is not a JSON number", string(s.src[start:end])))
	}
	return AppendNumber(dst, number), end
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
			for i = PlainEnd(json, i+1); i < len(json) && json[i] != '"'; i = PlainEnd(json, i+1) {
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

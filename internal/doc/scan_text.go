package doc

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// special marks the first of eight bytes that is a quote, a backslash, a
// control character or not ASCII. Marks after the first may be wrong.
func special(w uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// Flipping bit 1 turns the quote into the byte that follows the control characters.
	return (w | ((w ^ ones*2) - ones*0x21) | ((w ^ ones*'\\') - ones)) & highs
}

// PlainEnd returns the place of the first quote, backslash, control character or
// byte that is not ASCII from i on, or else the end.
func PlainEnd(src []byte, i int) int {
	for ; i+8 <= len(src); i += 8 {
		if marks := special(binary.LittleEndian.Uint64(src[i : i+8])); marks != 0 {
			return i + bits.TrailingZeros64(marks)/8
		}
	}
	for i < len(src) && special(uint64(src[i]))&0x80 == 0 {
		i++
	}
	return i
}

// Text reads a string. The result borrows the input or, if there was an escape,
// memory that lasts until Reset.
func (s *Scanner) Text() []byte {
	if s.Peek() != '"' {
		s.Expected("text in double quotes")
		return nil
	}
	src, start := s.src, s.pos+1
	if end := PlainEnd(src, start); end < len(src) && src[end] == '"' {
		s.pos = end + 1
		return src[start:end]
	}
	held := len(s.unescaped)
	s.unescaped, s.pos = s.unquote(s.unescaped, s.pos)
	return s.unescaped[held:]
}

// sized reads a string and appends it after its length. Short ASCII is copied as
// it is checked, a word at a time.
func (s *Scanner) sized(dst []byte, opening int) ([]byte, int) {
	const longest = 120 // its length takes one byte
	at, src := len(dst), s.src
	if cap(dst)-at > longest {
		out := (*[1 + longest]byte)(dst[at : at+1+longest])
		for n := 0; n <= longest-8; n += 8 {
			w := wordAt(src, opening+1+n)
			binary.LittleEndian.PutUint64(out[1+n:9+n], w)
			if marks := special(w); marks != 0 {
				shift := bits.TrailingZeros64(marks) & 56
				if byte(w>>shift) != '"' {
					break
				}
				n += shift >> 3
				out[0] = byte(n)
				return dst[:at+1+n], opening + n + 2
			}
		}
	}
	return s.anySized(dst, opening)
}

// wordAt returns eight bytes, with zeros for those past the end, and for all of a shorter src.
func wordAt(src []byte, i int) uint64 {
	if i+8 <= len(src) {
		return binary.LittleEndian.Uint64(src[i : i+8])
	}
	if len(src) < 8 {
		return 0
	}
	return binary.LittleEndian.Uint64(src[len(src)-8:]) >> uint(8*(i+8-len(src)))
}

func (s *Scanner) anySized(dst []byte, opening int) ([]byte, int) {
	at := len(dst)
	dst, end := s.unquote(append(dst, 0), opening)
	var buffer [binary.MaxVarintLen64]byte
	length := binary.AppendUvarint(buffer[:0], uint64(len(dst)-at-1))
	dst[at] = length[0]
	if len(length) > 1 {
		dst = slices.Insert(dst, at+1, length[1:]...)
	}
	return dst, end
}

// unquote reads a string, whatever it holds, and appends its content.
func (s *Scanner) unquote(dst []byte, opening int) ([]byte, int) {
	src, copied := s.src, opening+1
	for i := PlainEnd(src, copied); i < len(src); i = PlainEnd(src, i) {
		switch c := src[i]; {
		case c == '"':
			return append(dst, src[copied:i]...), i + 1
		case c == '\\':
			r, size, problem := unescape(src[i:])
			if problem != "" {
				return dst, s.fail(i, problem)
			}
			dst = utf8.AppendRune(append(dst, src[copied:i]...), r)
			i += size
			copied = i
		case c < ' ':
			return dst, s.fail(i, "a string holds a line break or control character that is not escaped")
		}
		for i < len(src) && src[i] >= utf8.RuneSelf {
			_, size := utf8.DecodeRune(src[i:])
			if size == 1 {
				return dst, s.fail(i, "a string holds invalid UTF-8")
			}
			i += size
		}
	}
	return dst, s.fail(opening, "a string is never closed")
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape reads the escape that src starts with.
func unescape(src []byte) (r rune, size int, problem string) {
	if len(src) > 1 && shortEscapes[src[1]] != 0 {
		return rune(shortEscapes[src[1]]), 2, ""
	}
	if r = codeUnit(src); r < 0 {
		return 0, 0, "a string holds an invalid escape"
	}
	if !utf16.IsSurrogate(r) {
		return r, 6, ""
	}
	if r = utf16.DecodeRune(r, codeUnit(src[6:])); r == utf8.RuneError {
		return 0, 0, "a string holds half of a surrogate pair"
	}
	return r, 12, ""
}

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(src []byte) rune {
	if len(src) < 6 || src[0] != '\\' || src[1] != 'u' {
		return -1
	}
	var r rune
	for _, c := range src[2:6] {
		switch {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' < 6:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return r
}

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

// plainEnd returns the place of the first special byte from i on, or else the end.
func plainEnd(src []byte, i int) int {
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
	if end := plainEnd(src, start); end < len(src) && src[end] == '"' {
		s.pos = end + 1
		return src[start:end]
	}
	held := len(s.unescaped)
	s.unescaped = s.unquote(s.unescaped)
	return s.unescaped[held:]
}

// sized reads the string at hand and appends it after its length. Short ASCII
// is copied as it is checked, a word at a time.
func (s *Scanner) sized(dst []byte) []byte {
	const longest = 120 // its length takes one byte
	at, in := len(dst), s.src[s.pos+1:]
	if cap(dst)-at > longest {
		out := (*[1 + longest]byte)(dst[at : at+1+longest])
		for n := 0; n <= longest-8 && n+8 <= len(in); n += 8 {
			w := binary.LittleEndian.Uint64(in[n : n+8])
			binary.LittleEndian.PutUint64(out[1+n:9+n], w)
			if marks := special(w); marks != 0 {
				if n += bits.TrailingZeros64(marks) / 8; in[n] != '"' {
					break
				}
				out[0] = byte(n)
				s.pos += n + 2
				return dst[:at+1+n]
			}
		}
	}
	dst = s.unquote(append(dst, 0))
	var buffer [binary.MaxVarintLen64]byte
	length := binary.AppendUvarint(buffer[:0], uint64(len(dst)-at-1))
	dst[at] = length[0]
	if len(length) > 1 {
		dst = slices.Insert(dst, at+1, length[1:]...)
	}
	return dst
}

// unquote reads the string at hand, whatever it holds, and appends its content.
func (s *Scanner) unquote(dst []byte) []byte {
	src, opening := s.src, s.pos
	copied := opening + 1
	for i := plainEnd(src, copied); i < len(src); i = plainEnd(src, i) {
		switch c := src[i]; {
		case c == '"':
			s.pos = i + 1
			return append(dst, src[copied:i]...)
		case c == '\\':
			r, size, problem := unescape(src[i:])
			if problem != "" {
				s.fail(i, problem)
				return dst
			}
			dst = utf8.AppendRune(append(dst, src[copied:i]...), r)
			i += size
			copied = i
		case c < ' ':
			s.fail(i, "a string holds a line break or control character that is not escaped")
			return dst
		}
		for i < len(src) && src[i] >= utf8.RuneSelf {
			_, size := utf8.DecodeRune(src[i:])
			if size == 1 {
				s.fail(i, "a string holds invalid UTF-8")
				return dst
			}
			i += size
		}
	}
	s.fail(opening, "a string is never closed")
	return dst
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

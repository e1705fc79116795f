package expr

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // one bare name: a keyword, a function or a path
	pathToken             // a name with dots or backticks, so never a keyword
	numberToken           // a number or a duration
	textToken
	symbolToken
)

type token struct {
	kind       tokenKind
	text       string // without quotes and escapes
	start, end int
}

// lexer holds one token of lookahead. After its first error it stays at the
// end, so that the parser unwinds without checking at every step.
type lexer struct {
	source   string
	token    token
	consumed int // the end of the token before this one
	err      *Error
}

func (l *lexer) fail(offset int, format string, args ...any) {
	if l.err == nil {
		l.err = &Error{l.source, offset, fmt.Sprintf(format, args...)}
	}
	l.token = token{start: len(l.source), end: len(l.source)}
}

func (l *lexer) advance() {
	l.consumed = l.token.end
	rest := strings.TrimLeftFunc(l.source[l.consumed:], unicode.IsSpace)
	start := len(l.source) - len(rest)
	l.token = token{start: start, end: start}
	switch {
	case rest == "":
	case rest[0] == '"' || rest[0] == '\'':
		l.scanText()
	case '0' <= rest[0] && rest[0] <= '9':
		l.scanNumber()
	case rest[0] == '`' || wordLength(rest) > 0:
		l.scanName()
	default:
		l.scanSymbol()
	}
}

func (l *lexer) rest() string { return l.source[l.token.end:] }

// wordLength returns how many bytes at the start of text may stand in a bare name.
func wordLength(text string) int {
	for i, r := range text {
		if r != '_' && r != '@' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r) && (r < utf8.RuneSelf || !unicode.IsMark(r)) {
			return i
		}
	}
	return len(text)
}

func (l *lexer) scanNumber() {
	t := &l.token
	for {
		t.end += wordLength(l.rest())
		rest := l.rest()
		signsExponent := rest != "" && (rest[0] == '+' || rest[0] == '-') && l.source[t.end-1]|0x20 == 'e'
		if !signsExponent && !strings.HasPrefix(rest, ".") {
			break
		}
		t.end++
	}
	t.kind, t.text = numberToken, l.source[t.start:t.end]
}

func (l *lexer) scanName() {
	t := &l.token
	t.kind = wordToken
	segments := make([]string, 0, 4)
	for {
		rest := l.rest()
		if length := wordLength(rest); length > 0 {
			segments = append(segments, rest[:length])
			t.end += length
		} else if strings.HasPrefix(rest, "`") {
			t.kind = pathToken
			segments = append(segments, l.scanBackticks())
		} else {
			l.fail(t.end, "expected a name after the dot")
		}
		if !strings.HasPrefix(l.rest(), ".") {
			break
		}
		t.kind = pathToken
		t.end++
	}
	t.text = strings.Join(segments, ".")
}

// scanBackticks reads a quoted name, in which two backticks stand for one.
func (l *lexer) scanBackticks() string {
	start := l.token.end
	for strings.HasPrefix(l.rest(), "`") {
		length := strings.IndexByte(l.rest()[1:], '`')
		if length < 0 {
			l.fail(start, "this name has no closing backtick")
			return ""
		}
		l.token.end += length + 2
	}
	return strings.ReplaceAll(l.source[start+1:l.token.end-1], "``", "`")
}

// scanText reads text in either kind of quotes, with JSON's escapes and \'.
func (l *lexer) scanText() {
	t := &l.token
	quote, escaped := l.source[t.start], false
	for t.end++; t.end < len(l.source) && l.source[t.end] != quote; t.end++ {
		if l.source[t.end] == '\\' {
			escaped = true
			t.end++
		}
	}
	if t.end >= len(l.source) {
		l.fail(t.start, "this text has no closing quote")
		return
	}
	t.kind, t.text = textToken, l.source[t.start+1:t.end]
	t.end++
	if escaped {
		l.unescape()
	}
}

func (l *lexer) unescape() {
	asJSON := strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `'`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
	text, err := jsontext.AppendUnquote(nil, `"`+asJSON.Replace(l.token.text)+`"`)
	if err != nil {
		l.fail(l.token.start, `this text has an invalid escape: write \\ for a backslash`)
		return
	}
	l.token.text = string(text)
}

func (l *lexer) scanSymbol() {
	t, rest := &l.token, l.rest()
	switch {
	case strings.HasPrefix(rest, "<>"):
		l.fail(t.start, "unexpected <>: write !=")
	case strings.IndexByte("=!<>", rest[0]) >= 0 && strings.HasPrefix(rest[1:], "="):
		*t = token{symbolToken, rest[:2], t.start, t.start + 2}
	case strings.IndexByte("=<>+-*(),", rest[0]) >= 0:
		*t = token{symbolToken, rest[:1], t.start, t.start + 1}
	default:
		r, _ := utf8.DecodeRuneInString(rest)
		l.fail(t.start, "unexpected %q: %s", r, adviceFor(r))
	}
}

func adviceFor(unexpected rune) string {
	switch unexpected {
	case '&', '|', '!':
		return "the logical operators are and, or and not"
	case '/', '%':
		return "the arithmetic operators are +, - and *"
	case '[', ']':
		return `a list is written ("a", "b"), and a path reaches through arrays by itself`
	}
	return "put an odd name in `backticks` and text in \"quotes\""
}

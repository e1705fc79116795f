package importer

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// An xmlScanner reads the XML that XES is written in: tags, whose attributes
// other than key and value it checks and drops. It expands no declared entities.
type xmlScanner struct {
	data []byte
	i    int
	// The tag that was read last.
	start      int
	name       []byte
	closing    bool // </name>
	empty      bool // <name/>
	key, value []byte
	// decoded holds values that had references in them, until its owner empties it.
	decoded []byte
	problem string
}

func (x *xmlScanner) fail(format string, args ...any) bool {
	if x.problem == "" {
		x.problem = fmt.Sprintf(format, args...)
	}
	x.i = len(x.data)
	return false
}

// The classes of bytes.
const (
	inName    = 1 << iota
	endsValue // a quote, or a byte that a value cannot be copied past
)

var xmlClasses = func() (classes [256]uint8) {
	for c := range classes {
		if c > ' ' {
			classes[c] = inName
		}
	}
	for _, c := range `<>/="'&!?` {
		classes[c] = 0
	}
	for _, c := range "\"'<&\n\r\t" {
		classes[c] |= endsValue
	}
	return classes
}()

// next reads the next tag. It is false at the end, and after a problem.
func (x *xmlScanner) next() bool {
	for {
		data := x.data
		i := skipSpace(data, x.i)
		if x.i = i; i == len(data) {
			return false
		}
		x.start = i
		if data[i] != '<' {
			return x.fail("invalid XES: text stands outside the tags: %.30q", data[i:])
		}
		if i+1 == len(data) || (data[i+1] != '!' && data[i+1] != '?') {
			return x.tag(i + 1)
		}
		n := asideLength(data[i:])
		if n < 0 {
			return x.fail("invalid XML: a comment or declaration is never closed")
		}
		if bytes.HasPrefix(data[i:], []byte("<![")) {
			return x.fail("invalid XES: text stands outside the tags, in a CDATA section")
		}
		x.i += n
	}
}

// asideLength returns the length of the comment or declaration that data starts with, or -1.
func asideLength(data []byte) int {
	end := ">"
	switch {
	case bytes.HasPrefix(data, []byte("<!--")):
		end = "-->"
	case bytes.HasPrefix(data, []byte("<?")):
		end = "?>"
	}
	n := bytes.Index(data[2:], []byte(end))
	if n < 0 {
		return -1
	}
	return 2 + n + len(end)
}

func nameEnd(data []byte, i int) int {
	for i < len(data) && xmlClasses[data[i]]&inName != 0 {
		i++
	}
	return i
}

func (x *xmlScanner) tag(i int) bool {
	data := x.data
	x.key, x.value, x.empty = nil, nil, false
	if x.closing = i < len(data) && data[i] == '/'; x.closing {
		i++
	}
	end := nameEnd(data, i)
	x.name = data[i:end]
	for i = end; len(x.name) > 0; {
		// Nearly every tag goes on in one of these two ways.
		switch rest := data[i:]; {
		case len(rest) > 6 && string(rest[:6]) == ` key="` && x.key == nil:
			x.key, i = x.quoted(i + 5)
			continue
		case len(rest) > 8 && string(rest[:8]) == ` value="` && x.value == nil:
			x.value, i = x.quoted(i + 7)
			continue
		}
		if i = skipSpace(data, i); i+1 < len(data) && data[i] == '/' && data[i+1] == '>' && !x.closing {
			x.empty, x.i = true, i+2
			return true
		}
		if i < len(data) && data[i] == '>' {
			x.i = i + 1
			return true
		}
		var ok bool
		if i, ok = x.attribute(i); !ok {
			break
		}
	}
	if i >= len(data) {
		return x.fail("invalid XML: a tag never ends: the file may be cut short")
	}
	return x.fail("invalid XML: a tag is malformed at %.30q", data[i:])
}

func (x *xmlScanner) attribute(i int) (end int, ok bool) {
	data := x.data
	name := data[i:nameEnd(data, i)]
	equals := skipSpace(data, i+len(name))
	if len(name) == 0 || equals == len(data) || data[equals] != '=' {
		return equals, false
	}
	quote := skipSpace(data, equals+1)
	if quote == len(data) || (data[quote] != '"' && data[quote] != '\'') {
		return quote, false
	}
	value, end := x.quoted(quote)
	switch string(name) {
	case "key":
		ok, x.key = x.key == nil, value
	case "value":
		ok, x.value = x.value == nil, value
	default:
		ok = true
	}
	if !ok {
		return i, false
	}
	return end, true
}

// quoted reads the value whose opening quote is at i, and returns what follows it.
func (x *xmlScanner) quoted(i int) (value []byte, end int) {
	data, start := x.data, i+1
	for end = start; end < len(data) && xmlClasses[data[end]]&endsValue == 0; {
		end++
	}
	if end < len(data) && data[end] == data[i] {
		return data[start:end], end + 1
	}
	held := len(x.decoded)
	for end = start; end < len(data) && data[end] != data[i]; end++ {
		switch c := data[end]; c {
		case '<':
			x.fail("invalid XML: a value has a quote missing, or a < that is not written as &lt;")
			return nil, len(data)
		case '&':
			name, _, closed := bytes.Cut(data[end+1:min(end+16, len(data))], []byte(";"))
			r := reference(string(name))
			if !closed || !utf8.ValidRune(r) {
				x.fail("invalid XML: %.12q is not a character reference: write & as &amp;", data[end:])
				return nil, len(data)
			}
			x.decoded = utf8.AppendRune(x.decoded, r)
			end += len(name) + 1
		case '\r': // its LF follows
		case '\n', '\t':
			x.decoded = append(x.decoded, ' ')
		default:
			x.decoded = append(x.decoded, c)
		}
	}
	return x.decoded[held:], min(end+1, len(data))
}

// reference returns the character of &name;, or -1.
func reference(name string) rune {
	switch name {
	case "amp":
		return '&'
	case "lt":
		return '<'
	case "gt":
		return '>'
	case "quot":
		return '"'
	case "apos":
		return '\''
	}
	if len(name) < 2 || name[0] != '#' {
		return -1
	}
	digits, base := name[1:], 10
	if digits[0] == 'x' {
		digits, base = digits[1:], 16
	}
	n, err := strconv.ParseUint(digits, base, 31)
	if err != nil {
		return -1
	}
	return rune(n)
}

// child reads the next element's opening tag inside parent. It is false after
// the parent's closing tag, and after a problem.
func (x *xmlScanner) child(parent []byte) bool {
	if !x.next() {
		return x.fail("invalid XML: <%s> is never closed: the file may be cut short", parent)
	}
	if x.closing && !bytes.Equal(x.name, parent) {
		return x.fail("invalid XML: </%.40s> stands where </%.40s> should", x.name, parent)
	}
	return !x.closing
}

const maxXMLDepth = 200

// skip passes the content of the element that has just opened.
func (x *xmlScanner) skip(depth int) {
	if depth > maxXMLDepth {
		x.fail("elements nest deeper than the limit of %d", maxXMLDepth)
	}
	for name, open := x.name, !x.empty; open && x.child(name); {
		x.skip(depth + 1)
	}
}

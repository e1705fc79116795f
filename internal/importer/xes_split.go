package importer

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

// longTraceBytes is the length past which a trace is cut between its events.
const longTraceBytes = 4 << 20

// xesCharset checks that XML is XES, and returns the encoding that it declares, or nil for UTF-8.
func xesCharset(head []byte) (encoding.Encoding, error) {
	x := xmlScanner{data: head}
	if x.next() && string(x.name) != "log" {
		return nil, faultf(0, "this XML is not XES, whose first element is <log>, not <%.40s>", x.name)
	}
	if !bytes.HasPrefix(head, []byte("<?xml")) {
		return nil, nil
	}
	declared := regexp.MustCompile(`^[^>]*encoding\s*=\s*["']([^"']*)`).FindSubmatch(head)
	if declared == nil {
		return nil, nil
	}
	switch name := strings.ToLower(string(declared[1])); name {
	case "utf-8", "utf8", "us-ascii", "ascii", "utf-16", "utf-16le", "utf-16be": // UTF-16 has a byte-order mark
		return nil, nil
	case "iso-8859-1", "latin1", "windows-1252", "cp1252":
		return charmap.Windows1252, nil
	default:
		return nil, faultf(1, "the encoding %.40q is not supported: save the file as UTF-8", name)
	}
}

// An xesSplitter cuts a log after a trace or, inside a long one, after an event.
type xesSplitter struct {
	longTrace int
	openTrace []byte
}

func (s *xesSplitter) split(c *chunk) (length int, err error) {
	c.openTrace = s.openTrace
	if c.last {
		return len(c.data), nil
	}
	if end := afterLast(c.data, "</trace"); end > 0 {
		s.openTrace = nil
		return end, nil
	}
	end := 0
	if len(c.data) >= s.longTrace {
		end = afterLast(c.data, "</event")
	}
	if end > 0 && s.openTrace == nil {
		s.openTrace = traceStart(c.data[:end])
	}
	c.cutInTrace = end > 0 && s.openTrace != nil
	return end, nil
}

// afterLast returns the end of the last such closing tag that is not in a comment, or 0.
func afterLast(data []byte, tag string) int {
	end := 0
	for from := 0; ; {
		aside := nextAside(data, from)
		if i := bytes.LastIndex(data[from:aside], []byte(tag)); i >= 0 {
			if bracket := skipSpace(data, from+i+len(tag)); bracket < aside && data[bracket] == '>' {
				end = bracket + 1
			}
		}
		if aside == len(data) {
			return end
		}
		n := asideLength(data[aside:])
		if n < 0 {
			return end
		}
		from = aside + n
	}
}

// nextAside returns where the next comment or declaration starts, or the end.
func nextAside(data []byte, from int) int {
	for i := from; ; i++ {
		n := bytes.IndexByte(data[i:], '!') // far rarer than <
		if n < 0 {
			return len(data)
		}
		if i += n; i > from && data[i-1] == '<' {
			return i - 1
		}
	}
}

// traceStart copies the attributes that the first unfinished trace has before its events.
func traceStart(data []byte) []byte {
	x := xmlScanner{data: data}
	start := -1
	for x.next() {
		switch {
		case string(x.name) == "trace" && !x.empty:
			start = x.i
		case string(x.name) == "event" && start >= 0:
			return append([]byte{}, data[start:x.start]...)
		}
	}
	return nil
}

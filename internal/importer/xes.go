package importer

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/value"
)

// xesFormat is the event log format of IEEE 1849. A log's own attributes are not
// imported, and neither are its globals, whose values are placeholders.
type xesFormat struct{}

func (xesFormat) name() string { return "xes" }

func (xesFormat) splitter() splitter { return (&xesSplitter{longTrace: longTraceBytes}).split }

func (xesFormat) undecided(s *survey) bool { return s.records.undecided() }

func (xesFormat) decide(j *job) error { return j.survey.records.check(true) }

type xesDecoder struct {
	mapper
	x        xmlScanner
	allValid bool
	// These hold one trace, since its attributes may follow its events.
	ofTrace, ofEvents []member
	events            []xesEvent
	encoded           []byte
	// problem is what is wrong with the attributes that were read last.
	problem string
}

type xesEvent struct {
	at      span
	members span // of ofEvents
	problem string
}

func (xesFormat) decoder(b *builder) func() { return (&xesDecoder{mapper: newMapper(b)}).decode }

func (d *xesDecoder) decode() {
	c, x := d.c, &d.x
	*x = xmlScanner{data: c.data, decoded: x.decoded}
	d.allValid = utf8.Valid(c.data)
	if c.openTrace != nil {
		d.trace(c.openTrace)
	}
	closed := false
	for x.next() {
		switch name := string(x.name); {
		case name == "log":
			closed = x.closing || x.empty
		case x.closing || closed:
			x.fail("invalid XML: %.40q is out of place", c.data[x.start:])
		case name == "trace" && x.empty:
			c.notes.emptyTraces++
		case name == "trace":
			d.trace(nil)
		case name == "event":
			d.forgetTrace()
			if d.event(); x.problem == "" {
				d.addEvents(false, "")
			}
		case name == "extension" || name == "global" || name == "classifier" || isAttribute(x.name):
			x.skip(0)
		default:
			x.fail("invalid XES: <%.40s> has no place in a log", x.name)
		}
	}
	if c.last && !closed {
		x.fail("invalid XML: <log> is never closed: the file may be cut short")
	}
	if x.problem != "" {
		c.err = faultf(c.lineAt(x.start), "%s", x.problem)
	}
}

func (d *xesDecoder) forgetTrace() {
	d.ofTrace, d.ofEvents, d.events = d.ofTrace[:0], d.ofEvents[:0], d.events[:0]
	d.encoded, d.x.decoded, d.problem = d.encoded[:0], d.x.decoded[:0], ""
}

// trace reads a trace's content. For one that an earlier chunk began, begun holds its attributes.
func (d *xesDecoder) trace(begun []byte) {
	x := &d.x
	d.forgetTrace()
	if begun != nil {
		for x.data = begun; x.next(); {
			d.ofTrace = d.attribute(d.ofTrace, "case:", 1)
		}
		x.data, x.i, x.start = d.c.data, 0, 0
	}
	problem, cut := d.problem, d.c.cutInTrace
	for (!cut || x.i < len(x.data)) && x.child([]byte("trace")) {
		switch {
		case string(x.name) == "event":
			d.event()
		case begun != nil || (cut && len(d.events) > 0):
			x.fail("the attributes of a trace this long must stand before its events")
		default:
			d.problem = problem
			d.ofTrace = d.attribute(d.ofTrace, "case:", 1)
			problem = d.problem
		}
	}
	if x.problem != "" {
		return
	}
	if len(d.events) == 0 && begun == nil {
		d.c.notes.emptyTraces++
	}
	d.addEvents(begun == nil, problem)
}

func (d *xesDecoder) event() {
	x := &d.x
	start, first := x.start, len(d.ofEvents)
	d.problem = ""
	for open := !x.empty; open && x.child([]byte("event")); {
		d.ofEvents = d.attribute(d.ofEvents, "", 1)
	}
	d.events = append(d.events, xesEvent{at: span{start, x.i}, members: span{first, len(d.ofEvents)}, problem: d.problem})
}

// addEvents adds a trace's events. Its attributes can fill a field of each, and are data of the first.
func (d *xesDecoder) addEvents(first bool, traceProblem string) {
	for _, e := range d.events {
		d.members = append(d.members[:0], d.ofEvents[e.members.start:e.members.end]...)
		for _, m := range d.ofTrace {
			if first || m.role.ranks != [fieldCount]uint8{} || m.value.Tag() == doc.Nested {
				m.skip = m.skip || !first
				d.members = append(d.members, m)
			}
		}
		problem := e.problem
		if traceProblem != "" {
			problem = "in its trace, " + traceProblem
		}
		if problem == "" {
			problem = d.addEvent(e.at)
		}
		if problem != "" {
			d.reject(e.at, problem)
		}
		first = first && problem != "" // the attributes are not lost with a bad event
	}
}

func (d *xesDecoder) addEvent(at span) (problem string) {
	d.choose()
	if d.survey != nil {
		d.survey.records.see(&d.mapper, false)
	}
	var f row.Fields
	timeText, problem := d.setFields(&f, at)
	if problem != "" {
		return problem
	}
	if f.Flags&row.NoSubject != 0 && d.opts.Subject != noColumn {
		return "subject is missing: its trace has no concept:name, and --subject names another attribute"
	}
	d.setData(&f)
	if _, repeated := f.Data.RepeatedKey(); repeated {
		f.Data = withNumberedRepeats(f.Data)
	}
	d.countLacking(&f)
	d.add(at, &f, nil, timeText)
	return ""
}

func withNumberedRepeats(o doc.Object) (renamed doc.Object) {
	var names []string
	var values []doc.Value
	for len(o) > 0 {
		name, v, rest := o.Next()
		names, values, o = append(names, string(name)), append(values, v), rest
	}
	numberRepeats(names)
	for i, name := range names {
		renamed = append(doc.AppendSized(renamed, name), values[i]...)
	}
	return renamed
}

func isAttribute(element []byte) bool {
	switch string(element) {
	case "string", "date", "int", "float", "boolean", "id", "list", "container":
		return true
	}
	return false
}

// attribute appends the attribute that has just opened. Attributes of a plain
// attribute become its neighbours, named parent.child.
func (d *xesDecoder) attribute(dst []member, prefix string, depth int) []member {
	x := &d.x
	element, name, text, open := x.name, x.key, x.value, !x.empty
	switch {
	case !isAttribute(element):
		x.fail("invalid XES: <%.40s> stands where an attribute should", element)
		return dst
	case depth > doc.MaxDepth/2 || len(prefix) > row.MaxNameBytes: // a list takes two levels of data
		d.problem = fmt.Sprintf("attributes nest past the limit of %d levels, or 1 KiB of keys", doc.MaxDepth/2)
		x.skip(0)
		return dst
	case name == nil:
		d.problem = fmt.Sprintf("a <%s> has no key", element)
	case (!d.allValid || d.c.openTrace != nil) && (!utf8.Valid(name) || !utf8.Valid(text)):
		d.problem = notUTF8
	}
	if prefix != "" {
		d.encoded = append(append(d.encoded, prefix...), name...)
		name = d.encoded[len(d.encoded)-len(prefix)-len(name):]
	}
	if string(element) == "list" || string(element) == "container" {
		return d.collection(dst, name, depth)
	}
	if text != nil {
		start := len(d.encoded)
		d.encoded = appendTyped(d.encoded, element, text)
		dst = append(dst, d.member(name, d.encoded[start:]))
		dst[len(dst)-1].isTime = string(element) == "date"
	}
	for open && x.child(element) {
		dst = d.attribute(dst, string(name)+".", depth+1)
	}
	return dst
}

// collection appends a container as an object, or a list as an array of one-key objects.
func (d *xesDecoder) collection(dst []member, name []byte, depth int) []member {
	x := &d.x
	element, isList := x.name, string(x.name) == "list"
	var children []member
	for open := !x.empty; open && x.child(element); {
		if string(x.name) != "values" {
			children = d.attribute(children, "", depth+1)
			continue
		}
		for open := !x.empty; open && x.child([]byte("values")); {
			children = d.attribute(children, "", depth+1)
		}
	}
	if !isList {
		return append(dst, d.member(name, d.appendObject(nil, children)))
	}
	list, start := doc.Open(nil, doc.Array)
	for child := range slices.Chunk(children, 1) {
		list = d.appendObject(list, child)
	}
	doc.Close(list, start)
	return append(dst, d.member(name, list))
}

func (d *xesDecoder) appendObject(dst []byte, members []member) []byte {
	var o doc.Object
	for i := range members {
		o = d.appendMember(o, &members[i], nil)
	}
	if _, repeated := o.RepeatedKey(); repeated {
		o = withNumberedRepeats(o)
	}
	dst, start := doc.Open(dst, doc.Nested)
	dst = append(dst, o...)
	doc.Close(dst, start)
	return dst
}

// appendTyped appends a value as its element declares it. What JSON cannot
// hold, such as NaN, and what is not as declared stay text.
func appendTyped(dst, element, text []byte) []byte {
	switch string(element) {
	case "int", "float":
		if d, ok := readDecimal(text, '.'); ok && !d.grouped {
			return doc.AppendDecimal(dst, d.mant, -d.places)
		}
		if number, ok := value.ParseNumber(asJSONNumber(trim(text))); ok {
			return doc.AppendNumber(dst, number)
		}
	case "boolean":
		if truth, err := strconv.ParseBool(string(trim(text))); err == nil {
			return doc.AppendBool(dst, truth)
		}
	}
	return doc.AppendText(dst, text)
}

// asJSONNumber respells what XML Schema allows and JSON does not: +1, 007, .5 and 5.
func asJSONNumber(text []byte) (respelled []byte) {
	digits, negative := bytes.CutPrefix(bytes.TrimPrefix(text, []byte("+")), []byte("-"))
	if negative {
		respelled = append(respelled, '-')
	}
	for len(digits) > 1 && digits[0] == '0' && isDigit(digits[1]) {
		digits = digits[1:]
	}
	if len(digits) > 1 && digits[0] == '.' {
		respelled = append(respelled, '0')
	}
	return append(respelled, bytes.TrimSuffix(digits, []byte("."))...)
}

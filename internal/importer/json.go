package importer

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
)

// A jsonFormat is JSON Lines, an array, or objects that are spread over lines.
type jsonFormat struct {
	lines bool
	// The survey fills in the rest.
	sawRow   bool
	protocol Protocol
	plugged  api.RowDecoder
	// ownData tells that the file has rows in Daybook's shape, with data.
	ownData bool
	// timed tells that its other rows have times.
	timed bool
}

// detectJSON returns nil for what is not JSON.
func detectJSON(start []byte) *jsonFormat {
	first, rest, _ := bytes.Cut(start, newline)
	second, _, _ := bytes.Cut(trim(rest), newline)
	switch {
	case len(start) == 0:
		return &jsonFormat{lines: true}
	case start[0] == '{':
		// A first line that is cut short is followed by a whole one.
		whole := doc.Extent(first) > 0 || (bytes.HasPrefix(second, []byte("{")) && doc.Extent(start) <= 0 && !bytes.HasSuffix(trim(first), []byte("[")))
		return &jsonFormat{lines: whole || len(rest) == 0 || doc.Extent(first) == 0}
	case bytes.HasPrefix(second, []byte(`{"`)) && (start[0] != '[' || doc.Extent(first) > 0):
		return &jsonFormat{lines: true} // with a bad first line
	case start[0] == '[':
		// A table's first column may be [Case ID].
		if inside := trim(start[1:]); len(inside) == 0 || (inside[0]|0x20)-'a' >= 26 || bytes.HasPrefix(inside, []byte("null")) {
			return &jsonFormat{}
		}
	}
	return nil
}

func (j *jsonFormat) name() string {
	switch {
	case j.plugged != nil:
		return j.plugged.Format()
	case j.lines:
		return "jsonl"
	}
	return "json"
}

func (j *jsonFormat) splitter() splitter {
	if j.lines {
		return splitLines
	}
	return new(valueSplitter).split
}

func (j *jsonFormat) undecided(s *survey) bool { return s.records.seen && s.records.undecided() }

func (j *jsonFormat) decide(job *job) error {
	if err := j.checkProtocol(job); err != nil {
		return err
	}
	s := &job.survey.records
	j.ownData, j.timed = s.ownData, s.found[atField]
	if err := s.check(false); err != nil {
		return err
	}
	if s.foreign && !s.ownData && slices.Contains(s.names, "data") {
		job.warnf("the rows are not in Daybook's shape, so their own data field is kept whole: filters reach it as data.data")
	}
	if s.foreign && !s.ownData && slices.Contains(s.names, "key") && job.opts.Key == "" {
		job.warnf("the rows are not in Daybook's shape, so their key field is data: --key key makes it the idempotency key")
	}
	return nil
}

type jsonDecoder struct {
	mapper
	json   *jsonFormat
	parser row.Parser
	object doc.Object
	rest   []byte
	// unflagged tells that no flag changes how a row in Daybook's shape is read.
	unflagged bool
	// likelyOwn tells that the last row was in that shape.
	likelyOwn bool
}

func (j *jsonFormat) decoder(b *builder) func() {
	d := &jsonDecoder{mapper: newMapper(b), json: j, likelyOwn: true}
	d.unflagged = b.naming.flags == [fieldCount]string{} && len(b.naming.omit) == 0 && b.clock.layout == nil
	return func() {
		if j.lines {
			eachLine(b.c.data, d.addRow)
		}
		for _, at := range b.c.rows {
			d.addRow(at)
		}
	}
}

func (d *jsonDecoder) addRow(at span) {
	text := d.c.text(at)
	if !d.json.sawRow && d.survey != nil {
		d.json.sawRow = true
		d.plug(text)
	}
	var problem string
	switch p := &d.parser; {
	case d.json.plugged != nil:
		problem = d.addDecoded(at)
	case d.unflagged && d.likelyOwn && p.Parse(text, d.clock.zone) == "":
		if len(d.c.spans) == 0 || d.survey != nil {
			d.noteOwn(&p.Fields)
		}
		d.add(at, &p.Fields, withPriorID(p.Extra, p.ID), p.AtText)
	default:
		problem = d.addMapped(at)
	}
	if problem != "" {
		d.reject(at, problem)
	}
}

// noteOwn records what a row in Daybook's shape has.
func (d *jsonDecoder) noteOwn(f *row.Fields) {
	for i, has := range [fieldCount]bool{f.Flags&row.NoSubject == 0, true, f.Flags&row.NoAt == 0, len(f.Actor) > 0, len(f.Key) > 0} {
		if has && d.c.notes.columns[i] == "" {
			d.c.notes.columns[i] = fields[i].name
		}
		if d.survey != nil && has {
			d.survey.records.found[i] = true
		}
	}
	if d.survey != nil && f.Flags&row.HasData != 0 {
		d.survey.records.ownData = true
	}
}

// addDecoded adds the events that a caller's decoder finds in a row.
func (d *jsonDecoder) addDecoded(at span) (problem string) {
	if d.survey != nil {
		d.c.spans = append(d.c.spans, at)
		return ""
	}
	events, err := d.json.plugged.Decode(d.c.text(at))
	if err != nil {
		return err.Error()
	}
	for i := range events {
		e := &events[i]
		if e.Key != "" {
			d.c.batch.AddEvent(e)
			d.c.spans = append(d.c.spans, at)
			continue
		}
		// As JSON, its text is checked like any other row's.
		d.rest = row.AppendEventJSON(d.rest[:0], e)
		if problem := d.parser.Parse(d.rest, d.clock.zone); problem != "" {
			d.reject(at, problem)
		} else {
			d.add(at, &d.parser.Fields, d.parser.Extra, d.parser.AtText)
		}
	}
	return ""
}

// addMapped adds a row of any shape.
func (d *jsonDecoder) addMapped(at span) (problem string) {
	text := d.c.text(at)
	if len(text) > row.MaxEventJSONBytes {
		return row.TooLarge
	}
	var err error
	if d.object, err = doc.ParseObject(d.object[:0], text); err != nil {
		return "invalid JSON: " + err.Error()
	}
	d.members = d.members[:0]
	var unknown []byte
	for o := d.object; len(o) > 0; {
		name, v, rest := o.Next()
		if d.members, o = append(d.members, d.member(name, v)), rest; unknown == nil && !row.IsField(name) && !d.members[len(d.members)-1].skip {
			unknown = name
		}
	}
	d.choose()
	own := unknown == nil && d.chooseOwn()
	if d.likelyOwn = own; !own {
		d.chooseStripe()
	}
	if d.survey != nil {
		d.survey.records.see(&d.mapper, own)
	}
	var f row.Fields
	timeText, problem := d.setFields(&f, at)
	var extra *row.Extra
	switch {
	case problem != "":
	case own:
		extra, problem = d.setOwn(&f)
	default:
		problem = d.setForeign(&f, unknown)
	}
	if problem == "" {
		d.add(at, &f, extra, timeText)
	}
	return problem
}

// chooseOwn takes the fields of a row that has only Daybook's names, unless a
// flag has given one of them to another column.
func (d *jsonDecoder) chooseOwn() bool {
	var owners [fieldCount]*member
	for i := range d.members {
		m := &d.members[i]
		for f := range fieldCount {
			if string(m.name) != fields[f].name || m.skip {
				continue
			}
			if d.values[f] != nil || d.naming.flags[f] == noColumn {
				return false
			}
			owners[f] = m
		}
	}
	for f, m := range owners {
		if m != nil {
			d.values[f], d.sources[f], m.skip = m.value, m.name, true
		}
	}
	return true
}

// chooseStripe reads Stripe's events, which are about the object that they carry.
func (d *jsonDecoder) chooseStripe() {
	if d.values[subjectField] != nil && d.values[atField] != nil {
		return
	}
	if kind := d.at("object"); kind == nil || kind.Tag() != doc.Text || string(kind.Text()) != "event" {
		return
	}
	if d.values[subjectField] == nil && d.opts.Subject == "" {
		d.chooseAt(subjectField, "data.object.id")
	}
	for i := range d.members {
		// As --at created would, so that the flag changes nothing.
		if m := &d.members[i]; string(m.name) == "created" && d.values[atField] == nil && d.opts.At == "" && !m.skip {
			d.values[atField], d.sources[atField], m.skip = m.value, m.name, true
		}
	}
}

// setOwn reads the rest of a row in Daybook's shape whose fields needed mapping, such as a Unix time.
func (d *jsonDecoder) setOwn(f *row.Fields) (extra *row.Extra, problem string) {
	for _, i := range [...]field{subjectField, atField, keyField} {
		if v := d.values[i]; v != nil && v.Tag() == doc.Text && len(v.Text()) == 0 {
			return nil, fields[i].name + " is empty: give one, or leave it out"
		}
	}
	var priorID []byte
	d.data, d.rest = d.data[:0], d.rest[:0]
	for i := range d.members {
		switch m := &d.members[i]; {
		case m.skip:
		case string(m.name) == "id":
			if m.value.Tag() == doc.Text {
				priorID = m.value.Text()
			}
		case string(m.name) == "data" && m.value.Tag() == doc.Nested:
			d.data = appendValueWithout(d.data, m.value, dataPaths(d.naming.omit))
			f.Data = doc.Value(d.data).Object()
			f.Flags |= row.HasData
		default:
			d.rest = append(doc.AppendSized(d.rest, m.name), m.value...)
		}
	}
	if d.survey != nil {
		d.noteOwn(f)
	}
	if len(d.rest) > 0 {
		problem = d.parser.Parse(doc.Object(d.rest).AppendJSON(nil), nil)
		f.Moves, extra = d.parser.Fields.Moves, d.parser.Extra
	}
	return withPriorID(extra, priorID), problem
}

// dataPaths reads paths as filters do: with or without "data." before them.
func dataPaths(paths []string) []string {
	all := slices.Clone(paths)
	for _, path := range paths {
		if rest, ok := below([]byte("data"), path); ok {
			all = append(all, rest)
		}
	}
	return all
}

func (d *jsonDecoder) setForeign(f *row.Fields, unknown []byte) (problem string) {
	for i := range d.members {
		// A slip in one name must not turn an event's moves into data, or its data into data.data.
		m := &d.members[i]
		if m.skip {
			continue
		}
		if (string(m.name) == "moves" && holdsMoves(m.value)) || (string(m.name) == "data" && d.json.ownData && unknown != nil && string(d.sources[typeField]) == "type") {
			if unknown == nil {
				return "a row with moves is taken as it is, and flags cannot give it other fields"
			}
			return fmt.Sprintf("unknown field %.80q in a row of Daybook's shape: put it inside data, or use --omit", unknown)
		}
	}
	if f.Flags&row.NoAt != 0 && d.json.timed {
		return "at is missing, though other rows have a time: --at names its column"
	}
	d.setData(f)
	d.countLacking(f)
	return ""
}

func holdsMoves(v doc.Value) bool {
	return len(v.Reach("amount", nil)) > 0 && len(v.Reach("asset", nil)) > 0
}

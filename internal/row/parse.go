package row

import (
	"fmt"
	"time"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/doc"
)

// MaxEventJSONBytes is more than any event within MaxEventBytes takes as JSON, escapes and all.
const MaxEventJSONBytes = 8 * MaxEventBytes

// A Parser reads events from JSON. Its results borrow the input and its own
// memory until the next call.
type Parser struct {
	Fields Fields
	Extra  *Extra // nil without expect and if
	ID     []byte // the id that the object came with, or nil
	AtText []byte // at as it was written

	scanner doc.Scanner
	data    doc.Object
	moves   Moves
	names   []byte
	scratch doc.Value
	parsed  int
}

// A field is one of an event's top-level names, as a bit.
type field uint16

const (
	idField field = 1 << iota
	subjectField
	typeField
	atField
	actorField
	keyField
	dataField
	movesField
	expectField
	ifField
)

func fieldNamed(name []byte) field {
	switch string(name) {
	case "id":
		return idField
	case "subject":
		return subjectField
	case "type":
		return typeField
	case "at":
		return atField
	case "actor":
		return actorField
	case "key":
		return keyField
	case "data":
		return dataField
	case "moves":
		return movesField
	case "expect":
		return expectField
	case "if":
		return ifField
	}
	return 0
}

// IsField reports whether an event in JSON may have a field of this name.
func IsField(name []byte) bool { return fieldNamed(name) != 0 }

// forget lets go of the input and the results.
func (p *Parser) forget() {
	p.Fields, p.Extra, p.ID, p.AtText = Fields{}, nil, nil, nil
	p.scanner.Reset(nil)
}

// learn has the scanner learn keys, once the parser has proved to be for more than a few events.
func (p *Parser) learn() {
	if p.parsed++; p.parsed == 16 {
		p.scanner.Learn()
	}
}

func (p *Parser) extra() *Extra {
	if p.Extra == nil {
		p.Extra = new(Extra)
	}
	return p.Extra
}

// Parse reads one object, and returns what is wrong with its form, or "". The
// rules that hold however an event arrives are left to Batch.AddScanned.
func (p *Parser) Parse(object []byte, zone *time.Location) (problem string) {
	if len(object) > MaxEventJSONBytes {
		return TooLarge
	}
	problem = p.parseFirst(object, zone)
	if problem == "" {
		p.scanner.End()
		problem = p.syntaxProblem()
	}
	return problem
}

func (p *Parser) syntaxProblem() string {
	if err := p.scanner.Err(); err != nil {
		return "invalid JSON: " + err.Error()
	}
	return ""
}

// parseFirst reads the object that json starts with.
func (p *Parser) parseFirst(json []byte, zone *time.Location) (problem string) {
	p.Fields, p.Extra, p.ID, p.AtText = Fields{Flags: NoSubject | NoAt}, nil, nil, nil
	s := &p.scanner
	s.Reset(json)
	p.learn()
	if !s.Take('{') {
		s.Expected("an object")
		return p.syntaxProblem()
	}
	var seen field
	for more := s.Peek() != '}'; more; more = s.Take(',') {
		if problem = p.readPlainTexts(&seen, zone); problem != "" {
			return problem
		}
		name := s.Text()
		if !s.Take(':') {
			s.Expected("':'")
			break
		}
		which := fieldNamed(name)
		switch {
		case which == 0:
			return fmt.Sprintf("unknown field %.80q: put it inside data", name)
		case seen&which != 0:
			return fmt.Sprintf("the field %q is repeated", name)
		case s.Peek() == '"' && which&(dataField|movesField|expectField) == 0:
			problem = p.setText(which, s.Text(), zone)
		case !s.Null():
			problem = p.readOther(which, name)
		}
		if err := s.Err(); err != nil {
			return fmt.Sprintf("%s: invalid JSON: %v", name, err)
		}
		if problem != "" {
			return problem
		}
		seen |= which
	}
	if !s.Take('}') {
		s.Expected("',' or '}'")
	}
	return p.syntaxProblem()
}

// readPlainTexts reads the usual members while they are written in the usual
// way: "name":"plain text", with a space after the colon and the comma or none.
// It stops before any other, and before the last.
func (p *Parser) readPlainTexts(seen *field, zone *time.Location) (problem string) {
	json, i := p.scanner.Rest(), 0
	for len(json)-i >= 16 && problem == "" {
		which, length := usualName((*[16]byte)(json[i:]))
		if which&^*seen == 0 {
			break
		}
		start := i + length + 1
		if json[start-1] != '"' {
			if start++; string(json[start-2:start]) != ` "` {
				break
			}
		}
		end := doc.PlainEnd(json, start)
		if end+2 >= len(json) || string(json[end:end+2]) != `",` {
			break
		}
		problem = p.setText(which, json[start:end], zone)
		*seen |= which
		for i = end + 2; i < len(json) && json[i] == ' '; {
			i++
		}
	}
	p.scanner.Skip(i)
	return problem
}

// usualName uses branches, not a table, so that the processor can run ahead of the loads.
func usualName(head *[16]byte) (which field, length int) {
	switch {
	case string(head[:10]) == `"subject":`:
		return subjectField, 10
	case string(head[:7]) == `"type":`:
		return typeField, 7
	case string(head[:5]) == `"at":`:
		return atField, 5
	case string(head[:8]) == `"actor":`:
		return actorField, 8
	case string(head[:6]) == `"key":`:
		return keyField, 6
	case string(head[:5]) == `"id":`:
		return idField, 5
	}
	return 0, 0
}

func (p *Parser) setText(which field, text []byte, zone *time.Location) (problem string) {
	f := &p.Fields
	switch which {
	case idField:
		p.ID = text
	case subjectField:
		f.Subject = text
		f.Flags &^= NoSubject
	case typeField:
		f.Type = text
	case actorField:
		f.Actor = text
	case keyField:
		if f.Key = text; len(text) == 0 {
			return "key is empty: give one, or leave it out"
		}
	case atField:
		var ok bool
		if f.At, ok = calendar.ParseRFC3339(text); !ok {
			if f.At, ok = calendar.ParseInstant(string(text), zone); !ok {
				return fmt.Sprintf("at is %.80q, which is not a time like 2026-03-01T09:30:00Z", text)
			}
		}
		p.AtText = text
		f.Flags &^= NoAt
	case ifField:
		if p.extra().If = string(text); len(text) == 0 {
			return "if is empty: give a guard, or leave it out"
		}
	}
	return ""
}

// readOther reads a value that is neither null nor a field's text.
func (p *Parser) readOther(which field, name []byte) (problem string) {
	s := &p.scanner
	if which == dataField && s.Peek() == '{' {
		p.data = s.Object(p.data[:0])
		p.Fields.Data = p.data
		p.Fields.Flags |= HasData
		return ""
	}
	if which == movesField && p.readPlainMoves() {
		return ""
	}
	if p.scratch = s.Value(p.scratch[:0]); s.Err() != nil {
		return ""
	}
	switch which {
	case dataField:
		return "data must be an object"
	case movesField:
		return p.setMoves(p.scratch)
	case expectField:
		if p.scratch.Tag() != doc.Integer {
			return badExpect
		}
		count, _ := p.scratch.Decimal()
		p.extra().Expect = &count
		return ""
	case atField:
		return `at must be text like "2026-03-01T09:30:00Z"`
	case idField:
		return idGiven
	}
	return string(name) + " must be text"
}

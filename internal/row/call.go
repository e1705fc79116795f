package row

import (
	"bytes"
	"fmt"
	"runtime"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/doc"
)

const jsonSpace = " \t\r\n"

// AddJSON adds one item for an event that is given as a JSON object.
func (b *Batch) AddJSON(object []byte) { b.addParsed(b.parser.Parse(object, b.Zone)) }

func (b *Batch) addParsed(problem string) {
	switch {
	case problem != "":
		b.AddMalformed(problem)
	case b.parser.ID != nil:
		b.AddMalformed(idGiven)
	case b.DefaultKey != nil && len(b.parser.Fields.Key) == 0:
		keyed := b.parser.Fields
		b.key = b.DefaultKey(b.key[:0], len(b.Items))
		keyed.Key = b.key
		b.AddScanned(&keyed, b.parser.Extra)
	default:
		b.AddScanned(&b.parser.Fields, b.parser.Extra)
	}
}

// CheckCall refuses a call of so many events and bytes if it is past a limit.
func CheckCall(events, size int) error {
	switch {
	case events > MaxCallEvents:
		return apierr.Errorf(api.ErrTooLarge, "the call is past the limit of 100,000 events: split it, or use import")
	case size > MaxCallBytes:
		return apierr.Errorf(api.ErrTooLarge, "the call is past the limit of 64 MiB: split it, or use import")
	}
	return nil
}

// WarmEvents is for each step of a loop over events. Their text may lie anywhere,
// so now and then it loads that of the next few together, and the cache misses overlap.
func WarmEvents(events []api.Event, i int) {
	const stride = 32
	if i%stride != 0 {
		return
	}
	var touched byte
	for j := range events[i:min(i+stride, len(events))] {
		e := &events[i+j]
		touched += lastByte(e.Subject) + lastByte(e.Type) + lastByte(e.Actor) + lastByte(e.Key) + lastByte(e.Data)
		if len(e.Moves) > 0 {
			touched += lastByte(e.Moves[0].From) + lastByte(e.Moves[0].To)
		}
	}
	runtime.KeepAlive(touched)
}

func lastByte[T ~string | ~[]byte](text T) byte {
	if len(text) == 0 {
		return 0
	}
	return text[len(text)-1]
}

// AddEvents adds one item for each event of a call, unless the call is past a limit.
func (b *Batch) AddEvents(events []api.Event) error {
	for i := range events {
		WarmEvents(events, i)
		b.AddEvent(&events[i])
		if err := CheckCall(len(events), len(b.Rows)); err != nil {
			return err
		}
	}
	return nil
}

// AddCall adds one item for each event of a call: JSON Lines, an array, or
// objects that are spread over lines. An error means that the call is too large
// or that its events cannot be told apart; the batch is then as it was.
func (b *Batch) AddCall(body []byte) error {
	if err := CheckCall(0, len(body)); err != nil {
		return err
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	rows, items := len(b.Rows), len(b.Items)
	var err error
	switch start := bytes.TrimLeft(body, jsonSpace); {
	case isLines(start):
		err = b.addLines(body)
	case start[0] == '[':
		err = b.addArray(body, start[1:])
	default:
		err = b.addObjects(body, start)
	}
	if err != nil {
		b.Rows, b.Items = b.Rows[:rows], b.Items[:items]
	}
	return err
}

// isLines tells JSON Lines, whose first line may be bad, from the other forms.
func isLines(body []byte) bool {
	line, rest, _ := bytes.Cut(body, []byte("\n"))
	alone := len(bytes.TrimLeft(rest, jsonSpace)) == 0
	switch {
	case bytes.HasPrefix(body, []byte("[")):
		return !alone && doc.Extent(line) > 0
	case bytes.HasPrefix(body, []byte("{")):
		return alone || doc.Extent(body) <= len(line)
	}
	return true
}

func (b *Batch) addLines(body []byte) error {
	first, number := len(b.Items), 0
	for line := range bytes.Lines(body) {
		number++
		if line[0] != '{' && len(bytes.TrimLeft(line, jsonSpace)) == 0 {
			continue
		}
		b.AddJSON(bytes.TrimSuffix(line, []byte("\n")))
		if item := &b.Items[len(b.Items)-1]; item.Malformed() != "" {
			item.Extra.Malformed = fmt.Sprintf("line %d: %s", number, item.Extra.Malformed)
		}
		if err := CheckCall(len(b.Items)-first, 0); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) addObjects(body, rest []byte) (err error) {
	for first := len(b.Items); len(rest) > 0 && err == nil; {
		rest, err = b.addNext(body, rest, first)
	}
	return err
}

func (b *Batch) addArray(body, rest []byte) (err error) {
	first := len(b.Items)
	rest = skipSpace(rest)
	for more := !bytes.HasPrefix(rest, []byte("]")); more; rest = skipSpace(rest) {
		if rest, err = b.addNext(body, rest, first); err != nil {
			return err
		}
		rest, more = bytes.CutPrefix(rest, []byte(","))
	}
	rest, closed := bytes.CutPrefix(rest, []byte("]"))
	if !closed {
		return brokenCall(body, rest, "expected ',' or ']' after an event")
	}
	if rest = skipSpace(rest); len(rest) > 0 {
		return brokenCall(body, rest, "expected nothing after the array")
	}
	return nil
}

// addNext adds the value that rest starts with, and returns what follows it.
func (b *Batch) addNext(body, rest []byte, first int) ([]byte, error) {
	// No event is longer, so a large call is not parsed only to be refused.
	problem := b.parser.parseFirst(rest[:min(len(rest), MaxEventJSONBytes)], b.Zone)
	length := b.parser.scanner.Offset()
	if problem != "" {
		if length = b.parser.extent(rest); length <= 0 {
			return nil, brokenCall(body, rest, problem)
		}
		if length > MaxEventJSONBytes {
			problem = TooLarge
		}
	}
	b.addParsed(problem)
	return skipSpace(rest[length:]), CheckCall(len(b.Items)-first, 0)
}

// extent returns the length of the value that json starts with, if that can be told.
func (p *Parser) extent(json []byte) int {
	p.scanner.Reset(json)
	if c := p.scanner.Peek(); c == '{' || c == '[' {
		return doc.Extent(json)
	}
	if p.scratch = p.scanner.Value(p.scratch[:0]); p.scanner.Err() != nil {
		return 0
	}
	return p.scanner.Offset()
}

func skipSpace(json []byte) []byte {
	if len(json) > 0 && json[0] > ' ' {
		return json
	}
	return bytes.TrimLeft(json, jsonSpace)
}

func brokenCall(body, rest []byte, cause string) error {
	line := 1 + bytes.Count(body[:len(body)-len(rest)], []byte("\n"))
	return apierr.Errorf(api.ErrInvalid, "line %d: %s", line, cause)
}

package row

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/calendar"
)

const maxGuardBytes = 64 << 10

// roomForID stands for a subject that the committer will write.
var roomForID [id.Len]byte

// Add checks an event and adds one item for it. A bad event's item has
// Extra.Malformed. The fields are copied; extra, which may be nil, is kept.
func (b *Batch) Add(f *Fields, extra *Extra) {
	for i, name := range f.names() {
		if !utf8.Valid(name) {
			b.AddMalformed(nameFields[i] + " is not valid UTF-8")
			return
		}
	}
	b.AddScanned(f, extra)
}

// AddScanned is Add for fields whose text is known to be UTF-8, as a Parser's is.
func (b *Batch) AddScanned(f *Fields, extra *Extra) {
	problem := f.check()
	if problem == "" && extra != nil {
		problem = extra.check()
	}
	if problem != "" {
		b.AddMalformed(problem)
		return
	}
	if f.Flags&NoSubject != 0 {
		unnamed := *f
		unnamed.Subject = roomForID[:]
		f = &unnamed
	}
	item := Item{Start: uint32(len(b.Rows)), Extra: extra}
	b.Rows = f.Append(b.Rows)
	item.End = uint32(len(b.Rows))
	if len(f.Key) > 0 {
		item.KeyHash = Hash(f.Key)
	}
	b.Items = append(b.Items, item)
}

// AddMalformed adds an item for an event that could not be read.
func (b *Batch) AddMalformed(detail string) {
	end := uint32(len(b.Rows))
	b.Items = append(b.Items, Item{Start: end, End: end, Extra: &Extra{Malformed: detail}})
}

// Malformed returns why the item is refused, or "".
func (item *Item) Malformed() string {
	if item.Extra == nil {
		return ""
	}
	return item.Extra.Malformed
}

var nameFields = [...]string{"subject", "type", "actor", "key"}

func (f *Fields) names() [len(nameFields)][]byte {
	return [...][]byte{f.Subject, f.Type, f.Actor, f.Key}
}

func (f *Fields) check() string {
	nameBytes := len(f.Subject) + len(f.Type) + len(f.Actor) + len(f.Key)
	if nameBytes > MaxNameBytes {
		for i, name := range f.names() {
			if len(name) > MaxNameBytes {
				return nameFields[i] + tooLong
			}
		}
	}
	switch {
	case len(f.Type) == 0:
		return "type is required"
	case len(f.Subject) == 0 && f.Flags&NoSubject == 0:
		return "subject is empty"
	case f.Flags&NoAt == 0 && !calendar.InRange(f.At):
		return "at is outside the limit of the years 1700 to 2200"
	case len(f.Type)+len(f.Actor)+len(f.Moves)+len(f.Data) > MaxEventBytes:
		// A book may add the subject and an import the key, and an export must still come back.
		return TooLarge
	case len(f.Moves) == 0:
		return ""
	case len(f.Key) == 0:
		return "an event with moves needs a key, so that a retry cannot move value twice"
	}
	for i, moves := 0, f.Moves; len(moves) > 0; i++ {
		var move Move
		move, moves = moves.Next()
		if problem := move.check(); problem != "" {
			return fmt.Sprintf("moves[%d].%s", i, problem)
		}
	}
	return ""
}

// TooLarge is the detail for an event that is past MaxEventBytes.
const TooLarge = "the event is larger than the limit of 1 MiB"

const (
	tooLong   = " is longer than the limit of 1 KiB"
	badAmount = "amount must be a whole number of minor units, from 1 to 9223372036854775807"
	badExpect = "expect must be a whole number of events, 0 or more"
	idGiven   = "id is minted by the book: leave it out"
)

func (m *Move) check() string {
	if problem := checkAccount(m.From); problem != "" {
		return "from" + problem
	}
	if problem := checkAccount(m.To); problem != "" {
		return "to" + problem
	}
	if problem := checkName(m.Asset); problem != "" {
		return "asset" + problem
	}
	if bytes.Equal(m.From, m.To) {
		return "to is the same account as from"
	}
	if m.Amount <= 0 {
		return badAmount
	}
	return ""
}

func checkName(name []byte) string {
	switch {
	case len(name) == 0:
		return " is required"
	case len(name) > MaxNameBytes:
		return tooLong
	case !utf8.Valid(name):
		return " is not valid UTF-8"
	}
	return ""
}

func checkAccount(account []byte) string {
	if problem := checkName(account); problem != "" {
		return problem
	}
	if account[0] == '/' || account[len(account)-1] == '/' || bytes.Contains(account, []byte("//")) {
		return " has an empty segment: write an account like escrow/ord-17"
	}
	return ""
}

func (e *Extra) check() string {
	switch {
	case e.Expect != nil && *e.Expect < 0:
		return badExpect
	case len(e.If) > maxGuardBytes:
		return "if is longer than the limit of 64 KiB"
	}
	return e.Malformed
}

// AddEvent adds one item for an event. It keeps none of the event's memory.
func (b *Batch) AddEvent(e *api.Event) {
	if !e.ID.IsZero() {
		b.AddMalformed(idGiven)
		return
	}
	p := &b.parser
	if problem := p.FromEvent(e); problem != "" {
		b.AddMalformed(problem)
		return
	}
	b.Add(&p.Fields, p.Extra)
}

// FromEvent fills the parser's results from an event, whose ID it ignores, and
// returns what is wrong with its data, or "". The names are left for Add to check.
func (p *Parser) FromEvent(e *api.Event) (problem string) {
	p.forget()
	f := &p.Fields
	p.names = p.names[:0]
	f.Subject, f.Type, f.Actor, f.Key = p.hold(e.Subject), p.hold(e.Type), p.hold(e.Actor), p.hold(e.Key)
	if e.Subject == "" {
		f.Flags |= NoSubject
	}
	if e.At.IsZero() {
		f.Flags |= NoAt
	} else {
		f.At = calendar.Nanos(e.At)
	}
	if len(e.Data) > MaxEventJSONBytes {
		return TooLarge
	}
	if len(e.Data) > 0 && string(bytes.TrimSpace(e.Data)) != "null" {
		var err error
		p.learn()
		if p.data, err = p.scanner.ParseObject(p.data[:0], e.Data); err != nil {
			return "data: " + err.Error()
		}
		f.Data = p.data
		f.Flags |= HasData
	}
	p.moves = p.moves[:0]
	for _, m := range e.Moves {
		p.moves = p.moves.Append(Move{From: p.hold(m.From), To: p.hold(m.To), Asset: p.hold(m.Asset), Amount: m.Amount})
	}
	f.Moves = p.moves
	if e.Expect != nil {
		p.extra().Expect = new(*e.Expect)
	}
	if e.If != "" {
		p.extra().If = e.If
	}
	return ""
}

func (p *Parser) hold(text string) []byte {
	p.names = append(p.names, text...)
	return p.names[len(p.names)-len(text):]
}

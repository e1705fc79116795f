package row

import (
	"strconv"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/value"
)

// AppendEventJSON appends an event as one JSON object, with no line break after
// it. Its data is copied as it is, so it must be compact JSON, as a book gives it.
func AppendEventJSON(dst []byte, e *api.Event) []byte {
	dst = append(dst, '{')
	if !e.ID.IsZero() {
		dst = append(dst, `"id":"`...)
		if withID, err := e.ID.AppendText(dst); err == nil {
			dst = withID
		}
		dst = append(dst, `",`...)
	}
	if e.Subject != "" {
		dst = append(appendMember(dst, `"subject":`, e.Subject), ',')
	}
	dst = appendMember(dst, `"type":`, e.Type)
	if !e.At.IsZero() {
		dst = append(calendar.AppendRFC3339(append(dst, `,"at":"`...), calendar.Nanos(e.At)), '"')
	}
	if e.Actor != "" {
		dst = appendMember(dst, `,"actor":`, e.Actor)
	}
	if e.Key != "" {
		dst = appendMember(dst, `,"key":`, e.Key)
	}
	if len(e.Data) > 0 {
		dst = append(append(dst, `,"data":`...), e.Data...)
	}
	if len(e.Moves) > 0 {
		dst = appendMovesJSON(append(dst, `,"moves":[`...), e.Moves)
	}
	if e.Expect != nil {
		dst = strconv.AppendInt(append(dst, `,"expect":`...), *e.Expect, 10)
	}
	if e.If != "" {
		dst = appendMember(dst, `,"if":`, e.If)
	}
	return append(dst, '}')
}

func appendMovesJSON(dst []byte, moves []api.Move) []byte {
	for _, m := range moves {
		dst = appendMember(dst, `{"from":`, m.From)
		dst = appendMember(dst, `,"to":`, m.To)
		dst = appendMember(dst, `,"asset":`, m.Asset)
		dst = append(strconv.AppendInt(append(dst, `,"amount":`...), m.Amount, 10), "},"...)
	}
	dst[len(dst)-1] = ']'
	return dst
}

func appendMember(dst []byte, name, text string) []byte {
	return value.String(text).AppendJSON(append(dst, name...))
}

// Event copies the fields, all but the id, and without what the writer left out.
func (f *Fields) Event() api.Event {
	e := api.Event{Type: string(f.Type), Actor: string(f.Actor), Key: string(f.Key)}
	if f.Flags&NoSubject == 0 {
		e.Subject = string(f.Subject)
	}
	if f.Flags&NoAt == 0 {
		e.At = calendar.Time(f.At)
	}
	if f.Flags&HasData != 0 {
		e.Data = f.Data.AppendJSON(nil)
	}
	for moves := f.Moves; len(moves) > 0; {
		var m Move
		m, moves = moves.Next()
		e.Moves = append(e.Moves, api.Move{From: string(m.From), To: string(m.To), Asset: string(m.Asset), Amount: m.Amount})
	}
	return e
}

package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/flat"
)

// Count returns a number with its thousands set apart.
func Count(n int64) Span { return Plain.Number(humanize.Comma(n)) }

// Plural returns a count and its noun, as in "1 event" and "2,061 events".
func Plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// Time returns an instant in the screen's zone, to the second.
func (s *Screen) Time(t time.Time) Span { return s.timeAs(t, time.DateTime) }

func (s *Screen) timeAs(t time.Time, layout string) Span {
	return Span{text: t.In(s.Zone).Format(layout), kind: timeSpan}
}

// moment is Time for a sentence, where no heading names the zone.
func (s *Screen) moment(t time.Time) string { return s.Time(t).text + " " + s.Zone.String() }

// Value returns a JSON value as a cell. An instant in UTC is shown in the screen's zone.
func (s *Screen) Value(raw json.RawMessage) Span {
	switch jsontext.Value(raw).Kind() {
	case 0, 'n':
		return Dim.Text("–")
	case '0':
		return Plain.Number(string(raw))
	case '"':
		if bytes.HasSuffix(raw, []byte(`Z"`)) {
			if t, ok := instant(raw); ok {
				return s.timeAs(t, time.DateTime+".999999999")
			}
		}
		if text, err := jsontext.AppendUnquote(nil, raw); err == nil && len(text) > 0 {
			return Plain.Text(string(text))
		}
	}
	return Plain.Text(string(raw))
}

func instant(raw json.RawMessage) (t time.Time, ok bool) {
	if len(raw) < len(`"2006-01-02T15:04:05Z"`) { // which rules out null
		return t, false
	}
	err := t.UnmarshalJSON(raw)
	return t, err == nil
}

// details returns an event's data as path=value, then its moves.
func (s *Screen) details(data json.RawMessage, moves []api.Move) []string {
	var words []string
	err := s.walker.Walk(data, func(path []byte, kind flat.Kind, value []byte) {
		text := string(value)
		if kind == flat.Text && (text == "" || strings.ContainsAny(text, ` ="`)) {
			text = strconv.Quote(text)
		}
		words = append(words, string(path)+"="+text)
	})
	if err != nil {
		words = []string{string(data)}
	}
	for _, m := range moves {
		words = append(words, fmt.Sprintf("[%d %s %s → %s]", m.Amount, m.Asset, m.From, m.To))
	}
	return words
}

// Roughly returns a length of time in its two largest units.
func Roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = d.Abs(); {
	case d >= 10*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= day:
		return fmt.Sprintf("%dd %dh", d/day, d%day/time.Hour)
	case d >= time.Hour:
		return fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute)
	case d >= time.Minute:
		return fmt.Sprintf("%dm %ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return d.Round(time.Millisecond).String()
}

package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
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
func (s *Screen) Time(t time.Time) Span {
	// Package time is several times quicker at RFC 3339 than at any other layout.
	var buffer [len(time.RFC3339) + 8]byte
	date, clock, _ := bytes.Cut(t.In(s.Zone).AppendFormat(buffer[:0], time.RFC3339), []byte("T"))
	return Span{text: string(date) + " " + string(clock[:len(time.TimeOnly)]), kind: timeSpan}
}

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

// details returns an event's data as path=value, then its moves. The slice is valid until the next call.
func (s *Screen) details(data json.RawMessage, moves []api.Move) []string {
	text, ends, words := s.detailText[:0], s.detailEnds[:0], s.detailWords[:0]
	err := s.walker.Walk(data, func(path []byte, kind flat.Kind, value []byte) {
		text = append(append(text, path...), '=')
		if kind == flat.Text && (len(value) == 0 || bytes.ContainsAny(value, ` ="`)) {
			text = strconv.AppendQuote(text, string(value))
		} else {
			text = append(text, value...)
		}
		ends = append(ends, len(text))
	})
	if err != nil {
		text, ends = append(text[:0], data...), append(ends[:0], len(data))
	}
	all, start := string(text), 0
	for _, end := range ends {
		words, start = append(words, all[start:end]), end
	}
	for _, m := range moves {
		words = append(words, fmt.Sprintf("[%d %s %s → %s]", m.Amount, m.Asset, m.From, m.To))
	}
	s.detailText, s.detailEnds, s.detailWords = text, ends, words
	return words
}

// Roughly returns a length of time in its two largest units.
func Roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = d.Abs(); {
	case d >= 10*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= day:
		return twoUnits(d, day, time.Hour, "d ", "h")
	case d >= time.Hour:
		return twoUnits(d, time.Hour, time.Minute, "h ", "m")
	case d >= time.Minute:
		return twoUnits(d, time.Minute, time.Second, "m ", "s")
	}
	return d.Round(time.Millisecond).String()
}

func twoUnits(d, large, small time.Duration, largeName, smallName string) string {
	return strconv.Itoa(int(d/large)) + largeName + strconv.Itoa(int(d%large/small)) + smallName
}

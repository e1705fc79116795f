package wire

import (
	"cmp"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/value"
)

// Results, events and subjects come by the thousand, and reflection would cost more
// than storing or finding them does. The readers here take the usual spelling,
// and leave any other to Unmarshal.

// AppendResults appends an [Appended].
func AppendResults(dst []byte, results []api.Result) []byte {
	dst = append(dst, `{"results":[`...)
	for i := range results {
		r := &results[i]
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(append(dst, `{"verdict":"`...), r.Verdict...), '"')
		if r.Verdict.OK() {
			dst, _ = r.ID.AppendText(append(dst, `,"id":"`...)) // a stored event's id is valid
			dst = value.String(r.Subject).AppendJSON(append(dst, `","subject":`...))
		} else if r.Detail != "" {
			dst = value.String(strings.ToValidUTF8(r.Detail, "\uFFFD")).AppendJSON(append(dst, `,"detail":`...))
		}
		dst = append(dst, '}')
	}
	return append(dst, "]}\n"...)
}

// A reader takes members off the front of compact JSON.
type reader struct{ rest string }

func (r *reader) take(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

// text takes an opening that ends with a quote, and the string after it, if that has no escape.
func (r *reader) text(opening string) string {
	rest, found := strings.CutPrefix(r.rest, opening)
	if !found {
		return ""
	}
	end := strings.IndexByte(rest, '"')
	if end < 0 || strings.IndexByte(rest[:end], '\\') >= 0 {
		return ""
	}
	r.rest = rest[end+1:]
	return rest[:end]
}

// ParseResults reads an [Appended] into memory of its own. If the events that were
// sent are given, results share their subjects.
func ParseResults(text []byte, sent []api.Event) ([]api.Result, error) {
	r := reader{value.Borrow(text).Text()}
	results := make([]api.Result, 0, cmp.Or(len(sent), len(text)/60+1))
	for more := r.take(`{"results":[`); more; more = r.take(",") {
		result := api.Result{Verdict: api.Applied}
		if !r.take(`{"verdict":"applied"`) {
			if result.Verdict = api.Replayed; !r.take(`{"verdict":"replayed"`) {
				break
			}
		}
		var err error
		result.ID, err = id.Parse(r.text(`,"id":"`))
		subject := r.text(`,"subject":"`)
		if err != nil || !r.take("}") {
			break
		}
		if i := len(results); i < len(sent) && sent[i].Subject == subject {
			result.Subject = sent[i].Subject
		} else {
			result.Subject = strings.Clone(subject)
		}
		if results = append(results, result); r.rest == "]}\n" {
			return results, nil
		}
	}
	var answer Appended
	err := Unmarshal(text, &answer)
	return answer.Results, err
}

// ParseEvent reads an event as a book gives it, into memory of its own.
func ParseEvent(text []byte) (e api.Event, err error) {
	r := reader{string(text)}
	e.ID, err = id.Parse(r.text(`{"id":"`))
	e.Subject, e.Type = r.text(`,"subject":"`), r.text(`,"type":"`)
	at, hasAt := calendar.ParseRFC3339([]byte(r.text(`,"at":"`)))
	e.At, e.Actor, e.Key = calendar.Time(at), r.text(`,"actor":"`), r.text(`,"key":"`)
	if r.take(`,"data":`) {
		data := text[len(text)-len(r.rest):]
		size := max(doc.Extent(data), 0)
		e.Data, r.rest = append(e.Data, data[:size]...), r.rest[size:]
	}
	if err == nil && hasAt && r.rest == "}" {
		return e, nil
	}
	other := new(api.Event)
	err = Unmarshal(text, other)
	return *other, err
}

// AppendSubject appends a subject as JSON.
func AppendSubject(dst []byte, s *api.Subject) ([]byte, error) {
	dst = value.String(s.Subject).AppendJSON(append(dst, `{"subject":`...))
	dst, err := s.ID.AppendText(append(dst, `,"id":"`...))
	dst = appendTexts(append(dst, `","current":[`...), s.Current)
	dst = appendTexts(append(dst, `,"reached":[`...), s.Reached)
	if s.Postdated {
		dst = append(dst, `,"postdated":true`...)
	}
	return append(dst, '}'), err
}

func appendTexts(dst []byte, texts []string) []byte {
	for i, text := range texts {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = value.String(text).AppendJSON(dst)
	}
	return append(dst, ']')
}

// texts takes an opening that ends with a bracket, and the strings after it.
func (r *reader) texts(opening string) []string {
	texts := make([]string, 0, 4)
	if !r.take(opening) {
		return nil
	}
	for start := `"`; ; start = `,"` {
		before := len(r.rest)
		text := r.text(start)
		if len(r.rest) == before {
			return texts
		}
		texts = append(texts, text)
	}
}

// ParseSubject reads what AppendSubject wrote.
func ParseSubject(text []byte) (s api.Subject, err error) {
	r := reader{string(text)}
	s.Subject = r.text(`{"subject":"`)
	s.ID, err = id.Parse(r.text(`,"id":"`))
	s.Current, s.Reached = r.texts(`,"current":[`), r.texts(`],"reached":[`)
	if s.Postdated = r.take(`],"postdated":true`); err == nil && (r.rest == "]}" || s.Postdated && r.rest == "}") {
		return s, nil
	}
	other := new(api.Subject)
	err = Unmarshal(text, other)
	return *other, err
}

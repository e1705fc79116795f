// Package cloudevents turns CloudEvents into events. One CloudEvent gives the
// same event in every content mode, so a resend in another mode is a replay.
package cloudevents

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
)

// envelope is the key in an event's data for all that is neither a field nor a member of the payload.
const envelope = "cloudevent"

// A message is a CloudEvent in no particular mode.
type message struct {
	// attributes are in their canonical form, which is text.
	attributes map[string]string
	// At most one of these holds the payload.
	payload doc.Value
	opaque  []byte
}

// setBytes takes a payload that came as bytes.
func (m *message) setBytes(body []byte) error {
	if len(body) == 0 {
		return nil
	}
	if len(body) > row.MaxEventJSONBytes {
		return errors.New(row.TooLarge)
	}
	declared := mediaType(m.attributes["datacontenttype"])
	if declared == "" || strings.HasSuffix(declared, "/json") || strings.HasSuffix(declared, "+json") {
		var s doc.Scanner
		s.Reset(body)
		payload := s.Value(nil)
		if s.End(); s.Err() == nil {
			m.payload = payload
			return nil
		}
		if declared != "" {
			return fmt.Errorf("the data is declared as %.80q, but is invalid JSON: %w", declared, s.Err())
		}
	}
	if utf8.Valid(body) {
		m.payload = doc.AppendText(nil, body)
	} else {
		m.opaque = body
	}
	return nil
}

func mediaType(contentType string) string {
	name, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// take removes an attribute that the event has a field for.
func (m *message) take(name string) string {
	text := m.attributes[name]
	delete(m.attributes, name)
	return text
}

func (m *message) event() (api.Event, error) {
	for _, name := range [...]string{"specversion", "id", "source", "type"} {
		if m.attributes[name] == "" {
			return api.Event{}, fmt.Errorf("the attribute %s is required", name)
		}
	}
	if version := m.take("specversion"); version != "1.0" {
		return api.Event{}, fmt.Errorf("specversion is %.20q, and only 1.0 is read", version)
	}
	source := m.attributes["source"]
	e := api.Event{Subject: m.take("subject"), Type: m.take("type"), Key: keyOf(source, m.attributes["id"])}
	if len(source) <= row.MaxNameBytes {
		e.Actor = source
	}
	if text := m.take("time"); text != "" {
		at, err := time.Parse(time.RFC3339Nano, strings.ToUpper(text))
		if err != nil {
			return e, fmt.Errorf("time is %.80q, which is not a time like 2026-03-01T09:30:00Z", text)
		}
		e.At = at
	}
	if m.attributes["datacontenttype"] == "application/json" {
		m.take("datacontenttype") // the JSON format implies it, so only some modes would have it
	}
	e.Data = m.data().AppendJSON(nil)
	return e, nil
}

// keyOf never gives two pairs one key: a source is a URI reference, which has no spaces.
func keyOf(source, id string) string {
	if key := source + " " + id; len(key) <= row.MaxNameBytes && !strings.Contains(source, " ") {
		return key
	}
	digest := sha256.Sum256(append(doc.AppendSized(nil, source), id...))
	return hex.EncodeToString(digest[:])
}

// data is the payload's members, so that guards read them as facts, and the envelope.
func (m *message) data() (data doc.Object) {
	rest := m.payload
	if len(rest) > 0 && rest.Tag() == doc.Nested {
		members := rest.Object()
		for rest = nil; len(members) > 0; {
			var name []byte
			var v doc.Value
			if name, v, members = members.Next(); string(name) == envelope {
				rest = appendObject(nil, append(doc.AppendSized(nil, name), v...))
			} else {
				data = append(doc.AppendSized(data, name), v...)
			}
		}
	}
	var inside doc.Object
	for _, name := range slices.Sorted(maps.Keys(m.attributes)) {
		inside = doc.AppendText(doc.AppendSized(inside, name), m.attributes[name])
	}
	if len(rest) > 0 && rest.Tag() != doc.Null {
		inside = append(doc.AppendSized(inside, "data"), rest...)
	}
	if len(m.opaque) > 0 {
		inside = doc.AppendText(doc.AppendSized(inside, "data_base64"), base64.StdEncoding.EncodeToString(m.opaque))
	}
	return appendObject(doc.AppendSized(data, envelope), inside)
}

func appendObject(dst []byte, members doc.Object) []byte {
	dst, start := doc.Open(dst, doc.Nested)
	dst = append(dst, members...)
	doc.Close(dst, start)
	return dst
}

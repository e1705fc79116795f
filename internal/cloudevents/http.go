package cloudevents

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
)

// A Mode is how an HTTP request carries CloudEvents.
type Mode int

// The modes.
const (
	None Mode = iota
	Binary
	Structured
	Batch
	// Unsupported is an event format other than JSON.
	Unsupported
)

// ModeOf tells the mode from a request's headers.
func ModeOf(header http.Header) Mode {
	switch name := mediaType(header.Get("Content-Type")); {
	case name == "application/cloudevents+json":
		return Structured
	case name == "application/cloudevents-batch+json":
		return Batch
	case strings.HasPrefix(name, "application/cloudevents"):
		return Unsupported
	case len(header["Ce-Specversion"])+len(header["Ce-Id"])+len(header["Ce-Type"]) > 0:
		return Binary
	}
	return None
}

// Decode reads a request's events. An error is [api.ErrInvalid] or [api.ErrTooLarge].
func Decode(header http.Header, body []byte) (events []api.Event, err error) {
	events = make([]api.Event, 1)
	switch ModeOf(header) {
	case Binary:
		events[0], err = binary(header, body)
	case Structured:
		events[0], err = structured(body)
	case Batch:
		events, err = batch(body)
	default:
		err = errors.New("only the JSON format and binary mode are read")
	}
	switch {
	case errors.Is(err, api.ErrTooLarge):
		return nil, err
	case err != nil:
		return nil, apierr.Errorf(api.ErrInvalid, "not a valid CloudEvent: %w", err)
	}
	return events, nil
}

func binary(header http.Header, body []byte) (api.Event, error) {
	m := message{attributes: map[string]string{}}
	if contentType := header.Get("Content-Type"); contentType != "" {
		m.attributes["datacontenttype"] = contentType
	}
	for field, values := range header {
		name, isAttribute := strings.CutPrefix(strings.ToLower(field), "ce-")
		if !isAttribute {
			continue
		}
		if name == "data" || name == "data_base64" || len(values) != 1 {
			return api.Event{}, fmt.Errorf("the header %.80q is repeated, or names no attribute", field)
		}
		m.attributes[name] = headerText(values[0])
	}
	for name, text := range m.attributes {
		if !utf8.ValidString(text) {
			return api.Event{}, fmt.Errorf("the attribute %.80q is not UTF-8", name)
		}
	}
	if err := m.setBytes(body); err != nil {
		return api.Event{}, err
	}
	return m.event()
}

// headerText undoes HTTP's quoting and then percent-encoding. Some SDKs encode
// nothing, so a percent sign that starts no escape stands for itself.
func headerText(text string) string {
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		var plain []byte
		for i := 1; i < len(text)-1; i++ {
			if text[i] == '\\' && i < len(text)-2 {
				i++
			}
			plain = append(plain, text[i])
		}
		text = string(plain)
	}
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

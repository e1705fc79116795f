package cloudevents

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/importer"
	"github.com/daybook/daybook/internal/row"
)

// structured reads one event in the JSON format.
func structured(text []byte) (api.Event, error) {
	if len(text) > row.MaxEventJSONBytes {
		return api.Event{}, errors.New(row.TooLarge)
	}
	members, err := doc.ParseObject(nil, text)
	if err != nil {
		return api.Event{}, fmt.Errorf("invalid JSON: %w", err)
	}
	m := message{attributes: map[string]string{}}
	for len(members) > 0 {
		var name []byte
		var v doc.Value
		switch name, v, members = members.Next(); {
		case v.Tag() == doc.Null: // the format says that this is the same as absent
		case string(name) == "data":
			m.payload = v
		case v.Tag() == doc.Text:
			m.attributes[string(name)] = string(v.Text())
		default:
			m.attributes[string(name)] = string(v.AppendJSON(nil))
		}
	}
	if encoded := m.take("data_base64"); encoded != "" {
		if m.payload != nil {
			return api.Event{}, errors.New("it has both data and data_base64")
		}
		body, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return api.Event{}, fmt.Errorf("data_base64: %w", err)
		}
		if err := m.setBytes(body); err != nil {
			return api.Event{}, err
		}
	}
	return m.event()
}

// batch reads an array of events in the JSON format.
func batch(text []byte) (events []api.Event, err error) {
	d := jsontext.NewDecoder(bytes.NewBuffer(text))
	if start, err := d.ReadToken(); err != nil || start.Kind() != '[' {
		return nil, errors.New("a batch must be a JSON array")
	}
	for d.PeekKind() != ']' {
		var e api.Event
		item, err := d.ReadValue()
		if err == nil {
			e, err = structured(item)
		}
		if err != nil {
			return nil, fmt.Errorf("event %d of the batch: %w", len(events)+1, err)
		}
		events = append(events, e)
		if err := row.CheckCall(len(events), 0); err != nil {
			return nil, err
		}
	}
	if _, err := d.ReadToken(); err != nil || len(bytes.TrimSpace(text[d.InputOffset():])) > 0 {
		return nil, errors.New("a batch must be one JSON array, with nothing after it")
	}
	return events, nil
}

// Rows reads files of events in the JSON format: one a line, or a batch.
type Rows struct{}

// Format implements api.RowDecoder.
func (Rows) Format() string { return "cloudevents" }

// Recognizes implements api.RowDecoder.
func (Rows) Recognizes(row []byte) bool { return importer.ProtocolOf(row) == importer.CloudEvents }

// Decode implements api.RowDecoder.
func (Rows) Decode(row []byte) ([]api.Event, error) {
	e, err := structured(row)
	if err != nil {
		return nil, fmt.Errorf("not a valid CloudEvent: %w", err)
	}
	return []api.Event{e}, nil
}

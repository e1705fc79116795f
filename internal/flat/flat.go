// Package flat lists the leaves of a JSON object under their dotted paths, for
// outputs that have columns rather than nesting.
package flat

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Kind is the type of a leaf.
type Kind uint8

// The kinds. Nested is an array or an empty object, which has no paths below it.
const (
	Null Kind = iota
	Bool
	Number
	Text
	Nested
)

// A Walker reuses its memory from one object to the next. The zero Walker is ready.
type Walker struct {
	input      bytes.Buffer
	decoder    jsontext.Decoder
	path, text []byte
}

// A Visitor takes one leaf. The value is a text's own characters, and the JSON
// of any other kind. Both slices are valid only during the call.
type Visitor func(path []byte, kind Kind, value []byte)

// Walk visits the leaves of an object in order. Empty input has none.
func (w *Walker) Walk(object []byte, visit Visitor) error {
	if len(object) == 0 {
		return nil
	}
	// The decoder reads a bytes.Buffer in place. The store has already refused repeated names.
	w.input = *bytes.NewBuffer(object)
	w.decoder.Reset(&w.input, jsontext.AllowDuplicateNames(true))
	w.path = w.path[:0]
	_, err := w.object(visit)
	return err
}

func (w *Walker) object(visit Visitor) (members int, err error) {
	if _, err := w.decoder.ReadToken(); err != nil {
		return 0, err
	}
	prefix := len(w.path)
	for ; w.decoder.PeekKind() != '}'; members++ {
		name, err := w.decoder.ReadValue()
		if err != nil {
			return 0, err
		}
		if w.path, err = jsontext.AppendUnquote(w.path[:prefix], name); err != nil {
			return 0, err
		}
		if err := w.value(visit); err != nil {
			return 0, err
		}
	}
	_, err = w.decoder.ReadToken()
	return members, err
}

func (w *Walker) value(visit Visitor) error {
	if w.decoder.PeekKind() == '{' {
		end := len(w.path)
		w.path = append(w.path, '.')
		members, err := w.object(visit)
		if err == nil && members == 0 {
			visit(w.path[:end], Nested, []byte("{}"))
		}
		return err
	}
	raw, err := w.decoder.ReadValue()
	if err != nil {
		return err
	}
	switch raw[0] {
	case '"':
		if w.text, err = jsontext.AppendUnquote(w.text[:0], raw); err != nil {
			return err
		}
		visit(w.path, Text, w.text)
	case '[':
		visit(w.path, Nested, raw)
	case 'n':
		visit(w.path, Null, raw)
	case 't', 'f':
		visit(w.path, Bool, raw)
	default:
		visit(w.path, Number, raw)
	}
	return nil
}

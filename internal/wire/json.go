package wire

import (
	"bytes"
	stdjson "encoding/json"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// These differ from encoding/json in that an empty list is [], never null.
var marshalOptions = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true), // messages may quote anything
	jsontext.AllowDuplicateNames(true),
	json.Deterministic(true),
	jsonv1.OmitEmptyWithLegacySemantics(true),
	json.WithMarshalers(json.MarshalFunc(func(n stdjson.Number) ([]byte, error) { return []byte(n), nil })),
)

// AppendJSON appends a value as JSON, with no line break.
func AppendJSON(dst []byte, value any) ([]byte, error) {
	buffer := bytes.NewBuffer(dst)
	err := json.MarshalWrite(buffer, value, marshalOptions)
	return buffer.Bytes(), err
}

// Unmarshal reads what AppendJSON wrote.
func Unmarshal(text []byte, into any) error { return stdjson.Unmarshal(text, into) }

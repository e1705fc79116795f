package wire

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Messages may quote text that is not UTF-8, and a list may select one column twice.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// AppendJSON appends a value as JSON, with no line break.
func AppendJSON(dst []byte, value any) ([]byte, error) {
	buffer := bytes.NewBuffer(dst)
	err := json.MarshalWrite(buffer, value, lenient, json.Deterministic(true), jsonv1.OmitEmptyWithLegacySemantics(true))
	return buffer.Bytes(), err
}

// Unmarshal reads what AppendJSON wrote.
func Unmarshal(text []byte, into any) error { return json.Unmarshal(text, into, lenient) }

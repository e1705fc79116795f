package wire

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
)

// These differ from encoding/json in that an empty list is [], never null.
var marshalOptions = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true), // messages may quote anything
	jsontext.AllowDuplicateNames(true),
	json.Deterministic(true),
	jsonv1.OmitEmptyWithLegacySemantics(true),
	json.WithMarshalers(json.JoinMarshalers(
		json.MarshalFunc(func(n stdjson.Number) ([]byte, error) { return []byte(n), nil }),
		durationAsText,
	)),
)

var durationAsText = json.MarshalFunc(func(d time.Duration) ([]byte, error) { return json.Marshal(d.String()) })

// EncodeBody writes what DecodeBody reads. It refuses text that is not UTF-8.
func EncodeBody[T any](value T) ([]byte, error) {
	return json.Marshal(value, json.WithMarshalers(durationAsText))
}

// unmarshalers read a retention and a retry window as the command line's flags do.
var unmarshalers = json.WithUnmarshalers(json.JoinUnmarshalers(
	json.UnmarshalFunc(func(text []byte, n *stdjson.Number) error { return stdjson.Unmarshal(text, n) }),
	json.UnmarshalFunc(func(text []byte, d *time.Duration) (err error) {
		*d, _, err = parseDuration(text, "forever")
		return err
	}),
	json.UnmarshalFunc(func(text []byte, h *horizon.Horizon) error {
		window, endless, err := parseDuration(text, "never")
		if *h = horizon.Never(); err == nil && !endless {
			*h, err = horizon.Outliving(window)
		}
		return err
	}),
))

func parseDuration(value []byte, endless string) (_ time.Duration, isEndless bool, _ error) {
	var text string
	if json.Unmarshal(value, &text) == nil {
		if d, err := calendar.ParseDuration(text); err == nil || text == endless {
			return d.Nominal(), text == endless, nil
		}
	}
	return 0, false, fmt.Errorf(`give a duration such as "24h" or "30d", or %q`, endless)
}

// DecodeBody reads a request's JSON. An unknown or repeated field is refused, in words that name no Go type.
func DecodeBody(text []byte, into any) error {
	err := json.Unmarshal(text, into, json.RejectUnknownMembers(true), unmarshalers)
	if err == nil {
		return nil
	}
	if fault, ok := errors.AsType[*json.SemanticError](err); ok {
		cause := cmp.Or(fault.Err, errors.New("a value of the wrong type"))
		err = fmt.Errorf("%s: %w", cmp.Or(strings.TrimPrefix(string(fault.JSONPointer), "/"), "at the top"), cause)
	}
	return apierr.Errorf(api.ErrInvalid, "the body is not what this route takes: %.300s", err.Error())
}

// AppendJSON appends a value as JSON, with no line break.
func AppendJSON(dst []byte, value any) ([]byte, error) {
	buffer := bytes.NewBuffer(dst)
	err := json.MarshalWrite(buffer, value, marshalOptions)
	return buffer.Bytes(), err
}

// Unmarshal reads what AppendJSON wrote.
func Unmarshal(text []byte, into any) error {
	return json.Unmarshal(text, into, jsonv1.DefaultOptionsV1(), unmarshalers)
}

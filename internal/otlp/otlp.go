// Package otlp turns OpenTelemetry's export requests into events, and words the answers.
package otlp

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/row"
)

// An Encoding is the media type of a request, and of its answer.
type Encoding string

// The encodings.
const (
	Protobuf Encoding = "application/x-protobuf"
	JSON     Encoding = "application/json"
)

// A Signal is one kind of telemetry.
type Signal struct {
	// Path is where exporters send it, and Book where it is kept.
	Path, Book string

	rejectedField string
	read          func(b *Batch, body []byte, encoding Encoding) error
}

// The signals.
var (
	Traces = Signal{Path: "/v1/traces", Book: "spans", rejectedField: "rejectedSpans", read: (*Batch).readTraces}
	Logs   = Signal{Path: "/v1/logs", Book: "logs", rejectedField: "rejectedLogRecords", read: (*Batch).readLogs}
)

// A Batch is what one request holds.
type Batch struct {
	// Events all have keys, which the same request gives them again.
	Events []api.Event
	// Rejected counts the records that were refused, and Cause tells why the first was.
	Rejected int64
	Cause    string

	size int
}

// Reject counts a refused record.
func (b *Batch) Reject(cause string) {
	if b.Rejected++; b.Rejected == 1 {
		b.Cause = cause
	}
}

// maxMessages bounds what decoding allocates: two bytes of a request can become a struct of hundreds.
const maxMessages = 2_000_000

var errTooLarge = apierr.Errorf(api.ErrTooLarge, "the request is past the limit of 100,000 records, 2,000,000 parts, "+
	"or 64 MiB with each record's resource counted: send smaller batches")

// Decode reads a request. An error is [api.ErrInvalid] or [api.ErrTooLarge].
func (s Signal) Decode(body []byte, encoding Encoding) (*Batch, error) {
	b := new(Batch)
	body, err := prepare(body, encoding)
	if err == nil {
		err = s.read(b, body, encoding)
	}
	if err != nil && !errors.Is(err, api.ErrTooLarge) {
		err = apierr.Errorf(api.ErrInvalid, "this is not an OTLP request for %s in %s: %w", s.Book, encoding, err)
	}
	return b, err
}

// prepare makes the checks that pdata leaves out.
func prepare(body []byte, encoding Encoding) ([]byte, error) {
	if encoding == Protobuf {
		// Resources hold scopes, which hold records, which hold attributes, events and links.
		if countFields(body, 4) > maxMessages {
			return nil, errTooLarge
		}
		return body, nil
	}
	if bytes.Count(body, []byte("{")) > maxMessages {
		return nil, errTooLarge
	}
	if !utf8.Valid(body) {
		return nil, errors.New("it is not UTF-8")
	}
	// pdata follows any depth, ignores what comes after the value, and reads no escapes in base64.
	// Half a surrogate pair is let through, since exporters that shorten text make them.
	return jsontext.AppendFormat(nil, body, jsontext.AllowInvalidUTF8(true))
}

// countFields counts the length-prefixed fields of a message, down to a depth.
// Text may be taken for a message, which only adds to the count.
func countFields(message []byte, depth int) (count int) {
	for depth > 0 && len(message) > 0 {
		_, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			break
		}
		if kind == protowire.BytesType {
			_, _, tagLength := protowire.ConsumeTag(message)
			content, _ := protowire.ConsumeBytes(message[tagLength:])
			count += 1 + countFields(content, depth-1)
		}
		message = message[length:]
	}
	return count
}

// An origin is the resource and scope that some records share.
type origin struct {
	service         string
	resource, scope []byte
}

var (
	resourceFields = []string{"schema_url", "dropped_attributes_count"}
	scopeFields    = []string{"name", "version", "schema_url", "dropped_attributes_count"}
)

func originOf(resource pcommon.Resource, schemaURL string) (from origin) {
	if name, ok := resource.Attributes().Get("service.name"); ok {
		from.service, _ = fit(name.AsString())
	}
	o := newObject(nil, resource.Attributes(), resourceFields)
	o.text("schema_url", schemaURL)
	o.count("dropped_attributes_count", uint64(resource.DroppedAttributesCount()))
	from.resource = o.close()
	return from
}

func (from *origin) setScope(scope pcommon.InstrumentationScope, schemaURL string) {
	o := newObject(nil, scope.Attributes(), scopeFields)
	o.text("name", scope.Name())
	o.text("version", scope.Version())
	o.text("schema_url", schemaURL)
	o.count("dropped_attributes_count", uint64(scope.DroppedAttributesCount()))
	from.scope = o.close()
}

// add finishes a record's event. longName is the field for a type that has to be shortened.
func (b *Batch) add(e api.Event, data *object, from *origin, longName string) error {
	if short, whole := fit(e.Type); whole {
		e.Type = short
	} else {
		data.text(longName, e.Type)
		e.Type = short
	}
	data.nested("resource", from.resource)
	data.nested("scope", from.scope)
	e.Actor, e.Data = from.service, data.close()
	b.Events = append(b.Events, e)
	if b.size += len(e.Data) + len(e.Type) + len(e.Actor) + recordBytes; row.CheckCall(len(b.Events), b.size) != nil {
		return errTooLarge
	}
	return nil
}

// recordBytes is more than a stored record takes for its id, time, subject and key.
const recordBytes = 128

package otlp

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/row"
)

var logFields = []string{
	"body", "severity_text", "severity_number", "span_id", "flags", "observed_time", "event_name",
	"dropped_attributes_count", "resource", "scope",
}

func (b *Batch) readLogs(body []byte, encoding Encoding) error {
	var decoder plog.Unmarshaler = new(plog.ProtoUnmarshaler)
	if encoding == JSON {
		decoder = new(plog.JSONUnmarshaler)
	}
	logs, err := decoder.UnmarshalLogs(body)
	if err != nil {
		return err
	}
	for _, resource := range logs.ResourceLogs().All() {
		from := originOf(resource.Resource(), resource.SchemaUrl())
		for _, scope := range resource.ScopeLogs().All() {
			from.setScope(scope.Scope(), scope.SchemaUrl())
			for _, record := range scope.LogRecords().All() {
				if err := b.addLog(record, &from); err != nil {
					return err
				}
			}
		}
	}
	keyByPlace(b.Events)
	return nil
}

func (b *Batch) addLog(record plog.LogRecord, from *origin) error {
	data := newObject(nil, record.Attributes(), logFields)
	if record.Body().Type() != pcommon.ValueTypeEmpty {
		data.attribute(attribute{key: "body", first: record.Body()})
	}
	data.text("severity_text", record.SeverityText())
	data.count("severity_number", uint64(uint32(record.SeverityNumber())))
	data.text("span_id", record.SpanID().String())
	data.count("flags", uint64(record.Flags()))
	data.time("observed_time", record.ObservedTimestamp())
	data.count("dropped_attributes_count", uint64(record.DroppedAttributesCount()))
	return b.add(api.Event{
		Subject: record.TraceID().String(),
		Type:    cmp.Or(record.EventName(), "log"),
		At:      timeOf(cmp.Or(record.Timestamp(), record.ObservedTimestamp())),
	}, data, from, "event_name")
}

// keyByPlace names each record by its whole batch and its place there. A key
// made from the record alone would drop a line that was truly logged twice, in
// two batches, within one tick of a coarse clock.
func keyByPlace(events []api.Event) {
	batch := sha256.New()
	var line []byte
	for i := range events {
		line = row.AppendEventJSON(line[:0], &events[i])
		batch.Write(line)
	}
	const digestBytes = 12
	digest := batch.Sum(nil)[:digestBytes]
	for i := range events {
		events[i].Key = hex.EncodeToString(binary.BigEndian.AppendUint32(digest, uint32(i)))
	}
}

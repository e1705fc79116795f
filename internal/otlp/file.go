package otlp

import (
	"errors"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/importer"
)

// Rows reads files of requests in JSON, as the Collector's file exporter writes them.
type Rows struct{}

// Format implements api.RowDecoder.
func (Rows) Format() string { return "otlp" }

// Recognizes implements api.RowDecoder.
func (Rows) Recognizes(row []byte) bool {
	protocol := importer.ProtocolOf(row)
	return protocol != importer.NoProtocol && protocol != importer.CloudEvents
}

// Decode implements api.RowDecoder.
func (Rows) Decode(row []byte) ([]api.Event, error) {
	signal, protocol := Traces, importer.ProtocolOf(row)
	if protocol == importer.OTLPLogs {
		signal = Logs
	}
	batch, err := signal.Decode(row, JSON)
	switch {
	case err != nil:
		return nil, err
	case protocol != importer.OTLPTraces && protocol != importer.OTLPLogs:
		return nil, errors.New("the row holds neither resourceSpans nor resourceLogs: of OTLP, only traces and logs are read")
	case batch.Rejected > 0:
		return nil, errors.New(batch.Cause)
	}
	return batch.Events, nil
}

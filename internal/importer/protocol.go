package importer

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/daybook/daybook/api"
)

// A Protocol is another system's JSON format. This package only tells them
// apart, so that a program which reads none of them links none of their code.
type Protocol string

// The protocols.
const (
	NoProtocol  Protocol = ""
	OTLPTraces  Protocol = "OTLP traces"
	OTLPLogs    Protocol = "OTLP logs"
	OTLPMetrics Protocol = "OTLP metrics"
	CloudEvents Protocol = "CloudEvents"
)

// ProtocolOf tells a row's protocol from the names of its members.
func ProtocolOf(row []byte) Protocol {
	d := jsontext.NewDecoder(bytes.NewBuffer(row), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if start, err := d.ReadToken(); err != nil || start.Kind() != '{' {
		return NoProtocol
	}
	for required := 0; d.PeekKind() == '"'; {
		name, err := d.ReadToken()
		if err != nil {
			break
		}
		switch name.String() {
		case "resourceSpans", "resource_spans":
			return OTLPTraces
		case "resourceLogs", "resource_logs":
			return OTLPLogs
		case "resourceMetrics", "resource_metrics":
			return OTLPMetrics
		case "specversion", "type":
			if required++; required == 2 {
				return CloudEvents
			}
		}
		if d.SkipValue() != nil {
			break
		}
	}
	return NoProtocol
}

// plug chooses the decoder for a file, by its first row. Whoever names columns gets plain rows.
func (d *jsonDecoder) plug(first []byte) {
	d.json.protocol = ProtocolOf(first)
	if i := slices.IndexFunc(d.opts.Decoders, func(p api.RowDecoder) bool { return p.Recognizes(first) }); i >= 0 && d.unflagged {
		d.json.plugged = d.opts.Decoders[i]
	}
}

// checkProtocol refuses a file that would be misread for want of its decoder.
func (j *jsonFormat) checkProtocol(job *job) error {
	switch named := job.naming.flags != [fieldCount]string{}; {
	case j.protocol == NoProtocol || j.plugged != nil:
		return nil
	case j.protocol == CloudEvents && named:
		job.warnf("columns are named, so these CloudEvents are read as plain rows, and are not keyed by source and id")
		return nil
	case len(job.opts.Decoders) > 0:
		return faultf(0, "this file holds %s, whose fields are fixed: leave out the flags that name columns or formats", j.protocol)
	}
	return faultf(0, "this file holds %s, which the embedded library does not read: import it with the daybook command, or through a server", j.protocol)
}

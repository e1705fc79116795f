package otlp

import (
	"cmp"
	"fmt"
	"strconv"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/daybook/daybook/api"
)

var (
	spanFields = []string{
		"duration_nano", "span_id", "parent_span_id", "kind", "status", "trace_state", "flags", "span_name", "end_time",
		"dropped_attributes_count", "dropped_events_count", "dropped_links_count", "resource", "scope", "events", "links",
	}
	spanEventFields = []string{"name", "at", "dropped_attributes_count"}
	linkFields      = []string{"trace_id", "span_id", "trace_state", "flags", "dropped_attributes_count"}

	kindNames   = []string{"", "internal", "server", "client", "producer", "consumer"}
	statusNames = []string{"", "ok", "error"}
)

func (b *Batch) readTraces(body []byte, encoding Encoding) error {
	var decoder ptrace.Unmarshaler = new(ptrace.ProtoUnmarshaler)
	if encoding == JSON {
		decoder = new(ptrace.JSONUnmarshaler)
	}
	traces, err := decoder.UnmarshalTraces(body)
	if err != nil {
		return err
	}
	for _, resource := range traces.ResourceSpans().All() {
		from := originOf(resource.Resource(), resource.SchemaUrl())
		for _, scope := range resource.ScopeSpans().All() {
			from.setScope(scope.Scope(), scope.SchemaUrl())
			for _, span := range scope.Spans().All() {
				if err := b.addSpan(span, &from); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (b *Batch) addSpan(span ptrace.Span, from *origin) error {
	if span.TraceID().IsEmpty() || span.SpanID().IsEmpty() {
		b.Reject(fmt.Sprintf("the span %.80q lacks a trace id or a span id", span.Name()))
		return nil
	}
	trace, spanID := span.TraceID().String(), span.SpanID().String()
	data := newObject(nil, span.Attributes(), spanFields)
	data.duration(span)
	data.text("span_id", spanID)
	data.text("parent_span_id", span.ParentSpanID().String())
	data.enum("kind", int32(span.Kind()), kindNames)
	status := object{json: []byte{'{'}}
	status.enum("code", int32(span.Status().Code()), statusNames)
	status.text("message", span.Status().Message())
	data.nested("status", status.close())
	data.text("trace_state", span.TraceState().AsRaw())
	data.count("flags", uint64(span.Flags()))
	data.count("dropped_attributes_count", uint64(span.DroppedAttributesCount()))
	data.count("dropped_events_count", uint64(span.DroppedEventsCount()))
	data.count("dropped_links_count", uint64(span.DroppedLinksCount()))
	data.nested("events", eventsJSON(span.Events()))
	data.nested("links", linksJSON(span.Links()))
	return b.add(api.Event{
		Subject: trace,
		Type:    cmp.Or(span.Name(), "unknown"),
		At:      timeOf(span.StartTimestamp()),
		// Both ends of a call share one span id in traces that began in Zipkin. All-hex keys are stored as bytes.
		Key: fmt.Sprintf("%s%s%02x", trace, spanID, uint8(span.Kind())),
	}, data, from, "span_name")
}

func (o *object) duration(span ptrace.Span) {
	start, end := span.StartTimestamp(), span.EndTimestamp()
	if start == 0 || end == 0 {
		o.time("end_time", end)
		return
	}
	if o.name("duration_nano"); end < start {
		o.json, start, end = append(o.json, '-'), end, start
	}
	o.json = strconv.AppendUint(o.json, uint64(end-start), 10)
}

func eventsJSON(events ptrace.SpanEventSlice) []byte {
	return appendList(nil, events.Len(), func(dst []byte, i int) []byte {
		event := events.At(i)
		o := newObject(dst, event.Attributes(), spanEventFields)
		o.text("name", event.Name())
		o.time("at", event.Timestamp())
		o.count("dropped_attributes_count", uint64(event.DroppedAttributesCount()))
		return o.close()
	})
}

func linksJSON(links ptrace.SpanLinkSlice) []byte {
	return appendList(nil, links.Len(), func(dst []byte, i int) []byte {
		link := links.At(i)
		o := newObject(dst, link.Attributes(), linkFields)
		o.text("trace_id", link.TraceID().String())
		o.text("span_id", link.SpanID().String())
		o.text("trace_state", link.TraceState().AsRaw())
		o.count("flags", uint64(link.Flags()))
		o.count("dropped_attributes_count", uint64(link.DroppedAttributesCount()))
		return o.close()
	})
}

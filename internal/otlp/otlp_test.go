package otlp_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/otlp"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/testenv"
)

var withDecoder = api.ImportOptions{Decoders: []api.RowDecoder{otlp.Rows{}}}

const ids = `"traceId":"5B8EFFF798038103D269B633813FC60C","spanId":"eee19b7ec3c1b174"`

func spans(list string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + list + `]}]}]}`
}

func decode(t *testing.T, signal otlp.Signal, body []byte, encoding otlp.Encoding) *otlp.Batch {
	t.Helper()
	batch, err := signal.Decode(body, encoding)
	if err != nil {
		t.Fatal(err)
	}
	return batch
}

func TestDemoCapture(t *testing.T) {
	file, err := os.ReadFile(testenv.Shared(t, "logs/otel_demo_traces.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	ctx, store := t.Context(), storetest.Open(t, t.TempDir(), engine.Options{})
	for _, applied := range []int64{547, 0} {
		summary, err := store.Import(ctx, "spans", bytes.NewReader(file), withDecoder)
		if err != nil || summary.Applied != applied || summary.Replayed != 547-applied || summary.Format != "otlp" {
			t.Fatalf("%+v, %v", summary, err)
		}
	}
	book := storetest.Book(t, store, "spans", api.Settings{})
	if traces, err := book.CountSubjects(ctx, api.SubjectQuery{}); traces != 141 {
		t.Errorf("%d traces, %v", traces, err)
	}
	for where, want := range map[string]int64{"duration_nano > 1000000000": 15, "http.status_code >= 500": 100, "actor == resource.service.name": 547} {
		if got, err := book.Count(ctx, api.Query{Where: where}); got.Count != want {
			t.Errorf("%s: %d, want %d; %v", where, got.Count, want, err)
		}
	}
	asText := 0
	for _, e := range storetest.Collect(t, book.Events(ctx, api.Query{Where: "http.status_code >= 500"})) {
		asText += bytes.Count(e.Data, []byte(`"http.status_code":"`))
	}
	if asText != 40 {
		t.Errorf("%d statuses are text", asText)
	}

	// The same spans as protobuf are the same events.
	for line := range bytes.Lines(file) {
		traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(line)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
		results, err := book.Append(ctx, decode(t, otlp.Traces, body, otlp.Protobuf).Events...)
		for _, r := range results {
			if r.Verdict != api.Replayed {
				t.Fatalf("%+v", r)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestSpanLosesNothing(t *testing.T) {
	body := `{"future":1,"resourceSpans":[{"schemaUrl":"r","resource":{"attributes":[{"key":"service.name","value":{"stringValue":"cart"}}]},
	"scopeSpans":[{"scope":{"name":"lib","version":"2","attributes":[{"key":"name","value":{"stringValue":"other"}}]},"spans":[{` + ids + `,
	"parentSpanId":"eee19b7ec3c1b173","name":"GET","kind":2,"flags":257,"traceState":"a=b","droppedLinksCount":3,
	"startTimeUnixNano":"1730291040218138154","endTimeUnixNano":1730291040218138159,"status":{"code":2,"message":"boom"},
	"events":[{"timeUnixNano":"1730291040218138155","name":"exception","attributes":[{"key":"at","value":{"intValue":7}}]}],
	"links":[{` + ids + `}],
	"attributes":[
		{"key":"nan","value":{"doubleValue":"NaN"}}, {"key":"low","value":{"doubleValue":"-Infinity"}}, {"key":"tiny","value":{"doubleValue":1e-300}},
		{"key":"big","value":{"intValue":"9223372036854775807"}}, {"key":"raw","value":{"bytesValue":"\/\/8="}}, {"key":"none","value":{}},
		{"key":"tag","value":{"stringValue":"a"}}, {"key":"tag","value":{"boolValue":true}}, {"key":"","value":{"stringValue":""}},
		{"key":"db","value":{"stringValue":"pg"}}, {"key":"db.name","value":{"stringValue":"shop"}},
		{"key":"kind","value":{"stringValue":"mine"}}, {"key":"attributes","value":{"intValue":"1"}}, {"key":"resource","value":{"arrayValue":{}}},
		{"key":"map","value":{"kvlistValue":{"values":[{"key":"kind","value":{"intValue":1}},{"key":"kind","value":{"intValue":2}}]}}}
	]}]}]}]}`
	const want = `{"nan":"NaN","low":"-Infinity","tiny":1e-300,"big":9223372036854775807,"raw":"//8=","none":null,"tag":["a",true],"":"",
	"db":"pg","db.name":"shop","map":{"kind":[1,2]},"attributes":{"kind":"mine","attributes":1,"resource":[]},
	"duration_nano":5,"span_id":"eee19b7ec3c1b174","parent_span_id":"eee19b7ec3c1b173","kind":"server","flags":257,"trace_state":"a=b",
	"dropped_links_count":3,"status":{"code":"error","message":"boom"},
	"events":[{"name":"exception","at":"2024-10-30T12:24:00.218138155Z","attributes":{"at":7}}],
	"links":[{"trace_id":"5b8efff798038103d269b633813fc60c","span_id":"eee19b7ec3c1b174"}],
	"resource":{"service.name":"cart","schema_url":"r"},"scope":{"name":"lib","version":"2","attributes":{"name":"other"}}}`

	book := storetest.Book(t, storetest.Open(t, t.TempDir(), engine.Options{}), "spans", api.Settings{})
	if _, err := book.Append(t.Context(), decode(t, otlp.Traces, []byte(body), otlp.JSON).Events...); err != nil {
		t.Fatal(err)
	}
	e := storetest.Collect(t, book.Events(t.Context(), api.Query{}))[0]
	if e.Subject != "5b8efff798038103d269b633813fc60c" || e.Type != "GET" || e.Actor != "cart" || e.At.UnixNano() != 1730291040218138154 {
		t.Errorf("%+v", e)
	}
	if !reference.SameJSON(e.Data, []byte(want)) {
		t.Errorf("data is %s", e.Data)
	}
}

func TestOddSpans(t *testing.T) {
	traces := ptrace.NewTraces()
	list := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	add := func(name string, kind ptrace.SpanKind, start, end pcommon.Timestamp) ptrace.Span {
		span := list.AppendEmpty()
		span.SetTraceID(pcommon.TraceID{1})
		span.SetSpanID(pcommon.SpanID{1})
		span.SetName(name)
		span.SetKind(kind)
		span.SetStartTimestamp(start)
		span.SetEndTimestamp(end)
		return span
	}
	long := "x" + strings.Repeat("é", 600)
	add(long, ptrace.SpanKindClient, 9, 2)
	add("", ptrace.SpanKindServer, 0, 1e9).Attributes().PutStr("k\xff", "caf\xe9")
	add("far", ptrace.SpanKindInternal, math.MaxUint64, math.MaxUint64)
	add("no id", 0, 1, 1).SetSpanID(pcommon.SpanID{})
	body, _ := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	batch := decode(t, otlp.Traces, body, otlp.Protobuf)
	if batch.Rejected != 1 || !strings.Contains(batch.Cause, `"no id"`) {
		t.Errorf("%d rejected: %s", batch.Rejected, batch.Cause)
	}
	book := storetest.Book(t, storetest.Open(t, t.TempDir(), engine.Options{}), "spans", api.Settings{})
	results, err := book.AppendEach(t.Context(), batch.Events...)
	if err != nil || results[0].Verdict != api.Applied || results[1].Verdict != api.Applied || results[2].Verdict != api.Malformed {
		t.Fatalf("%+v, %v", results, err)
	}
	for i, want := range []string{
		`{"duration_nano":-7,"span_id":"0100000000000000","kind":"client","span_name":"` + long + `"}`,
		`{"k\\xff":"caf\\xe9","end_time":"1970-01-01T00:00:01Z","span_id":"0100000000000000","kind":"server"}`,
	} {
		if !reference.SameJSON(batch.Events[i].Data, []byte(want)) {
			t.Errorf("data is %s", batch.Events[i].Data)
		}
	}
}

func TestResentLogs(t *testing.T) {
	book := storetest.Book(t, storetest.Open(t, t.TempDir(), engine.Options{}), "logs", api.Settings{})
	send := func(want int64, asJSON bool, lines ...string) {
		t.Helper()
		logs := plog.NewLogs()
		records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
		for _, line := range lines {
			record := records.AppendEmpty()
			record.Body().SetStr(line)
			record.SetSeverityNumber(plog.SeverityNumberError)
		}
		body, _ := new(plog.ProtoMarshaler).MarshalLogs(logs)
		encoding := otlp.Protobuf
		if asJSON {
			body, _ = new(plog.JSONMarshaler).MarshalLogs(logs)
			encoding = otlp.JSON
		}
		if _, err := book.Append(t.Context(), decode(t, otlp.Logs, body, encoding).Events...); err != nil {
			t.Fatal(err)
		}
		if got, _ := book.Count(t.Context(), api.Query{Where: `type == "log" and severity_number == 17 and has(body)`}); got.Count != want {
			t.Fatalf("%d records, want %d", got.Count, want)
		}
	}
	send(3, false, "refused", "refused", "retrying")
	send(3, false, "refused", "refused", "retrying")
	send(3, true, "refused", "refused", "retrying")
	send(5, false, "refused", "giving up")
}

func TestBadRequests(t *testing.T) {
	nest := func(content []byte, numbers ...protowire.Number) []byte {
		for _, number := range numbers {
			content = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
		}
		return content
	}
	wide := fmt.Sprintf(`{"resourceSpans":[{"resource":{"attributes":[{"key":"a","value":{"stringValue":%q}}]},"scopeSpans":[{"spans":[%s{}]}]}]}`,
		strings.Repeat("x", 900_000), strings.Repeat("{"+ids+"},", 1000))
	for name, c := range map[string]struct {
		body     string
		encoding otlp.Encoding
		want     error
	}{
		"cut short":      {spans("")[:20], otlp.JSON, api.ErrInvalid},
		"two requests":   {spans("") + spans(""), otlp.JSON, api.ErrInvalid},
		"bad id":         {spans(`{"traceId":"zz"}`), otlp.JSON, api.ErrInvalid},
		"not UTF-8":      {spans("{\"name\":\"\xff\"}"), otlp.JSON, api.ErrInvalid},
		"deep":           {spans(`{"attributes":[{"value":` + strings.Repeat(`{"arrayValue":{"values":[`, 500_000)), otlp.JSON, api.ErrInvalid},
		"not protobuf":   {"\x0a\x7fshort", otlp.Protobuf, api.ErrInvalid},
		"wide resource":  {wide, otlp.JSON, api.ErrTooLarge},
		"too many parts": {string(nest(bytes.Repeat(nest(nil, 2), 2_000_001), 2, 1)), otlp.Protobuf, api.ErrTooLarge},
	} {
		if _, err := otlp.Traces.Decode([]byte(c.body), c.encoding); !errors.Is(err, c.want) {
			t.Errorf("%s: %.200v", name, err)
		}
	}
}

func TestFilesAreNeverMisread(t *testing.T) {
	store, good := storetest.Open(t, t.TempDir(), engine.Options{}), spans("{"+ids+"}")
	flagged := withDecoder
	flagged.Type = "name"
	for want, c := range map[string]struct {
		file    string
		options api.ImportOptions
	}{
		"with the daybook command":  {good, api.ImportOptions{}},
		"leave out the flags":       {good, flagged},
		"only traces and logs":      {`{"resourceMetrics":[]}`, withDecoder},
		"line 2: the row holds nei": {good + "\n" + `{"type":"paid"}`, withDecoder},
		"lacks a trace id":          {spans("{}"), withDecoder},
	} {
		if _, err := store.Import(t.Context(), "spans", strings.NewReader(c.file), c.options); !errors.Is(err, api.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

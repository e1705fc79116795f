package server_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	ce "github.com/cloudevents/sdk-go/v2"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	otellog "go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/wal"
)

// A receiving server is one that other systems' SDKs send to.
type receiving struct {
	*testing.T
	*servertest.Server
}

func startReceiving(t *testing.T, options engine.Options) receiving {
	return receiving{t, servertest.Start(t, storetest.Open(t, t.TempDir(), options), server.Options{})}
}

func (r receiving) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r receiving) expectCount(book, where string, want int64) {
	r.Helper()
	b, err := r.Store.Open(book)
	r.must(err)
	if got, err := b.Count(r.Context(), api.Query{Where: where}); err != nil || got.Count != want {
		r.Errorf("%s where %s: %d, want %d; %v", book, where, got.Count, want, err)
	}
}

func (r receiving) post(path, mediaType, body, token string) (status int, answer string, header http.Header) {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, r.URL+path, strings.NewReader(body))
	r.must(err)
	request.Header.Set("Content-Type", mediaType)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	r.must(err)
	content, err := io.ReadAll(response.Body)
	r.must(err)
	r.must(response.Body.Close())
	return response.StatusCode, string(content), response.Header
}

var cart = resource.NewSchemaless(attribute.String("service.name", "cart"))

func TestOpenTelemetrySDKSendsSpans(t *testing.T) {
	r, ctx := startReceiving(t, engine.Options{}), t.Context()
	recorder := tracetest.NewSpanRecorder()
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder), sdktrace.WithResource(cart)).Tracer("shop")
	inner, parent := tracer.Start(ctx, "checkout")
	_, child := tracer.Start(inner, "charge")
	child.SetAttributes(attribute.Int("http.status_code", 503))
	child.SetStatus(codes.Error, "declined")
	child.RecordError(io.EOF)
	child.End()
	parent.End()

	var exporter sdktrace.SpanExporter
	for _, compression := range []otlptracehttp.Compression{otlptracehttp.GzipCompression, otlptracehttp.NoCompression} {
		var err error
		exporter, err = otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(r.URL+"/v1/traces"), otlptracehttp.WithCompression(compression))
		r.must(err)
		r.must(exporter.ExportSpans(ctx, recorder.Ended()))
		r.expectCount("spans", `actor == "cart" and scope.name == "shop" and subject == "`+parent.SpanContext().TraceID().String()+`"`, 2)
	}
	r.expectCount("spans", `type == "charge" and http.status_code >= 500 and status.code == "error" and events.exception.message == "EOF" and `+
		`parent_span_id == "`+parent.SpanContext().SpanID().String()+`"`, 1)

	_, huge := tracer.Start(ctx, "huge")
	huge.SetAttributes(attribute.String("body", strings.Repeat("x", 2<<20)))
	huge.End()
	_, small := tracer.Start(ctx, "small")
	small.End()
	if err := exporter.ExportSpans(ctx, recorder.Ended()); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB (1 spans rejected)") {
		t.Errorf("the partial success was read as %v", err)
	}
	r.expectCount("spans", "", 3)
}

func TestOpenTelemetrySDKSendsLogs(t *testing.T) {
	r, ctx := startReceiving(t, engine.Options{}), t.Context()
	exporter, err := otlploghttp.New(ctx, otlploghttp.WithEndpointURL(r.URL+"/v1/logs"), otlploghttp.WithCompression(otlploghttp.GzipCompression))
	r.must(err)
	provider := sdklog.NewLoggerProvider(sdklog.WithResource(cart), sdklog.WithProcessor(sdklog.NewBatchProcessor(exporter, sdklog.WithExportInterval(time.Hour))))
	var record otellog.Record
	record.SetObservedTimestamp(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))
	record.SetBody(attribute.StringValue("refused"))
	record.SetSeverity(otellog.SeverityError)
	for range 2 { // the second batch is byte for byte the first
		provider.Logger("shop").Emit(ctx, record)
		provider.Logger("shop").Emit(ctx, record)
		r.must(provider.ForceFlush(ctx))
		r.expectCount("logs", `actor == "cart" and body == "refused" and severity_number == 17 and at == "2026-03-01"`, 2)
	}
	r.must(provider.Shutdown(ctx))
}

// A failingLog has a disk that can be made to fail.
type failingLog struct {
	wal.Log
	failing *atomic.Bool
}

func (l failingLog) Append(at wal.Mark, records [][]byte) (wal.Mark, error) {
	if l.failing.Load() {
		return at, io.ErrShortWrite
	}
	return l.Log.Append(at, records)
}

func TestOTLPStatuses(t *testing.T) {
	var failing atomic.Bool
	r := startReceiving(t, engine.Options{OpenLog: func(dir string, start wal.Mark) (wal.Log, error) {
		log, err := wal.Open(vfs.OS, dir, start, false)
		return failingLog{log, &failing}, err
	}})
	const json, protobuf = "application/json", "application/x-protobuf"
	spans := func(id string) string {
		return `{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"a"},{"traceId":"5b8efff798038103d269b633813fc60c","spanId":"` + id + `"}]}]}]}`
	}
	expect := func(path, mediaType, body, token string, status int, answerType, part string) {
		t.Helper()
		got, answer, header := r.post(path, mediaType, body, token)
		if got != status || header.Get("Content-Type") != answerType || !strings.Contains(answer, part) || (header.Get("Retry-After") != "") != (status == 503) {
			t.Errorf("%d %q %v, want %d with %q", got, answer, header, status, part)
		}
	}
	expect("/v1/logs", json, "{}", "", 200, json, "{}")
	expect("/v1/logs", protobuf, "", "", 200, protobuf, "")
	expect("/v1/traces", json+"; charset=utf-8", spans("eee19b7ec3c1b174"), "", 200, json, `{"partialSuccess":{"rejectedSpans":"1","errorMessage":"`)
	expect("/v1/traces", json, "{", "", 400, json, `{"message":"`)
	expect("/v1/traces", protobuf, "\x0a\x7f", "", 400, protobuf, "not an OTLP request")
	expect("/v1/traces", "text/csv", "a", "", 415, json, "Content-Type")
	expect("/v1/traces", protobuf, strings.Repeat("\x00", 20<<20+1), "", 413, protobuf, "20 MiB")
	failing.Store(true)
	expect("/v1/traces", json, spans("eee19b7ec3c1b175"), "", 503, json, `{"message":"`)

	failing.Store(false)
	token, err := r.Client.CreateToken(t.Context(), api.Grant{Right: api.Write, Books: []string{"spans"}})
	r.must(err)
	expect("/v1/logs", json, "{}", "", 401, json, `{"message":"`)
	expect("/v1/logs", json, "{}", token.Secret, 403, json, `{"message":"`)
	expect("/v1/traces", json, "{}", token.Secret, 200, json, "{}")
	if books, _ := r.Store.Engine.Names(); len(books) != 1 {
		t.Errorf("requests that stored nothing made books: %v", books)
	}
}

func TestCloudEventsSDK(t *testing.T) {
	r, ctx := startReceiving(t, engine.Options{}), t.Context()
	storetest.Book(t, r.Store, "orders", api.Settings{})
	const path = "/v1/books/orders/events"
	sender, err := ce.NewClientHTTP(ce.WithTarget(r.URL + path))
	r.must(err)
	event := func(id string, amount int) ce.Event {
		e := ce.NewEvent()
		e.SetID(id)
		e.SetSource("/shop")
		e.SetType("paid")
		e.SetSubject("ord-17")
		e.SetTime(time.Date(2026, 3, 1, 0, 0, 0, 5, time.UTC))
		e.SetExtension("attempt", 2)
		r.must(e.SetData(ce.ApplicationJSON, map[string]int{"amount": amount}))
		return e
	}
	for _, result := range []error{sender.Send(ce.WithEncodingBinary(ctx), event("1", 10)), sender.Send(ce.WithEncodingStructured(ctx), event("1", 10))} {
		if !ce.IsACK(result) {
			t.Fatal(result)
		}
	}
	var refused *cehttp.Result
	if result := sender.Send(ctx, event("1", 99)); !ce.ResultAs(result, &refused) || refused.StatusCode != http.StatusUnprocessableEntity {
		t.Errorf("other content under the same id: %v", result)
	}
	batch, err := cehttp.NewHTTPRequestFromEvents(ctx, r.URL+path, []ce.Event{event("1", 10), event("2", 10)})
	r.must(err)
	response, err := http.DefaultClient.Do(batch)
	r.must(err)
	r.must(response.Body.Close())
	r.expectCount("orders", "", 2)
	r.expectCount("orders", `subject == "ord-17" and actor == "/shop" and amount == 10 and cloudevent.attempt == 2 and at == "2026-03-01T00:00:00.000000005Z"`, 2)

	for mediaType, want := range map[string]int{"application/cloudevents+avro": 415, "application/cloudevents+json": 400} {
		if status, answer, _ := r.post(path, mediaType, `{"type":"paid"}`, ""); status != want {
			t.Errorf("%s: %d %s", mediaType, status, answer)
		}
	}
	file, err := event("2", 10).MarshalJSON()
	r.must(err)
	summary, err := r.Client.Import(ctx, "orders", strings.NewReader(string(file)), api.ImportOptions{})
	if err != nil || summary.Replayed != 1 {
		t.Errorf("the same event from a file: %+v, %v", summary, err)
	}
}

package server

import (
	"net/http"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/cloudevents"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/otlp"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/wire"
)

// Decoders returns the readers of other systems' files.
func Decoders() []api.RowDecoder { return []api.RowDecoder{otlp.Rows{}, cloudevents.Rows{}} }

// maxExport is the size of an OTLP request, unpacked, that the protocol recommends as a limit.
const maxExport = 20 << 20

func (s *Server) producerRoutes() {
	s.Decoders = Decoders()
	// A decoded request takes several times the memory that its body is charged for.
	decoding := semaphore.NewWeighted(int64(2 * runtime.GOMAXPROCS(0)))
	content := Content{string(otlp.Protobuf): nil, string(otlp.JSON): nil}
	for id, signal := range map[string]otlp.Signal{"exportTraces": otlp.Traces, "exportLogs": otlp.Logs} {
		s.Handle(Route{
			Method: http.MethodPost, Path: signal.Path, ID: id, Summary: "Take OTLP/HTTP into the book " + signal.Book,
			Right: api.Write, Load: Quick, Body: content, Reply: content, Fail: failExport,
		}, func(c *Call) error { return c.takeExport(signal, decoding) })
	}
}

func (c *Call) takeExport(signal otlp.Signal, decoding *semaphore.Weighted) error {
	if err := c.Allow(api.Write, signal.Book); err != nil {
		return err
	}
	encoding := otlp.Encoding(mediaType(c.Request))
	if encoding != otlp.Protobuf && encoding != otlp.JSON {
		return wire.Status(http.StatusUnsupportedMediaType, "OTLP's Content-Type is application/x-protobuf or application/json")
	}
	body, err := c.bodyUpTo(maxExport)
	if err != nil {
		return err
	}
	if err := c.await(decoding, "exports"); err != nil {
		return err
	}
	batch, err := signal.Decode(body, encoding)
	if err != nil {
		return err
	}
	if len(batch.Events) > 0 {
		book, err := c.server.Store.Ensure(signal.Book, api.Settings{})
		if err != nil {
			return err
		}
		results, err := c.Append(book, engine.Each, func(rows *row.Batch) error { return rows.AddEvents(batch.Events) })
		if err != nil {
			return err
		}
		for _, result := range results {
			if !result.Verdict.OK() {
				batch.Reject(string(result.Verdict) + ": " + result.Detail)
			}
		}
	}
	return c.Send(http.StatusOK, string(encoding), signal.Answer(batch, encoding))
}

// failExport answers as OTLP wants. Exporters drop a batch on 408 and 500,
// though it is not at fault and its keys make a resend safe, so those become 503.
func failExport(c *Call, problem *wire.Problem) {
	status, encoding := problem.Status, otlp.JSON
	if status == http.StatusInternalServerError || status == http.StatusRequestTimeout {
		status = http.StatusServiceUnavailable
		c.Header().Set("Retry-After", "5")
	}
	if mediaType(c.Request) == string(otlp.Protobuf) {
		encoding = otlp.Protobuf
	}
	_ = c.Send(status, string(encoding), otlp.Failure(problem.Detail, encoding)) // there is nobody left to tell
}

// addCloudEvents fills a batch from a request that carries CloudEvents.
func (c *Call) addCloudEvents(batch *row.Batch, body []byte) error {
	if cloudevents.ModeOf(c.Request.Header) == cloudevents.Unsupported {
		return wire.Status(http.StatusUnsupportedMediaType, "the only CloudEvents format is JSON: use it, or binary mode")
	}
	events, err := cloudevents.Decode(c.Request.Header, body)
	if err != nil {
		return err
	}
	return batch.AddEvents(events)
}

package server

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/VictoriaMetrics/metrics"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/tokens"
)

func (s *Server) count(route string, status int) {
	s.Metrics.GetOrCreateCounter(`daybook_http_requests_total{route="` + route + `",status="` + strconv.Itoa(status) + `"}`).Inc()
}

// tally counts an append's verdicts.
func (s *Server) tally(results []api.Result) {
	for rest := results; len(rest) > 0; {
		run := 1
		for run < len(rest) && rest[run].Verdict == rest[0].Verdict {
			run++
		}
		s.Metrics.GetOrCreateCounter(`daybook_events_total{verdict="` + string(rest[0].Verdict) + `"}`).Add(run)
		rest = rest[run:]
	}
}

var bookMetrics = [...]struct {
	name, kind, help string
	value            func(*api.BookInfo) int64
}{
	{"events", "gauge", "Events stored.", func(b *api.BookInfo) int64 { return b.Events }},
	{"blocks", "gauge", "Sealed blocks.", func(b *api.BookInfo) int64 { return int64(b.Blocks) }},
	{"bytes", "gauge", "Size on disk.", func(b *api.BookInfo) int64 { return b.Bytes }},
	{"keys_held", "gauge", "Idempotency keys remembered.", func(b *api.BookInfo) int64 { return b.KeysHeld }},
	{"keys_forgotten_total", "counter", "Keys that the horizon has forgotten.", func(b *api.BookInfo) int64 { return b.KeysForgotten }},
	{"key_bytes", "gauge", "Memory that keys take.", func(b *api.BookInfo) int64 { return b.KeyBytes }},
	{"retry_window_seconds", "gauge", "The retry window, or 0 if keys are never forgotten.", func(b *api.BookInfo) int64 { return int64(b.Horizon.RetryWindow().Seconds()) }},
}

func (s *Server) serveMetrics(c *Call) error {
	// A damaged book must not blind the monitoring of the others.
	books, unreadable, err := c.books(s.Store.Engine.Keeps)
	if err != nil {
		return err
	}
	out := c.Stream("text/plain; version=0.0.4; charset=utf-8")
	for _, metric := range bookMetrics {
		fmt.Fprintf(out, "# HELP daybook_book_%[1]s %[2]s\n# TYPE daybook_book_%[1]s %[3]s\n", metric.name, metric.help, metric.kind)
		for i := range books {
			fmt.Fprintf(out, "daybook_book_%s{book=%q} %d\n", metric.name, books[i].Name, metric.value(&books[i]))
		}
	}
	metrics.WriteGaugeUint64(out, "daybook_books_unreadable", uint64(len(unreadable)))
	if len(c.Grant.Books) == 0 { // these tell of the traffic of every book
		s.Metrics.WritePrometheus(out)
		metrics.WriteProcessMetrics(out)
	}
	return nil
}

// Books describes the books that the caller may read.
func (c *Call) Books() ([]api.BookInfo, error) {
	books, unreadable, err := c.books(func(string) bool { return true })
	return books, errors.Join(append(unreadable, err)...)
}

func (c *Call) books(among func(name string) bool) (books []api.BookInfo, unreadable []error, err error) {
	names, err := c.server.Store.Engine.Names()
	for _, name := range names {
		if !tokens.Allows(&c.Grant, api.Read, name) || !among(name) {
			continue
		}
		var info api.BookInfo
		book, err := c.server.Store.Open(name)
		if err == nil {
			info, err = book.Info(c.ctx)
		}
		if err == nil {
			books = append(books, info)
		} else if !errors.Is(err, api.ErrNotFound) { // it may just have been dropped
			unreadable = append(unreadable, fmt.Errorf("the book %q: %w", name, err))
		}
	}
	return books, unreadable, err
}

package client

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/wire"
)

// Import implements [api.Store]. The file is sent as it is read. The server uses
// its own decoders, and may have gone on a little when Reject's error stops it.
func (s *Store) Import(ctx context.Context, book string, file io.Reader, o api.ImportOptions) (summary api.ImportSummary, err error) {
	params := wire.ImportParams{
		Name: o.Name, Subject: o.Subject, Type: o.Type, At: o.At, Actor: o.Actor, Key: o.Key, Omit: o.Omit, Zone: o.Zone,
		TimeFormat: o.TimeFormat, Decimal: o.Decimal, Null: o.Null, Source: o.Source, DryRun: o.DryRun, Rejects: o.Reject != nil,
	}
	// The pipe keeps the file on this goroutine, so that nothing reads it after Import has returned.
	sent, sending := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		r := request{method: http.MethodPost, path: bookPath(book) + "/import" + wire.EncodeQuery(params), stream: sent, mediaType: wire.Bytes}
		summary, err = s.followImport(ctx, r, &o)
		_ = sent.Close() // it cannot fail
	}()
	source := &watchedReader{Reader: file}
	_, _ = io.CopyBuffer(sending, source, make([]byte, 256<<10)) // the answer tells why a write failed
	_ = sending.CloseWithError(source.err)
	<-done
	if source.err != nil {
		return summary, source.err
	}
	return summary, err
}

// A watchedReader keeps its error, unless that is the end.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != io.EOF {
		w.err = err
	}
	return n, err
}

func (s *Store) followImport(ctx context.Context, r request, options *api.ImportOptions) (api.ImportSummary, error) {
	for report, err := range list(ctx, s, r, parse[wire.ImportReport]) {
		switch {
		case err != nil:
		case report.Summary != nil:
			return *report.Summary, nil
		case report.Rejection != nil && options.Reject != nil:
			err = options.Reject(*report.Rejection)
		case options.Progress != nil:
			options.Progress(report.Rows)
		}
		if problem, ok := errors.AsType[*wire.Problem](err); ok && problem.Summary != nil {
			return *problem.Summary, err
		}
		if err != nil {
			return api.ImportSummary{}, err
		}
	}
	return api.ImportSummary{}, s.garbled(io.ErrUnexpectedEOF)
}

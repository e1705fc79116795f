// Package exporter writes a book's events as JSON Lines, CSV or Parquet. It
// streams: memory grows with the number of paths, never with that of events.
package exporter

import (
	"bufio"
	"context"
	"io"

	"github.com/daybook/daybook/api"
)

// A Format is a kind of file.
type Format string

// The formats.
const (
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
	Parquet   Format = "parquet"
)

// ParseFormat returns the format of that name.
func ParseFormat(name string) (Format, error) {
	switch format := Format(name); format {
	case JSONLines, CSV, Parquet:
		return format, nil
	}
	return "", api.Errorf(api.ErrInvalid, "%q is not a format: use jsonl, csv or parquet", name)
}

// An encoder writes events in one format.
type encoder interface {
	encode(event *api.Event) error
	// finish writes whatever follows the last event.
	finish() error
}

// Export writes the events that match a query, and returns how many there were.
// Events appended meanwhile are left out. After an error, what was written is incomplete.
func Export(ctx context.Context, w io.Writer, book api.Book, format Format, query api.Query) (int64, error) {
	if _, err := ParseFormat(string(format)); err != nil {
		return 0, err
	}
	out := bufio.NewWriterSize(w, 256<<10)
	var file encoder = &jsonLines{out: out}
	if format != JSONLines {
		// A table's columns come before its rows, so it takes two passes over the same events.
		if err := stopAtNewest(ctx, book, &query); err != nil {
			return 0, err
		}
		columns, err := survey(book.Events(ctx, query))
		if err != nil {
			return 0, err
		}
		if format == CSV {
			file = newCSV(out, columns)
		} else {
			file = newParquet(out, columns)
		}
	}

	var written int64
	var event api.Event
	var err error
	for event, err = range book.Events(ctx, query) {
		if err == nil {
			err = file.encode(&event)
		}
		if err != nil {
			return written, err
		}
		written++
	}
	if err := file.finish(); err != nil {
		return written, err
	}
	return written, out.Flush()
}

// stopAtNewest bounds a query so that it matches no event appended from now on.
func stopAtNewest(ctx context.Context, book api.Book, query *api.Query) error {
	info, err := book.Info(ctx)
	if err != nil || info.LastID.IsZero() || !query.ToID.IsZero() {
		return err
	}
	query.ToID.ID = info.LastID
	query.ToID.ID.N++
	return nil
}

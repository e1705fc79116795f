// Package exporter writes a book's events as JSON Lines, CSV or Parquet. It
// works on all cores, and streams: memory grows with the number of paths, never with that of events.
package exporter

import (
	"context"
	"io"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/snapshot"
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
	return "", apierr.Errorf(api.ErrInvalid, "%q is not a format: use jsonl, csv or parquet", name)
}

// An Announcer is a writer that wants to know how many rows a table will have, before its first byte.
type Announcer interface{ Announce(events int64) }

type localBook interface {
	View(read func(s *snapshot.Snapshot, now int64) error) error
}

type remoteBook interface {
	ExportTable(ctx context.Context, w io.Writer, format string, query api.Query) (int64, error)
}

// Export writes the events that match a query, and returns how many there were.
// Events appended meanwhile are left out. After an error, what was written is incomplete.
// It calls w from several goroutines, one at a time.
func Export(ctx context.Context, w io.Writer, book api.Book, format Format, query api.Query) (events int64, err error) {
	if _, err := ParseFormat(string(format)); err != nil {
		return 0, err
	}
	if local, ok := book.(localBook); ok {
		err = local.View(func(s *snapshot.Snapshot, now int64) error {
			events, err = job{ctx, s, query, now}.write(w, format)
			return err
		})
		return events, err
	}
	if format == JSONLines {
		return copyLines(w, book.Events(ctx, query))
	}
	if remote, ok := book.(remoteBook); ok {
		return remote.ExportTable(ctx, w, string(format), query)
	}
	return 0, apierr.Errorf(api.ErrInvalid, "this kind of book can be exported only as jsonl")
}

func (j job) write(w io.Writer, format Format) (int64, error) {
	if format == JSONLines {
		return j.writeLines(w)
	}
	// A table's columns come before its rows, so it takes two passes over the same events.
	columns, err := j.survey(format == Parquet)
	if err != nil {
		return 0, err
	}
	if a, ok := w.(Announcer); ok {
		a.Announce(columns.events)
	}
	if format == CSV {
		return j.writeCSV(w, columns)
	}
	return j.writeParquet(w, columns)
}

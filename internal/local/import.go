package local

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/importer"
	"github.com/daybook/daybook/internal/row"
)

// Import implements api.Store.
func (s *Store) Import(ctx context.Context, book string, file io.Reader, options api.ImportOptions) (api.ImportSummary, error) {
	return s.ImportChecked(ctx, book, file, options, nil)
}

// ImportChecked is Import with a function that sees each batch before it is
// judged. It may change items in place, and its error stops the import.
func (s *Store) ImportChecked(ctx context.Context, book string, file io.Reader, options api.ImportOptions,
	check func(*row.Batch) error) (api.ImportSummary, error) {
	zone := time.UTC
	b, err := s.Engine.Book(book)
	if err == nil {
		zone = b.Zone()
	} else if !errors.Is(err, api.ErrNotFound) {
		return api.ImportSummary{}, err
	}
	if options.Zone != "" {
		if zone, err = calendar.LoadZone(options.Zone); err != nil {
			return api.ImportSummary{}, apierr.Errorf(api.ErrInvalid, "%w", err)
		}
	}
	done := func() {}
	defer func() { done() }()
	return importer.Run(ctx, file, options, zone, func() (importer.Sink, error) {
		b, err := s.Ensure(book, api.Settings{Zone: options.Zone})
		if err != nil {
			return nil, err
		}
		done = b.Engine.Hurry()
		return &sink{book: b.Engine, check: check}, nil
	})
}

// Ensure opens a book, creating it with the settings if it is missing.
func (s *Store) Ensure(name string, settings api.Settings) (*Book, error) {
	b, err := s.Open(name)
	if errors.Is(err, api.ErrNotFound) {
		if b, err = s.create(name, settings); errors.Is(err, api.ErrExists) {
			return s.Open(name)
		}
	}
	return b, err
}

type sink struct {
	book    *engine.Book
	check   func(*row.Batch) error
	results []api.Result
}

func (s *sink) Commit(ctx context.Context, batch *row.Batch, stopAtRefusal bool, refused func(int, api.Verdict, string)) (applied, replayed int, err error) {
	if s.check != nil {
		if err := s.check(batch); err != nil {
			return 0, 0, err
		}
	}
	mode := engine.Each
	if stopAtRefusal {
		mode = engine.UntilRefusal
	}
	for i := range batch.Items {
		if batch.Items[i].Malformed() == "" {
			batch.Row(i).AddFlags(row.Imported)
		}
	}
	s.results = slices.Grow(s.results[:0], len(batch.Items))[:len(batch.Items)]
	if err := s.book.Append(ctx, batch, mode, s.results); err != nil {
		return 0, 0, err
	}
	for i := range s.results {
		switch r := &s.results[i]; r.Verdict {
		case api.Applied:
			applied++
		case api.Replayed:
			replayed++
		default:
			if refused(i, r.Verdict, r.Detail); stopAtRefusal {
				return applied, replayed, nil
			}
		}
	}
	return applied, replayed, nil
}

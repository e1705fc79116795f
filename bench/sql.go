package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/flat"
)

// A sqlReader answers reads from a table named events.
type sqlReader struct {
	*sql.DB
	// dialect replaces {day}, the start of the day of ts, and {micros}, a function from a time to Unix microseconds.
	dialect *strings.Replacer
	// instant gives a time as the table stores it.
	instant func(time.Time) any
}

func nativeInstant(t time.Time) any { return t.UTC() }

func (s *sqlReader) prepare(r *read) (query, error) {
	statement, err := s.Prepare(s.dialect.Replace(r.sql))
	if err != nil {
		return nil, err
	}
	givesEvents, takesNow := strings.HasPrefix(r.sql, selectEvents), strings.Contains(r.sql, "$1")
	ordered := strings.Contains(r.sql, "ORDER BY")
	return func(ctx context.Context, arg argument) (result, error) {
		var parameters []any
		switch {
		case arg.text != "":
			parameters = []any{arg.text}
		case !arg.hour.IsZero():
			parameters = []any{s.instant(arg.hour), s.instant(arg.hour.Add(time.Hour))}
		case takesNow:
			parameters = []any{time.Now().UnixMicro()}
		}
		rows, err := statement.QueryContext(ctx, parameters...)
		if err != nil {
			return nil, err
		}
		if !givesEvents {
			return scanCells(rows)
		}
		events, err := scanEvents(rows)
		if !ordered { // they come nearly in order, so this is cheaper than a sort in SQL
			slices.SortFunc(events, func(a, b api.Event) int { return cmp.Compare(a.ID.N, b.ID.N) })
		}
		return events, err
	}, nil
}

// An instant scans a time, or Unix microseconds.
type instant time.Time

func (i *instant) Scan(source any) error {
	switch v := source.(type) {
	case time.Time:
		*i = instant(v)
	case int64:
		*i = instant(time.UnixMicro(v).UTC())
	default:
		return fmt.Errorf("a %T is no time", source)
	}
	return nil
}

func scanEvents(rows *sql.Rows) (events eventList, err error) {
	defer closeInto(&err, rows)
	var e api.Event
	into := []any{&e.ID.N, &e.Subject, &e.Type, (*instant)(&e.At), &e.Actor, &e.Key, (*[]byte)(&e.Data)}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, rows.Err()
}

func scanCells(rows *sql.Rows) (table cellTable, err error) {
	defer closeInto(&err, rows)
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	into := make([]any, len(names))
	for rows.Next() {
		row := make([]any, len(names))
		for i := range row {
			into[i] = &row[i]
		}
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
		table = append(table, row)
	}
	return table, rows.Err()
}

// queryOnce opens a database for one query.
func queryOnce(driver, source, query string) (a answer, err error) {
	db, err := sql.Open(driver, source)
	if err != nil {
		return nil, err
	}
	defer closeInto(&err, db)
	rows, err := db.Query(query)
	if err != nil {
		return nil, err
	}
	cells, err := scanCells(rows)
	if err != nil {
		return nil, err
	}
	return cells.answer()
}

func execAll(db *sql.DB, statements ...string) error {
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			return fmt.Errorf("%.80s: %w", statement, err)
		}
	}
	return nil
}

func quoteSQL(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// rowTable is the table of a row store.
func rowTable(idType, timeType string, columns []column) string {
	definition := fmt.Sprintf("CREATE TABLE events (id %s PRIMARY KEY, subject {text}, type {text}, ts %s, actor {text}, key {text}", idType, timeType)
	for _, c := range columns {
		definition += ", " + columnName(c.path) + " " + strings.Replace(c.sqlType, textType, "{text}", 1)
	}
	return definition + ", data {text})"
}

// writeIndexes do what Pebble's layout does: find a key, and find a subject's events.
var writeIndexes = []string{
	"CREATE UNIQUE INDEX by_key ON events (key) WHERE key <> ''",
	"CREATE INDEX by_subject ON events (subject)",
}

func lookupIndexes(columns []column) (statements []string) {
	for _, c := range columns {
		if c.indexed {
			statements = append(statements, fmt.Sprintf("CREATE INDEX by_%s ON events (%[1]s)", columnName(c.path)))
		}
	}
	return statements
}

func rowStoreIndexes(columns []column) []string {
	return append(append(lookupIndexes(columns), writeIndexes...), "CREATE INDEX by_time ON events (ts)", "ANALYZE events")
}

// eachRow visits the workload's events as rows of rowTable. The row is reused.
func eachRow(b *bench, instant func(time.Time) any, visit func(row []any) error) error {
	path, err := b.input()
	if err != nil {
		return err
	}
	columns := b.queriedColumns()
	var walker flat.Walker
	var row []any
	return eachEvent(path, func(number int64, e *api.Event) error {
		row = append(row[:0], number, e.Subject, e.Type, instant(e.At), e.Actor, e.Key)
		fields := len(row)
		row = append(append(row, make([]any, len(columns))...), string(e.Data))
		var bad error
		err := walker.Walk(e.Data, func(path []byte, _ flat.Kind, value []byte) {
			for i, c := range columns {
				if c.path == string(path) && bad == nil {
					row[fields+i], bad = c.parse(string(value))
				}
			}
		})
		if err := errors.Join(err, bad); err != nil {
			return err
		}
		return visit(row)
	})
}

func (c column) parse(text string) (any, error) {
	switch c.sqlType {
	case textType:
		return text, nil
	case floatType:
		return strconv.ParseFloat(text, 64)
	default:
		return strconv.ParseInt(text, 10, 64)
	}
}

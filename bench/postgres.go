package main

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/daybook/daybook/api"
)

const postgresName = "PostgreSQL"

var postgresDialect = strings.NewReplacer(
	"{day}", "date_trunc('day', ts)", "{micros}(", "1000000 * extract(epoch FROM ", "{text}", `TEXT COLLATE "C"`)

func postgresDatabase() *database {
	return &database{
		name: postgresName, impatient: true, remote: true, load: loadPostgres, create: createPostgres,
		open: func(b *bench, _ string) (reader, error) {
			db, _, err := openPostgres(b, b.name)
			return &sqlReader{DB: db, dialect: postgresDialect, instant: nativeInstant}, err
		},
		serves: func(*read) bool { return true },
	}
}

func postgresSchema(name string) string { return "daybook_bench_" + name }

func openPostgres(b *bench, name string) (*sql.DB, *pgx.ConnConfig, error) {
	settings, err := pgx.ParseConfig(b.postgres)
	if err != nil {
		return nil, nil, err
	}
	settings.RuntimeParams["search_path"] = postgresSchema(name)
	settings.RuntimeParams["synchronous_commit"] = "on"
	settings.RuntimeParams["work_mem"] = "1GB"
	settings.RuntimeParams["maintenance_work_mem"] = "1GB"
	return stdlib.OpenDB(*settings), settings, nil
}

// emptyPostgres replaces a schema, runs statements in it, and connects to it.
func emptyPostgres(b *bench, name string, statements ...string) (*pgx.Conn, error) {
	db, settings, err := openPostgres(b, name)
	if err != nil {
		return nil, err
	}
	schema := postgresSchema(name)
	err = execAll(db, slices.Concat([]string{"DROP SCHEMA IF EXISTS " + schema + " CASCADE", "CREATE SCHEMA " + schema}, statements)...)
	if err := errors.Join(err, db.Close()); err != nil {
		return nil, err
	}
	return pgx.ConnectConfig(context.Background(), settings)
}

func loadPostgres(b *bench, _ string) (err error) {
	ctx, columns := context.Background(), b.queriedColumns()
	conn, err := emptyPostgres(b, b.name, postgresDialect.Replace(rowTable("BIGINT", "TIMESTAMP", columns)))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close(ctx)) }()
	names := []string{"id", "subject", "type", "ts", "actor", "key"}
	for _, c := range columns {
		names = append(names, columnName(c.path))
	}
	var rows [][]any
	flush := func() error {
		_, err := conn.CopyFrom(ctx, pgx.Identifier{"events"}, append(names, "data"), pgx.CopyFromRows(rows))
		rows = rows[:0]
		return err
	}
	err = eachRow(b, nativeInstant, func(row []any) error {
		if rows = append(rows, slices.Clone(row)); len(rows) == 50_000 {
			return flush()
		}
		return nil
	})
	if err := errors.Join(err, flush()); err != nil {
		return err
	}
	for _, statement := range append(rowStoreIndexes(columns), "VACUUM FREEZE events") {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func createPostgres(b *bench, _ string) (writer, error) {
	const insert = `INSERT INTO events (subject, type, ts, actor, key, data)
		SELECT * FROM unnest($1::text[], $2::text[], $3::timestamp[], $4::text[], $5::text[], $6::text[])
		ON CONFLICT DO NOTHING RETURNING key`
	ctx := context.Background()
	table := postgresDialect.Replace(rowTable("BIGSERIAL", "TIMESTAMP", nil))
	conn, err := emptyPostgres(b, "writes", append([]string{table}, writeIndexes...)...)
	if err != nil {
		return nil, err
	}
	return newGroupCommitter(func(events []api.Event, applied []bool) error {
		var subjects, types, actors, keys, data []string
		var times []time.Time
		place := make(map[string]int, len(events))
		for i := range events {
			e := &events[i]
			subjects, types, times = append(subjects, e.Subject), append(types, e.Type), append(times, e.At)
			actors, keys, data = append(actors, e.Actor), append(keys, e.Key), append(data, string(e.Data))
			place[e.Key] = i
		}
		rows, err := conn.Query(ctx, insert, subjects, types, times, actors, keys, data)
		if err != nil {
			return err
		}
		var key string
		_, err = pgx.ForEachRow(rows, []any{&key}, func() error {
			applied[place[key]] = true
			return nil
		})
		return err
	}, func() error { return conn.Close(ctx) }), nil
}

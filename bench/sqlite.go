package main

import (
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	_ "github.com/mattn/go-sqlite3" // the driver

	"github.com/daybook/daybook/api"
)

const sqliteName = "SQLite"

var sqliteDialect = strings.NewReplacer("{day}", "ts / 86400000000 * 86400000000", "{micros}", "", "{text}", "TEXT", "$", "?")

func sqliteInstant(t time.Time) any { return t.UnixMicro() }

func sqliteDatabase() *database {
	return &database{
		name: sqliteName, impatient: true, load: loadSQLite, create: createSQLite,
		open: func(_ *bench, dir string) (reader, error) {
			db, err := openSQLite(dir, "WAL", "FULL")
			if err != nil {
				return nil, err
			}
			return &sqlReader{DB: db, dialect: sqliteDialect, instant: sqliteInstant}, execAll(db, "PRAGMA mmap_size = 17179869184")
		},
		// The driver's build has no percentiles.
		serves: func(r *read) bool { return !strings.Contains(r.sql, "percentile") },
	}
}

func openSQLite(dir, journal, synchronous string) (*sql.DB, error) {
	settings := url.Values{
		"_journal_mode": {journal}, "_synchronous": {synchronous},
		"_cache_size": {"-2000000"}, "_locking_mode": {"EXCLUSIVE"}, "_mutex": {"no"},
	}
	source := url.URL{Scheme: "file", Path: filepath.Join(dir, "events.db"), RawQuery: settings.Encode()}
	db, err := sql.Open("sqlite3", source.String())
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

func loadSQLite(b *bench, dir string) (err error) {
	db, err := openSQLite(dir, "OFF", "OFF")
	if err != nil {
		return err
	}
	defer closeInto(&err, db)
	columns := b.queriedColumns()
	if err := execAll(db, sqliteDialect.Replace(rowTable("INTEGER", "INTEGER", columns)), "BEGIN"); err != nil {
		return err
	}
	insert, err := db.Prepare("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?" + strings.Repeat(", ?", len(columns)) + ")")
	if err != nil {
		return err
	}
	err = eachRow(b, sqliteInstant, func(row []any) error {
		_, err := insert.Exec(row...)
		return err
	})
	if err != nil {
		return err
	}
	return execAll(db, append(rowStoreIndexes(columns), "COMMIT", "PRAGMA journal_mode = WAL")...)
}

func createSQLite(_ *bench, dir string) (writer, error) {
	db, err := openSQLite(dir, "WAL", "FULL")
	if err != nil {
		return nil, err
	}
	// Rarer checkpoints write each hot index page fewer times.
	setUp := []string{"PRAGMA wal_autocheckpoint = 16384", sqliteDialect.Replace(rowTable("INTEGER", "INTEGER", nil))}
	if err := execAll(db, append(setUp, writeIndexes...)...); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	insert, err := db.Prepare("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)")
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	insertAll := func(events []api.Event, applied []bool) error {
		for i := range events {
			e := &events[i]
			outcome, err := insert.Exec(e.Subject, e.Type, e.At.UnixMicro(), e.Actor, e.Key, []byte(e.Data))
			if err != nil {
				return err
			}
			rows, err := outcome.RowsAffected()
			if err != nil {
				return err
			}
			applied[i] = rows == 1
		}
		return nil
	}
	return newGroupCommitter(func(events []api.Event, applied []bool) error {
		if len(events) == 1 {
			return insertAll(events, applied)
		}
		// There is one connection, so the statements between these two are the transaction.
		return errors.Join(execAll(db, "BEGIN"), insertAll(events, applied), execAll(db, "COMMIT"))
	}, db.Close), nil
}

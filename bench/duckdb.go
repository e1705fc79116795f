package main

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2" // the driver
)

const duckName = "DuckDB"

var duckDialect = strings.NewReplacer("{day}", "CAST(ts AS DATE)", "{micros}", "epoch_us")

func duckDatabase() *database {
	return &database{
		name: duckName, load: loadDuck,
		open: func(_ *bench, dir string) (reader, error) {
			db, err := sql.Open("duckdb", duckSource(dir, true))
			return &sqlReader{DB: db, dialect: duckDialect, instant: nativeInstant}, err
		},
		serves: func(*read) bool { return true },
	}
}

// duckSource asks for the newest storage format, which compresses best.
func duckSource(dir string, readOnly bool) string {
	source := filepath.Join(dir, "store.duckdb") + "?autoinstall_known_extensions=false"
	if readOnly {
		return source + "&access_mode=read_only"
	}
	return source + "&storage_compatibility_version=latest"
}

func runDuck(source string, statements ...string) error {
	db, err := sql.Open("duckdb", source)
	if err != nil {
		return err
	}
	return errors.Join(execAll(db, statements...), db.Close())
}

// duckStruct is the type of the data, with a member for each path.
func duckStruct(columns []column) string {
	var members []string
	for len(columns) > 0 {
		parent, _, nested := strings.Cut(columns[0].path, ".")
		if !nested {
			members, columns = append(members, parent+" "+columns[0].sqlType), columns[1:]
			continue
		}
		var children []column
		for ; len(columns) > 0 && strings.HasPrefix(columns[0].path, parent+"."); columns = columns[1:] {
			children = append(children, column{path: columns[0].path[len(parent)+1:], sqlType: columns[0].sqlType})
		}
		members = append(members, parent+" "+duckStruct(children))
	}
	return "STRUCT(" + strings.Join(members, ", ") + ")"
}

func (w *workload) duckReadJSON(path, dataType string) string {
	return fmt.Sprintf(`read_json(%s, format = 'newline_delimited', columns = {subject: 'TEXT', type: 'TEXT', "at": 'TIMESTAMP', actor: 'TEXT', key: '%s', data: '%s'})`,
		quoteSQL(path), cmp.Or(w.keyType, textType), dataType)
}

// duckColumns selects each path of a struct as a column.
func (w *workload) duckColumns(from string) (list string) {
	for _, c := range w.columns {
		list += fmt.Sprintf(", %s.%s AS %s", from, c.path, columnName(c.path))
	}
	return list
}

func (w *workload) duckCanImport() bool { return w.log == nil || w.log.duckOptions != "" }

// duckImport loads the source into typed columns, with no keys and no index.
func (w *workload) duckImport(path string) []string {
	from := fmt.Sprintf(`SELECT subject, type, "at" AS ts, actor, key%s FROM %s`, w.duckColumns("data"), w.duckReadJSON(path, duckStruct(w.columns)))
	if w.log != nil {
		from = fmt.Sprintf("SELECT * RENAME (%s AS subject, %s AS type) FROM read_csv(%s, header = true, %s)",
			w.log.subject, w.log.eventType, quoteSQL(path), w.log.duckOptions)
	}
	return []string{"CREATE TABLE events AS " + from, "CHECKPOINT"}
}

// loadDuck keeps each event's data twice: typed columns serve filters and
// aggregates, and the JSON serves whole events without their being reassembled.
func loadDuck(b *bench, dir string) error {
	path, err := b.input()
	if err != nil {
		return err
	}
	typed, key := "NULL", "coalesce(key, '')" // a real log has no typed paths, and may lack keys
	if b.log == nil {
		typed, key = "json_transform(data, "+quoteSQL(`"`+duckStruct(b.columns)+`"`)+")", "key"
	}
	table := fmt.Sprintf(`CREATE TABLE events AS
		SELECT row_number() OVER () AS id, subject, type, "at" AS ts, coalesce(actor, '') AS actor, %s AS key, CAST(data AS TEXT) AS data%s
		FROM (SELECT *, %s AS typed FROM %s)`,
		key, b.duckColumns("typed"), typed, b.duckReadJSON(path, "JSON"))
	return runDuck(duckSource(dir, false), slices.Concat([]string{table, duckSubjectIndex}, lookupIndexes(b.columns), []string{"CHECKPOINT"})...)
}

const duckSubjectIndex = "CREATE INDEX by_subject ON events (subject)"

// leanDuck returns a kept store of typed columns alone, with or without an index on the subject.
func (b *bench) leanDuck(indexed bool) (string, error) {
	plain, err := b.keep("duckdb-lean", false, func(dir string) error {
		path, _, err := b.source()
		if err != nil {
			return err
		}
		return runDuck(duckSource(dir, false), b.duckImport(path)...)
	})
	if err != nil || !indexed {
		return plain, err
	}
	return b.keep("duckdb-lean-indexed", false, func(dir string) error {
		if err := os.CopyFS(dir, os.DirFS(plain)); err != nil {
			return err
		}
		return runDuck(duckSource(dir, false), duckSubjectIndex, "CHECKPOINT")
	})
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// fileTrials time whole processes that write or read a large file.
func fileTrials(b *bench) []trial {
	const (
		nested = `SELECT id, subject, type, ts AS "at", actor, key, CAST(data AS JSON) AS data FROM events`
		flat   = "SELECT * EXCLUDE (data) FROM events"
	)
	return []trial{
		b.outputTrial("`events --json`", "out.jsonl", "events events --json", nested, "FORMAT json"),
		b.outputTrial("export JSON Lines", "out.jsonl", "export events --format jsonl", nested, "FORMAT json"),
		b.outputTrial("export CSV", "out.csv", "export events --format csv", flat, "FORMAT csv"),
		b.outputTrial("export Parquet", "out.parquet", "export events --format parquet", flat, "FORMAT parquet, COMPRESSION zstd"),
		b.commandImport("import CSV", true, b.keepCSV),
	}
}

func xesTrials(b *bench) []trial {
	if !strings.Contains(b.log.file, ".xes") {
		return nil
	}
	return []trial{b.commandImport("import XES", false, func() (string, error) {
		path, _, err := b.source()
		return path, err
	})}
}

func (b *bench) timeDuckProcess(source string, statements ...string) (time.Duration, error) {
	start := time.Now()
	_, err := b.runChild(job{Kind: duckJob, Store: source, Statements: statements})
	return time.Since(start), err
}

// outputTrial sends the command's standard output to a file, so that neither side syncs it.
func (b *bench) outputTrial(name, file, line, selection, format string) trial {
	write := func(db *database, path string) (took time.Duration, err error) {
		store, err := b.stored(db)
		if err != nil {
			return 0, err
		}
		if err := warmFiles(store); err != nil {
			return 0, err
		}
		if db.name == duckName {
			return b.timeDuckProcess(duckSource(store, true), fmt.Sprintf("COPY (%s) TO %s (%s)", selection, quoteSQL(path), format))
		}
		out, err := os.Create(path)
		if err != nil {
			return 0, err
		}
		defer closeInto(&err, out)
		return b.timeCommand(store, "", out, strings.Fields(line)...)
	}
	takesPart := func(db *database) bool { return db.name == daybookName || db.name == duckName }
	return trial{
		metrics: []metric{{name: "command: " + name, unit: seconds}},
		entrants: b.entrants(takesPart, func(db *database) func(int) (sample, error) {
			return func(int) (sample, error) {
				dir, err := b.emptyDir("output-" + db.name)
				if err != nil {
					return sample{}, err
				}
				path := filepath.Join(dir, file)
				took, err := write(db, path)
				return sample{values: []float64{took.Seconds()}, answer: func() (answer, error) {
					return queryOnce("duckdb", "", "SELECT type, count(*), min(subject), max(CAST(key AS TEXT)) FROM "+quoteSQL(path)+" GROUP BY 1 ORDER BY 1")
				}}, err
			}
		}),
	}
}

// keepCSV returns the workload as a table with a column for each path.
func (b *bench) keepCSV() (string, error) {
	const name = "events.csv"
	dir, err := b.keep("csv", false, func(dir string) error {
		store, err := b.leanDuck(false)
		if err != nil {
			return err
		}
		return runDuck(duckSource(store, true), `COPY (SELECT * RENAME (ts AS "at") FROM events) TO `+quoteSQL(filepath.Join(dir, name)))
	})
	return filepath.Join(dir, name), err
}

func (b *bench) commandImport(name string, isCSV bool, file func() (string, error)) trial {
	takesPart := func(db *database) bool { return db.name == daybookName || db.name == duckName && isCSV }
	return trial{
		metrics: []metric{{name: "command: " + name, unit: seconds}},
		entrants: b.entrants(takesPart, func(db *database) func(int) (sample, error) {
			return func(int) (sample, error) {
				path, err := file()
				if err != nil {
					return sample{}, err
				}
				dir, err := b.emptyDir("import-" + db.name)
				if err == nil {
					err = warmFiles(path)
				}
				if err != nil {
					return sample{}, err
				}
				var took time.Duration
				switch {
				case db.name == duckName:
					table := fmt.Sprintf("CREATE TABLE events AS FROM read_csv(%s, types = {key: '%s'})", quoteSQL(path), b.keyType)
					took, err = b.timeDuckProcess(duckSource(dir, false), table, "CHECKPOINT")
				case isCSV:
					took, err = b.timeCommand(dir, "", nil, "import", bookName, path, "--key", "key")
				default:
					took, err = b.timeCommand(dir, "", nil, "import", bookName, path)
				}
				return sample{values: []float64{took.Seconds()}, answer: importedAnswer(db.name, dir)}, err
			}
		}),
	}
}

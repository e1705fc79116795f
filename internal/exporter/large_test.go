package exporter_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/exporter"
	"github.com/daybook/daybook/internal/flat"
	"github.com/daybook/daybook/internal/storetest"
)

// largeBook has several blocks and runs, and paths that are dense, sparse and of mixed kinds.
func largeBook(t *testing.T) api.Book {
	book := storetest.Book(t, storetest.Open(t, t.TempDir(), engine.Options{BlockRows: 5000, Inline: true}), "b", api.Settings{})
	var lines []string
	for i := range 12_000 {
		extra := []string{
			`"text":"a \"b\",\nc"`, fmt.Sprintf(`"wide":-%d.%019d1`, i, i), `"o":{"list":[1,"x"]}`, `"text":" padded"`, fmt.Sprintf(`"wide":%d`, i), `"text":7.5`, `"none":null`,
		}[i%7]
		if i%1999 == 1998 {
			extra = fmt.Sprintf(`"rare%d":true`, i)
		}
		lines = append(lines, fmt.Sprintf(`{"subject":"s%d","type":"t","data":{"n":%d,"third":%d,%s}}`, i%300, i, i%3, extra))
	}
	for call := range slices.Chunk(lines, 1000) {
		if _, err := book.AppendJSON(t.Context(), []byte(strings.Join(call, "\n")), api.AppendOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	return book
}

// filtered is a book of which only some events are exported.
type filtered struct {
	api.Book
	query api.Query
}

func TestTablesHoldWhatTheEventsDo(t *testing.T) {
	book := largeBook(t)
	for _, query := range []api.Query{{}, {Where: "third != 1"}, {List: api.List{Newest: true, Limit: 5000}}, {List: api.List{Sort: "third, n desc", Limit: 900}}} {
		events := storetest.Collect(t, book.Events(t.Context(), query))
		want := columns{"id": nil, "subject": nil}
		var lines bytes.Buffer
		for i, e := range events {
			want["id"], want["subject"] = append(want["id"], e.ID.String()), append(want["subject"], e.Subject)
			err := new(flat.Walker).Walk(e.Data, func(path []byte, kind flat.Kind, text []byte) {
				if want[string(path)] == nil {
					want[string(path)] = make([]string, len(events))
				}
				if kind != flat.Null {
					want[string(path)][i] = string(text)
				}
			})
			if err != nil {
				t.Fatal(err)
			}
			fmt.Fprintln(&lines, e.ID, string(e.Data))
		}
		got := readCSV(t, filtered{book, query})
		if got.expect(t, want); len(got) != len(want)+4 {
			t.Errorf("%+v: %d columns, want %d", query, len(got), len(want)+4)
		}
		typed := readParquet(t, filtered{book, query})
		typed.expect(t, columns{"id": append([]string{"STRING"}, want["id"]...), "wide": wideCells(want["wide"]), "n": append([]string{"INT(64,true)"}, want["n"]...)})
		for line := range bytes.Lines(export(t, filtered{book, query}, exporter.JSONLines)) {
			var e api.Event
			if next, _ := lines.ReadString('\n'); json.Unmarshal(line, &e) != nil || fmt.Sprintln(e.ID, string(e.Data)) != next {
				t.Fatalf("got %s, want %s", line, next)
			}
		}
		if lines.Len() > 0 {
			t.Errorf("%+v: lines are missing", query)
		}
	}
}

func wideCells(texts []string) []string {
	cells := []string{"DECIMAL(38,20)"}
	scale, _ := new(big.Rat).SetString("1e20")
	for _, text := range texts {
		if number, ok := new(big.Rat).SetString(text); ok {
			cells = append(cells, number.Mul(number, scale).RatString())
		} else {
			cells = append(cells, "null")
		}
	}
	return cells
}

type fullDisk struct{ room int }

var errFull = errors.New("no space left")

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func TestAFailedWriteEndsTheExport(t *testing.T) {
	book := largeBook(t)
	for _, format := range []exporter.Format{exporter.JSONLines, exporter.CSV, exporter.Parquet} {
		if _, err := exporter.Export(t.Context(), &fullDisk{room: 1000}, book, format, api.Query{}); !errors.Is(err, errFull) {
			t.Errorf("%s gave %v", format, err)
		}
	}
}

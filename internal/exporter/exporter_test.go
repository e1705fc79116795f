package exporter_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/exporter"
	"github.com/daybook/daybook/internal/storetest"
)

func bookOf(t *testing.T, events ...string) api.Book {
	t.Helper()
	book := storetest.Book(t, storetest.Open(t, t.TempDir(), engine.Options{}), "b", api.Settings{})
	if _, err := book.AppendJSON(t.Context(), []byte(strings.Join(events, "\n")), api.AppendOptions{}); err != nil {
		t.Fatal(err)
	}
	return book
}

func withData(data ...string) (events []string) {
	for _, object := range data {
		events = append(events, `{"type":"t","data":`+object+`}`)
	}
	return events
}

func export(t *testing.T, book api.Book, format exporter.Format) []byte {
	t.Helper()
	var file bytes.Buffer
	var query api.Query
	if f, ok := book.(filtered); ok {
		book, query = f.Book, f.query
	}
	if _, err := exporter.Export(t.Context(), &file, book, format, query); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// columns maps each heading to its cells.
type columns map[string][]string

func readCSV(t *testing.T, book api.Book) columns {
	t.Helper()
	records, err := csv.NewReader(bytes.NewReader(export(t, book, exporter.CSV))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	got := columns{}
	for _, record := range records[1:] {
		for i, cell := range record {
			got[records[0][i]] = append(got[records[0][i]], cell)
		}
	}
	return got
}

// readParquet gives each column's type, then its values.
func readParquet(t *testing.T, book api.Book) columns {
	t.Helper()
	reader := parquet.NewReader(bytes.NewReader(export(t, book, exporter.Parquet)))
	got := columns{}
	var names []string
	for _, path := range reader.Schema().Columns() {
		leaf, _ := reader.Schema().Lookup(path...)
		name := strings.Join(path, "/")
		names, got[name] = append(names, name), []string{leaf.Node.Type().String()}
	}
	for rows := make([]parquet.Row, 1); ; {
		n, err := reader.ReadRows(rows)
		for _, row := range rows[:n] {
			for _, v := range row {
				got[names[v.Column()]] = append(got[names[v.Column()]], spell(v))
			}
		}
		if errors.Is(err, io.EOF) {
			return got
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

func spell(v parquet.Value) string {
	if v.IsNull() {
		return "null"
	}
	if v.Kind() != parquet.FixedLenByteArray {
		return v.String()
	}
	n := new(big.Int).SetBytes(v.ByteArray())
	if n.Bit(127) == 1 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 128))
	}
	return n.String()
}

func (got columns) expect(t *testing.T, want columns) {
	t.Helper()
	for name, cells := range want {
		if diff := cmp.Diff(cells, got[name]); diff != "" {
			t.Errorf("column %q (-want +got):\n%s", name, diff)
		}
	}
}

func TestJSONLinesImportBack(t *testing.T) {
	book := bookOf(t, `{"subject":"s","type":"t","at":"2026-03-01T00:00:00.000000001Z","actor":"a","key":"k",`+
		`"data":{"n":12345678901234567890123,"a.b":[null,{}],"x":"\n"},"moves":[{"from":"world/a","to":"b","asset":"E","amount":1}]}`)
	store := storetest.Open(t, t.TempDir(), engine.Options{})
	if _, err := store.Import(t.Context(), "copy", bytes.NewReader(export(t, book, exporter.JSONLines)), api.ImportOptions{}); err != nil {
		t.Fatal(err)
	}
	// The ids differ, and come first.
	_, want, _ := bytes.Cut(export(t, book, exporter.JSONLines), []byte(","))
	_, got, _ := bytes.Cut(export(t, storetest.Book(t, store, "copy", api.Settings{}), exporter.JSONLines), []byte(","))
	if !bytes.Equal(got, want) || len(want) == 0 {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	events := withData(`{"=x":"+1"}`, `{"=x":-1.5}`, `{"=x":"-1+2"}`, `{"=x":" \u200b@a"}`, `{"=x":"\tq"}`, `{"=x":"'=a"}`, `{"=x":"'tis a=b"}`)
	readCSV(t, bookOf(t, events...)).expect(t, columns{"'=x": {"'+1", "-1.5", "'-1+2", "' \u200b@a", "'\tq", "''=a", "'tis a=b"}})
	readCSV(t, bookOf(t, `{"subject":"=s","type":"+t","actor":"@a","key":"-k"}`)).
		expect(t, columns{"subject": {"'=s"}, "type": {"'+t"}, "actor": {"'@a"}, "key": {"'-k"}})
}

func TestClashingPathsLoseNothing(t *testing.T) {
	book := bookOf(t, withData(`{"type":1,"data":{"type":2},"n":3,"N":4,"":5,"list":[1,{"a":2}],"none":{}}`, `{"a":{"b":6},"a.b":7}`)...)
	got := readCSV(t, book)
	got.expect(t, columns{"type": {"t", "t"}, "data.": {"5", ""}, "list": {`[1,{"a":2}]`, ""}, "none": {"{}", ""}})
	for _, name := range []string{"data.type", "data.type_2"} {
		if len(got[name]) != 2 || got[name][0] == "" {
			t.Errorf("column %q holds %q", name, got[name])
		}
	}
	if len(got["N_2"])+len(got["n_2"]) != 2 {
		t.Errorf("n and N are not told apart in %q", got)
	}
	if whole := got["data"]; whole[0] != "" || !strings.Contains(whole[1], `{"b":6}`) || !strings.Contains(whole[1], `"a.b":7`) {
		t.Errorf("the whole data is %q", whole)
	}
	if typed := readParquet(t, book); len(typed) != len(got) {
		t.Errorf("Parquet has %d columns and CSV %d", len(typed), len(got))
	}
}

func TestParquetTypesAreExact(t *testing.T) {
	book := bookOf(t,
		`{"type":"t","at":"2026-03-01T00:00:00.000000001Z","key":"k","data":{"int":9223372036854775807,"price":0.1,"wide":-12345678901234567890123.5,`+
			`"huge":1e400,"status":200,"version":1,"mixed":true,"flag":true,"list":[1],"zip":"123"},`+
			`"moves":[{"from":"world/a","to":"b","asset":"E","amount":1},{"from":"world/a","to":"c","asset":"E","amount":2}]}`,
		`{"type":"t","at":"1969-12-31T23:59:59Z","data":{"int":-1,"price":-1999.99,"wide":1e20,"huge":1,"status":"503","version":"1.10","mixed":2,"flag":null}}`)
	readParquet(t, book).expect(t, columns{
		"at":                        {"TIMESTAMP(isAdjustedToUTC=true,unit=NANOS)", "1772323200000000001", "-1000000000"},
		"key":                       {"STRING", "k", "null"},
		"int":                       {"INT(64,true)", "9223372036854775807", "-1"},
		"price":                     {"DECIMAL(18,2)", "10", "-199999"},
		"wide":                      {"DECIMAL(38,1)", "-123456789012345678901235", "1000000000000000000000"},
		"huge":                      {"STRING", "1e400", "1"},
		"status":                    {"INT(64,true)", "200", "503"},
		"version":                   {"STRING", "1", "1.10"},
		"zip":                       {"STRING", "123", "null"},
		"mixed":                     {"STRING", "true", "2"},
		"flag":                      {"BOOLEAN", "true", "null"},
		"list":                      {"JSON", "[1]", "null"},
		"moves/list/element/to":     {"STRING", "b", "c", "null"},
		"moves/list/element/amount": {"INT(64,true)", "1", "2", "null"},
	})
}

func TestManyPathsShareOneColumn(t *testing.T) {
	var data []string
	for n := range 3000 {
		data = append(data, fmt.Sprintf(`{"common":%d,"user-%d":true}`, n, n))
	}
	book := bookOf(t, withData(data...)...)
	for format, got := range map[string]columns{"CSV": readCSV(t, book), "Parquet": readParquet(t, book)} {
		last := func(name string) string { return got[name][len(got[name])-1] }
		if len(got) != 8 || last("common") != "2999" || !strings.Contains(last("data"), `"user-2999":true`) {
			t.Errorf("%s has %d columns, and ends with %s and %s", format, len(got), last("common"), last("data"))
		}
	}
}

func TestAnEmptyBookHasItsFields(t *testing.T) {
	book := bookOf(t)
	if got := string(export(t, book, exporter.CSV)); got != "id,subject,type,at,actor,key\n" {
		t.Errorf("CSV is %q", got)
	}
	readParquet(t, book).expect(t, columns{"subject": {"STRING"}})
}

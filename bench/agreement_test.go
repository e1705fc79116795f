package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/exporter"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func ordersBench(t *testing.T) *bench {
	b := must(newBench(&config{dir: t.TempDir(), peers: []string{"duckdb"}}, ordersWorkload("orders", 30_000, nil)))(t)
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func TestStatsAgreeWithDuckDB(t *testing.T) {
	b := ordersBench(t)
	for _, c := range []struct {
		query     api.StatsQuery
		sql       string
		tolerance float64
	}{
		{query: api.StatsQuery{Select: "count(), distinct(actor)"}, sql: "SELECT count(*), count(DISTINCT actor) FROM events"},
		{
			query: api.StatsQuery{Select: "count(), sum(amount), min(amount), max(amount)", By: "country"},
			sql:   "SELECT country, count(*), coalesce(sum(amount), 0), min(amount), max(amount) FROM events GROUP BY 1 ORDER BY 1 NULLS LAST",
		},
		{ // a fifth of the statuses are text
			query: api.StatsQuery{By: "http.status"},
			sql:   "SELECT CAST(http_status AS BIGINT), count(*) FROM events GROUP BY 1 ORDER BY 1",
		},
		{
			query: api.StatsQuery{Select: "sum(duration_ms)", By: "month(at), type"},
			sql:   "SELECT date_trunc('month', ts), type, CAST(sum(CAST(duration_ms AS DECIMAL(18, 2))) AS DOUBLE) FROM events GROUP BY 1, 2 ORDER BY 1, 2",
		},
		{
			query: api.StatsQuery{By: "week(at)", Where: `type in ("paid", "refunded") and not duration_ms < 20`},
			sql:   "SELECT date_trunc('week', ts), count(*) FROM events WHERE type IN ('paid', 'refunded') AND duration_ms >= 20 GROUP BY 1 ORDER BY 1",
		},
		{
			query: api.StatsQuery{Select: "avg(amount)", By: "country", Where: `note contains "Zürich"`}, tolerance: 1e-9,
			sql: "SELECT country, avg(amount) FROM events WHERE note LIKE '%Zürich%' GROUP BY 1 ORDER BY 1",
		},
		{
			query: api.StatsQuery{Select: "p50(duration_ms), p90(duration_ms), p99(duration_ms)", By: "type"}, tolerance: 0.01,
			sql: "SELECT type, quantile_disc(duration_ms, 0.5), quantile_disc(duration_ms, 0.9), quantile_disc(duration_ms, 0.99) FROM events GROUP BY 1 ORDER BY 1",
		},
		{
			query: api.StatsQuery{Select: "count(), sum(amount)", By: "country", Where: `seen("placed") and seen("cancelled")`, Subjects: true},
			sql: `SELECT country, count(*), sum(amount) FROM events
				WHERE type = 'placed' AND subject IN (SELECT subject FROM events WHERE type = 'cancelled') GROUP BY 1 ORDER BY 1`,
		},
	} {
		r := stats("", target{}, c.query, c.sql)
		var answers []answer
		for _, db := range b.databases {
			q := must(must(b.reader(db))(t).prepare(&r))(t)
			answers = append(answers, must(must(q(context.Background(), argument{}))(t).answer())(t))
		}
		if difference := answers[0].differsFrom(answers[1], c.tolerance); difference != "" || len(answers[0]) == 0 {
			t.Errorf("%+v gave %d rows: %s", c.query, len(answers[0]), difference)
		}
	}
}

func exportParquet(t *testing.T, book api.Book) (quotedPath string) {
	path := filepath.Join(t.TempDir(), "events.parquet")
	err := writeFile(path, func(w io.Writer) error {
		_, err := exporter.Export(context.Background(), w, book, exporter.Parquet, api.Query{})
		return err
	})
	return quoteSQL(must(path, err)(t))
}

func expectFromDuckDB(t *testing.T, query, want string) {
	t.Helper()
	if got := fmt.Sprint(must(queryOnce("duckdb", "", query))(t)); got != want {
		t.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

func typesOf(path string) string {
	return "SELECT column_name, column_type FROM (DESCRIBE FROM " + path + ") ORDER BY 1"
}

func TestParquetHoldsTheOrders(t *testing.T) {
	b := ordersBench(t)
	path := exportParquet(t, must(b.reader(b.databases[0]))(t).(*openedBook).book)
	expectFromDuckDB(t, typesOf(path), "[[actor VARCHAR] [amount BIGINT] [at TIMESTAMPTZ_NS] [carrier VARCHAR] [country VARCHAR] "+
		"[customer VARCHAR] [duration_ms DECIMAL(18,2)] [http.status BIGINT] [id VARCHAR] [key VARCHAR] [note VARCHAR] [paid BIGINT] "+
		"[sku VARCHAR] [subject VARCHAR] [tracking VARCHAR] [type VARCHAR]]")

	exported := `SELECT subject, type, epoch_us(CAST("at" AS TIMESTAMPTZ)), actor, CAST(key AS UUID), amount, country, customer, sku, note, paid, carrier, tracking,
		CAST(duration_ms AS DOUBLE), "http.status" FROM ` + path
	given := `SELECT subject, type, epoch_us("at"), actor, key` + b.duckColumns("data") + " FROM " + b.duckReadJSON(must(b.input())(t), duckStruct(b.columns))
	expectFromDuckDB(t, "SELECT count(*), (SELECT count(DISTINCT id) FROM "+path+"), (SELECT count(*) FROM "+path+") FROM ("+exported+" INTERSECT "+given+")",
		"[[30000 30000 30000]]")
}

func TestParquetKeepsAwkwardValues(t *testing.T) {
	o := must(createBook(t.TempDir()))(t)
	defer func() { must(0, o.Close())(t) }()
	must(o.book.AppendJSON(context.Background(), []byte(`
		{"type":"a","key":"k","data":{"huge":12345678901234567890123,"price":0.1,"ok":true,"tags":["x",1],"code":"007"},"moves":[{"from":"world/a","to":"b","asset":"EUR","amount":9223372036854775807}]}
		{"type":"b","data":{"huge":-1,"price":-16.625,"ok":false,"code":"=1+1"}}`), api.AppendOptions{}))(t)
	path := exportParquet(t, o.book)
	expectFromDuckDB(t, "SELECT typeof(huge), typeof(price), typeof(ok), typeof(tags), typeof(code) FROM "+path+" LIMIT 1",
		"[[DECIMAL(38,0) DECIMAL(18,3) BOOLEAN JSON VARCHAR]]")
	// The mark keeps numbers as text, with every digit.
	expectFromDuckDB(t, `SELECT '#' || huge, '#' || price, ok, tags::TEXT, code, key, moves[1]."from", '#' || moves[1].amount FROM `+path+" ORDER BY id",
		`[[#12345678901234567890123 #0.100 true ["x",1] 007 k world/a #9223372036854775807] [#-1 #-16.625 false <nil> =1+1 <nil> <nil> <nil>]]`)
}

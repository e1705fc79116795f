package importer

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/row"
)

func TestJSON(t *testing.T) {
	const one, two = `{"subject":"a","type":"x","at":"2026-03-01T10:00:00Z","key":"k","data":{"n":"]}"}}`, `{"type":"y"}`
	const first = `a x 2026-03-01T10:00:00Z k {"n":"]}"}`
	const both = first + "\ny"
	const stripe = `{"id":"evt_1","object":"event","created":1772359200,"data":{"object":{"id":"ch_1"}},"type":"paid"}`
	check(t, []sample{
		{name: "lines", file: "\uFEFF" + one + "\r\n \n" + two, want: both},
		{name: "cr", file: one + "\r" + two + "\r", want: both},
		{name: "array", file: "[" + one + "," + two + "]", want: both},
		{name: "array over lines", file: "[\n" + one + ",\n" + two + "\n]\n", want: both},
		{name: "objects over lines", file: strings.ReplaceAll(one+two, "{", "{\n  "), want: both},
		{name: "empty", warning: "no events"},
		{name: "empty array", file: "[]", warning: "no events"},
		{name: "cut array", file: "[" + one + ",\n", want: first, err: "line 2: the array is never closed"},
		{name: "bad element", file: "[" + one + ",\n7]", want: first, err: "line 2: invalid JSON: expected an object"},
		{name: "bad first line", file: `{"type":"x",` + "\n" + one, err: "line 1: invalid JSON"},
		{name: "comment", file: "// events\n" + one, err: "line 1: invalid JSON"},
		{name: "slip in a name", file: one + "\n" + `{"type":"x","actr":"a","data":{}}`, want: first, err: `line 2: unknown field "actr"`},
		{name: "moves are never data", file: `{"type":"x","n":1,"moves":[{"asset":"E","amount":1}]}`, err: `unknown field "n"`},
		{name: "own shape, loosely", file: `{"id":7,"subject":17,"type":"x","at":1772359200000,"key":"k","data":{"n":null}}`, want: `17 x 2026-03-01T10:00:00Z k {"n":null}`},
		{name: "omit in own shape", file: `{"type":"x","actor":"a","data":{"a":1,"b":[{"c":2,"d":3}]}}`,
			opts: api.ImportOptions{Omit: []string{"data.a", "b.c", "actor"}}, want: `x {"b":[{"d":3}]}`},
		{name: "other shape", file: `{"Case_ID":1,"Event":"x","time":"2026-03-01 10:00","n":"5","z":null}`, want: `1 x 2026-03-01T10:00:00Z {"n":"5","z":null}`},
		{name: "paths, beside own rows", file: one + "\n" + `{"o":{"id":"b"},"what":"y","ts":"13/03/2026"}`,
			opts: api.ImportOptions{Subject: "o.id", Type: "what", At: "ts"}, want: first + "\n" + `b y 2026-03-13T00:00:00Z {"o":{"id":"b"}}`},
		{name: "path mistyped", file: stripe, opts: api.ImportOptions{Subject: "data.id"}, err: `--subject names "data.id"`},
		{name: "no type", file: `{"events":[]}`, err: `no column for type: use --type COLUMN; the columns are "events"`},
		{name: "time not named", file: `{"subject":"a","type":"x","ts":1772359200}`, err: `use --at "ts"`},
		{name: "no time", file: `{"subject":"a","type":"x","n":1}`, want: `a x {"n":1}`, warning: "without a time"},
		{name: "open order", file: `{"type":"x","at":"01/02/2026"}`, err: "--time-format '%d/%m/%Y'"},
		{name: "stripe", file: stripe, want: `ch_1 paid 2026-03-01T10:00:00Z {"id":"evt_1","object":"event","data":{"object":{"id":"ch_1"}}}`, warning: "data.data"},
	})
}

func TestExportComesBack(t *testing.T) {
	const event = `"subject":"a","type":"x","at":"2026-03-01T10:00:00.000000001Z","actor":"b","key":"k","data":{},` +
		`"moves":[{"from":"world/a","to":"b","asset":"E","amount":5}]}`
	for _, opts := range []api.ImportOptions{{}, {Subject: "subject"}} {
		var k book
		k.mustImport(t, `{"id":"ORD0KHTOWnGLuC",`+event, opts, 1, 0)
		var f row.Fields
		k.rows[0].Split(&f)
		if got := row.AppendEventJSON(nil, new(f.Event())); string(got) != "{"+event || k.priorIDs[0] != "ORD0KHTOWnGLuC" {
			t.Errorf("got %s after %q", got, k.priorIDs)
		}
	}
}

// pairs is a format whose rows each hold two events.
type pairs struct{}

func (pairs) Format() string             { return "pairs" }
func (pairs) Recognizes(row []byte) bool { return bytes.Contains(row, []byte("pair")) }

func (p pairs) Decode(row []byte) ([]api.Event, error) {
	if !p.Recognizes(row) {
		return nil, errors.New("not a pair")
	}
	return []api.Event{{Type: "left", Key: "k"}, {Type: "right"}}, nil
}

func TestDecoders(t *testing.T) {
	opts := api.ImportOptions{Decoders: []api.RowDecoder{pairs{}}}
	check(t, []sample{
		{name: "recognized", file: `{"pair":1}` + "\n{}", opts: opts, want: "left k\nright", err: "line 2: not a pair"},
		{name: "flags win", file: `{"pair":"x"}`, opts: api.ImportOptions{Decoders: opts.Decoders, Type: "pair", Subject: "-", At: "-"}, want: "x"},
		{name: "passed over", file: `{"type":"x"}`, opts: opts, want: "x"},
	})
}

func TestXES(t *testing.T) {
	const name, named = `<string key="concept:name" value="x"/>`, `<string key="concept:name" value="a"/>`
	const when = `<date key="time:timestamp" value="2026-03-01T11:00:00.000+01:00"/>`
	const event, want = "<event>" + name + when + "</event>", "a x 2026-03-01T10:00:00Z"
	log := func(content string) string { return "<log>\n<trace>" + named + content + "</trace>\n</log>" }
	check(t, []sample{
		{name: "header", want: want, warning: "traces without events",
			file: `<?xml version="1.0"?><!-- <log> --><log a='>'><global scope="event"><string key="g" value="DEFAULT"/></global>` +
				`<int key="n" value="1"><int value="2"/></int><trace/><trace>` + named + "<!-- </trace> -->" + event + "</trace ></log>"},
		{name: "trace attributes", file: log(event + event + `<int key="n" value="1"/>`), want: want + ` {"case:n":1}` + "\n" + want},
		{name: "flag on the trace", file: log(`<id key="n" value="b"/>` + event + event), opts: api.ImportOptions{Actor: "case:n"}, want: want + " b\n" + want + " b"},
		{name: "values", want: want + ` {"s":"<é& 5","t":"5","f":15000000000,"g":0.5,"n":"NaN","b":true,"d":"2025-12-31T23:00:00Z","s_2":""}`,
			file: log("<event>" + name + when + `<string value='&lt;&#xe9;&#38;` + "\n" + `5' key = "s"></string><string key="t" value="5"/>` +
				`<float key="f" value="1.5E10"/><float key="g" value="+.5"/><float key="n" value="NaN"/><boolean key="b" value="True"/>` +
				`<date key="d" value="2026-01-01T00:00:00+01:00"/><string key="s" value=""/></event>`)},
		{name: "nesting", want: want + ` {"a":1,"a.b":2,"l":[{"i":1},{"i":2}],"c":{"i":3}}`,
			file: log("<event>" + name + when + `<int key="a" value="1"><int key="b" value="2"/></int>` +
				`<list key="l"><values><int key="i" value="1"/><int key="i" value="2"/></values></list><container key="c"><int key="i" value="3"/></container></event>`)},
		{name: "latin-1", file: `<?xml version="1.0" encoding="ISO-8859-1"?>` + strings.Replace(log(event), `"a"`, "\"\xe9\"", 1), want: "é" + want[1:]},
		{name: "no times", file: log("<event>" + name + "</event><event>" + name + "</event>"), want: "a x\na x", warning: "without a time"},
		{name: "no trace name", file: "<log><trace>" + event + "</trace></log>", err: "no column for subject"},
		{name: "no type", file: log(event + "\n<event>" + when + "</event>"), want: want, err: "line 3: type is missing"},
		{name: "cut between traces", file: strings.TrimSuffix(log(event), "</log>"), want: want, err: "cut short"},
		{name: "cut in a trace", file: "<log><trace>" + named + event, err: "<trace> is never closed"},
		{name: "crossed tags", file: log("<event>" + name), err: "line 2: invalid XML: </trace> stands where </event> should"},
		{name: "entity", file: log(`<string key="s" value="&nbsp;"/>` + event), err: "not a character reference"},
		{name: "other XML", file: "<html/>", err: "not XES"},
	})
}

func TestLongTraceIsCut(t *testing.T) {
	const count = 100_000
	event := `<event><string key="concept:name" value="x"/><date key="time:timestamp" value="2026-03-01T10:00:00Z"/></event>` + "\n"
	trace := func(name string, events int) string {
		return `<trace><string key="concept:name" value="` + name + `"/><int key="n" value="1"/>` + strings.Repeat(event, events) + "</trace>"
	}
	var k book
	k.mustImport(t, "<log>"+trace("a", 1)+trace("b", count)+trace("c", 1)+"</log>", api.ImportOptions{}, count+2, 0)
	if got := k.lines(); strings.Count(got, "\nb x") != count || strings.Count(got, "case:n") != 3 {
		t.Errorf("got %.200s", got)
	}
}

func TestLargestEventFitsWithSubjectAndKey(t *testing.T) {
	var b row.Batch
	size := row.MaxEventBytes
	data := func() string { return `{"a":"` + strings.Repeat("x", size) + `"}` }
	for ; ; size-- {
		b.Reset()
		if b.AddEvent(&api.Event{Type: "t", Data: []byte(data())}); b.Items[0].Malformed() == "" {
			break
		}
	}
	new(book).mustImport(t, `{"subject":"ORD0KHTOWnGLuC","type":"t","data":`+data()+`}`, api.ImportOptions{}, 1, 0)
}

package row

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/orders"
)

func fieldsOf(t *testing.T, object string) *Fields {
	t.Helper()
	b := Batch{Zone: time.FixedZone("", 3600)}
	if b.AddJSON([]byte(object)); b.Items[0].Malformed() != "" {
		t.Fatalf("%s: %s", object, b.Items[0].Malformed())
	}
	f := new(Fields)
	b.Row(0).Split(f)
	return f
}

func TestEventsComeBack(t *testing.T) {
	const whole = `{"subject":"o\"1","type":"paid","at":"2026-01-27T15:11:30.5Z","actor":"é","key":"k","data":{"n":[1,{}]},` +
		`"moves":[{"from":"world/card","to":"a/b","asset":"EUR","amount":9223372036854775807}]}`
	for given, want := range map[string]string{
		whole: whole,
		`{"id":null,"subject":null,"type":"x","at":null,"data":null,"moves":[],"if":null}`: `{"type":"x"}`,
		` { "at" : "2026-01-02" , "typ\u0065" : "x" , "data" : { } } `:                     `{"type":"x","at":"2026-01-01T23:00:00Z","data":{}}`,
	} {
		f := fieldsOf(t, given)
		e := f.Event()
		if got := AppendEventJSON(nil, &e); string(got) != want {
			t.Errorf("%s came back as %s", given, got)
		}
		var b Batch
		if b.AddEvent(&e); !bytes.Equal(b.Row(0), f.Append(nil)) {
			t.Errorf("%s makes another row as an Event", given)
		}
	}
	if f := fieldsOf(t, `{"type":"x"}`); len(f.Subject) != id.Len || f.Flags != NoSubject|NoAt {
		t.Errorf("no room for the id: %+v", f)
	}
}

func TestConditionsAndKeyHash(t *testing.T) {
	var b Batch
	b.AddJSON([]byte(`{"type":"x","key":"k","expect":0,"if":"seen(\"y\")"}`))
	if item := b.Items[0]; *item.Extra.Expect != 0 || item.Extra.If != `seen("y")` || item.KeyHash != Hash([]byte("k")) {
		t.Errorf("got %+v, %+v", item, item.Extra)
	}
}

func TestMalformed(t *testing.T) {
	move := func(members string) string { return `{"type":"x","key":"k","moves":[{` + members + `}]}` }
	const ab = `"from":"a","to":"b","asset":"E",`
	for object, want := range map[string]string{
		`{}`:                                "type is required",
		`{"type":""}`:                       "type is required",
		`{"type":1}`:                        "type must be text",
		`{"type":"x","type":"x"}`:           `"type" is repeated`,
		`{"type":"x","amount":1}`:           `unknown field "amount"`,
		`{"type":"x","id":""}`:              "id is minted",
		`{"type":"x","subject":""}`:         "subject is empty",
		`{"type":"x","key":""}`:             "key is empty",
		`{"type":"x","if":""}`:              "if is empty",
		`{"type":"x","expect":-1}`:          "expect must",
		`{"type":"x","expect":"1"}`:         "expect must",
		`{"type":"x","at":"soon"}`:          `at is "soon"`,
		`{"type":"x","at":"2201-01-02"}`:    "1700 to 2200",
		`{"type":"x","data":[]}`:            "data must be an object",
		`{"type":"x","data":{"a":1,"a":1}}`: `data: invalid JSON: the key "a" is repeated`,
		`{"type":"x",}`:                     "invalid JSON",
		`{"type":"x"}{}`:                    "nothing after",
		"{\"type\":\"\xff\"}":               "type: invalid JSON: a string holds invalid UTF-8",
		`{"type":"x","actor":"` + strings.Repeat("a", 1025) + `"}`:       "actor is longer than the limit of 1 KiB",
		`{"type":"x","data":{"a":"` + strings.Repeat("a", 1<<20) + `"}}`: "1 MiB",
		`{"type":"x","moves":[{` + ab + `"amount":1}]}`:                  "needs a key",
		move(ab + `"amount":0`):                                          "moves[0].amount",
		move(ab + `"amount":1.5`):                                        "moves[0].amount",
		move(ab + `"amount":"1"`):                                        "moves[0].amount",
		move(ab + `"amount":9223372036854775808`):                        "moves[0].amount",
		move(ab + `"amount":1,"memo":""`):                                `unknown field "memo"`,
		move(`"from":"a","to":"a","asset":"E","amount":1`):               "same account",
		move(`"from":"a//b","to":"c","asset":"E","amount":1`):            "from has an empty segment",
		move(`"from":"a","to":"b","amount":1`):                           "asset is required",
	} {
		var b Batch
		if b.AddJSON([]byte(object)); len(b.Items) != 1 || len(b.Rows) != 0 || !strings.Contains(b.Items[0].Malformed(), want) {
			t.Errorf("%.80s: got %q, want %q", object, b.Items[0].Malformed(), want)
		}
	}
	for want, e := range map[string]api.Event{
		"id is minted":               {Type: "x", ID: id.ID{Brand: id.Brand{'A', 'B', 'C'}, N: 1}},
		"subject is not valid UTF-8": {Type: "x", Subject: "\xff"},
		"data: expected an object":   {Type: "x", Data: json.RawMessage("1")},
		"1700 to 2200":               {Type: "x", At: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)},
	} {
		var b Batch
		if b.AddEvent(&e); !strings.Contains(b.Items[0].Malformed(), want) {
			t.Errorf("got %q, want %q", b.Items[0].Malformed(), want)
		}
	}
}

func TestAddCall(t *testing.T) {
	for body, want := range map[string]string{
		"":                                      "",
		" [ ] ":                                 "",
		"{\n  \"type\": \"a\"\n}\n":             "a",
		"{\n\"type\":\"a\"}\n{\n\"type\":1}":    "a|type must",
		"[{\"type\":\"a\"},\n{\"type\":\"b\"}]": "a|b",
		`[{"type":"a","x":"]}"}, 7, {"type":"b"}]`:                     "unknown|invalid JSON|b",
		"\uFEFF{\"type\":\"a\"}\r\n\r\n  \n{\"type\":\"b\"}":           "a|b",
		"{\"type\":\"a\",\n\n{\"type\":\"b\"}\nnope\n{\"type\":\"c\"}": "line 1: |b|line 4: |c",
		"[1]\n{\"type\":\"a\"}":                                        "line 1: |a",
	} {
		var b Batch
		if err := b.AddCall([]byte(body)); err != nil {
			t.Fatalf("%q: %v", body, err)
		}
		wanted := strings.FieldsFunc(want, func(r rune) bool { return r == '|' })
		if len(b.Items) != len(wanted) {
			t.Fatalf("%q: %d items", body, len(b.Items))
		}
		for i := range b.Items {
			got := b.Items[i].Malformed()
			if got == "" {
				var f Fields
				b.Row(i).Split(&f)
				got = string(f.Type)
			}
			if !strings.HasPrefix(got, wanted[i]) {
				t.Errorf("%q: item %d is %q", body, i, got)
			}
		}
	}
	for body, want := range map[string]error{
		`[{"type":"a"}`:    api.ErrInvalid,
		`[{"type":"a"},]`:  api.ErrInvalid,
		`[{"type":"a"}] x`: api.ErrInvalid,
		strings.Repeat("{\"type\":\"a\"}\n", MaxCallEvents+1):                  api.ErrTooLarge,
		"[" + strings.Repeat(`{"type":"a"},`, MaxCallEvents) + `{"type":"a"}]`: api.ErrTooLarge,
	} {
		var b Batch
		if err := b.AddCall([]byte(body)); !errors.Is(err, want) || len(b.Items) != 0 {
			t.Errorf("%.40q: %v, and %d items", body, err, len(b.Items))
		}
	}
}

func TestDifference(t *testing.T) {
	for _, c := range []struct{ stored, given, want string }{
		{`"key":"a","data":{"a":1,"b":2}`, `"key":"b","data":{"b":2.0,"a":1}`, ""},
		{`"subject":"s"`, `"subject":null`, "subject differs"},
		{`"at":"2026-01-01T00:00:00Z"`, `"at":"2026-01-01T01:00:00+01:00"`, ""},
		{`"at":"2026-01-01T00:00:00Z"`, `"at":"2026-01-01"`, "at differs (2026-01-01T00:00:00Z before, 2025-12-31T23:00:00Z now)"},
		{`"actor":"a"`, `"actor":"b"`, "actor differs"},
		{`"data":{}`, `"data":null`, "data differs"},
		{`"data":{"amount":10}`, `"data":{"amount":20}`, "data.amount differs"},
		{`"key":"k","moves":[{"from":"a","to":"b","asset":"E","amount":1}]`, `"key":"k"`, "moves differ"},
	} {
		if got := Difference(fieldsOf(t, `{"type":"x",`+c.stored+`}`), fieldsOf(t, `{"type":"x",`+c.given+`}`)); got != c.want {
			t.Errorf("%s against %s: %q", c.stored, c.given, got)
		}
	}
	stored, exported := fieldsOf(t, `{"type":"x"}`), fieldsOf(t, `{"subject":"ORD0KHTOWnGLuC","type":"x","at":"2026-01-01"}`)
	if SameStored(stored, exported) {
		t.Error("another subject and time passed as the same")
	}
	stored.Subject, stored.At = exported.Subject, exported.At
	if !SameStored(stored, exported) || Difference(stored, exported) == "" || Difference(stored, fieldsOf(t, `{"type":"x"}`)) != "" {
		t.Error("what the book filled in must count when read back, and only then")
	}
}

func BenchmarkAddJSON(b *testing.B) {
	var text bytes.Buffer
	if err := orders.Write(&text, 10_000, 1); err != nil {
		b.Fatal(err)
	}
	lines := bytes.Split(bytes.TrimSpace(text.Bytes()), []byte("\n"))
	var batch Batch
	for i := 0; b.Loop(); i++ {
		if i == len(lines) {
			i = 0
			batch.Reset()
		}
		batch.AddJSON(lines[i])
	}
}

// Compact members take a path of their own, which must agree with the general one.
func FuzzAddJSON(f *testing.F) {
	for _, name := range []string{"id", "subject", "type", "at", "actor", "key", "if"} {
		f.Add([]byte(`{"` + name + `":"2026-03-01", "type": "x","key":"k","data":{"a":1.5}}`))
	}
	for _, amount := range []string{"7", "0", "07", "-7", "7.0", "7.5", "7e2", `"7"`, "999999999999999999", "9223372036854775807", "9223372036854775808"} {
		move := `{"from":"a","to":"b/c","asset":"EUR","amount":` + amount + `}`
		for _, moves := range []string{move, move + "," + move, move + ",", strings.NewReplacer(":", ": ", ",", ", ").Replace(move), strings.Replace(move, "a", `\n`, 1)} {
			f.Add([]byte(`{"type":"x","key":"k","moves":[` + moves + `]}`))
		}
	}
	f.Fuzz(func(t *testing.T, object []byte) {
		var compact, spread Batch
		compact.AddJSON(object)
		var indented bytes.Buffer
		if json.Indent(&indented, object, "", "  ") != nil {
			if compact.Items[0].Malformed() == "" {
				t.Fatal("invalid JSON passed")
			}
			return
		}
		if spread.AddJSON(indented.Bytes()); !bytes.Equal(compact.Rows, spread.Rows) {
			t.Fatalf("got %q, and %q when indented", compact.Rows, spread.Rows)
		}
	})
}

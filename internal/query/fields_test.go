package query_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/must"
)

func TestFields(t *testing.T) {
	f := bookOf(t, `{"a":{"b":1.5},"a.b":"7","n":null}`, `{"a":[{"b":-2},{"b":true,"c":"x"}],"a.b":0}`, `{"a":{},"t":"z"}`, `{"t":"m"}`)
	f.inEveryState(t, func(t *testing.T) {
		fields, err := f.Fields(t.Context())
		must.Pass(t, err)
		var got []string
		for _, p := range fields.Paths {
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %d %s %s", p.Path, p.Kinds, p.Count, p.Min, p.Max)))
		}
		sameList(t, "paths", got, []string{
			`a [object array] 3`, `a.b [number text boolean] 2 -2 7`, `a.c [text] 1 "x" "x"`, `n [null] 1`, `t [text] 2 "m" "z"`,
		})
		if want := (api.TypeCount{Type: "noted", Count: 4, First: f.events[0].At, Last: f.events[3].At}); len(fields.Types) != 1 || fields.Types[0] != want {
			t.Errorf("got the types %v", fields.Types)
		}
	})
}

func TestFieldsOfManyPaths(t *testing.T) {
	t.Parallel()
	var members []string
	for i := range 20_000 {
		members = append(members, fmt.Sprintf(`"k%d":%d`, i, i))
	}
	many := "{" + strings.Join(members, ",") + "}"
	f := bookOf(t, many, many, `{"`+strings.Repeat("long", 100_000)+`":`+many+`}`)
	must.Pass(t, f.Compact(t.Context()))
	fields, err := f.Fields(t.Context())
	if must.Pass(t, err); len(fields.Paths) != 20_001 {
		t.Fatalf("got %d paths", len(fields.Paths))
	}
	for _, p := range fields.Paths[:20_000] {
		if p.Count != 2 || "k"+string(p.Max) != p.Path {
			t.Fatalf("got %+v", p)
		}
	}
}

func TestWarnings(t *testing.T) {
	f := bookOf(t, `{"amount":1,"http":{"status":200},"due":"2026-03-01","list":[{"x":1}],"gone":null}`)
	const process = "name: p\nstages:\n  - name: s\n    when: seen(\"notd\") and elapsed(due, 1d) and elapsed(amount, 1d)\n"
	f.inEveryState(t, func(t *testing.T) {
		got, err := f.Warnings(t.Context(), api.Draft{Expressions: []string{`amount > 1 and type == "noted"`, `http, list.x desc, gone`, `(`}})
		must.Pass(t, err)
		sameList(t, "known names", got, nil)
		got, err = f.Warnings(t.Context(), api.Draft{Expressions: []string{"at - due > 1h, max(at) - min(at), `org:resource`"}})
		must.Pass(t, err)
		sameList(t, "slips", got, []string{
			"at - due has no value, since at is no number: only subjects and stats --subjects subtract times, as in last() - opened()",
			"the book has never held the path `org:resource`; import makes a column of that name the field actor",
		})
		got, err = f.Warnings(t.Context(), api.Draft{Expressions: []string{`amuont, status, typ, zzzzzz, moves.too`}, Process: process})
		must.Pass(t, err)
		sameList(t, "unknown names", got, []string{
			`the book has never held the field moves.too; did you mean moves.to or moves.from or moves?`,
			`the book has never held the path amuont; did you mean amount?`,
			`the book has never held the path status; did you mean http.status?`,
			`the book has never held the path typ; did you mean type?`,
			`the book has never held the path zzzzzz`,
			`the book has never held the event type "notd"; did you mean "noted"?`,
			`amount is used as an anchor, but holds 1, which is not a time: no deadline counts from it`,
		})
	})
}

func TestWarningsAreFewWhenNamesAreMany(t *testing.T) {
	var names []string
	for i := range 500 {
		names = append(names, fmt.Sprint("amount", i))
	}
	got, err := bookOf(t, `{"amount":1}`).Warnings(t.Context(), api.Draft{Expressions: names})
	if must.Pass(t, err); len(got) != 51 || !strings.Contains(got[0], "did you mean amount?") || !strings.Contains(got[50], "450 more") {
		t.Errorf("got %q", got)
	}
}

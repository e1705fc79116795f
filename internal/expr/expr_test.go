package expr_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/value"
)

type event = *row.Fields

func leaf(n *expr.Node) (t expr.Term[event], err error) {
	switch {
	case n.Kind == expr.Path:
		t.Many = func(e event) []value.Value { return e.Data.Reach(n.Name, nil) }
	case n.Kind == expr.Field && n.Name == "at":
		t.IsTime, t.One = true, func(e event) value.Value { return value.Instant(e.At) }
	case n.Kind == expr.Field && n.Name == "type":
		t.One = func(e event) value.Value { return value.Borrow(e.Type) }
	default:
		err = n.Errorf("not in this test")
	}
	return t, err
}

func compile(source string) (func(event) bool, error) {
	n, err := expr.Parse(source)
	if err != nil {
		return nil, err
	}
	return (&expr.Compiler[event]{Leaf: leaf, Zone: time.UTC}).Condition(n)
}

func decode(t testing.TB, object []byte) event {
	t.Helper()
	var batch row.Batch
	if batch.AddJSON(object); batch.Items[0].Extra != nil {
		t.Fatal(batch.Items[0].Extra.Malformed)
	}
	var f row.Fields
	batch.Row(0).Split(&f)
	return &f
}

func TestFilterCases(t *testing.T) {
	for _, c := range reference.FilterCases(t) {
		for _, filter := range c.Filters {
			holds, err := compile(filter.Where)
			if err != nil {
				t.Fatal(err)
			}
			for _, e := range c.Events {
				if got := holds(decode(t, reference.JSON(e))); got != slices.Contains(filter.Want, e.Subject) {
					t.Fatalf("%s is %v of %s", filter.Where, got, reference.JSON(e))
				}
			}
		}
	}
}

const sample = `{"type":"paid","at":"2026-03-01T12:00:00Z","data":{"a":2,"type":"card","org:resource":"561","tags":["x","y"],
	"größe":1,"and":true,"q":"it's \"so\"","o":{"0":{"a b":1}},"when":"2026-03-02"}}`

var truths = []string{
	"1 + a * 3 == 7", "(1 + a) * 3 = 9", "10 - a - 3 == 5", "a-1 == 1", "-a == -2", "a - -1 == 3", "1e+1-8 == a", "40.95 + 16.6 == 57.55",
	"a == 1 and a == 1 or a == 2", "not a == 1 and a == 2", "NOT Has(b) AND a IN (1, 2)", "a not in (1, 3)", "not not true", "TRUE",
	`type == 'paid' and data.type == "card"`, "`org:resource` == 561", "größe == 1", "data.and == true", "o.0.`a b` == 1",
	`q == 'it\'s "so"'`, `q == "it's \u0022so\""`, `tags == "x" and tags == "y" and tags != "z" and not tags != "x"`,
	"not b != 1", "not tags + 1 > 0", "o != 1", "1h30m == 5400", "a in (9, 8, 7, 6, 5, 4, 3, '2.0', 1)",
	`at >= "2026-03-01" and "2026-03-01T13:00:00+01:00" == at`, "at < when", `at > "-2h"`, `at in ("2026-03-01 12:00")`,
	strings.Repeat("(", expr.MaxDepth) + "a == 2" + strings.Repeat(")", expr.MaxDepth),
	"a" + strings.Repeat("+1", 30_000) + " == 30002",
}

func TestSpellings(t *testing.T) {
	e := decode(t, []byte(sample))
	for _, source := range truths {
		if holds, err := compile(source); err != nil || !holds(e) {
			t.Errorf("%.80s does not hold: %v", source, err)
		}
	}
}

func TestErrorsPointAtTheirPlace(t *testing.T) {
	for marked, want := range map[string]string{
		"^": "expected a value", "a >^": "the expression ends", "a > 1 ^b": "an operator", "(a > 1^": `")"`, "a == ^'x": "closing quote",
		"a > 1 ^&& b": "and, or", "org^:resource == 1": "backticks", "a == ^null": "has(x)", "a == ^007": "quotes", "a < 1 ^< 2": "chain",
		"a in ^1": "a list", "^a": "a == true", "a == 1 and ^a + 1": "a condition", `at > ^"soon"`: "not a time", "at > ^5": "a time",
		`a == ^"\d"`: "escape", "^has(a, b)": "one path", "größe.^ > 1": "after the dot", "^`a": "backtick", "a > ^1.5y": "duration",
		strings.Repeat("(", 65) + "^a": "nested", strings.Repeat("not ", 65) + "^a": "nested", "^" + strings.Repeat(" ", 65<<10): "64 KiB",
	} {
		_, err := compile(strings.Replace(marked, "^", "", 1))
		if fault, ok := errors.AsType[*expr.Error](err); !ok || fault.Offset != strings.Index(marked, "^") || !strings.Contains(fault.Message, want) {
			t.Errorf("%.80s: %v", marked, err)
		}
	}
	_, err := compile("größe > \x1b")
	if !strings.HasPrefix(err.Error(), "column 9: ") || !strings.HasSuffix(err.Error(), "\n  größe >  \n          ^") {
		t.Errorf("got %q", err)
	}
}

func TestListsAndSortKeys(t *testing.T) {
	list, err := expr.ParseList(" count(), (a + 1) * 2 ,P99(x.y)")
	if err != nil || len(list) != 3 || list[1].Text() != "(a + 1) * 2" || list[2].Name != "p99" || list[2].Args[0].Name != "x.y" {
		t.Errorf("got %v: %v", list, err)
	}
	keys, err := expr.ParseSort("desc DESC, a asc, b")
	if err != nil || len(keys) != 3 || !keys[0].Descending || keys[1].Descending || keys[2].Descending {
		t.Errorf("got %v: %v", keys, err)
	}
}

// Long sides take shortcuts, which must give what trying every pair gives.
func TestLongSidesMatchEveryPair(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	side := func() (values []value.Value) {
		base, kinds := r.IntN(30), r.Perm(5)[:1+r.IntN(2)]
		for range 9 + r.IntN(3) {
			n := base + r.IntN(4)
			values = append(values, []value.Value{
				value.Int(int64(n)), value.String(fmt.Sprint(n)), value.String(fmt.Sprint(n, ".0")), value.String(fmt.Sprint(n, "x")), value.AnObject(),
			}[kinds[r.IntN(len(kinds))]])
		}
		return values
	}
	for range 5000 {
		left, right := side(), side()
		for _, op := range []value.Op{value.Eq, value.Lt, value.Le, value.Gt, value.Ge} {
			want := slices.ContainsFunc(left, func(a value.Value) bool { return expr.HoldsForAny(op, []value.Value{a}, right, nil) })
			if expr.HoldsForAny(op, left, right, nil) != want {
				t.Fatalf("%v %s %v should be %v", left, op, right, want)
			}
		}
	}
}

func FuzzGrammar(f *testing.F) {
	for _, source := range truths[:len(truths)-1] {
		f.Add(source)
	}
	e := decode(f, []byte(sample))
	f.Fuzz(func(t *testing.T, source string) {
		if holds, err := compile(source); err == nil {
			holds(e)
		} else if fault, ok := errors.AsType[*expr.Error](err); !ok || fault.Error() == "" {
			t.Fatalf("an error without a place: %v", err)
		}
		root, err := expr.Parse(source)
		if err != nil || len(source) > 500 {
			return
		}
		for n := range root.All() {
			// The zero in -x has no text of its own, nor has the "in" of "not in".
			if again, err := expr.Parse(n.Text()); n.Value != value.Int(0) && (err != nil || (again.Kind != n.Kind && again.Kind != expr.Not)) {
				t.Fatalf("the span %q is not its node: %v", n.Text(), err)
			}
			if back, err := expr.Parse(expr.QuotePath(n.Name)); n.Kind == expr.Path && (err != nil || back.Kind != expr.Path || back.Name != n.Name) {
				t.Fatalf("the path %q is quoted as %s", n.Name, expr.QuotePath(n.Name))
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		if _, err := expr.Parse(`duration_ms > 100 and actor == "svc-7"`); err != nil {
			b.Fatal(err)
		}
	}
}

package doc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func mustParse(t *testing.T, text string) Object {
	t.Helper()
	o, err := ParseObject(nil, []byte(text))
	if err != nil {
		t.Fatalf("%.100s: %v", text, err)
	}
	return o
}

func nested(depth int) string {
	return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
}

var accepted = map[string]string{
	` { } `: `{}`,
	`{"a" : [ 1 , -0 , 1.50, 1e2, 12345678901234567890123, 0.1234567890123456789 ] }`: `{"a":[1,0,1.5,100,12345678901234567890123,0.1234567890123456789]}`,
	`{"":null,"t":true,"f":false,"o":{"":{}}}`:                                        `{"":null,"t":true,"f":false,"o":{"":{}}}`,
	`{"\u00e9":"\ud83d\ude00 \"\\\/\n é"}`:                                            `{"é":"😀 \"\\/\n é"}`,
	`{"a":"` + strings.Repeat("x", 300) + `"}`:                                        `{"a":"` + strings.Repeat("x", 300) + `"}`,
	nested(MaxDepth): nested(MaxDepth),
}

var refused = []struct {
	json, cause string
	offset      int
}{
	{`[]`, "expected an object", 0},
	{`{"a":1} x`, "nothing after", 8},
	{`{"a":{"b":1,"\u0062":2}}`, `"b" is repeated`, 5},
	{"{\"a\":\"\xff\"}", "invalid UTF-8", 6},
	{"{\"a\":\"\xed\xa0\x80\"}", "invalid UTF-8", 6},
	{`{"a":"\ud800x"}`, "surrogate", 6},
	{`{"a":"\x"}`, "invalid escape", 6},
	{"{\"a\":\"\t\"}", "control character", 6},
	{`{"a":"b`, "never closed", 5},
	{`{"a":01}`, "not a JSON number", 5},
	{`{"a":1.}`, "not a JSON number", 5},
	{`{"a":-}`, "not a JSON number", 5},
	{`{"a":NaN}`, "expected a value", 5},
	{`{"a":1,}`, "expected a key", 7},
	{`{"a":[1,]}`, "expected a value", 8},
	{nested(MaxDepth + 1), "limit of 64", 68},
}

func TestParseObject(t *testing.T) {
	for text, want := range accepted {
		if got := mustParse(t, text).AppendJSON(nil); string(got) != want {
			t.Errorf("%s came back as %s", text, got)
		}
	}
	for _, c := range refused {
		_, err := ParseObject(nil, []byte(c.json))
		if e, ok := errors.AsType[*SyntaxError](err); !ok || e.Offset != c.offset || !strings.Contains(e.Cause, c.cause) {
			t.Errorf("%q: got %v, want %s at %d", c.json, err, c.cause, c.offset)
		}
	}
}

func TestParseObjectDoesNotAllocate(t *testing.T) {
	text, dst := []byte(`{"amount":4903,"note":"caf\u00e9","ms":6.94,"http":{"status":[200,null]}}`), make([]byte, 0, 256)
	if n := testing.AllocsPerRun(100, func() { _, _ = ParseObject(dst, text) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// A quadratic search would take minutes here.
func TestLearningChangesNoResult(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	keys := []string{`"a"`, `"\u0061"`, `"b" `, `""`, `"sixteen bytes"`, `"longer than the two words"`, `"longer than the two worms"`, `"é"`, `"` + strings.Repeat("k", 70) + `"`}
	var object func(depth, spread int) string
	object = func(depth, spread int) string {
		members := make([]string, r.IntN(5))
		for i := range members {
			key, value := keys[(2*i+r.IntN(min(spread, len(keys))))%len(keys)], "1"
			if r.IntN(spread) > len(keys) {
				key = fmt.Sprintf(`"k%d"`, r.IntN(spread))
			}
			if depth < 6 && r.IntN(3) == 0 {
				value = object(depth+1, spread)
			}
			members[i] = key + ":" + value
		}
		return "{" + strings.Join(members, ", ") + "}"
	}
	var learner Scanner
	learner.Learn()
	for i := range 60000 {
		text := []byte(object(0, []int{1, 3, 9, 30, 2, 14}[i/10000]))
		switch at := r.IntN(len(text)); r.IntN(20) {
		case 0:
			text = text[:at]
		case 1:
			text[at] = `":,{} `[r.IntN(6)]
		}
		want, wantErr := ParseObject(nil, text)
		if got, err := learner.ParseObject(nil, text); !bytes.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("%s gave %q and %v, want %q and %v", text, got, err, want, wantErr)
		}
	}
}

func TestManyKeys(t *testing.T) {
	const count = 100_000
	var rising, falling []string
	for i := range count {
		rising, falling = append(rising, fmt.Sprintf(`"k%d":%[1]d`, i)), append(falling, fmt.Sprintf(`"k%d":%[1]d`, count-1-i))
	}
	members := strings.Join(rising, ",")
	if !Equal(mustParse(t, "{"+members+"}"), mustParse(t, "{"+strings.Join(falling, ",")+"}")) {
		t.Error("the order of keys mattered")
	}
	if _, err := ParseObject(nil, []byte("{"+members+`,"k777":0}`)); err == nil {
		t.Error("a repeated key passed")
	}
}

func TestFirstDifference(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{`{"a":1.0,"b":{"c":[1e2],"d":1e30}}`, `{"b":{"d":1000000000000000000000000000000,"c":[100]},"a":1}`, ""},
		{`{"a":1.0000000000000000000000}`, `{"a":1}`, ""},
		{`{"a":1}`, `{"a":"1"}`, ".a"},
		{`{"a":1}`, `{"a":1,"b":null}`, ".b"},
		{`{"a":[1,2]}`, `{"a":[1]}`, ".a"},
		{`{"a":[1,{"b":2}]}`, `{"a":[1,{"b":3}]}`, ".a[1].b"},
		{`{"a":{}}`, `{"a":[]}`, ".a"},
	} {
		a, b := mustParse(t, c.a), mustParse(t, c.b)
		if path, differ := FirstDifference(a, b); path != c.want || differ != (c.want != "") || Equal(b, a) == differ {
			t.Errorf("%s and %s: got %q, want %q", c.a, c.b, path, c.want)
		}
	}
}

func FuzzParseObject(f *testing.F) {
	for text := range accepted {
		f.Add([]byte(text))
	}
	for _, c := range refused {
		f.Add([]byte(c.json))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		o, err := ParseObject(make([]byte, 0, 200), text)
		var learner Scanner
		learner.Learn()
		for _, lesson := range [][]byte{[]byte(`{"a":{"a":1,"b":2},"b":3}`), text, text[:len(text)/2]} {
			_, _ = learner.ParseObject(nil, lesson)
			if got, gotErr := learner.ParseObject(nil, text); !bytes.Equal(got, o) || fmt.Sprint(gotErr) != fmt.Sprint(err) {
				t.Fatalf("after %q it gave %q and %v, want %q and %v", lesson, got, gotErr, o, err)
			}
		}
		valid := jsontext.Value(text).IsValid() && jsontext.Value(text).Kind() == '{' && depthOf(text) <= MaxDepth
		if valid != (err == nil) {
			t.Fatalf("jsontext finds it valid: %v; we say: %v", valid, err)
		}
		if !valid {
			return
		}
		if trimmed := bytes.TrimSpace(text); Extent(trimmed) != len(trimmed) {
			t.Fatalf("its extent is %d", Extent(trimmed))
		}
		back := o.AppendJSON(nil)
		if !sameTokens(text, back) {
			t.Fatalf("it came back as %s", back)
		}
	})
}

func depthOf(text []byte) (deepest int) {
	for d := jsontext.NewDecoder(bytes.NewReader(text)); ; {
		if _, err := d.ReadToken(); err != nil {
			return deepest
		}
		deepest = max(deepest, d.StackDepth())
	}
}

func sameTokens(a, b []byte) bool {
	as, bs := json.NewDecoder(bytes.NewReader(a)), json.NewDecoder(bytes.NewReader(b))
	as.UseNumber()
	bs.UseNumber()
	for {
		x, errA := as.Token()
		y, errB := bs.Token()
		if errA != nil || errB != nil {
			return errA != nil && errB != nil
		}
		m, isNumber := x.(json.Number)
		n, _ := y.(json.Number)
		if x != y && (!isNumber || !sameNumber(string(m), string(n))) {
			return false
		}
	}
}

func sameNumber(a, b string) bool {
	if i := strings.IndexAny(a, "eE"); i >= 0 && len(a)-i > 5 {
		return b != "" // too large to work out
	}
	x, _ := new(big.Rat).SetString(a)
	y, ok := new(big.Rat).SetString(b)
	return ok && x.Cmp(y) == 0
}

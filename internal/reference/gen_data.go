package reference

import (
	"encoding/json"
	"fmt"
	"strings"
)

var (
	awkwardNumbers = strings.Fields(`0 -0 -0.0 0.0 1 1.0 -1 3 3.0 0.5 0.1 0.10 0.30000000000000004 200 503 503.0 5.03e2
		1e2 1E+2 1e-7 1e300 1e400 -1e400 1e-400 5e-324 1.7976931348623157e308 2147483648
		9007199254740992 9007199254740993 -9007199254740993 9007199254740992.5
		9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 18446744073709551616
		12345678901234567890123 12345678901234567890124 0.1234567890123456789 0.10000000000000000001`)
	awkwardTexts = []string{
		"", " ", "abc", "ABC", "abcd", "fragile: this way up", "007", " 5", "5 ", "5\n", "+5", "5.", ".5", "0x1f", "1e", "-",
		"NaN", "Infinity", "true", "null", "12e45", "Zürich", "日本語", "😀", "\uffff", "\u2028", "a\x00b", "tab\t\r\n",
		`say "hi"`, `it's`, `back\slash`, "<b>&</b>", "2026-03-01T00:00:00Z", strings.Repeat("long ", 60),
	}
	awkwardKeys = []string{"", ".", "a.", ".a", "a..b", "org:resource", "two words", "größe", `q"\`, "\n", "0", "and", "X", "type", "at", "moves", "data"}
	nestedKeys  = []string{"a", "b", "a.b", "n", "p"}
)

// Data makes an awkward object. Whatever else it holds, "qty" is a small integer,
// "price" an amount of money, perhaps as text, and "country" and "status" are
// scalars with few values. Any of them may be missing.
func (g *Gen) Data() Object {
	data := Object{}
	maybe := func(n int, key string, value func() any) {
		if g.oneIn(n) {
			data[key] = value()
		}
	}
	if g.oneIn(20) {
		return data
	}
	maybe(2, "qty", func() any { return integer(g.IntN(12) - 2) })
	maybe(2, "price", g.money)
	maybe(2, "country", func() any { return pick[any](g, "DE", "FR", "IT", "de", nil) })
	maybe(2, "status", func() any { return pick[any](g, integer(200), integer(503), "503", json.Number("503.0"), "ok") })
	for _, key := range []string{"x", "y", "z"} {
		maybe(2, key, g.style(key))
	}
	maybe(3, "m", func() any { return map[string]any{"n": g.value(1)} })
	maybe(4, "m.n", g.scalar)
	maybe(4, "items", func() any { return []any{map[string]any{"p": g.value(1)}, g.value(2)} })
	maybe(3, pick(g, nestedKeys...), func() any { return g.value(4) })
	maybe(3, pick(g, awkwardKeys...), func() any { return g.value(2) })
	maybe(30, g.name(), g.scalar)
	return data
}

// style keeps a key to one kind of value for long runs, since columns that are
// all of one kind are stored differently from mixed ones.
func (g *Gen) style(key string) func() any {
	if g.styles[key] == nil || g.oneIn(300) {
		constant := g.scalar()
		g.styles[key] = pick(g,
			g.scalar, g.money, g.number,
			func() any { return constant },
			func() any { return g.value(2) },
			func() any { return g.oneIn(2) },
			func() any { return integer(g.IntN(1000)) },
			func() any { return integer(g.Int64() - g.Int64()) },
			func() any { return json.Number(fmt.Sprint(g.NormFloat64())) },
			func() any { return g.uuid() },
			func() any { return fmt.Sprintf("%016x", g.Uint64()) },
			func() any { return fmt.Sprintf("user-%d", g.IntN(500)) },
			func() any { return g.name() },
		)
	}
	return g.styles[key]
}

func (g *Gen) value(depth int) any {
	if depth == 0 || g.oneIn(2) {
		return g.scalar()
	}
	if g.oneIn(2) {
		array := make([]any, g.IntN(4))
		for i := range array {
			array[i] = g.value(depth - 1)
		}
		return array
	}
	object := map[string]any{}
	for range g.IntN(4) {
		object[pick(g, pick(g, nestedKeys, nestedKeys, awkwardKeys)...)] = g.value(depth - 1)
	}
	return object
}

func (g *Gen) scalar() any {
	switch g.IntN(10) {
	case 0:
		return pick[any](g, nil, nil, true, false)
	case 1:
		return g.name()
	case 2, 3:
		return pick(g, awkwardNumbers...)
	case 4, 5:
		return pick(g, awkwardTexts...)
	}
	return g.number()
}

func (g *Gen) number() any {
	return json.Number(pick(g, awkwardNumbers...))
}

func (g *Gen) money() any {
	text := pick(g, "0.1", "0.2", "0.3", "40.95", "16.6", "57.55", fmt.Sprintf("%d.%02d", g.IntN(100), g.IntN(100)))
	if g.oneIn(8) {
		return text
	}
	return json.Number(text)
}

// name makes the identifiers that a store is tempted to pack, and near misses.
func (g *Gen) name() string {
	switch g.IntN(5) {
	case 0:
		return g.uuid()
	case 1:
		return strings.ToUpper(g.uuid())
	case 2:
		return fmt.Sprintf(pick(g, "%016x", "%032x", "%X", "%x"), g.Uint64())
	}
	return fmt.Sprintf(pick(g, "user-%d", "user-%d", "user-%03d", "user--%d", "A%d", "user-99999999999999999%d"), g.IntN(200))
}

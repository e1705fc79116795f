package web

import (
	"encoding/json"
	"fmt"
	"html/template"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/flat"
	"github.com/daybook/daybook/internal/render"
	"github.com/daybook/daybook/internal/wire"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"asset":     func(name string) string { return assetRoot() + name },
		"text":      render.Escape,
		"count":     humanize.Comma,
		"plural":    render.Plural,
		"roughly":   roughly,
		"words":     func(name string) []string { return strings.SplitAfter(render.Escape(name), "_") },
		"precisely": precisely,
		"bytes":     func(n int64) string { return humanize.Bytes(uint64(n)) },
		"number":    grouped[json.Number],
		"signed":    signed,
		"share":     share,
		"percent":   percent,
		"fault":     faultOf,
	}
}

// Clock spells an instant in the book's zone.
func (p *page) Clock(t time.Time) string { return t.In(p.Zone).Format(time.DateTime) }

// Stamp spells an instant for a URL: in the book's zone, with an offset only where the time alone is ambiguous.
func (p *page) Stamp(t time.Time) string {
	plain := t.In(p.Zone).Format("2006-01-02T15:04:05.999999999")
	if nanos, ok := calendar.ParseInstant(plain, p.Zone); ok && nanos == t.UnixNano() {
		return plain
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// Ago says how far an instant is from the page's.
func (p *page) Ago(t time.Time) string {
	switch gap := p.Now.Sub(t).Truncate(time.Second); {
	case gap == 0:
		return "just now"
	case gap < 0:
		return "in " + roughly(gap)
	default:
		return roughly(gap) + " ago"
	}
}

func roughly(d time.Duration) string {
	const year = 8766 * time.Hour
	if d.Abs() >= 2*year {
		return fmt.Sprintf("%.1fy", float64(d.Abs())/float64(year))
	}
	if d.Abs() >= time.Second {
		d = d.Truncate(100 * time.Millisecond)
	}
	return render.Roughly(d)
}

// grouped sets a decimal's thousands apart, and keeps every digit.
func grouped[T ~string](number T) string {
	whole, fraction, hasFraction := strings.Cut(string(number), ".")
	n, ok := new(big.Int).SetString(whole, 10)
	if !ok || n.Sign() == 0 {
		return string(number)
	}
	if hasFraction {
		return humanize.BigComma(n) + "." + fraction
	}
	return humanize.BigComma(n)
}

func signed(n int64) string {
	if n > 0 {
		return "+" + humanize.Comma(n)
	}
	return humanize.Comma(n)
}

// A length is a share of a chart's width or height, from 0 to 1. SVG takes it as a percentage,
// so charts stretch and their text does not.
type length float64

func (l length) String() string { return strconv.FormatFloat(100*float64(l), 'f', 2, 64) + "%" }

func share(some, all int64) length { return length(float64(some) / float64(max(all, 1))) }

// percent never rounds to none or to all.
func percent(some, all int64) string {
	switch ratio := 100 * float64(share(some, all)); {
	case some > 0 && ratio < 1:
		return "<1%"
	case some < all && ratio > 99:
		return ">99%"
	default:
		return fmt.Sprintf("%.0f%%", ratio)
	}
}

// A fault is an expression cut around the character that is wrong.
type fault struct{ Before, At, After string }

func faultOf(s *wire.Syntax) fault {
	before, rest := s.Source[:s.Offset], s.Source[s.Offset:]
	if rest == "" {
		return fault{Before: before, At: " "}
	}
	_, size := utf8.DecodeRuneInString(rest)
	return fault{before, rest[:size], rest[size:]}
}

// A pair is one leaf of a JSON object.
type pair struct{ Path, Value string }

// pairsOf lists an object's first leaves, shortened to a number of characters, and counts the others.
func pairsOf(object json.RawMessage, most, characters int) (pairs []pair, more int64) {
	err := new(flat.Walker).Walk(object, func(path []byte, kind flat.Kind, value []byte) {
		if len(pairs) == most {
			more++
			return
		}
		if kind == flat.Text && len(value) == 0 {
			value = []byte(`""`)
		}
		pairs = append(pairs, pair{shorten(string(path), characters), shorten(string(value), characters)})
	})
	if err != nil {
		return []pair{{"data", shorten(string(object), characters)}}, 0
	}
	return pairs, more
}

func shorten(text string, characters int) string {
	if short := fmt.Sprintf("%.*s", characters, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

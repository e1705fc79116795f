package web

import (
	"context"
	"slices"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/spelling"
	"github.com/daybook/daybook/internal/value"
)

// A completion is a word that a filter box offers.
type completion struct {
	Text string `json:"text"`
	Note string `json:"note"`
}

// vocabulary is the names that a book knows, as a filter spells them.
type vocabulary struct {
	Paths []completion `json:"paths"`
	Types []completion `json:"types"`
}

func quote(text string) string { return string(value.AppendQuoted(nil, []byte(text))) }

func (p *page) vocabulary(ctx context.Context) (words vocabulary, err error) {
	fields, err := p.book.Fields(ctx)
	for _, name := range []string{"type", "subject", "actor", "at", "id", "key", "moves.from", "moves.to", "moves.asset", "moves.amount"} {
		words.Paths = append(words.Paths, completion{name, "field"})
	}
	for _, field := range fields.Paths {
		words.Paths = append(words.Paths, completion{expr.QuotePath(field.Path), strings.Join(field.Kinds, ", ")})
	}
	for _, kind := range fields.Types {
		words.Types = append(words.Types, completion{quote(kind.Type), "event type"})
	}
	return words, err
}

// names answers the script that completes filters.
func names(p *page) error {
	words, err := p.vocabulary(p.call.Context())
	if err != nil {
		return err
	}
	return p.call.JSON(words)
}

// advice is what may be mistyped in expressions that do parse.
type advice struct {
	Warnings []string
	Fixes    []fix
}

// A fix leads to the same page with one name changed.
type fix struct{ Wrong, Right, Link string }

// advise checks the names in the expressions that some parameters hold.
func (p *page) advise(ctx context.Context, params ...string) (a advice, err error) {
	var draft api.Draft
	for _, param := range params {
		draft.Expressions = append(draft.Expressions, p.Param(param))
	}
	if a.Warnings, err = p.book.Warnings(ctx, draft); len(a.Warnings) == 0 {
		return a, err
	}
	words, err := p.vocabulary(ctx)
	for _, param := range params {
		roots, _ := expr.ParseList(p.Param(param)) // one that does not parse has its own error
		for _, root := range roots {
			for n := range root.All() {
				if n.Kind == expr.Path {
					a.suggest(p, param, n, expr.QuotePath(n.Name), words.Paths)
				}
				if (n.Kind == expr.Compare || n.Kind == expr.In) && n.Args[0].Kind == expr.Field && n.Args[0].Name == "type" {
					for _, literal := range n.Args[1:] {
						a.suggest(p, param, literal, literal.Text(), words.Types)
					}
				}
			}
		}
	}
	return a, err
}

// suggest offers the nearest known names for one that has drawn a warning.
func (a *advice) suggest(p *page, param string, n *expr.Node, name string, known []completion) {
	const most = 6
	if len(a.Fixes) >= most || !slices.ContainsFunc(a.Warnings, func(warning string) bool { return strings.Contains(warning, name) }) {
		return
	}
	texts := make([]string, len(known))
	for i := range known {
		texts[i] = known[i].Text
	}
	if slices.Contains(texts, name) {
		return
	}
	for _, near := range spelling.Nearest(name, slices.Values(texts)) {
		a.Fixes = append(a.Fixes, fix{name, near, p.With(param, n.Source[:n.Start]+near+n.Source[n.End:])})
	}
}

package query

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/spelling"
	"github.com/daybook/daybook/internal/value"
	"github.com/daybook/daybook/internal/zone"
)

// Warnings names the paths and event types in a draft that the book has never
// held, and the anchors that are not times. It passes over text that does not
// parse, since using it gives the error.
func Warnings(ctx context.Context, s *snapshot.Snapshot, draft api.Draft) ([]string, error) {
	m, warnings := mentionsIn(draft)
	paths, types, err := unseen(s, slices.Clone(m.Paths), m.Types)
	if err == nil && len(paths) <= worthSearching {
		paths, err = unfound(ctx, s, paths)
	}
	if err != nil {
		return nil, err
	}
	if len(paths)+len(types) > 0 {
		c, err := takeCensus(ctx, s, false)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, c.unknownNames(paths, types)...)
	}
	for _, anchor := range m.Anchors {
		warning, err := checkAnchor(ctx, s, anchor)
		if err != nil {
			return nil, err
		}
		if warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings, nil
}

// Each name that is searched for, or whose nearest are found, may cost a pass over the book.
const worthSearching = 5

func (c *census) unknownNames(paths, types []string) (warnings []string) {
	const listed = 50
	paths = slices.DeleteFunc(paths, func(path string) bool { return c.paths[path] != nil || len(path) > longestPath })
	known := append(slices.Collect(maps.Keys(c.paths)), fieldNames...)
	for i, path := range paths[:min(len(paths), listed)] {
		if i == worthSearching {
			known = nil
		}
		warning := unknown("path", path, slices.Values(known), spellPath(c))
		if field := importedAs(path); field != "" {
			warning = fmt.Sprintf("the book has never held the path %s; import makes a column of that name the field %s", expr.QuotePath(path), field)
		}
		warnings = append(warnings, warning)
	}
	known = slices.Collect(maps.Keys(c.types))
	for i, kind := range types[:min(len(types), listed)] {
		if i == worthSearching {
			known = nil
		}
		warnings = append(warnings, unknown("event type", kind, slices.Values(known), strconv.Quote))
	}
	if more := len(paths) + len(types) - len(warnings); more > 0 {
		warnings = append(warnings, fmt.Sprintf("the book has never held %d more of these names", more))
	}
	return warnings
}

// unfound drops the paths that some event has a value at, which is quicker than a census.
func unfound(ctx context.Context, s *snapshot.Snapshot, paths []string) (left []string, _ error) {
	for _, path := range paths {
		refs, err := newProgram(s, 0).newScan(ctx, presence{name{text: path}}, s.Parts()).inOrder(true, true).feed(nil, 1)
		if err != nil {
			return nil, err
		}
		if len(refs) == 0 {
			left = append(left, path)
		}
	}
	return left, nil
}

var fieldNames = []string{"id", "subject", "type", "at", "actor", "key", "moves", "moves.from", "moves.to", "moves.asset", "moves.amount"}

// importedAs returns the field that takes a well-known column, which is then no longer in the data.
func importedAs(path string) string {
	switch strings.ToLower(path) {
	case "case:concept:name", "case id":
		return "subject"
	case "concept:name", "activity":
		return "type"
	case "time:timestamp", "complete timestamp", "timestamp":
		return "at"
	case "org:resource", "resource":
		return "actor"
	}
	return ""
}

func spellPath(c *census) func(string) string {
	return func(path string) string {
		if c.paths[path] == nil && slices.Contains(fieldNames, path) {
			return path
		}
		return expr.QuotePath(path)
	}
}

func mentionsIn(draft api.Draft) (m fold.Mentions, warnings []string) {
	var nodes []*expr.Node
	for _, source := range draft.Expressions {
		keys, _ := expr.ParseSort(source) // which takes every other form too
		for _, key := range keys {
			nodes = append(nodes, key.Node)
			for n := range key.Node.All() {
				if n.Kind == expr.Field && !slices.Contains(fieldNames, n.Name) {
					warnings = append(warnings, unknown("field", n.Name, slices.Values(fieldNames), strings.Clone))
				}
				if (n.Kind == expr.Add || n.Kind == expr.Sub) && slices.ContainsFunc(n.Args, isAt) {
					warnings = append(warnings, fmt.Sprintf("%.60s has no value, since at is no number: "+
						"only subjects and stats --subjects subtract times, as in last() - opened()", n.Text()))
				}
			}
		}
	}
	if m = fold.MentionsOf(nodes...); draft.Process == "" {
		return m, warnings
	}
	if definition, err := fold.Parse([]byte(draft.Process)); err == nil {
		more := definition.Mentions()
		m = fold.Mentions{Paths: union(m.Paths, more.Paths), Types: union(m.Types, more.Types), Anchors: union(m.Anchors, more.Anchors)}
	}
	return m, warnings
}

func isAt(n *expr.Node) bool { return n.Kind == expr.Field && n.Name == "at" }

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// unseen drops the names that a quick look finds, newest events first. The types
// that remain are unknown. A path that remains may yet be known, if only as null.
func unseen(s *snapshot.Snapshot, paths, types []string) (_, _ []string, err error) {
	const newestRows = 64
	var f row.Fields
	var values []value.Value
	for _, head := range slices.Backward(s.Heads) {
		for i := head.Len() - 1; i >= max(head.Len()-newestRows, 0) && len(paths)+len(types) > 0; i-- {
			raw, _ := head.At(i)
			raw.Split(&f)
			types = slices.DeleteFunc(types, func(kind string) bool { return kind == string(f.Type) })
			paths = slices.DeleteFunc(paths, func(path string) bool {
				values = f.Data.Reach(path, values[:0])
				return len(values) > 0
			})
		}
	}
	if len(paths)+len(types) == 0 {
		return nil, nil, nil // without making columns of the head
	}
	for _, p := range slices.Backward(s.Parts()) {
		if len(paths) > 0 && p.Zone() != nil {
			paths = slices.DeleteFunc(paths, func(path string) bool { return p.Zone().MayHave(zone.PathKey(path)) })
		}
		if len(types) == 0 && (len(paths) == 0 || p.Zone() != nil) {
			continue
		}
		err := p.Read(func(b *block.Block) {
			types = slices.DeleteFunc(types, func(kind string) bool {
				return len(b.Type.Strings.Find(nil, []byte(kind), 0, b.Type.Strings.Len())) > 0
			})
			paths = slices.DeleteFunc(paths, func(path string) bool {
				return slices.ContainsFunc(dataSources(b, path), func(s source) bool { return s.kind != above })
			})
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return paths, types, nil
}

func unknown(what, name string, known iter.Seq[string], spell func(string) string) string {
	warning := fmt.Sprintf("the book has never held the %s %s", what, spell(name))
	near := spelling.Nearest(name, known)
	if len(near) == 0 {
		return warning
	}
	for i := range near {
		near[i] = spell(near[i])
	}
	return warning + "; did you mean " + strings.Join(near, " or ") + "?"
}

// checkAnchor looks at the newest values of a fact that a deadline counts from.
func checkAnchor(ctx context.Context, s *snapshot.Snapshot, path string) (warning string, err error) {
	const sample = 100
	p, spelled := newProgram(s, 0), expr.QuotePath(path)
	fact, _ := p.Term(&expr.Node{Kind: expr.Path, Name: path}) // a path always compiles
	refs, err := p.newScan(ctx, presence{name{text: path}}, s.Parts()).inOrder(true, true).feed(nil, sample)
	if err != nil {
		return "", err
	}
	err = pages.Try(func() error {
		c, one := p.newCursor(), fact.Single()
		for _, ref := range refs {
			c.moveTo(ref)
			if _, ok := expr.AsTime(one(c), s.Zone); !ok {
				warning = fmt.Sprintf("%s is used as an anchor, but holds %.60s, which is not a time: no deadline counts from it",
					spelled, appendList(nil, fact.AppendValues(nil, c), value.Value.AppendJSON))
				break
			}
		}
		return nil
	})
	return warning, err
}

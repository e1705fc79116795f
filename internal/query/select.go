package query

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

// Select lists the values of expressions for each event that matches: null for
// none, and an array for several. A bare path gives what is there, objects and
// arrays too. An error is the last item.
func Select(ctx context.Context, s *snapshot.Snapshot, expressions string, q api.Query, now int64) iter.Seq2[api.Row, error] {
	return func(yield func(api.Row, error) bool) {
		p := newProgram(s, now)
		selected, err := p.selection(expressions)
		if err != nil {
			yield(api.Row{}, aggregate.Invalid("select", err))
			return
		}
		refs, err := p.list(ctx, q)
		if err != nil {
			yield(api.Row{}, err)
			return
		}
		deliver(ctx, refs, q.Limit, func() maker[api.Row] {
			return (&rowMaker{selection: selected, cursor: p.newCursor(), projections: map[*block.Block]*block.Projection{}}).appendRows
		}, yield)
	}
}

type selection struct {
	*program
	nodes   []*expr.Node
	values  []term
	columns []string
	paths   []string
}

func (p *program) selection(source string) (s selection, err error) {
	s.program = p
	if s.nodes, err = expr.ParseList(source); err != nil {
		return s, err
	}
	for _, n := range s.nodes {
		if s.columns = append(s.columns, n.Text()); n.Kind == expr.Path {
			s.paths = append(s.paths, n.Name)
		}
	}
	s.values, err = p.terms(s.nodes)
	return s, err
}

type rowMaker struct {
	selection
	cursor      *cursor
	projections map[*block.Block]*block.Projection
	scratch     []value.Value
	data, out   []byte
	docs        []doc.Value
	ends        []int
}

func (m *rowMaker) appendRows(dst []api.Row, refs []snapshot.Ref) []api.Row {
	m.out, m.ends = m.out[:0], m.ends[:0]
	for _, ref := range refs {
		m.cursor.moveTo(ref)
		for i := range m.nodes {
			m.out = m.appendCell(m.out, i)
			m.ends = append(m.ends, len(m.out))
		}
	}
	kept, cells, start := slices.Clone(m.out), make([]json.RawMessage, len(m.ends)), 0
	for i, end := range m.ends {
		cells[i], start = kept[start:end:end], end
	}
	for values := range slices.Chunk(cells, len(m.nodes)) {
		dst = append(dst, api.Row{Columns: m.columns, Values: values})
	}
	return dst
}

func (m *rowMaker) appendCell(dst []byte, i int) []byte {
	n := m.nodes[i]
	if n.Kind == expr.Field && n.Name == "moves" {
		return appendMoves(dst, m.cursor.moves())
	}
	if n.Kind == expr.Path && m.isNested(name{text: n.Name}) {
		m.data = m.projection().Append(m.data[:0], m.cursor.row)
		if m.docs = appendDocs(m.docs[:0], m.data, n.Name); len(m.docs) > 0 {
			return appendList(dst, m.docs, doc.Value.AppendJSON)
		}
	}
	m.scratch = m.values[i].AppendValues(m.scratch[:0], m.cursor)
	if n.Kind == expr.Call && len(m.scratch) == 1 {
		return aggregate.AppendBucket(dst, m.scratch[0], m.Zone)
	}
	return appendList(dst, m.scratch, value.Value.AppendJSON)
}

// isNested reports whether a path may hold an object or an array in the cursor's block.
func (m *rowMaker) isNested(path name) bool {
	sources := m.cursor.sources(m.cursor.block, path)
	return slices.ContainsFunc(sources, func(s source) bool { return s.kind != numbers && s.kind != texts })
}

func (m *rowMaker) projection() *block.Projection {
	b := m.cursor.block
	if m.projections[b] == nil {
		m.projections[b] = b.Project(m.paths)
	}
	return m.projections[b]
}

// appendDocs is doc.Object.Reach, but leaves what it reaches whole.
func appendDocs(dst []doc.Value, members doc.Object, path string) []doc.Value {
	for len(members) > 0 {
		key, v, rest := members.Next()
		members = rest
		switch after, ok := strings.CutPrefix(path, value.Borrow(key).Text()); {
		case ok && after == "" && v.Tag() != doc.Null:
			dst = append(dst, v)
		case ok && after != "" && after[0] == '.':
			dst = appendDocsBelow(dst, v, after[1:])
		}
	}
	return dst
}

func appendDocsBelow(dst []doc.Value, v doc.Value, path string) []doc.Value {
	if v.Tag() == doc.Nested {
		return appendDocs(dst, v.Object(), path)
	}
	if v.Tag() == doc.Array {
		for items := v.Items(); len(items) > 0; {
			v, items = items.Next()
			dst = appendDocsBelow(dst, v, path)
		}
	}
	return dst
}

func appendList[T any](dst []byte, items []T, appendJSON func(T, []byte) []byte) []byte {
	switch len(items) {
	case 0:
		return append(dst, "null"...)
	case 1:
		return appendJSON(items[0], dst)
	}
	separator := byte('[')
	for _, item := range items {
		dst, separator = appendJSON(item, append(dst, separator)), ','
	}
	return append(dst, ']')
}

func appendMoves(dst []byte, moves row.Moves) []byte {
	text, _ := json.Marshal(snapshot.Moves(moves)) // text and integers cannot fail
	return append(dst, text...)
}

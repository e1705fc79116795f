package server

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"iter"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/wire"
)

// A layout says how one kind of row is sent.
type layout[T any] struct {
	// name is the page's member that holds the rows.
	name   string
	append func(dst []byte, row *T) ([]byte, error)
	// start makes a cursor start at a row. Without it rows are counted.
	start func(next *cursor, row *T)
	// columns is set for selected rows.
	columns func(row *T) []string
}

func appendAny[T any](dst []byte, row *T) ([]byte, error) { return wire.AppendJSON(dst, row) }

func send[T any](p *pager, rows iter.Seq2[T, error], as layout[T]) error {
	mediaType := wire.JSON
	if p.streamed {
		mediaType = wire.JSONLines
	}
	out := p.call.Stream(mediaType)
	if !p.streamed {
		out.Buffer = append(out.Buffer, `{"`+as.name+`":[`...)
	}
	var columns []string
	var row T
	var err error
	skip, sent := p.at.Skip, 0
	for row, err = range rows {
		if err != nil {
			return err
		}
		if skip > 0 {
			skip--
			continue
		}
		if p.size > 0 && sent == p.size {
			if p.next = new(p.at); as.start != nil {
				as.start(p.next, &row)
			} else {
				p.next.Skip += sent
			}
			break
		}
		if sent == 0 && as.columns != nil {
			if columns = as.columns(&row); p.streamed {
				err = out.Line(wire.Columns{Columns: columns})
			}
		}
		if sent++; sent > 1 && !p.streamed {
			out.Buffer = append(out.Buffer, ',')
		}
		if err == nil {
			out.Buffer, err = as.append(out.Buffer, &row)
		}
		if p.streamed {
			out.Buffer = append(out.Buffer, '\n')
		}
		if err = cmp.Or(err, out.Added()); err != nil || p.streamed && sent == p.size {
			return err
		}
	}
	if p.streamed {
		return nil
	}
	return p.endPage(out, columns)
}

func (p *pager) endPage(out *Stream, columns []string) (err error) {
	out.Buffer = append(out.Buffer, ']')
	if columns != nil {
		if out.Buffer, err = wire.AppendJSON(append(out.Buffer, `,"columns":`...), columns); err != nil {
			return err
		}
	}
	if len(p.advice.Warnings) > 0 {
		if out.Buffer, err = wire.AppendJSON(append(out.Buffer, `,"warnings":`...), p.advice.Warnings); err != nil {
			return err
		}
	}
	if p.next != nil {
		text, err := json.Marshal(p.next)
		if err != nil {
			return err
		}
		out.Buffer = append(base64.RawURLEncoding.AppendEncode(append(out.Buffer, `,"next_cursor":"`...), text), '"')
	}
	out.Buffer = append(out.Buffer, "}\n"...)
	return nil
}

var rowLayout = layout[api.Row]{
	name:    "rows",
	columns: func(row *api.Row) []string { return row.Columns },
	append: func(dst []byte, row *api.Row) ([]byte, error) {
		dst = append(dst, '[')
		for i, value := range row.Values {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = append(dst, value...)
		}
		return append(dst, ']'), nil
	},
}

// A source is a list of events or subjects, by a query whose List may still be changed.
type source[T any] struct {
	list     *api.List
	items    iter.Seq2[T, error]
	selected iter.Seq2[api.Row, error] // nil without select
	id       func(*T) id.ID
	layout   layout[T]
}

func sendSource[T any](p *pager, from source[T]) error {
	p.narrow(from.list)
	byID := from.list.Sort == ""
	if from.selected == nil {
		if byID {
			from.layout.start = func(next *cursor, item *T) { next.Next = from.id(item) }
		}
		return send(p, from.items, from.layout)
	}
	if byID && !p.streamed {
		// Selected rows have no ids, so the page's range is found first.
		var ids []id.ID
		for item, err := range from.items {
			if err != nil {
				return err
			}
			ids = append(ids, from.id(&item))
		}
		if len(ids) > p.size {
			p.next = new(p.at)
			p.next.Next, ids = ids[p.size], ids[:p.size]
		}
		if len(ids) > 0 {
			low, high := ids[0], ids[len(ids)-1]
			if from.list.Newest {
				low, high = high, low
			}
			from.list.FromID, from.list.ToID, from.list.Limit, p.size = api.Bound{ID: low}, after(high), 0, 0
		} else {
			// The query still runs, for the faults in its expressions.
			from.list.Limit, p.size = p.size, 0
		}
	}
	return send(p, from.selected, rowLayout)
}

// lazily makes a list when it is read, so that its query may change until then.
func lazily[T any](list func() iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) { list()(yield) }
}

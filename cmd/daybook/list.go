package main

import (
	"encoding/json"
	"errors"
	"iter"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/render"
	"github.com/daybook/daybook/internal/value"
)

// A limitFlag is --limit, which tells 0 from not given.
type limitFlag struct {
	rows  int
	given bool
}

func (l *limitFlag) add(cmd *cobra.Command) {
	cmd.Flags().Var(l, "limit", "list at most `N` rows, or all for 0 (default: one page on a terminal, else all)")
}

func (l *limitFlag) Set(text string) (err error) {
	l.given = true
	if l.rows, err = strconv.Atoi(text); err != nil || l.rows < 0 {
		return errors.New("give a whole number, 0 or more")
	}
	return nil
}

func (l *limitFlag) String() string { return strconv.Itoa(l.rows) }
func (l *limitFlag) Type() string   { return "int" }

// A pager cuts a list at the end of a terminal's page.
type pager struct {
	// size is 0 when the list is not cut.
	size, shown int
	// more is set once a row was left out.
	more bool
	// asked is set when the size is the user's own, so that the cut needs no remark.
	asked bool
}

func (a *app) pager(limit limitFlag) *pager {
	if a.json || limit.given {
		return &pager{size: limit.rows, asked: true}
	}
	return &pager{size: a.out.PageRows()}
}

// admit reports whether the next row is on the page.
func (p *pager) admit() bool {
	if p.size > 0 && p.shown == p.size {
		p.more = true
		return false
	}
	p.shown++
	return true
}

// fit returns how many of the next rows are on the page.
func (p *pager) fit(rows int) (admitted int) {
	for admitted < rows && p.admit() {
		admitted++
	}
	return admitted
}

// endPage says how to see more, if there is more, or that there was nothing.
func (a *app) endPage(p *pager, nothing string) {
	if p.more && !p.asked {
		a.hint("There is more: add --limit %d, or --limit 0 for all.", 4*p.size)
	} else if p.shown == 0 {
		a.hint("%s", nothing)
	}
}

// listFlags shape a list of events or subjects.
type listFlags struct {
	rangeFlags
	newest, count  bool
	sort, selected string
	limit          limitFlag
}

func (f *listFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.selected, "select", "", "print these `EXPRS`, such as 'subject, amount * 2'")
	flags.StringVar(&f.sort, "sort", "", "order by `EXPR`, such as 'amount desc'")
	flags.BoolVar(&f.newest, "newest", false, "list the latest recorded first")
	f.limit.add(cmd)
	flags.BoolVar(&f.count, "count", false, "print only how many there are")
	f.rangeFlags.add(cmd)
}

func (f *listFlags) list(times *timeReader) api.List {
	list := f.rangeFlags.list(times)
	list.Newest, list.Sort, list.Limit = f.newest, f.sort, f.limit.rows
	return list
}

// A source is a query for events or subjects, whose List may still be changed.
type source[T any] struct {
	list     *api.List
	items    func() iter.Seq2[T, error]
	selected func(expressions string) iter.Seq2[api.Row, error]
	id       func(T) id.ID
	// print writes an item, as JSON or into table.
	print   func(T) error
	table   *render.Table
	nothing string
}

// printList prints a list, or a page of it and the way to the next.
func printList[T any](a *app, flags *listFlags, from source[T]) error {
	page := a.pager(flags.limit)
	if page.size > 0 && !page.asked {
		from.list.Limit = page.size + 1
	}
	// The ids on either side of the page's end.
	var last, next id.ID
	mark := func(item T) error {
		last, next = next, from.id(item)
		return nil
	}
	var err error
	if flags.selected == "" {
		err = each(from.items(), func(item T) error {
			_ = mark(item)
			if !page.admit() {
				return nil
			}
			return from.print(item)
		})
		from.table.End()
	} else if err = a.printRows(from.selected(flags.selected), page); err == nil && page.more && flags.sort == "" {
		err = each(from.items(), mark)
	}
	switch {
	case err != nil:
		return err
	case !page.more || flags.sort != "":
		a.endPage(page, from.nothing)
	case flags.newest:
		a.hint("Next page: add --to-id %s, or --limit 0 for all.", last)
	default:
		a.hint("Next page: add --from-id %s, or --limit 0 for all.", next)
	}
	return nil
}

func (a *app) printRows(rows iter.Seq2[api.Row, error], page *pager) error {
	if a.json {
		var line []byte
		return each(rows, func(row api.Row) error {
			line = appendRowJSON(line[:0], row.Columns, row.Values)
			_, err := a.out.Raw().Write(line)
			return err
		})
	}
	table := a.out.Table()
	defer func() { table.End() }()
	var columns render.Columns
	return each(rows, func(row api.Row) error {
		if !page.admit() {
			return nil
		}
		if table.Rows == 0 {
			table, columns = a.out.Table(row.Columns...), a.out.Columns(row.Columns)
		}
		return table.Row(columns.Cells(row.Values)...)
	})
}

// appendRowJSON appends a line with an object whose keys keep the columns' order.
func appendRowJSON(dst []byte, columns []string, values []json.RawMessage) []byte {
	dst = append(dst, '{')
	for i, column := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(value.String(column).AppendJSON(dst), ':')
		dst = append(dst, values[i]...)
	}
	return append(dst, "}\n"...)
}

// printCount prints bare digits, which a script can use as they are.
func (a *app) printCount(count int64) error {
	if a.json {
		return a.out.JSON(map[string]int64{"count": count})
	}
	a.out.Line(render.Plain.Format("%d", count))
	return nil
}

package main

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/row"
)

func (a *app) eventsCommand() *cobra.Command {
	var filter filterFlags
	var list listFlags
	var explain bool
	cmd := &cobra.Command{
		Use:   "events BOOK",
		Short: "List, filter or count events",
		Long: `List a book's events in the order they were recorded.

A FILTER compares the fields id, subject, type, at, actor, key and moves, or any path into
data, with == != < <= > >= in contains startswith. It joins them with and, or, not, and
tests for a path with has(path). Backticks quote an odd name.` + timesHelp,
		Example: `  daybook events orders --newest
  daybook events orders --where 'http.status >= 500 and type in ("paid", "refunded")' --since -7d
  daybook events orders --sort 'duration_ms desc' --limit 10 --select 'subject, duration_ms'
  daybook events orders --where 'duration_ms > 1000' --explain`,
		SuggestFor: []string{"query", "search", "log", "tail"},
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.withBook(ctx, reading, args[0], func(book openBook) error {
				times := a.times()
				query := filter.query(times, list.list(times))
				if times.err != nil {
					return times.err
				}
				a.warnAbout(ctx, book, "", filter.where, list.selected, list.sort)
				if !explain && !list.count {
					return printList(a, &list, a.eventSource(ctx, book, query))
				}
				count, err := book.Count(ctx, query)
				switch {
				case err != nil:
					return err
				case !explain:
					return a.printCount(count.Count)
				case a.json:
					return a.out.JSON(count)
				}
				a.out.Explanation(count, book.info.Events)
				return nil
			})
		},
	}
	filter.add(cmd)
	list.add(cmd)
	cmd.Flags().BoolVar(&explain, "explain", false, "count the events, and tell how much had to be read")
	return cmd
}

func (a *app) eventSource(ctx context.Context, book api.Book, query api.Query) source[api.Event] {
	table := a.out.Events()
	events := source[api.Event]{
		list:     &query.List,
		items:    func() iter.Seq2[api.Event, error] { return book.Events(ctx, query) },
		selected: func(expressions string) iter.Seq2[api.Row, error] { return book.Select(ctx, expressions, query) },
		id:       func(event api.Event) id.ID { return event.ID },
		print:    table.Event,
		table:    table.Table,
		nothing:  "No events match.",
	}
	if a.json {
		events.print = a.eventJSONPrinter()
	}
	return events
}

func (a *app) eventJSONPrinter() func(api.Event) error {
	var line []byte
	return func(event api.Event) error {
		line = append(row.AppendEventJSON(line[:0], &event), '\n')
		_, err := a.out.Raw().Write(line)
		return err
	}
}

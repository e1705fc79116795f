package main

import (
	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/expr"
)

func (a *app) statsCommand() *cobra.Command {
	var query api.StatsQuery
	var clocks clockFlags
	var limit limitFlag
	cmd := &cobra.Command{
		Use:   "stats BOOK",
		Short: "Group and total events or subjects",
		Long: `Group a book's events and compute count(), sum, min, max, avg, distinct, p50, p90, p95
or p99 for each group. Group by minute, hour, day, week or month(at) for a chart.

With --subjects each row is a subject, and expressions use its facts and history: stage(),
path(), seen("T"), sum(path), opened(), first("T"), entered("S") and so on. One time less
another is a number of seconds.` + timesHelp,
		Example: `  daybook stats orders --by 'day(at)'
  daybook stats orders --select 'count(), sum(amount)' --by country --where 'type == "placed"'
  daybook stats orders --subjects --by 'path()' --sort 'count() desc' --limit 5
  daybook stats orders --subjects --select 'p50(entered("shipped") - entered("paid"))'`,
		SuggestFor: []string{"count", "sum", "group"},
		RunE: func(cmd *cobra.Command, args []string) error {
			if !query.Subjects && clocks != (clockFlags{}) {
				return usagef("--now, --as-of, --known-at and --process need --subjects\nTo cut events by time, use --where 'at < \"2026-03-01\"'")
			}
			return a.withClocks(cmd.Context(), args[0], &clocks, func(book openBook, clocks api.Clocks) error {
				query.Clocks, query.Limit = clocks, limit.rows
				a.warnAbout(cmd.Context(), book, "", query.Where, query.Select, query.By)
				if query.Subjects {
					a.warnOfPostdated(cmd.Context(), book, clocks)
				}
				stats, err := book.Stats(cmd.Context(), query)
				if err != nil {
					return err
				}
				return a.printStats(stats, query.By, limit)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&query.Select, "select", "count()", "the `AGGREGATES` to compute")
	flags.StringVar(&query.By, "by", "", "group by these `EXPRS`, such as 'country, day(at)'")
	flags.StringVar(&query.Where, "where", "", "keep the rows that match a `FILTER`")
	flags.StringVar(&query.Sort, "sort", "", "order the groups by a `COLUMN`, such as 'count() desc'")
	limit.add(cmd)
	flags.BoolVar(&query.Subjects, "subjects", false, "make each row a subject rather than an event")
	clocks.add(cmd)
	return cmd
}

func (a *app) printStats(stats api.Table, by string, limit limitFlag) error {
	if a.json {
		for _, values := range stats.Rows {
			if _, err := a.out.Raw().Write(appendRowJSON(nil, stats.Columns, values)); err != nil {
				return err
			}
		}
		return nil
	}
	keys, _ := expr.ParseList(by) // it has been accepted, or is empty
	page := a.pager(limit)
	err := a.out.Stats(stats, len(keys), page.fit(len(stats.Rows)))
	a.endPage(page, "Nothing matches.")
	return err
}

package main

import (
	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
)

func (a *app) fieldsCommand() *cobra.Command {
	var limit limitFlag
	cmd := &cobra.Command{
		Use:        "fields BOOK",
		Short:      "List the event types and data paths that a book holds",
		Long:       "List a book's event types and data paths, with their kinds, counts and ranges.\nPaths are spelled as a filter takes them.",
		Example:    "  daybook fields orders",
		SuggestFor: []string{"schema", "columns", "describe"},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withBook(cmd.Context(), reading, args[0], func(book openBook) error {
				fields, err := book.Fields(cmd.Context())
				if err != nil {
					return err
				}
				a.printFields(fields, limit)
				return nil
			})
		},
	}
	limit.add(cmd)
	return cmd
}

// printFields gives each of the two lists a page, or the limit, of its own.
func (a *app) printFields(fields api.Fields, limit limitFlag) {
	types, paths := a.pager(limit), a.pager(limit)
	fields.Types = fields.Types[:types.fit(len(fields.Types))]
	fields.Paths = fields.Paths[:paths.fit(len(fields.Paths))]
	if a.json {
		// The screen keeps a failure for run.
		_ = jsonLines(a.out, fields.Paths)
		_ = jsonLines(a.out, fields.Types)
		return
	}
	a.out.Fields(fields)
	types.more = types.more || paths.more
	a.endPage(types, "The book has no events yet.")
}

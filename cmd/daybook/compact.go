package main

import (
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/daybook/daybook/internal/render"
)

func (a *app) compactCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "compact [BOOK]",
		Short:   "Seal recent events into blocks, and merge small blocks",
		Long:    "Seal the recent events of a book, or of all books, into a block, and merge small blocks.\nNo answer changes, and Daybook also does this by itself as a book grows.",
		Example: "  daybook compact\n  daybook compact orders",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withBooks(cmd.Context(), writing, args, func(book openBook) error {
				if err := book.Compact(cmd.Context()); err != nil {
					return err
				}
				info, err := book.Info(cmd.Context())
				if err != nil {
					return err
				}
				if a.json {
					_ = a.booksJSON(info) // the screen keeps a failure for run
					return nil
				}
				a.out.Line(render.Bold.Text(info.Name), render.Plain.Format(": %s in %s, %s",
					render.Plural(info.Events, "event"), render.Plural(int64(info.Blocks), "block"), humanize.Bytes(uint64(info.Bytes))))
				return nil
			})
		},
	}
}

package main

import (
	"github.com/spf13/cobra"

	"github.com/daybook/daybook/internal/render"
)

func (a *app) erasuresCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "erasures BOOK",
		Short:   "List the subjects that have been erased",
		Long:    "List the subjects that have been erased, here or in a replica, and when.",
		Example: "  daybook erasures customers",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withBook(cmd.Context(), reading, args[0], func(book openBook) error {
				erasures, err := book.Erasures(cmd.Context())
				if err != nil {
					return err
				}
				if a.json {
					return jsonLines(a.out, erasures)
				}
				if len(erasures) == 0 {
					a.hint("Nothing has been erased.")
				}
				table := a.out.Table("subject", "erased")
				defer table.End()
				for _, erasure := range erasures {
					if err := table.Row(render.Plain.Exact(erasure.Subject), a.out.Time(erasure.At)); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
}

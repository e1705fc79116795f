package main

import "github.com/spf13/cobra"

func (a *app) statementCommand() *cobra.Command {
	var limit limitFlag
	cmd := &cobra.Command{
		Use:     "statement BOOK ACCOUNT",
		Short:   "List one account's moves, with a running balance",
		Example: "  daybook statement payments wallet/ana",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withBook(cmd.Context(), reading, args[0], func(book openBook) error {
				page, table := a.pager(limit), a.out.Statement()
				defer table.End()
				for entry, err := range book.Statement(cmd.Context(), args[1]) {
					if err != nil {
						return err
					}
					if !page.admit() {
						break
					}
					if a.json {
						err = a.out.JSON(entry)
					} else {
						err = table.Entry(entry)
					}
					if err != nil {
						return err
					}
				}
				table.End()
				a.endPage(page, "That account has no moves. To list accounts: "+a.commandLine("balances", args[0]))
				return nil
			})
		},
	}
	limit.add(cmd)
	return cmd
}

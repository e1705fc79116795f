package main

import (
	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
)

func (a *app) balancesCommand() *cobra.Command {
	var flags clockFlags
	var limit limitFlag
	cmd := &cobra.Command{
		Use:   "balances BOOK [PREFIX]",
		Short: "List what each account holds",
		Long: `List the balances that are not zero, in minor units. A prefix matches whole segments:
escrow covers escrow/ord-17, and escrow/ord-1 does not.` + timesHelp,
		Example: "  daybook balances payments\n  daybook balances payments escrow --as-of 2026-03-01",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClocks(cmd.Context(), args[0], &flags, func(book openBook, clocks api.Clocks) error {
				balances, err := book.Balances(cmd.Context(), append(args, "")[1], clocks)
				if err != nil {
					return err
				}
				page := a.pager(limit)
				balances = balances[:page.fit(len(balances))]
				if a.json {
					return jsonLines(a.out, balances)
				}
				a.out.Balances(balances)
				a.endPage(page, "No account there holds anything.")
				return nil
			})
		},
	}
	flags.addCuts(cmd)
	limit.add(cmd)
	return cmd
}

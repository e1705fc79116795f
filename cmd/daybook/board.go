package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
)

func (a *app) boardCommand() *cobra.Command {
	var flags clockFlags
	cmd := &cobra.Command{
		Use:   "board BOOK",
		Short: "Count the subjects in each stage",
		Long: `Count the subjects that are in each stage now (█), and those that have reached it and
moved on (░). Flags mark a subject without moving it, and are listed apart.` + timesHelp,
		Example: `  daybook board orders
  daybook board orders --as-of 2026-03-01     # as things stood then
  daybook board orders --now +2d              # what will be late if nothing happens
  daybook board orders --process stricter.yaml`,
		SuggestFor: []string{"status", "stages"},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClocks(cmd.Context(), args[0], &flags, func(book openBook, clocks api.Clocks) error {
				board, err := book.Board(cmd.Context(), clocks)
				if err != nil {
					return err
				}
				if a.json {
					return a.out.JSON(board)
				}
				a.out.Board(book.info.Name, board)
				return nil
			})
		},
	}
	flags.add(cmd)
	return cmd
}

// withClocks opens a book for reading, and reads the clock flags in its zone.
func (a *app) withClocks(ctx context.Context, name string, flags *clockFlags, use func(openBook, api.Clocks) error) error {
	if err := flags.load(a); err != nil {
		return err
	}
	return a.withBook(ctx, reading, name, func(book openBook) error {
		times := a.times()
		clocks := flags.clocks(times)
		if times.err != nil {
			return times.err
		}
		a.warnAbout(ctx, book, clocks.Process)
		return use(book, clocks)
	})
}

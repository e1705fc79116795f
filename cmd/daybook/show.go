package main

import (
	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
)

func (a *app) showCommand() *cobra.Command {
	var flags clockFlags
	cmd := &cobra.Command{
		Use:   "show BOOK SUBJECT",
		Short: "Tell one subject's story",
		Long:  "Tell what happened to a subject, which stages that reached, what it waits for and until when." + timesHelp,
		Example: `  daybook show orders ord-17
  daybook show orders ord-17 --as-of '2026-03-01 09:00'`,
		SuggestFor: []string{"explain", "history", "why"},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClocks(cmd.Context(), args[0], &flags, func(book openBook, clocks api.Clocks) error {
				story, err := book.Show(cmd.Context(), args[1], clocks)
				if err != nil {
					return err
				}
				if a.json {
					story.Subject = withLists(story.Subject)
					return a.out.JSON(story)
				}
				_, flagStages := stageNames(cmd.Context(), book, clocks)
				a.out.Story(story, flagStages)
				return nil
			})
		},
	}
	flags.add(cmd)
	return cmd
}

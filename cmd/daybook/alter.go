package main

import "github.com/spf13/cobra"

func (a *app) alterCommand() *cobra.Command {
	var flags settingsFlags
	cmd := &cobra.Command{
		Use:   "alter BOOK",
		Short: "Change a book's zone, retry window or retention",
		Long:  "Change a book's zone, retry window or retention. Its brand never changes." + retryWindowHelp,
		Example: `  daybook alter orders --tz America/New_York
  daybook alter orders --retry-window 24h
  daybook alter orders --retry-window never
  daybook alter spans --retain 2w`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if flags == (settingsFlags{}) {
				return usagef("say what to change, with --tz, --retry-window or --retain")
			}
			settings, err := flags.settings()
			if err != nil {
				return err
			}
			return a.withBook(cmd.Context(), writing, args[0], func(book openBook) error {
				if err := book.Alter(cmd.Context(), settings); err != nil {
					return err
				}
				return a.printSettings(cmd, "Altered", book)
			})
		},
	}
	flags.add(cmd)
	cmd.Flags().Lookup("brand").Hidden = true // taken, so that the book can explain its refusal
	return cmd
}

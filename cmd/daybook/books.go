package main

import (
	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
)

func (a *app) booksCommand() *cobra.Command {
	return &cobra.Command{
		Use:        "books",
		Short:      "List the books, with their sizes and keys",
		Example:    "  daybook books\n  daybook books --store /var/lib/daybook --json",
		SuggestFor: []string{"list", "ls"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(cmd.Context(), reading, func(store api.Store) error {
				books, err := store.Books(cmd.Context())
				if err != nil {
					return err
				}
				if a.json {
					return jsonLines(a.out, books)
				}
				if len(books) == 0 {
					a.hint("There are no books yet. Make one with: %s", a.commandLine("import", "BOOK", "FILE"))
				}
				a.out.Books(books)
				return nil
			})
		},
	}
}

package main

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/wire"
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
				var damage error
				sound := slices.DeleteFunc(slices.Clone(books), func(b api.BookInfo) bool {
					if b.Damaged != "" {
						damage = errors.Join(damage, errors.New(b.Damaged))
					}
					return b.Damaged != ""
				})
				if a.json {
					return errors.Join(a.booksJSON(sound...), damage)
				}
				if len(books) == 0 {
					a.hint("There are no books yet. Make one with: %s", a.commandLine("import", "BOOK", "FILE"))
				}
				a.out.Books(sound)
				return damage
			})
		},
	}
}

// booksJSON describes books as the server does, with durations as text.
func (a *app) booksJSON(books ...api.BookInfo) error {
	for _, info := range books {
		line, err := wire.AppendJSON(nil, info)
		if err == nil {
			err = a.out.JSON(json.RawMessage(line))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

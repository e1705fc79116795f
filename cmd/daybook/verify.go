package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify [BOOK]",
		Short: "Check everything that is stored",
		Long: `Check every checksum of a book, or of all books, and that every asset sums to zero.
Derived files that are missing or wrong are made again. The exit status is 1 if anything
is damaged beyond that.`,
		Example:    "  daybook verify\n  daybook verify orders --json",
		SuggestFor: []string{"check", "fsck", "repair"},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withBooks(cmd.Context(), writing, args, func(book openBook) error {
				found, err := book.Verify(cmd.Context())
				if err != nil {
					return err
				}
				if a.json {
					_ = a.out.JSON(found) // kept by the screen, so that a closed pipe cannot hide damage
				} else {
					a.out.Verification(found)
				}
				if len(found.Damaged) > 0 {
					return fmt.Errorf("%s is damaged: restore a backup, or clone a replica", found.Book)
				}
				return nil
			})
		},
	}
}
